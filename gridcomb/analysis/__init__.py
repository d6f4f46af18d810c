"""Results in, Dataset or figure out."""

from importlib import import_module
from typing import Any

# Names load on first use: the grid imports this package, and should not pay for matplotlib.
_MODULES = {
    "answer": ["answer_of"],
    "budget": ["labels_needed"],
    "choice": ["chosen"],
    "comparison.figures": ["plot_critical_difference", "plot_pairs"],
    "comparison.gain_figures": ["plot_gain_against", "plot_suite_gain"],
    "comparison.gains": ["suite_gains"],
    "comparison.latex": ["comparison_latex"],
    "comparison.ranking": ["compare"],
    "curves": ["learning_curves"],
    "ensembles": ["against_members", "gain_against_diversity", "member_scores"],
    "figures.cascade": ["plot_cascade"],
    "figures.ensembles": ["plot_diversity", "plot_members"],
    "figures.gain": ["plot_gain", "plot_learning_curves", "plot_scores"],
    "figures.probabilities": ["plot_calibration", "plot_precision_recall", "plot_roc"],
    "figures.rules": ["plot_rules", "plot_trained_against_fixed"],
    "figures.samples": ["plot_bias_variance", "plot_confusion", "plot_covariance", "plot_reject"],
    "figures.search": ["plot_search"],
    "gain": ["gain_curve"],
    "probabilities": ["calibration", "threshold_curve"],
    "rankings": ["rank_families", "rank_rules", "rule_scores", "trained_against_fixed"],
    "recommendation": ["recommend"],
    "report.page": ["report_html"],
    "samples": ["bias_variance", "confusion", "misread", "profile_covariance", "reject_curve"],
    "significance": ["corrected", "holm", "mcnemar"],
    "tables": ["cells", "gain_table", "to_csv", "to_latex", "to_markdown"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
