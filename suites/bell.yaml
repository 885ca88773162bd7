# yaml-language-server: $schema=../docs/suite.schema.json
tests:
  - name: bell
    program: programs/bell.py:bell
    qubits: 2
    assertions:
      - name: z-distribution
        type: distribution_tvd
        expected: {"00": 0.5, "11": 0.5}
      - name: x-correlated
        type: allowed_states
        basis: X
        states: ["00", "11"]
    mutants:
      - name: phase  # invisible in Z
        replace: "cx(a, b)"
        with: "cx(a, b); z(a)"
      - name: unentangled
        replace: "cx(a, b)"
        with: "pass"
