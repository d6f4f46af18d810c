"""Small trial fits, which tell how hard the data is. They change estimates, and never a result."""

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.table import Learner
from gridcomb.classifiers.training import take
from gridcomb.features.sets import tables_of
from gridcomb.grid.study import Study
from gridcomb.models.member import Draw, prepare
from gridcomb.splitting import Split

ROWS, VALIDATION_ROWS = 1000, 500
LEAST_ROWS = 3000  # with fewer, the fits themselves take little longer than their trial


def hardness(study: Study, learner: Learner, names: list[str]) -> float | None:
    """For `Size.hardness`, from the first rows of these feature sets."""
    if learner.type.trial is None or study.sizes[-1] < LEAST_ROWS:
        return None
    dataset, split = study.dataset, study.splits[0][0]
    rows, y = (one[: ROWS + VALIDATION_ROWS] for one in (split.train, split.y_train))
    sets = {name: study.features[name] for name in names}
    views = {name: view[rows] for name, view in dataset.views.items()}
    tables = tables_of(sets, views, take(dataset.images, rows))
    kept, held = np.split(np.arange(len(rows)), [ROWS])
    few = Split(kept, held, held[:0], y[kept], y[held])
    draw = Draw(len(kept), len(held), len(dataset.classes), 0)
    with one_blas_thread():
        training = prepare(list(sets.values()), list(tables.values()), few, draw).training
        return learner.type.trial(training, learner.options)
