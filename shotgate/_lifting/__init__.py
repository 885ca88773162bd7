"""From a built program to its circuit, by running its LLVM code once with the measurement results unknown.

The lifter reads LLVM code because that is what Selene runs: it has the native gates in the order that noise meets them.

`llvm.py` parses the code, and `control_flow.py` finds its loops and live registers. `lifter.py` runs it: a path
(`paths.py`) forks at a branch on an unknown bit, and `merging.py` joins paths where they meet. `instructions.py`,
`runtime.py` and `random_numbers.py` give each instruction and each of Selene's functions its meaning, on the
`values.py` that `integers.py`, `floats.py` and `memory.py` work with.

`programs.py` is the way in. It lifts a Program, has `checking.py` compare the circuit with Selene's own replays, and
caches it. `tracing.py` has Selene's replays and shots rotated for a basis, at the measurements that
`shot_readouts.py` picks.
"""
