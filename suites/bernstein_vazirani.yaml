# yaml-language-server: $schema=../docs/suite.schema.json
tests:
  - name: bernstein-vazirani
    program: programs/bernstein_vazirani.py:main
    qubits: 4
    assertions:
      - name: finds-secret
        type: allowed_states
        states: ["101"]
    mutants:
      - name: wrong-secret
        replace: "cx(q2, target)"
        with: "cx(q1, target)"
      - name: no-kickback
        replace: "x(target)"
        with: "pass"
