"""The least that any gate must do: import Guppy and the programs, and compile them with no optimising.

python -m benchmarks.plain_compile FILE... [--angles N]

With `--angles`, each `main` is a factory, and the seconds that compiling that many of its programs took are printed.
"""

import argparse
import runpy
import time

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="+")
    parser.add_argument("--angles", type=int)
    options = parser.parse_args()
    for file in options.files:
        main, start = runpy.run_path(file)["main"], time.perf_counter()
        for program in (main((row + 1) / 1000) for row in range(options.angles)) if options.angles else [main]:
            program.with_minimal_opt().compile()
    print(time.perf_counter() - start)
