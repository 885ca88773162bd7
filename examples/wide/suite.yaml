# yaml-language-server: $schema=../../docs/suite.schema.json
tests:
  - name: merged-layers
    program: quench.py:merged
    noise: false
    assertions:
      - {type: equivalent, to: quench.py:main}
      - {type: resources, max_two_qubit_gates: 2240}
    mutants:
      - {name: one-step-short, replace: "(steps - 1)", with: "(steps - 2)"}
