"""Tests over data sets, after Demšar (2006) and Benavoli et al. (2017).

`ranks` are (data set, method). `leads` are (pair, data set): how far one method is ahead.
"""

from itertools import product

import numpy as np
from scipy import stats

MOST_ENUMERATED = 13  # data sets; up to here SciPy tries every change of signs when there are ties
DIGITS = 12
DRAWS = 20_000
PRIOR = 0.5  # the weight of the Dirichlet process's pseudo-observation, which is a tie
_BLOCK = 2**17  # weights drawn at once


def denoised(values: np.ndarray, scores: np.ndarray, coarser: int = 0) -> np.ndarray:
    """Rounded to suit each row of `scores`, so that the order of a sum cannot break a tie."""
    largest = np.abs(scores).max(axis=1, keepdims=True)
    digits = DIGITS - coarser - np.ceil(np.log10(np.where(largest > 0, largest, 1)))
    scale = 10.0 ** np.minimum(digits, 300)
    return np.rint(values * scale) / scale


def friedman(ranks: np.ndarray) -> dict[str, float]:
    """Demšar's statistics, which take no account of ties, and SciPy's χ², which does."""
    n, k = ranks.shape
    chi2 = tied = f = 0.0
    if between := float(np.sum((ranks.mean(axis=0) - (k + 1) / 2) ** 2)):
        chi2 = 12 * n * between / (k * (k + 1))
        tied = n * n * (k - 1) * between / np.sum((ranks - (k + 1) / 2) ** 2)
        rest = n * (k - 1) - chi2
        f = (n - 1) * chi2 / rest if rest > 1e-9 else np.inf
    freedom = max(k - 1, 1)
    return {
        "friedman_chi2": chi2,
        "friedman_p": stats.chi2.sf(chi2, freedom),
        "tie_corrected_chi2": tied,
        "tie_corrected_p": stats.chi2.sf(tied, freedom),
        "iman_davenport_f": f,
        # F is infinite where every set gives one order, whose chance is known exactly.
        "iman_davenport_p": stats.f.sf(f, freedom, freedom * (n - 1))
        if np.isfinite(f)
        else float(np.exp((1 - n) * np.log(np.arange(1, k + 1)).sum())),
    }


def nemenyi(n: int, k: int, level: float) -> float:
    """The least difference in mean rank that is significant among `k` methods on `n` sets."""
    if k < 2:
        return np.nan
    return float(stats.studentized_range.isf(level, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n)))


def wilcoxon(leads: np.ndarray) -> np.ndarray:
    """Two-sided p-values, as SciPy gives them for each pair alone. Ties at zero are left out."""
    sizes = np.sort(np.abs(leads), axis=1)
    tied = (sizes[:, 0] == 0) | (np.diff(sizes, axis=1) == 0).any(axis=1)
    p, rough = np.ones(len(leads)), tied & leads.any(axis=1)
    if not tied.all():  # SciPy chooses one method for all the rows that it is given
        p[~tied] = stats.wilcoxon(leads[~tied], axis=1).pvalue
    if leads.shape[1] <= MOST_ENUMERATED:
        p[rough] = _enumerated(leads[rough])
    elif rough.any():
        p[rough] = stats.wilcoxon(leads[rough], axis=1, method="asymptotic").pvalue
    return p


def _enumerated(leads: np.ndarray) -> list[float]:
    """SciPy ranks anew for each change of signs, which takes minutes for thousands of pairs."""
    signs = np.array([*product((-1.0, 1.0), repeat=leads.shape[1])])
    return [np.mean(np.abs(signs @ one) >= abs(one.sum())) for one in _signed_ranks(leads)]


def rank_biserial(leads: np.ndarray) -> np.ndarray:
    """The size and direction of what Wilcoxon's test judges, from -1 to 1."""
    ranks = _signed_ranks(leads)
    return ranks.sum(axis=1) / np.maximum(np.abs(ranks).sum(axis=1), 1)


def _signed_ranks(leads: np.ndarray) -> np.ndarray:
    ranks = stats.rankdata(np.abs(leads), axis=1) - np.sum(leads == 0, axis=1, keepdims=True)
    return ranks * np.sign(leads)


def signed_rank_posterior(leads: np.ndarray, rope: float, seed: int) -> np.ndarray:
    """(pair, 3): the probabilities of being better, practically equivalent and worse.

    Each draw weighs the sets, and votes for the region that holds most of the means of two leads.
    The sets' weights are exchangeable, so every pair takes the same ones in its own sorted order.
    """
    n, rng = leads.shape[1], np.random.default_rng(seed)
    edges = [(_partners(one, -rope), _partners(one, rope)) for one in np.sort(leads, axis=1)]
    votes, block = np.zeros((len(leads), 3)), max(1, _BLOCK // n)
    for start in range(0, DRAWS, block):
        drawn = rng.dirichlet([*[1] * n, PRIOR], min(block, DRAWS - start)).T.astype("f4", "C")
        below = np.vstack([np.zeros_like(drawn[:1]), drawn[:-1].cumsum(axis=0)])
        prior, weights = drawn[-1] ** 2, drawn.copy()
        weights[-1] *= 2  # the pseudo-observation comes first or second in a mean
        for vote, (lower, upper) in zip(votes, edges, strict=True):
            worse = _mass(weights, below, *lower) + (0 if rope else prior / 2)
            better = 1 - _mass(weights, below, *upper) - (prior if rope else prior / 2)
            inside = 1 - worse - better > np.maximum(better, worse)
            vote[:2] += np.count_nonzero(~inside & (better > worse)), np.count_nonzero(inside)
    votes[:, 2] = DRAWS - votes.sum(axis=1)
    votes[~leads.any(axis=1)] = 0, DRAWS, 0
    return votes / DRAWS


def _partners(leads: np.ndarray, edge: float) -> tuple[np.ndarray, np.ndarray]:
    """For each sorted lead and then 0: how many leads bring its mean below `edge`, and up to it."""
    wanted, slack = 2 * edge - np.append(leads, 0), 1e-9 * abs(edge)
    return leads.searchsorted(wanted - slack), leads.searchsorted(wanted + slack, "right")


def _mass(
    weights: np.ndarray, below: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """For each draw, the weight of the means below an edge. Those on it count half."""
    partners = below[left] if np.array_equal(left, right) else (below[left] + below[right]) / 2
    return np.einsum("nd,nd->d", weights, partners)
