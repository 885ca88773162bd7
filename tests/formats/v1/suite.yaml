suite_alpha: 0.01
x-halves: &halves {00: 1/2, 11: 5e-1}
defaults: {qubits: 2, seed: 3, timeout: 200, max_shots: 20000, panics: count, simulator: auto, method: auto}
tests:
  - name: catalog
    program: program.py:pair
    args: {turn: 0.5}
    alpha: 0.001
    outputs: [q0, q1]
    noise: {p_1q: 0.001, p_2q: 0.01, p_meas: 0.002, p_init: 0.001}
    platform: helios
    optimization: classical
    assertions:
      - {type: distribution_tvd, expected: *halves, max_distance: 0.03}
      - {type: hellinger_fidelity, expected: *halves, min_fidelity: 0.98}
      - {type: allowed_states, name: x, basis: X, states: [11, 00], max_leakage: 0.005}
      - {type: forbidden_states, states: [01], allow: 0.01, detect: 0.05}
      - {type: state_probability, state: 11, equals: 0.5, tolerance: 0.03, given: completed}
      - {type: expectation_value, basis: YY, bits: [0, 1], max: -0.9}
      - {type: mean, outputs: [q0], range: [0, 1], min: 0.3, max: 0.7}
      - {type: differential, against: "sweep[turn=0.5]"}
      - {type: most_frequent_outcome, state: 11, min_probability: 0.9, given: {q0: 1}}
      - {type: chi_square, expected: *halves, significance: 0.01, shots: 500}
      - {type: shannon_entropy, min: 0.9, max: 1.1, shots: 500}
      - {type: kl_divergence, expected: *halves, max_divergence: 0.05}
      - {type: resources, max_qubits: 2, max_two_qubit_gates: 1, max_depth: 9, max_measurements: 2}
    mutants:
      - {name: unentangled, file: program.py, replace: "cx(a, b)", with: pass}
  - name: sweep
    program: program.py:pair
    noise: helios
    matrix: {turn: [0.5, 1]}
    assertions:
      - {when: {turn: 0.5}, type: distribution_tvd, expected: *halves}
      - {when: {turn: 1}, type: allowed_states, states: [11]}
