"""Numbers and names as the report and the figures write them."""

import math
from collections.abc import Sequence

NAMES = {"combination": "combination", "best_member": "best member", "joint": "joint classifier"}
BLANK = "–"


def fitted(classifier: str, inputs: str) -> str:
    """Outputs that the user brought have no classifier of ours to name."""
    return inputs if classifier == "given" else f"{classifier} on {inputs}"


def percent(share: float, sign: str = "") -> str:
    if math.isnan(share):
        return BLANK
    value = round(100 * float(share), 2)
    return f"{value:{sign}.2f}".replace("-", "−") if value else "0.00"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def about(count: float) -> str:
    """To two significant digits."""
    return f"{float(f'{count:.2g}'):,.0f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(sizes: Sequence[int]) -> str:
    *first, last = (f"{size:,}" for size in sizes)
    return f"{', '.join(first)} and {last}" if first else last
