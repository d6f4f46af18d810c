"""From parts as read to views or images. The layout is learnt once and then only applied."""

from dataclasses import replace
from typing import Any

import numpy as np

from gridcomb.data.dataset import Columns, Layout, Part
from gridcomb.data.images import images_of, with_images
from gridcomb.data.naming import find_columns
from gridcomb.data.readers.arrays import check_finite, fits_single, float_type, spread_rows
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError


def learn_layout(parts: dict[str, Part], spec: DataSpec) -> Layout:
    first = next(iter(parts.values()))
    sources = {name: part.columns for name, part in parts.items() if part.columns}
    layout = Layout(sources, encoding=spec.encoding, sheet=spec.sheet, holes=True)
    if (name := _pictured(parts, spec)) is not None:
        if spec.views and not spec.view_sources:
            raise InputError(f"{first.where}: `views` are groups of columns, but these are images")
        _require_pixels(parts[name])
        layout = with_images(layout, parts[name], spec)
        if len(parts) == 1:
            return layout
        sources = {key: part.columns or Columns.plain(0) for key, part in parts.items()}
        layout = replace(layout, sources=sources, pictured=name)
    if spec.views and not spec.view_sources:
        assert first.columns is not None
        groups = {
            name: _select(first.columns, wanted, f"{first.where}, view {name!r}")
            for name, wanted in spec.views.items()
        }
        layout = replace(layout, views=groups)
    matrices = _matrices(parts, layout)
    return replace(layout, precise=[name for name, X in matrices.items() if _needs_double(X)])


def _pictured(parts: dict[str, Part], spec: DataSpec) -> str | None:
    """The source that holds images, if one does."""
    found = [name for name, part in parts.items() if not is_matrix(part)]
    if spec.image_shape and not found:
        pixels = spec.image_shape[0] * spec.image_shape[1]
        found = [
            n for n, part in parts.items() if len(parts) == 1 or np.shape(part.values)[1] == pixels
        ]
        if not found:
            raise InputError(f"data: no view has the {pixels:,} columns of `image_shape`")
    if len(found) > 1:
        raise InputError(f"data: only one view can be images, not {' and '.join(map(repr, found))}")
    return found[0] if found else None


def shaped(
    parts: dict[str, Part], layout: Layout
) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    """The views, and any images."""
    views, images = {}, None
    if layout.image_shape is not None:
        _require_pixels(part := parts[layout.pictured or next(iter(parts))])
        images = images_of(part, layout)
    for name, matrix in _matrices(parts, layout).items():
        if not layout.holes:
            check_finite(matrix, f"view {name!r}, for a model that fills no holes")
        with np.errstate(over="ignore"):
            dtype = np.float64 if name in layout.precise else np.float32
            views[name] = np.ascontiguousarray(matrix, dtype)
        if views[name].itemsize < matrix.itemsize:
            where = f"view {name!r}, in the single precision of training"
            check_finite(views[name], where, holes=True)
    return views, images


def _require_pixels(part: Part) -> None:
    if part.columns and part.columns.categorical:
        raise InputError(f"{part.where}: column {part.columns.categorical[0]} is text, not pixels")
    if is_matrix(part):
        check_finite(np.asarray(part.values), part.where)


def is_matrix(part: Part) -> bool:
    return isinstance(part.values, np.ndarray) and part.values.ndim == 2


def _matrices(parts: dict[str, Part], layout: Layout) -> dict[str, np.ndarray]:
    matrices = {}
    for name in layout.tables:
        if not is_matrix(part := parts[name]):
            raise InputError(f"{part.where}: expected a table of features, not images")
        matrices[name] = np.asarray(part.values)
        found, wanted = matrices[name].shape[1], len(layout.sources[name].features)
        if found != wanted:
            raise InputError(f"{part.where}: {found} features, but the training data has {wanted}")
    if layout.views:
        whole = next(iter(matrices.values()))
        return {name: whole[:, columns] for name, columns in layout.views.items()}
    return matrices


def _needs_double(matrix: np.ndarray) -> bool:
    return float_type(matrix[spread_rows(len(matrix))]) is np.float64 or not fits_single(matrix)


def _select(columns: Columns, wanted: Any, where: str) -> np.ndarray:
    """Positions among the features."""
    features = {column: i for i, column in enumerate(columns.features.tolist())}
    chosen = []
    items: Any = wanted if isinstance(wanted, list | tuple | range | np.ndarray) else [wanted]
    for item in items:
        found = [
            i for i in find_columns(columns.names, columns.count, item, where) if i in features
        ]
        if not found:
            raise InputError(
                f"{where}: {item!r} names no feature column; one that is left out needs `keep`"
            )
        chosen += [features[i] for i in found]
    if not chosen:
        raise InputError(f"{where}: there are no columns in it")
    return np.array(chosen)
