"""The `mnist-best` grid with and without two distorted copies of each training digit.

python -m tests.benchmarks.distortions [RUN_FOLDER]
"""

import sys
from tempfile import TemporaryDirectory

import gridcomb
from gridcomb.grid.spec import Grid
from tests.benchmarks.measure import header, row
from tests.public_data import DATA


def main(folder):
    grid = Grid.of("mnist-best").model_dump(exclude_unset=True)
    grid["classifiers"]["distorted"] = grid["classifiers"]["svm-fixed"] | {"distortions": 2}
    grid["grid"] |= {
        "classifiers": ["svm-fixed", "distorted"],
        "train_sizes": [1000, 50_000],
        "combiners": ["mean"],
    }
    results = gridcomb.run(grid, folder, data=DATA / "mnist")
    header("Samples", "Classifier", "Validation error", "Test error")
    for cell in results[["validation_error", "error"]].to_dataframe().reset_index().itertuples():
        errors = f"{cell.validation_error:.2%}", f"{cell.error:.2%}"
        row(f"{cell.train_size:,}", cell.classifier, *errors)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(*sys.argv[1:] or [temporary])
