"""What is fitted on a table where the user has named nothing."""

MOST_CROSS_VALIDATED = 20_000  # rows; beyond this, a validation set is large enough


def default_pool(rows: int, width: int, n_classes: int) -> list[str]:
    """Classifier types that err differently, for so many training rows."""
    pool = ["svm", "extra-trees", "boosting", "kernel-ridge", "logistic", "discriminant", "knn"]
    if n_classes > 30:
        return ["extra-trees", "discriminant", "knn"]
    return pool if rows <= MOST_CROSS_VALIDATED else ["extra-trees", "boosting", "logistic", "mlp"]


def default_folds(rows: int) -> int | None:
    """The folds of cross-validation, or None for a validation set."""
    return 5 if rows <= MOST_CROSS_VALIDATED else None
