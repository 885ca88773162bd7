# yaml-language-server: $schema=../docs/suite.schema.json
tests:
  - name: random-bits
    program: programs/random_bits.py:main
    qubits: 3
    assertions:
      - name: uniform
        type: distribution_tvd
        expected: &uniform
          {"000": 1/8, "001": 1/8, "010": 1/8, "011": 1/8, "100": 1/8, "101": 1/8, "110": 1/8, "111": 1/8}
      - name: pearson
        type: chi_square
        expected: *uniform
      # Any source of noise is uniform too. Only a qubit that was really turned is certain in X.
      - name: x-coherent
        type: allowed_states
        basis: X
        states: ["000"]
    mutants:
      - name: biased
        replace: "ry(q0, pi / 2)"
        with: "ry(q0, pi / 3)"
      - name: stuck-bit
        replace: 'result("m2", measure(q2).read())'
        with: 'measure(q2); result("m2", False)'
