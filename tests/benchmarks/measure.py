"""Seconds and peak memory, each side in processes of its own."""

import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import psutil

GRIDCOMB = sys.executable, "-m", "gridcomb"


class Measured(NamedTuple):
    value: Any
    seconds: float
    megabytes: float
    largest: tuple[float, float] = (0, 0)  # of a command itself, and of any one child


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def peak_megabytes():
    """Of this process alone: `getrusage` would start from its parent's size."""
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


def apart(function, *arguments):
    """Call `function` in a fresh interpreter."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def command(*words):
    """From start to exit. The memory is the largest sum over it and its children."""
    start, peaks = time.perf_counter(), np.zeros(3)
    process = psutil.Popen(list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while True:
        try:
            output, errors = process.communicate(timeout=0.1)
            break
        except subprocess.TimeoutExpired:
            with suppress(psutil.Error):
                own, *others = (p.memory_info().rss for p in (process, *process.children(True)))
                peaks = np.maximum(peaks, [own + sum(others), own, max(others, default=0)])
    if process.returncode:
        raise RuntimeError(f"{words} failed:\n{errors.decode()}")
    together, *largest = peaks / 1e6
    return Measured(output.decode(), time.perf_counter() - start, together, largest)


def header(*names):
    row(*names)
    row("---", *["--:"] * (len(names) - 1))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
