"""A comparison as a table for a paper."""

import numpy as np
import xarray as xr

from gridcomb.analysis.comparison.answer import omnibus
from gridcomb.analysis.comparison.tables import Numbers, against, ordered
from gridcomb.analysis.tables import LATEX
from gridcomb.analysis.text import BLANK, capitalised, p_number
from gridcomb.text import printable

MOST_ROWS, MOST_CHARACTERS = 40, 78  # as many as fit on a page, and across it


def comparison_latex(found: xr.Dataset) -> str:
    """A `tabular` for the booktabs package, with what its caption should say as comments.

    It has a row for each data set and the best score in bold, if that fits on a page. Otherwise
    it has a row for each of the leading methods.
    """
    numbers, whole = Numbers.of(found), against(found)
    at = ordered(whole, MOST_ROWS)
    names, rival = [*map(_text, at.method.values)], at.rival.item()
    own = [name == rival for name in at.method.values]
    records = zip(at.wins.values, at.ties.values, at.losses.values, strict=True)
    paired = {
        "Wins/ties/losses": ["{:.0f}/{:.0f}/{:.0f}".format(*one) for one in records],
        "Holm's $p$": [p_number(p).replace("<", "$<$") for p in at.holm_p.values],
    }
    summary = {
        _text(f"Mean {numbers.title}"): [_number(numbers.text(v)) for v in at.mean_score.values],
        "Mean rank": [f"{rank:.2f}" for rank in at.mean_rank.values],
    } | {title: np.where(own, "--", cells).tolist() for title, cells in paired.items()}
    sets = [
        [_text(name), *_scores(scores, ranks, numbers)]
        for name, scores, ranks in zip(
            at.dataset.values, at.score.values, at.ranks.values, strict=True
        )
    ]
    comments = [f"{capitalised(numbers.title)}. The tests are against {rival}.", omnibus(found)]
    width = max(len(row[0]) for row in [*sets, ["Wins/ties/losses"]])
    if len(sets) <= MOST_ROWS and width + sum(max(len(n), 6) + 2 for n in names) <= MOST_CHARACTERS:
        blocks = [[["Data set", *names]], sets, [[title, *row] for title, row in summary.items()]]
    else:
        blocks = [[["Method", *summary]], [*map(list, zip(names, *summary.values(), strict=True))]]
    if len(names) < (count := found.attrs["n_methods"]):
        comments.append(f"These are {len(names)} of the {count:,} methods that were ranked.")
    body = "\\midrule\n".join("".join(" & ".join(row) + " \\\\\n" for row in b) for b in blocks)
    return (
        "".join(f"% {printable(line)}\n" for line in [*comments, *found.attrs["notes"]])
        + f"\\begin{{tabular}}{{l{'r' * (len(blocks[0][0]) - 1)}}}\n\\toprule\n{body}"
        + "\\bottomrule\n\\end{tabular}\n"
    )


def _scores(scores: np.ndarray, ranks: np.ndarray, numbers: Numbers) -> list[str]:
    texts = [_number(numbers.text(score)) for score in scores]
    return [
        rf"\textbf{{{text}}}" if rank == ranks.min() else text
        for text, rank in zip(texts, ranks, strict=True)
    ]


def _number(text: str) -> str:
    return text.replace("-", "$-$").replace(BLANK, "--")


def _text(name: object) -> str:
    return printable(name).translate(LATEX)
