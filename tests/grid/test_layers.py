"""Imports point down the layers."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import gridcomb

LAYERS = [
    {"metrics"},
    {"data", "features"},
    {"classifiers"},
    {"combiners"},
    {"models"},
    {"store", "analysis", "estimators"},
    {"cluster", "runs"},
    {"grid"},
    {"cli", "__main__"},
]
ROOT = Path(gridcomb.__file__).parent


def level(part):
    """Shared modules are at the bottom."""
    return next((k for k, layer in enumerate(LAYERS) if part in layer), -1)


def imports():
    for path in ROOT.rglob("*.py"):
        part = Path(path.relative_to(ROOT).parts[0]).stem
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                for alias in node.names:
                    yield (
                        path,
                        part,
                        f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split("."),
                    )


def test_every_package_has_a_layer():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} <= set().union(*LAYERS)


def test_imports_point_down():
    ours = [(path, part, name) for path, part, name in imports() if name[0] == "gridcomb"]
    assert len(ours) > 100
    assert not [(path, name) for path, part, name in ours if level(name[1]) > level(part)]


def test_no_modules_import_each_other_in_a_circle():
    modules = {
        ".".join(p.relative_to(ROOT.parent).with_suffix("").parts) for p in ROOT.rglob("*.py")
    }
    graph = defaultdict(set)
    for path, _, name in imports():
        importer = ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
        graph[importer] |= {".".join(name), ".".join(name[:-1])} & modules - {importer}
    assert len(list(TopologicalSorter(graph).static_order())) > 100


def test_only_grids_and_clusters_know_of_dask():
    knowing = {part for _, part, name in imports() if name[0] in ("dask", "distributed")}
    assert knowing == {"grid", "cluster"}
