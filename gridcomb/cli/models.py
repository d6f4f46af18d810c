"""`train`, `export` and `predict`. Libraries load inside them, so that `--help` is instant."""

import re
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gridcomb.cli.options import Data, Groups, Header, Label, Test, reading
from gridcomb.cli.printing import note, size_text
from gridcomb.cli.results import Folder
from gridcomb.errors import InputError
from gridcomb.text import printable

if TYPE_CHECKING:
    from gridcomb.data.dataset import Samples
    from gridcomb.models.model import Model, Verdict

# These would break a line or steer a terminal. All else in a label is printed as it is.
_CONTROLS = re.compile("[\\x00-\\x1f\\x7f-\\x9f\\u2028\\u2029]")


def train(
    data: Annotated[str, Argument(help="A file, a folder of class folders, or a named set.")],
    model: Annotated[Path, Argument(help="The model file to write.")],
    classifier: Annotated[str, Option(help="A type from `gridcomb list`.")] = "svm-rbf",
    features: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="Feature sets, which are joined.")
    ] = None,
    label: Label = None,
    groups: Groups = None,
    header: Header = None,
    test: Test = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="An option of the classifier (C=10), of a feature set (raw.scale=none) "
            "or of the data (data.validation=0.2). May be repeated.",
        ),
    ] = None,
    reliability: Annotated[
        float | None, Option(help="Reject enough samples for this share of the rest to be right.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Draws the validation rows.")] = 0,
    workers: Annotated[int | None, Option(min=1, help="Threads. Default: all cores.")] = None,
    folder: Data = None,
) -> None:
    """Train one classifier or cascade, and write it as a model file."""
    import numpy as np
    from joblib import cpu_count

    from gridcomb.data.load import load
    from gridcomb.data.spec import DataSpec
    from gridcomb.models.file import check_writable, save_model
    from gridcomb.models.fitting import Workers
    from gridcomb.models.train import Recipe, check_spec, samples_of, storable_learner, train_model

    check_writable(model)
    scopes = _scoped(settings or [])
    learner = storable_learner(classifier, scopes.pop("", {}))
    origin = "name" if _is_named(data) else "train"
    given = {origin: data} | reading(test, label, groups, header)
    spec = check_spec(DataSpec.parse(given | scopes.pop("data", {}), "data").resolved(Path()))
    names = [name.strip() for item in features or [] for name in item.split(",")]
    recipe = Recipe(learner, names, scopes, reliability, seed)
    dataset = load(spec, folder)
    note(dataset.summary)
    trained = train_model(dataset, spec, recipe, Workers(workers or cpu_count())).model
    save_model(trained, model)
    note(f"Wrote {model}, {size_text(model.stat().st_size)}: {trained.summary}")

    samples = samples_of(dataset, np.arange(len(dataset.y))[-dataset.n_test :])
    if dataset.n_test:
        note(f"On the test set: {_score(trained.judge(samples))}")
    if learner.type.images:
        _report_stages(
            trained, samples, "the test set" if dataset.n_test else "the training images"
        )


def export(
    folder: Folder,
    model: Annotated[Path, Argument(help="The model file to write.")],
    classifier: str | None = None,
    train_size: Annotated[int | None, Option(help="[default: the largest]")] = None,
    ensemble: str | None = None,
    combiner: str | None = None,
    combiner_size: int | None = None,
    repeat: int = 0,
    reliability: Annotated[
        float | None, Option(help="Reject samples so as to reach this on validation.")
    ] = None,
) -> None:
    """Write a run's ensemble as a model file.

    Whatever is not named is chosen by validation error.
    """
    from gridcomb.models.file import check_writable, save_model
    from gridcomb.runs.export import model_of
    from gridcomb.runs.run import open_run

    check_writable(model)
    run = open_run(folder)
    cell = run.choose(
        classifier=classifier,
        train_size=train_size,
        ensemble=ensemble,
        combiner=combiner,
        combiner_size=combiner_size,
        repeat=repeat,
    )
    save_model(model_of(run, cell, reliability), model)
    note(f"Wrote {model}: " + ", ".join(f"{dim} {value}" for dim, value in cell.items()))


def predict(
    model: Annotated[Path, Argument(help="A file from `train` or `export`.")],
    data: Annotated[
        list[str],
        Argument(help="Files or folders (one for each view), or a named set, for its test part."),
    ],
    folder: Data = None,
) -> None:
    """Print a label for each sample, or an empty line for a rejected one."""
    from gridcomb.data.named import NAMED
    from gridcomb.models.file import load_model

    loaded = load_model(model)
    source: Any = data[0] if len(data) == 1 else data
    if len(data) == 1 and _is_named(source):
        whole, test = NAMED[source].sources(folder)
        source = whole if test is None else test
    verdict = loaded.decide(source)
    lines = {
        label: _CONTROLS.sub(lambda c: printable(c[0]), str(label))
        for label in loaded.classes.tolist()
    }
    pairs = zip(verdict.labels.tolist(), verdict.accepted.tolist(), strict=True)
    print("\n".join(lines[label] if accepted else "" for label, accepted in pairs), flush=True)
    if verdict.truth is not None:
        note(_score(verdict, set(lines)))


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


def _score(verdict: "Verdict", classes: set[Any] | None = None) -> str:
    assert verdict.truth is not None
    # Compared as Python values, since the data's labels may be text where the model's are not.
    truth = verdict.truth.astype(object)
    right = int((verdict.accepted & (verdict.labels.astype(object) == truth)).sum())
    accepted, count = int(verdict.accepted.sum()), len(truth)
    text = f"accuracy {right / count:.2%} ({right:,} of {count:,})"
    if accepted < count:
        text += f"; {count - accepted:,} rejected"
        text += f", {right / accepted:.2%} of the rest right" if accepted else ""
    if strangers := [label for label in truth if classes and label not in classes]:
        text += f"; {len(strangers):,} have a label that the model lacks, such as {strangers[0]!r}"
    return text


def _report_stages(model: "Model", samples: "Samples", where: str) -> None:
    assert samples.labels is not None
    y, accepted = model.classes.searchsorted(samples.labels), model.judge(samples).accepted
    note(f"Stages, on {where}:")
    note(f"  {'stage':<16}{'reached':>9}{'decided':>9}{'share':>9}{'error':>9}{'seconds':>9}")
    for row in model.members[0].classifier.stages(samples.images, y, accepted):
        error = f"{row.error:.2%}" if row.decided else "-"
        seconds = row.feature_seconds + row.classifier_seconds
        counts = f"{row.reached:>9,}{row.decided:>9,}{row.share:>9.1%}"
        note(f"  {row.name:<16}{counts}{error:>9}{seconds:>9.3f}")
