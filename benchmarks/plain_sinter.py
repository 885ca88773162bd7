"""sinter with PyMatching on a Stim file, on every core: python -m benchmarks.plain_sinter FILE SHOTS"""

import os
import sys

import sinter
import stim

if __name__ == "__main__":
    task = sinter.Task(circuit=stim.Circuit.from_file(sys.argv[1]), decoder="pymatching")
    [found] = sinter.collect(num_workers=os.cpu_count(), tasks=[task], max_shots=int(sys.argv[2]))
    print(found.errors / found.shots)
