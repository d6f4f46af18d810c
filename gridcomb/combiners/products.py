"""The product rule with a learnt exponent for each member, and a learnt factor for each class."""

import numpy as np

from gridcomb.checking import require_floats
from gridcomb.combiners.arrays import Labels, Profiles, Supports, softmax, total
from gridcomb.combiners.effort import Effort, RuleSize
from gridcomb.combiners.objectives import FLOOR, Weights
from gridcomb.combiners.rule import Rule
from gridcomb.combiners.softmax_regression import loss_and_gradient
from gridcomb.combiners.thinning import rivalry, thinned
from gridcomb.importing import import_lock

State = dict[str, np.ndarray]
FIT_VALUES, FIT_ROWS = 2**23, 20_000  # so few parameters need no more


def fit_product(
    profiles: Profiles, y: Labels, C: float = 0.25, sample_weight: Weights = None
) -> State:
    """The least C × log-loss, plus half the squared distance from the geometric mean's values."""
    with import_lock:
        from scipy.optimize import minimize

    _, n_members, n_classes = profiles.shape
    budget = min(FIT_ROWS, max(FIT_VALUES // (n_members * n_classes), 500))
    rows, weights = thinned(rivalry(total(profiles), y), y, budget)
    weights = C * weights * (1 if sample_weight is None else sample_weight[rows])
    logs = np.add(profiles[rows].transpose(1, 2, 0), FLOOR, dtype=np.float64, order="C")
    np.log(logs, out=logs)
    logs -= logs.max(axis=1, keepdims=True)
    logs, y = logs.reshape(n_members, -1), y[rows]
    start = np.append(np.full(n_members, 1 / n_members), np.zeros(n_classes))
    # Steps are taken in units in which the curvature is about 1.
    units = (
        1 + np.append(np.full(n_members, weights.sum()), np.bincount(y, weights, n_classes) / 8)
    ) ** -0.5

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        exponents, bias = np.split(start + (moved := units * point), [n_members])
        logits = (exponents @ logs).reshape(n_classes, -1) + bias[:, None]
        value, misses = loss_and_gradient(logits, y, weights)
        value += moved @ moved / 2
        return value, units * (np.append(logs @ misses.ravel(), misses.sum(1)) + moved)

    settings = {"maxiter": 100, "ftol": 1e-9}
    found = minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=settings).x
    exponents, bias = np.split(start + units * found, [n_members])
    return {"exponents": exponents, "bias": bias}


def weighted_product(profiles: Profiles, state: State) -> Supports:
    logs = np.einsum("nij,i->nj", np.log(profiles + FLOOR), state["exponents"])
    return softmax(logs + state["bias"])


def check_product(state: State, n_members: int, n_classes: int) -> None:
    require_floats(state["exponents"], (n_members,), "exponents")
    require_floats(state["bias"], (n_classes,), "bias")


def product_effort(size: RuleSize) -> Effort:
    fitted = min(size.values, FIT_VALUES, FIT_ROWS * size.width)
    return Effort(0.003 + 1.5e-8 * size.values + 7e-8 * fitted, 20 * fitted)


def _exponents(state: State) -> np.ndarray:
    return state["exponents"]


RULES = [
    Rule(
        "weighted-product",
        weighted_product,
        fit_product,
        family="weights",
        summary="Product rule with a learnt exponent for each member",
        thesis=False,
        weighs=True,
        weights=_exponents,
        check=check_product,
        effort=product_effort,
    )
]
