"""`gridcomb list`."""

from gridcomb.cli.printing import print_table


def list_all() -> None:
    """List the shipped grids, data sets, features, classifiers, combiners and metrics."""
    from gridcomb.classifiers.table import CLASSIFIERS
    from gridcomb.combiners.table import RULES
    from gridcomb.data.named import NAMED
    from gridcomb.features.table import FAMILIES
    from gridcomb.grid.spec import shipped_grids
    from gridcomb.metrics.table import METRICS

    grids = {
        name: path.read_text("utf-8").splitlines()[0] for name, path in shipped_grids().items()
    }
    tables = {"Data sets": NAMED, "Features": FAMILIES, "Classifiers": CLASSIFIERS}
    sections = {"Grids": {name: comment.strip("#. ") for name, comment in grids.items()}}
    for title, table in (tables | {"Combiners": RULES, "Metrics": METRICS}).items():
        sections[title] = {name: row.summary for name, row in table.items()}  # type: ignore[attr-defined]
    sections["Features"]["pca"] = "principal components of the pixels, or of a table"
    for title, summaries in sections.items():
        print(title)
        print_table([("", *row) for row in summaries.items()], "<<<")
        print()
