# yaml-language-server: $schema=../docs/suite.schema.json
tests:
  - name: ghz
    program: programs/ghz.py:ghz
    qubits: 4
    assertions:
      - name: z-distribution
        type: hellinger_fidelity
        expected: {"0000": 0.5, "1111": 0.5}
      - name: x-parity
        type: expectation_value
        basis: X
        equals: 1
    mutants:
      - name: phase  # invisible in Z
        replace: "return qs"
        with: "s(qs[0]); return qs"
      - name: short-chain
        replace: "range(3)"
        with: "range(2)"
