tests:
  - name: pair
    program: program.py:pair
    args: {turn: 0.5}
    assertions:
      - {type: observable, terms: terms.json, equals: 0.75, tolerance: 0.001}
      - {type: state, expected: program.py:amplitudes}
      - {name: written, type: state, expected: {"00": 0.70710678119, "11": 0.70710678119}}
      - {type: differential, against: sampled}
  - name: sampled
    program: program.py:mirrored
    args: {turn: 0.5}
    method: sampled
    max_shots: 4000
    assertions:
      - {type: allowed_states, states: [00, 11]}
  - name: subroutine
    program: program.py:copy
    registers: {qs: 2}
    inputs: {qs: 1}
    endian: little
    panics: count
    assertions:
      - {type: allowed_states, states: [11]}
      - {type: forbidden_states, states: [panic, 00], faults: 0, noisy: {allow: 0.05}}
