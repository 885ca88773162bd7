# yaml-language-server: $schema=../../docs/suite.schema.json
defaults:
  endian: little
tests:
  - name: add
    program: library.py:add
    matrix: {n: [3, 32]}
    registers: {a: n, b: n}
    assertions:
      - {type: computes, function: spec.py:add}
      - {type: clean_ancillas}

  - name: c3x
    program: library.py:c3x
    assertions:
      - {type: computes, function: spec.py:c3x}
    mutants:
      - {name: no-fix-up, replace: "cz(controls[0], controls[1])", with: pass}
      - {name: dirty, program: bugs.py:c3x_dirty}

  - name: fourier
    program: library.py:fourier
    args: {n: 4}
    assertions:
      - {type: unitary, expected: spec.py:fourier}

  - name: block
    program: library.py:block
    assertions:
      - {type: unitary, project: [prep], expected: [[3/4, 1/4], [1/4, -3/4]]}

  - name: t
    program: library.py:t_gate
    assertions:
      - {type: unitary, controlled: true, expected: [[1, 0], [0, 0.70710678+0.70710678j]]}
    mutants:
      - {name: global-phase, program: bugs.py:t_but_for_phase}

  - name: h2
    program: h2.py:ansatz
    assertions:
      - {type: observable, terms: h2.py:TERMS, equals: -1.137272, tolerance: 0.0016}
    mutants:
      - {name: theta, replace: THETA = 0.07198, with: THETA = 0.04}
