"""Imports point down the layers."""

import ast
from pathlib import Path

import gridcomb

LAYERS = [
    {"data", "features"},
    {"classifiers"},
    {"combiners"},
    {"models", "estimators", "analysis"},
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


def test_only_the_grid_knows_of_dask():
    assert {part for _, part, name in imports() if name[0] in ("dask", "distributed")} == {"grid"}
