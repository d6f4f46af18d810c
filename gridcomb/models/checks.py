"""Whether a model's parts fit together. Compiled loops check no bounds, so this comes first."""

from typing import Any

import numpy as np

from gridcomb.classifiers.cascade_model import CascadeModel
from gridcomb.classifiers.mlp import Network
from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.kernels import CODES
from gridcomb.classifiers.svm.model import POOLINGS, SVMModel
from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.options import DECODINGS, MAX_DEGREE
from gridcomb.data.dataset import Layout, Samples
from gridcomb.data.limits import LIMITS, within
from gridcomb.errors import InputError
from gridcomb.features.scaling import Scaler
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
    _require(isinstance(model, Model), "the document")
    classes = model.classes
    _require(classes.ndim == 1 and 2 <= len(set(classes.tolist())) == len(classes), "classes")
    within("the model", classes=len(classes))
    _check_layout(model.layout)
    if model.cascade is not None:
        _require(not model.members and model.layout.image_shape is not None, "the cascade")
        _check_cascade(model.cascade, len(classes))
    else:
        _require(len(model.members) == 1 or model.combiner is not None, "the members' count")
    for member in model.members:
        for scaler in member.inputs.scalers:
            _check_scaler(scaler)
        _check_classifier(member.classifier, len(classes))
    if model.combiner is not None:
        _check_combination(model.combiner, model)
    if (thresholds := model.thresholds) is not None:
        _floats(np.array([thresholds.top, thresholds.margin], float), (2,), "thresholds")
    with np.errstate(all="ignore"):
        probabilities = model.judge(_blank(model.layout)).probabilities
    _floats(probabilities, (1, len(classes)), "the output")


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise InputError(f"{what}: wrong type, size or value")


def _floats(array: np.ndarray, shape: tuple[int, ...], what: str) -> None:
    right = array.dtype in (np.float32, np.float64) and array.shape == shape
    _require(right and np.isfinite(array).all(), what)


def _indices(array: np.ndarray, stop: float, what: str) -> None:
    right = array.ndim == 1 and array.dtype.kind == "i"
    _require(right and ((array >= 0) & (array < stop)).all(), what)


def _check_layout(layout: Layout) -> None:
    _require(isinstance(layout, Layout) and isinstance(layout.encoding, str), "layout")
    for columns in layout.sources.values():
        _indices(columns.features, min(columns.count, LIMITS["pixels"]), "layout, features")
        for column in columns.label, columns.groups:
            _require(column is None or column in range(columns.count), "layout, label and groups")
        _require(columns.names is None or len(columns.names) == columns.count, "layout, names")
        _require(columns.base in (0, 1) and columns.decimal in (None, ".", ","), "layout, columns")
    for view in layout.views.values():
        _indices(view, len(next(iter(layout.sources.values())).features), "layout, views")
    _require(layout.classes is None or layout.classes.ndim == 1, "layout, classes")
    _require(isinstance(layout.precise, list), "layout, precise")
    _require((layout.image_shape is None) == (layout.ink is None), "layout, ink")
    if layout.image_shape is not None and layout.ink is not None:
        within("an image", pixels=layout.image_shape[0] * layout.image_shape[1])
        if layout.ink.span is not None:
            _floats(np.array(layout.ink.span, float), (2,), "layout, ink")


def _blank(layout: Layout) -> Samples:
    if layout.image_shape is not None:
        return Samples({}, np.zeros((1, *layout.image_shape), np.uint8), None)
    columns = layout.views or {name: one.features for name, one in layout.sources.items()}
    kinds = {name: np.float64 if name in layout.precise else np.float32 for name in columns}
    return Samples(
        {name: np.zeros((1, len(columns[name])), kinds[name]) for name in kinds}, None, None
    )


def _check_scaler(scaler: Scaler) -> None:
    _require(isinstance(scaler, Scaler), "scaler")
    for values in scaler.mean, scaler.factor, scaler.limit:
        _floats(values, (len(scaler.mean),), "scaler")


def _check_cascade(cascade: CascadeModel, n_classes: int) -> None:
    for scaler in *cascade.cheap.scalers, *cascade.full.scalers:
        _check_scaler(scaler)
    for stage in cascade.first, cascade.second, cascade.final:
        _check_classifier(stage, n_classes)
    # A blank sample may never reach the later stages.
    width = sum(len(scaler.mean) for scaler in cascade.full.scalers)
    final, gates = cascade.final, cascade.gates
    _require(width == len(cascade.second.hidden_weights) == len(final.expansion.center), "stages")
    _require(final.strategy == "ova" and final.expansion.kernel == "rbf", "the final stage")
    _floats(np.array([gates.first, gates.second, cascade.reject_below], float), (3,), "gates")
    _require(gates.k in range(1, n_classes + 1), "the shortlist's length")


def _check_classifier(classifier: Any, n_classes: int) -> None:
    if isinstance(classifier, Network):
        width, hidden = classifier.hidden_weights.shape
        _floats(classifier.hidden_weights, (width, hidden), "network, hidden weights")
        _floats(classifier.hidden_bias, (hidden,), "network, hidden bias")
        _floats(classifier.output_weights, (hidden, n_classes), "network, output weights")
        _floats(classifier.output_bias, (n_classes,), "network, output bias")
        return
    _require(isinstance(classifier, SVMModel), "classifier")
    _require(classifier.decoding in DECODINGS.get(classifier.strategy, ()), "SVM, decoding")
    _indices(classifier.counts, np.inf, "SVM, class counts")
    _require(len(classifier.counts) == n_classes and classifier.counts.any(), "SVM, class counts")
    machines = code_matrix(classifier.strategy, n_classes).shape[1]
    _floats(classifier.calibration, (machines, 3), "SVM, calibration")
    _check_expansion(classifier.expansion, machines)


def _check_expansion(expansion: Expansion, machines: int) -> None:
    _require(isinstance(expansion, Expansion) and expansion.kernel in CODES, "SVM, kernel")
    count, width, entries = len(expansion.vectors), len(expansion.center), len(expansion.machines)
    _floats(expansion.center, (width,), "SVM, centre")
    _floats(expansion.vectors, (count, width), "SVM, support vectors")
    _floats(expansion.weights, (entries,), "SVM, weights")
    _floats(expansion.bias, (machines,), "SVM, bias")
    _floats(expansion.forms, (machines, 3), "SVM, kernel parameters")
    _indices(expansion.machines, machines, "SVM, machines")
    _indices(starts := expansion.starts, entries + 1, "SVM, starts")
    rising = len(starts) == count + 1 and (np.diff(starts) >= 0).all()
    _require(rising and (starts[0], starts[-1]) == (0, entries), "SVM, starts")
    code, parameter, _ = expansion.forms.T
    top = MAX_DEGREE if expansion.kernel == "poly" else np.inf  # a degree is a loop's length
    fitting = (code == CODES[expansion.kernel]) & (parameter >= 0) & (parameter <= top)
    _require(fitting.all(), "SVM, kernel parameters")
    _require(expansion.kernel == "rbf" or expansion.vectors.itemsize == 8, "SVM, support vectors")


def _check_combination(combination: Combination, model: Model) -> None:
    _require(isinstance(combination, Combination), "combiner")
    if combination.name in POOLINGS:
        _require(all(m.classifier.strategy == "ovo" for m in model.members), "pairwise members")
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
            _floats(value, (n_classes, width), what)
        elif key == "whitener":
            _floats(value, (width, width), what)
        elif key == "machines":
            _check_expansion(value, code_matrix("ova", n_classes).shape[1])
        elif key == "x":
            _floats(value, (len(state["y"]), width), what)
            _indices(state["y"], n_classes, what)
            _require(
                state["k"] in range(1, len(value) + 1) and len(state["hits"]) == len(value), what
            )
