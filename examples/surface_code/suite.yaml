tests:
  - name: memory
    program: surface.py:memory
    matrix: {d: [3, 5]}
    noise: {p_2q: 0.001, p_meas: 0.001, p_init: 0.001}
    decode: {with: pymatching, detectors: det, observables: obs}
    outputs: [logical]
    assertions:
      - {when: {d: 3}, type: allowed_states, states: ["0"], faults: 1, noisy: {max_leakage: 1e-3}}
      - {when: {d: 5}, type: allowed_states, states: ["0"], faults: 2, noisy: {max_leakage: 2e-4}}
