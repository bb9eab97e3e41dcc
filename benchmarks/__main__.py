"""Run the speed benchmarks one after the other, each in a process of its own."""

import os
import subprocess
import sys

NAMES = ["signatures", "writers", "banknotes", "daemon", "http_api", "galleries"]


def main() -> None:
    single = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    for name in NAMES:
        print(f"\n== {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=single, check=True)


if __name__ == "__main__":
    main()
