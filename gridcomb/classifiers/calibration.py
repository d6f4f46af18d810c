"""From a machine's output to the probability of its positive side.

Every method gives a logit that is a polynomial in the output: (constant, linear, square).
"""

import numpy as np

from gridcomb.jit import compiled

VERSION = 1  # raise it when results change, so that stored fits are not reused
FLATTEST = 1e-3  # the least slope, per unit of the outputs' spread: never a reversed sigmoid
SHRINKAGE = 1.0  # the precision of a machine's prior, which is centred on the fit to all machines


def calibrate(
    method: str,
    f: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    intercept: bool = True,
    smoothing: float = 1.0,
) -> np.ndarray:
    """Fit on held-out outputs `f` with labels -1 and +1. Without `intercept`, f = 0 gives 1/2.

    `smoothing` is how many samples of the other side Platt's targets imagine on each side.
    """
    if method == "logistic" or len(np.unique(y)) < 2:
        return np.array([0.0, 1.0, 0.0])
    scale = np.sqrt(np.mean(f * f)) or 1.0
    if method == "platt":
        logit = _platt(f / scale, y > 0, weights / weights.mean(), intercept, smoothing)
    else:
        logit = _gaussians(f / scale, y > 0, weights, pooled=method == "gaussian")
    if not intercept:
        logit = np.array([0.0, max(logit[1], FLATTEST), 0.0])
    return logit / scale ** np.arange(3)


def calibrate_together(
    f: np.ndarray, y: np.ndarray, weights: np.ndarray, starts: np.ndarray, intercept: bool = True
) -> np.ndarray:
    """Platt's method for machines that share their parameters, (machine, 3).

    Machine m has the outputs starts[m]:starts[m + 1]. Each is drawn towards one fit to them all,
    which is all that a machine with a handful of outputs can know.
    """
    found = np.tile([0.0, 1.0, 0.0], (len(starts) - 1, 1))
    ups, downs = np.count_nonzero(y > 0), np.count_nonzero(y < 0)
    if not ups or not downs:
        return found
    scale = float(f.std() if intercept else np.sqrt(np.mean(f * f)))
    scale = scale if scale > 1e-6 else 1.0
    target = np.where(y > 0, (ups + 1) / (ups + 2), 1 / (downs + 2))
    rows = f / scale, target, weights / weights.mean()
    _fit_each(*rows, np.array([0, len(f)]), 1e-6, intercept, found[:1])
    found[1:] = found[0]
    _fit_each(*rows, starts, SHRINKAGE, intercept, found)
    return found / [1, scale, 1]


@compiled
def _fit_each(
    f: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    precision: float,
    intercept: bool,
    found: np.ndarray,
) -> None:
    """Replace each machine's prior in `found` by its fit."""
    for m in range(len(found)):
        own, prior = slice(starts[m], starts[m + 1]), (found[m, 0], found[m, 1])
        fitted = _newton(f[own], target[own], weights[own], prior, precision, intercept)
        found[m, 0], found[m, 1] = fitted


@compiled
def _newton(
    f: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    prior: tuple[float, float],
    precision: float,
    intercept: bool,
) -> tuple[float, float]:
    """The constant and slope of a logistic regression with a normal prior."""
    a, b = prior
    last_a, last_b, lowest = a, b, 1e300
    for _ in range(100):
        ga, gb = precision * (a - prior[0]), precision * (b - prior[1])
        loss = (ga * (a - prior[0]) + gb * (b - prior[1])) / 2
        haa, hab, hbb = precision, 0.0, precision
        for t in range(len(f)):
            z = a + b * f[t]
            decay = np.exp(-abs(z))
            p = (1 if z > 0 else decay) / (1 + decay)
            loss += weights[t] * (max(z, 0) + np.log(1 + decay) - target[t] * z)
            miss, bend = weights[t] * (p - target[t]), weights[t] * p * (1 - p)
            ga, gb = ga + miss, gb + miss * f[t]
            haa, hab, hbb = haa + bend, hab + bend * f[t], hbb + bend * f[t] * f[t]
        if not intercept:
            ga = hab = 0.0
        if loss > lowest:  # it overshot
            a, b = (a + last_a) / 2, (b + last_b) / 2
        elif b <= FLATTEST and gb - hab * ga / haa > 0:  # the slope rests on its floor
            last_a, last_b, lowest = a, b, loss
            a -= ga / haa
        else:
            last_a, last_b, lowest = a, b, loss
            b = max(b - (gb - hab * ga / haa) / max(hbb - hab * hab / haa, precision), FLATTEST)
            a -= (ga + hab * (b - last_b)) / haa
        if abs(a - last_a) + abs(b - last_b) < 1e-3:
            break
    return a, b


def logits(coefficients: np.ndarray, f: np.ndarray) -> np.ndarray:
    """`coefficients` is (3,) for one machine, or (machine, 3) for outputs (sample, machine)."""
    constant, linear, square = coefficients.T
    return constant + f * (linear + f * square)


def sigmoid(z: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.clip(-z, -700, 700)))


def _platt(
    f: np.ndarray, positive: np.ndarray, weights: np.ndarray, intercept: bool, smoothing: float
) -> np.ndarray:
    """Newton's method on Platt's smoothed targets, which keep a separable fit finite."""
    ups, downs = np.count_nonzero(positive), np.count_nonzero(~positive)
    target = np.where(
        positive, (ups + smoothing) / (ups + 2 * smoothing), smoothing / (downs + 2 * smoothing)
    )
    prior = np.log((weights @ target) / (weights @ (1 - target))) * intercept
    design = np.stack([np.full(len(f), float(intercept)), f])

    def loss(theta: np.ndarray) -> float:
        z = theta @ design
        return weights @ (np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))) - target * z)

    theta = np.array([prior, 0.0])
    current = loss(theta)
    for _ in range(100):
        p = sigmoid(theta @ design)
        hessian = (design * (weights * p * (1 - p))) @ design.T + 1e-9 * np.eye(2)
        step = np.linalg.solve(hessian, design @ (weights * (p - target)))
        while (trial := loss(theta - step)) > current and np.abs(step).max() > 1e-7:
            step /= 2
        theta, current = theta - step, trial
        if np.abs(step).max() <= 1e-7:
            break
    return np.array([*theta, 0.0] if theta[1] > FLATTEST else [prior, FLATTEST, 0.0])


def _gaussians(
    f: np.ndarray, positive: np.ndarray, weights: np.ndarray, pooled: bool
) -> np.ndarray:
    """Bayes' rule for a normal density on each side."""
    side = positive.astype(int)
    mass = np.bincount(side, weights)
    mean = np.bincount(side, weights * f) / mass
    variance = np.bincount(side, weights * (f - mean[side]) ** 2) / mass
    if pooled or np.bincount(side).min() < 3:
        variance[:] = mass @ variance / mass.sum()
    variance = np.maximum(variance, 1e-4)
    if mean[1] <= mean[0]:
        return np.array([np.log(mass[1] / mass[0]), FLATTEST, 0.0])
    constant = np.log(mass) - np.log(variance) / 2 - mean**2 / (2 * variance)
    return np.diff([constant, mean / variance, -1 / (2 * variance)])[:, 0]
