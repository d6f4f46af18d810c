"""Every benchmark, or those named, one after another. Run nothing else meanwhile.

python -m tests.benchmarks [NAME ...]
"""

import os
import subprocess
import sys

from gridcomb.errors import unknown

NAMES = [
    *("svm", "grids", "commands", "searches", "predict", "growth", "scaling"),
    *("combiners", "stackers", "features", "cascade", "readers", "photos", "feature_sets"),
    *("train", "rejection", "auto", "large", "distortions", "thesis"),
]


def main(names):
    for name in set(names) - set(NAMES):
        sys.exit(str(unknown("benchmark", name, NAMES)))
    # Where these are set, they hold NumPy, but not every peer, to older instructions.
    held_back = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"
    environment = {key: value for key, value in os.environ.items() if key not in held_back}
    for name in names or NAMES:
        print(f"\n## {name}\n", flush=True)
        module = f"tests.benchmarks.{name}"
        subprocess.run([sys.executable, "-m", module], env=environment, check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
