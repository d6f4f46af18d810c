"""MNIST images a second on one core, preprocessing included, for each feature family.

    python -m tests.benchmarks.features [--images 60000] [--repeats 5]

Times are the least of the repeats.
"""

import argparse
from functools import partial
from timeit import repeat

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.features.table import FAMILIES, extract, feature_sets
from tests.public_data import DATA

THESIS = ["projections", "profiles", "rings", "kirsch"]
CASES = {name: name for name in FAMILIES} | {
    "the thesis's four together": THESIS,
    "the four fine sets together": [f"{name}-fine" for name in THESIS],
    "kirsch, kfill = 3": {"base": "kirsch", "kfill": 3},
    "gradient, 12 directions": {"base": "gradient", "directions": 12, "power": 0.35},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=60_000)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    images = load(DataSpec(name="mnist"), DATA).images[: args.images]
    print("| Features | Values | Images a second |\n|---|--:|--:|")
    for name, listed in CASES.items():
        sets = feature_sets(listed)
        values = sum(table.shape[1] for table in extract(images[:10], sets))  # also compiles
        seconds = min(repeat(partial(extract, images, sets), number=1, repeat=args.repeats))
        print(f"| {name} | {values} | {len(images) / seconds:,.0f} |")


if __name__ == "__main__":
    main()
