"""Short commands from start to exit, once compiled; the median of five.

python -m tests.benchmarks.commands
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from PIL import Image

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from tests.benchmarks.measure import GRIDCOMB, command, header, row


def main():
    header("Command", "Seconds")
    with TemporaryDirectory() as folder:
        run, model, image = (Path(folder, name) for name in ("0", "model", "digit.png"))
        Image.fromarray(load(DataSpec(name="digits")).images[0]).save(image)
        commands = {
            "`--help`": lambda k: ["--help"],
            "`run` (the `quick` grid)": lambda k: ["run", "--out", Path(folder, str(k))],
            "`run` again, complete": lambda k: ["run", "--out", run],
            "`plan`": lambda k: ["plan", "--out", run],
            "`show`": lambda k: ["show", run],
            "`report`": lambda k: ["report", run],
            "`export`": lambda k: ["export", run, model],
            "`train digits`": lambda k: ["train", "digits", model],
            "`predict`, one image": lambda k: ["predict", model, image],
        }
        for name, words in commands.items():
            row(name, f"{median(command(*GRIDCOMB, *words(k)).seconds for k in range(5)):.2f}")


if __name__ == "__main__":
    main()
