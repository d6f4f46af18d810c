"""What is fitted on a table where the user has named nothing."""

MOST_CROSS_VALIDATED = 20_000  # rows; beyond this, a validation set is large enough


def default_pool(rows: int, width: int, n_classes: int) -> list[str]:
    """Classifier types that err differently, less those that would cost too much at this size."""
    few_rows = rows <= MOST_CROSS_VALIDATED
    suits = {
        # Pairs of classes grow with the square, and so does the work of an exact SVM with the rows.
        "svm": n_classes <= 100 and rows <= 60_000,
        "svm-approximate": n_classes <= 30 and rows > 60_000,
        "extra-trees": True,
        "boosting": n_classes <= 100 and rows * n_classes <= 10**7,
        # These two keep every row, and measure each new one against all of them.
        "kernel-ridge": few_rows and rows * (width + n_classes) <= 5 * 10**6,
        "knn": few_rows and rows * width <= 5 * 10**6,
        # It learns its distance from a few hundred rows, too few for very many columns.
        "rfm": rows <= 10_000 and width <= 300 and n_classes <= 100,
        "logistic": rows * n_classes <= (10**6 if few_rows else 10**7),
        "discriminant": True,
        # On few rows, a network for each fold takes longer than all the others together.
        "mlp": not few_rows,
    }
    return [name for name, suited in suits.items() if suited]


def default_folds(rows: int) -> int | None:
    """The folds of cross-validation, or None for a validation set."""
    return 5 if rows <= MOST_CROSS_VALIDATED else None
