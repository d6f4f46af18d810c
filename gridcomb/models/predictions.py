"""A model's verdicts as text: one label a line, or CSV."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from gridcomb.models.model import Decisions
from gridcomb.text import inert, printable

# These would break a line or steer a terminal. All else in a label is printed as it is.
_CONTROLS = re.compile("[\\x00-\\x1f\\x7f-\\x9f\\u2028\\u2029]")
_STEERING = re.compile("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\x7f-\\x9f]")  # CSV can quote the others
_QUOTED = re.compile('[",\r\n]')


def label_lines(verdict: Decisions, classes: np.ndarray) -> str:
    """A rejected sample gets an empty line, which no label can be."""
    texts = [_CONTROLS.sub(_spelt_out, str(label)) for label in classes.tolist()]
    return "".join(f"{text}\n" for text in _labels(verdict, classes, texts)[0])


def csv_header(classes: np.ndarray) -> str:
    names = ["id", "label", "confidence", *(f"p_{label}" for label in classes.tolist())]
    return ",".join(map(_cell, names)) + "\n"


def csv_lines(verdict: Decisions, classes: np.ndarray, ids: np.ndarray) -> str:
    """The confidence is the probability of the decided class, whose label rejection leaves out."""
    labels, decisions = _labels(verdict, classes, map(_cell, classes.tolist()))
    confidence = verdict.probabilities[np.arange(len(decisions)), decisions]
    names = ids.tolist() if ids.dtype.kind in "iu" else map(_cell, ids.tolist())
    line = "%s,%s" + ",%.7g" * (1 + len(classes)) + "\n"
    columns = names, labels, confidence.tolist(), *verdict.probabilities.T.tolist()
    return "".join(map(line.__mod__, zip(*columns, strict=True)))


def _labels(
    verdict: Decisions, classes: np.ndarray, texts: Iterable[str]
) -> tuple[list[str], np.ndarray]:
    order = classes.argsort()
    decisions = order[classes.searchsorted(verdict.labels, sorter=order)]
    shown = np.array([*texts, ""], object)[np.where(verdict.accepted, decisions, -1)]
    return shown.tolist(), decisions


def _cell(value: Any) -> str:
    text = _STEERING.sub(_spelt_out, str(inert(value)))
    return '"{}"'.format(text.replace('"', '""')) if _QUOTED.search(text) else text


def _spelt_out(control: re.Match[str]) -> str:
    return printable(control[0])
