"""Every variable of the results, declared once: its dimensions, meaning and blank value."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

BASE = ("repeat", "classifier", "train_size")
MEMBER, INPUTS, ENSEMBLE = ((*BASE, last) for last in ("features", "inputs", "ensemble"))
MACHINE = (*INPUTS, "machine")
CELL = (*ENSEMBLE, "combiner", "combiner_size")
DONE, FAILED, NOT_APPLICABLE, MISSING = "done", "failed", "not applicable", "missing"
RIVALS = {"best_member": "", "joint": "joint_"}  # with the prefixes of their gains and tests
TRACED = ("phase", "sigma", "C", "score")


class Variable(NamedTuple):
    dims: tuple[str, ...]
    long_name: str
    blank: Any = np.nan

    def filled(
        self, sizes: Mapping[Any, int]
    ) -> tuple[tuple[str, ...], np.ndarray, dict[str, str]]:
        """Blank throughout, as xarray takes a variable."""
        kind = object if isinstance(self.blank, str) else None
        values = np.full([sizes[dim] for dim in self.dims], self.blank, kind)
        return self.dims, values, {"long_name": self.long_name}


VARIABLES = {
    "member_error": Variable(MEMBER, "test error of one classifier on one feature set"),
    "member_validation_error": Variable(MEMBER, "validation error of a member"),
    "member_score": Variable((*MEMBER, "metric"), "test score of a member's outputs as they are"),
    "member_validation_score": Variable(MEMBER, "validation score of a member"),
    "joint_classifier": Variable(ENSEMBLE, "the joint classifier's type, best on validation", ""),
    "joint_is_member": Variable(ENSEMBLE, "the joint classifier is one of the members", False),
    "joint_score": Variable((*ENSEMBLE, "metric"), "test score of the joint classifier"),
    "joint_validation_score": Variable(ENSEMBLE, "validation score of the joint classifier"),
    "joint_selection_loss": Variable(ENSEMBLE, "selection loss of the joint classifier"),
    "joint_error": Variable(ENSEMBLE, "test error of one classifier on the joined feature sets"),
    "joint_validation_error": Variable(ENSEMBLE, "validation error of the joint classifier"),
    "best_member": Variable(ENSEMBLE, "the member that is best on validation", ""),
    "best_member_classifier": Variable(ENSEMBLE, "the best member's type", ""),
    "best_member_inputs": Variable(ENSEMBLE, "the best member's feature set", ""),
    "best_member_score": Variable((*ENSEMBLE, "metric"), "test score of the best member"),
    "best_member_validation_score": Variable(ENSEMBLE, "validation score of the best member"),
    "best_member_selection_loss": Variable(ENSEMBLE, "selection loss of the best member"),
    "best_member_error": Variable(ENSEMBLE, "test error of the member best on validation"),
    "best_member_validation_error": Variable(ENSEMBLE, "validation error of the best member"),
    "mean_member_error": Variable(ENSEMBLE, "mean test error of the members"),
    "oracle_error": Variable(ENSEMBLE, "share of test samples that every member gets wrong"),
    "diversity": Variable((*ENSEMBLE, "measure"), "diversity of the members on the test set"),
    "score": Variable((*CELL, "metric"), "test score of the combination"),
    "validation_score": Variable(CELL, "out-of-fold validation score, for choosing only"),
    "selection_loss": Variable(CELL, "validation loss, plus the lead that luck could give it"),
    "decides_as": Variable(CELL, "the first of the rules that decide just as this one", ""),
    "weight": Variable((*CELL, "member"), "a member's weight under the rule", np.float32(np.nan)),
    "error": Variable(CELL, "test error of the combination"),
    "validation_error": Variable(CELL, "out-of-fold validation error, for choosing only"),
    "gain": Variable(CELL, "by how much the combination beats the best member"),
    "relative_gain": Variable(CELL, "gain as a share of the best member's loss"),
    "joint_gain": Variable(CELL, "by how much the combination beats the joint classifier"),
    "wins": Variable(CELL, "test samples that the combination gets right and the best member not"),
    "losses": Variable(
        CELL, "test samples that the best member gets right and the combination not"
    ),
    "joint_wins": Variable(CELL, "wins against the joint classifier"),
    "joint_losses": Variable(CELL, "losses against the joint classifier"),
    "p_value": Variable(CELL, "paired test against the best member"),
    "joint_p_value": Variable(CELL, "paired test against the joint classifier"),
    "status": Variable(CELL, "done, failed, not applicable, or missing so far", NOT_APPLICABLE),
    "labels_used": Variable(("train_size",), "training plus validation samples", 0),
    "test_samples": Variable(("repeat",), "distinct test samples", 0),
    "sigma": Variable(MACHINE, "a machine's sigma, or its kernel's degree or kappa"),
    "C": Variable(MACHINE, "a machine's C"),
    "support_vectors": Variable(MACHINE, "a machine's support vectors"),
    "bound_support_vectors": Variable(MACHINE, "those whose weight has reached C"),
    "trace": Variable((*MACHINE, "step", "traced"), "a machine's search", np.float32(np.nan)),
    "fit_seconds": Variable(INPUTS, "seconds spent on a member or joint classifier"),
    "combiner_seconds": Variable(ENSEMBLE, "seconds spent on an ensemble's combiners"),
}
# Only where several test sets are given; the other variables are then of all their rows together.
TEST_SET_VARIABLES = {
    f"{of}test_set_score": Variable((*dims, "test_set", "metric"), f"{of}score on each test set")
    for of, dims in [
        ("", CELL),
        ("member_", MEMBER),
        ("best_member_", ENSEMBLE),
        ("joint_", ENSEMBLE),
    ]
}

COORDINATES = {
    "test_set": "test set",
    "repeat": "repeat",
    "classifier": "classifier type",
    "train_size": "training samples",
    "features": "feature set",
    "inputs": "feature sets of a member or joint classifier",
    "member": "classifier type and feature set of a member",
    "metric": "metric",
    "ensemble": "ensemble",
    "combiner": "combiner",
    "combiner_size": "validation samples that train a combiner",
    "family": "family of the combiner",
    "trained": "whether the combiner learns from validation data",
    "measure": "measure of diversity",
    "machine": "binary machine",
    "step": "step of the search",
    "traced": "quantity traced",
}
