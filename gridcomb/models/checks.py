"""Whether a model's parts fit together. Compiled loops check no bounds, so this comes first."""

from typing import Any

import numpy as np

from gridcomb.checking import require, require_floats, require_indices
from gridcomb.classifiers.cascade.model import CascadeModel
from gridcomb.classifiers.mlp import Network
from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.kernels import CODES
from gridcomb.classifiers.svm.model import POOLINGS, SVMModel
from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.options import DECODINGS, MAX_DEGREE
from gridcomb.data.limits import within
from gridcomb.errors import InputError
from gridcomb.models.model import Combination, Model


def check_storable(model: Model) -> None:
    for member in model.members:
        if not isinstance(member.classifier, SVMModel | Network):
            name = type(getattr(member.classifier, "estimator", member.classifier)).__name__
            raise unstorable(f"{name} on {'+'.join(member.sets)!r}")


def unstorable(name: str) -> InputError:
    return InputError(
        f"{name} cannot go into a model file, which holds no pickle: "
        "only gridcomb's own SVMs, networks and cascades can"
    )


def check_model(model: Any) -> None:
    """Check what NumPy would not, then let the model decide one blank sample."""
    require(isinstance(model, Model), "the document")
    classes = model.classes
    require(classes.ndim == 1 and 2 <= len(set(classes.tolist())) == len(classes), "classes")
    within("the model", classes=len(classes))
    model.layout.check()
    if model.cascade is not None:
        require(not model.members and model.layout.image_shape is not None, "the cascade")
        _check_cascade(model.cascade, len(classes))
    else:
        require(len(model.members) == 1 or model.combiner is not None, "the members' count")
    for member in model.members:
        for scaler in member.inputs.scalers:
            scaler.check()
        _check_classifier(member.classifier, len(classes))
    if model.combiner is not None:
        _check_combination(model.combiner, model)
    if (thresholds := model.thresholds) is not None:
        require_floats(np.array([thresholds.top, thresholds.margin], float), (2,), "thresholds")
    with np.errstate(all="ignore"):
        probabilities = model.judge(model.layout.blank()).probabilities
    require_floats(probabilities, (1, len(classes)), "the output")


def _check_cascade(cascade: CascadeModel, n_classes: int) -> None:
    for scaler in *cascade.cheap.scalers, *cascade.full.scalers:
        scaler.check()
    for stage in cascade.first, cascade.second, cascade.final:
        _check_classifier(stage, n_classes)
    # A blank sample may never reach the later stages.
    width = sum(len(scaler.mean) for scaler in cascade.full.scalers)
    final, gates = cascade.final, cascade.gates
    require(width == len(cascade.second.hidden_weights) == len(final.expansion.center), "stages")
    require(final.strategy == "ova" and final.expansion.kernel == "rbf", "the final stage")
    require_floats(
        np.array([gates.first, gates.second, cascade.reject_below], float), (3,), "gates"
    )
    require(gates.k in range(1, n_classes + 1), "the shortlist's length")


def _check_classifier(classifier: Any, n_classes: int) -> None:
    if isinstance(classifier, Network):
        width, hidden = classifier.hidden_weights.shape
        require_floats(classifier.hidden_weights, (width, hidden), "network, hidden weights")
        require_floats(classifier.hidden_bias, (hidden,), "network, hidden bias")
        require_floats(classifier.output_weights, (hidden, n_classes), "network, output weights")
        require_floats(classifier.output_bias, (n_classes,), "network, output bias")
        return
    require(isinstance(classifier, SVMModel), "classifier")
    require(classifier.decoding in DECODINGS.get(classifier.strategy, ()), "SVM, decoding")
    require_indices(classifier.counts, np.inf, "SVM, class counts")
    require(len(classifier.counts) == n_classes and classifier.counts.any(), "SVM, class counts")
    machines = code_matrix(classifier.strategy, n_classes).shape[1]
    require_floats(classifier.calibration, (machines, 3), "SVM, calibration")
    _check_expansion(classifier.expansion, machines)


def _check_expansion(expansion: Expansion, machines: int) -> None:
    require(isinstance(expansion, Expansion) and expansion.kernel in CODES, "SVM, kernel")
    count, width, entries = len(expansion.vectors), len(expansion.center), len(expansion.machines)
    require_floats(expansion.center, (width,), "SVM, centre")
    require_floats(expansion.vectors, (count, width), "SVM, support vectors")
    require_floats(expansion.weights, (entries,), "SVM, weights")
    require_floats(expansion.bias, (machines,), "SVM, bias")
    require_floats(expansion.forms, (machines, 3), "SVM, kernel parameters")
    require_indices(expansion.machines, machines, "SVM, machines")
    require_indices(starts := expansion.starts, entries + 1, "SVM, starts")
    rising = len(starts) == count + 1 and (np.diff(starts) >= 0).all()
    require(rising and (starts[0], starts[-1]) == (0, entries), "SVM, starts")
    code, parameter, _ = expansion.forms.T
    top = MAX_DEGREE if expansion.kernel == "poly" else np.inf  # a degree is a loop's length
    fitting = (code == CODES[expansion.kernel]) & (parameter >= 0) & (parameter <= top)
    require(fitting.all(), "SVM, kernel parameters")
    require(expansion.kernel == "rbf" or expansion.vectors.itemsize == 8, "SVM, support vectors")


def _check_combination(combination: Combination, model: Model) -> None:
    require(isinstance(combination, Combination), "combiner")
    if combination.name in POOLINGS:
        require(all(m.classifier.strategy == "ovo" for m in model.members), "pairwise members")
        return
    if not combination.combiner().rule.builtin:
        raise InputError(f"combiner {combination.name!r} is not built in")
    state = combination.state and combination.state["fitted"]
    n_classes = len(model.classes)
    width = len(model.members) * n_classes
    # These entries, whichever rule keeps them, are the ones that reach compiled loops.
    for key, value in state.items() if isinstance(state, dict) else ():
        what = f"combiner {combination.name!r}, {key}"
        if key in ("means", "scales"):
            require_floats(value, (n_classes, width), what)
        elif key == "whitener":
            require_floats(value, (width, width), what)
        elif key == "machines":
            _check_expansion(value, code_matrix("ova", n_classes).shape[1])
        elif key == "x":
            require_floats(value, (len(state["y"]), width), what)
            require_indices(state["y"], n_classes, what)
            require(
                state["k"] in range(1, len(value) + 1) and len(state["hits"]) == len(value), what
            )
