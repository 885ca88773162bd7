# yaml-language-server: $schema=../docs/suite.schema.json
tests:
  - name: teleport
    program: programs/teleport.py:teleport
    qubits: 3
    assertions:
      - name: z-probability
        type: state_probability
        state: "1"
        equals: 0.3188
      - name: x-probability
        type: state_probability
        basis: X
        state: "1"
        equals: 0.034
    mutants:
      - name: no-z-correction  # invisible in Z
        replace: "if needs_z:"
        with: "if needs_z and not needs_z:"
      - name: no-x-correction  # seen only in Z
        replace: "x(bob)"
        with: "pass"
      - name: wrong-angle
        replace: "angle(0.382)"
        with: "angle(0.618)"
