"""Noisy shots from Guppy's own emulator. It prints the seconds that each further shot takes.

python -m benchmarks.plain_noise FILE QUBITS SHOTS
"""

import sys
import tempfile
import time
from pathlib import Path

from selene_sim import DepolarizingErrorModel

from benchmarks.plain_script import build
from shotgate._suite.noise import DEFAULT_NOISE

if __name__ == "__main__":
    file, qubits, shots = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    with tempfile.TemporaryDirectory() as folder:
        emulator = build(file.read_text(), "main", qubits, "Z", Path(folder))
        rates = {key: getattr(DEFAULT_NOISE, key) for key in ("p_1q", "p_2q", "p_meas", "p_init")}
        emulator = emulator.with_error_model(DepolarizingErrorModel(**rates))
        times = [time.perf_counter()]
        for count in (1, shots - 1):
            emulator.with_shots(count).run()
            times.append(time.perf_counter())
    # The difference leaves out the launch.
    print((times[2] - 2 * times[1] + times[0]) / (shots - 2))
