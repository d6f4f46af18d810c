"""`train`, `export` and `predict`. Libraries load inside them, so that `--help` is instant."""

import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from gridcomb.cli import options
from gridcomb.cli.printing import note, size_text
from gridcomb.cli.results import Folder
from gridcomb.errors import InputError

if TYPE_CHECKING:
    from gridcomb.models.fitting import Execution
    from gridcomb.models.model import Model

Target = Annotated[Path, Argument(metavar="MODEL", help="The model file to write.")]
Reliability = Annotated[
    float | None,
    Option(help="Reject enough samples for this share of the rest to be right on new data."),
]
Threads = Annotated[int | None, Option(min=1, help="Threads. Default: all cores.")]


def train(
    data: Annotated[str, Argument(help="A file, a folder of class folders, or a named set.")],
    model: Target,
    classifier: Annotated[
        str | None,
        Option(help="auto, or a type from `gridcomb list`. Default: auto; for images svm-rbf."),
    ] = None,
    features: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="Feature sets, which are joined.")
    ] = None,
    label: options.Label = None,
    groups: options.Groups = None,
    header: options.Header = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    image_shape: options.ImageShape = None,
    sheet: options.Sheet = None,
    test: options.Test = None,
    metric: options.MetricName = None,
    costs: options.Costs = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="An option of the classifier (C=10), of a feature set (raw.scale=none) "
            "or of the data (data.validation=0.2). May be repeated.",
        ),
    ] = None,
    reliability: Reliability = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Draws the validation rows.")] = 0,
    workers: Threads = None,
    folder: options.Data = None,
) -> None:
    """Train a model on all of the data, and write it as a model file."""
    from dataclasses import replace

    import numpy as np

    from gridcomb.classifiers.table import take_distortions
    from gridcomb.cli.model_notes import notes_on_test, stage_table, validation_notes
    from gridcomb.data.load import load
    from gridcomb.data.spec import DataSpec
    from gridcomb.metrics.table import asked_metric
    from gridcomb.models import train as training
    from gridcomb.models.file import check_writable

    check_writable(model)
    scopes = _scoped(settings or [])
    own = scopes.pop("", {})
    distortions = take_distortions(classifier, own)
    learner = training.storable_learner(classifier or (training.SVM if own else training.AUTO), own)
    given = {"name" if _is_named(data) else "train": data}
    given |= options.reading(test, label, groups, header, ignore, keep, image_shape, sheet)
    spec = DataSpec.parse(given | scopes.pop("data", {}), "data").resolved(Path())
    recipe = training.Recipe(
        learner,
        options.listed(features),
        scopes,
        reliability,
        seed,
        asked_metric(metric, costs),
        options.parse_costs(costs),
        training.held_out_by(spec),
        distortions,
    )
    dataset = load(spec, folder)
    _say([dataset.summary, *dataset.notes])
    if classifier is None and learner is None and dataset.images is not None:
        recipe = replace(recipe, learner=training.storable_learner(training.SVM, {}))
    trained = training.train_model(dataset, recipe, _workers(workers))
    _say(validation_notes(trained))
    _write(trained.model, model, trained.model.summary)

    rows = np.arange(len(dataset.y))[-dataset.n_test :]
    if dataset.n_test:
        _say(notes_on_test(trained, training.samples_of(dataset, rows)))
    if learner and learner.type.images:
        where = "the test set" if dataset.n_test else "the training images"
        _say(stage_table(trained.model, training.samples_of(dataset, rows), where))


def export(
    folder: Folder,
    model: Target,
    of: Annotated[
        Literal["combination", "joint", "best-member"] | None,
        Option(help="Default: the one that the answer recommends."),
    ] = None,
    classifier: str | None = None,
    train_size: Annotated[int | None, Option(help="Default: the largest.")] = None,
    ensemble: str | None = None,
    combiner: str | None = None,
    combiner_size: int | None = None,
    repeat: int | None = None,
    refit: Annotated[
        bool | None,
        Option(
            help="Fit afresh on all labelled rows, or keep the cell's own fit. "
            "Default: refit, unless a smaller size is named."
        ),
    ] = None,
    reliability: Reliability = None,
    workers: Threads = None,
) -> None:
    """Write the model that a run recommends, or another of its models, as a model file."""
    from gridcomb.cli.model_notes import validation_notes
    from gridcomb.models.file import check_writable
    from gridcomb.runs import export as exporting
    from gridcomb.runs.run import open_run
    from gridcomb.thresholds import check_reliability

    check_writable(model)
    if reliability is not None:
        check_reliability(reliability)
    run = open_run(folder)
    kind, cell = run.recommended(
        of and of.replace("-", "_"),
        classifier=classifier,
        train_size=train_size,
        ensemble=ensemble,
        combiner=combiner,
        combiner_size=combiner_size,
        repeat=repeat,
    )
    size, trained = cell["train_size"], None  # a blend of your own models has the size 0
    rows = f"as fitted on {size:,} samples" if size else "as fitted in the run"
    if exporting.refits(run, train_size) if refit is None else refit:
        trained = exporting.refitted(run, kind, cell, reliability, _workers(workers))
        rows = f"refitted with all {len(run.stored.truth('y')) - run.index.n_test:,} labels"
    elif run.index.format_version > 1 or reliability is not None:
        trained = exporting.as_fitted(run, kind, cell, reliability)
    _say(validation_notes(trained) if trained else [])
    written = trained.model if trained else exporting.model_of(run, cell, kind)
    _write(written, model, f"{exporting.title(run, kind, cell)}, {rows}")


def predict(
    model: Annotated[Path, Argument(help="A file from `train` or `export`.")],
    data: Annotated[
        list[str],
        Argument(help="Files or folders (one for each view), or a named set, for its test part."),
    ],
    csv: Annotated[
        bool, Option("--csv", help="Print each sample's id, label, confidence and probabilities.")
    ] = False,
    folder: options.Data = None,
) -> None:
    """Print a label for each sample, or an empty line for a rejected one."""
    import numpy as np

    from gridcomb.cli.model_notes import Tally
    from gridcomb.data.named import NAMED
    from gridcomb.models.file import load_model
    from gridcomb.models.predictions import csv_header, csv_lines, label_lines

    loaded = load_model(model)
    source: Any = data[0] if len(data) == 1 else data
    if len(data) == 1 and _is_named(source):
        whole, test = NAMED[source].sources(folder)
        source = whole if test is None else test
    tally, done, classes = Tally(loaded), 0, loaded.classes
    for samples in loaded.batches(source):
        tally.add(verdict := loaded.judge(samples))
        if csv:
            ids = done + 1 + np.arange(len(verdict.labels)) if samples.ids is None else samples.ids
            sys.stdout.write(
                ("" if done else csv_header(classes)) + csv_lines(verdict, classes, ids)
            )
        else:
            sys.stdout.write(label_lines(verdict, classes))
        done += len(verdict.labels)
    sys.stdout.flush()
    if summary := str(tally):
        note(summary)


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        note(line)


def _workers(threads: int | None) -> Execution:
    from joblib import cpu_count

    from gridcomb.models.fitting import Execution

    return Execution(threads or cpu_count(), shown=True)


def _write(model: Model, path: Path, what: str) -> None:
    from gridcomb.models.file import save_model

    save_model(model, path)
    note(f"Wrote {path}, {size_text(path.stat().st_size)}: {what}")


def _is_named(data: str) -> bool:
    """A file outranks a set of its name. A folder does not: it may hold that set's own files."""
    from gridcomb.data.named import NAMED

    return data in NAMED and not Path(data).is_file()


def _scoped(settings: list[str]) -> dict[str, dict[str, Any]]:
    """`scope.key=value` items by scope, which is "" for the classifier. Values are TOML or text."""
    scopes: dict[str, dict[str, Any]] = {}
    for item in settings:
        name, equals, text = (part.strip() for part in item.partition("="))
        if not (name and equals):
            raise InputError(f"--set {item!r}: expected KEY=VALUE")
        scope, _, key = name.rpartition(".")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        scopes.setdefault(scope, {})[key] = value
    return scopes
