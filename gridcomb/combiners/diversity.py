"""How differently the members err, from `correct`: booleans of shape (sample, member)."""

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.errors import InputError

MEASURES = ("q", "correlation", "disagreement", "double_fault", "kappa", "entropy")


def oracle_error(correct: ArrayLike) -> float:
    """The share of samples that no member gets right."""
    return float(np.mean(~_checked(correct).any(axis=1)))


def diversity(correct: ArrayLike) -> dict[str, float]:
    """Each of MEASURES; the first four are means over pairs. All are NaN for a single member.

    Where Q, the correlation or kappa would be 0/0, it is 1 for members that are right on the
    same samples and 0 otherwise.
    """
    right = _checked(correct).astype(np.float64)
    n_samples, n_members = right.shape
    if n_members < 2:
        return dict.fromkeys(MEASURES, float("nan"))
    together = right.T @ right
    i, k = np.triu_indices(n_members, 1)
    both, first, second = together[i, k], together[i, i], together[k, k]
    only_first, only_second = first - both, second - both
    apart = only_first + only_second
    neither = n_samples - both - apart
    alike, unlike = both * neither, only_first * only_second
    spread = np.sqrt(first * (n_samples - first) * second * (n_samples - second))
    disagreement = apart.mean() / n_samples
    accuracy = together.trace() / right.size
    voters = right @ np.ones(n_members)

    def association(scale: np.ndarray) -> float:
        return np.where(scale > 0, (alike - unlike) / np.maximum(scale, 1), apart == 0).mean()

    values = (
        association(alike + unlike),
        association(spread),
        disagreement,
        neither.mean() / n_samples,
        1 - disagreement / (2 * accuracy * (1 - accuracy)) if disagreement else 1,
        np.minimum(voters, n_members - voters).mean() / (n_members // 2),
    )
    return dict(zip(MEASURES, map(float, values), strict=True))


def _checked(correct: ArrayLike) -> np.ndarray:
    correct = np.asarray(correct)
    if correct.dtype != bool or correct.ndim != 2 or not correct.size:
        raise InputError(
            "correct: expected booleans of shape (sample, member), "
            f"not {correct.dtype} of shape {correct.shape}"
        )
    return correct
