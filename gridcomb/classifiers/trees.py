"""Decision trees as plain arrays: scikit-learn grows them, and compiled loops walk them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gridcomb.checking import require, require_floats, require_indices
from gridcomb.jit import compiled
from gridcomb.packing import packable

BLOCK = 512  # rows that go down a tree together
LOWEST = np.finfo(np.float32).min


@packable("Trees")
@dataclass(frozen=True)
class Trees:
    """Trees whose leaves hold a few values each, which are summed over the trees.

    A node is the number of a split or, if negative, the complement (~) of the number of a leaf.
    """

    width: int
    roots: np.ndarray  # (tree,) nodes
    features: np.ndarray  # (split,)
    thresholds: np.ndarray  # (split,); a larger value leads to the second child
    children: np.ndarray  # (split, 2) nodes
    starts: np.ndarray  # (leaf + 1,): each leaf's part of the next two
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def grown(cls, estimator: Any, X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """The splits that a scikit-learn tree finds in float32 rows. The leaves are empty."""
        tree = estimator.fit(X, targets, weights, check_input=False).tree_
        count, sides = tree.node_count // 2, (tree.children_left, tree.children_right)
        splits = np.empty(count, np.int32), np.empty(count, "f"), np.empty((count, 2), np.int32)
        _copy_splits(*sides, tree.feature, tree.threshold, *splits)
        leaves = np.zeros(count + 2, np.int32), np.empty(0, np.int32), np.empty(0, "f")
        return cls(X.shape[1], np.array([0 if count else ~0], np.int32), *splits, *leaves)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        sizes = [(len(part.features), part.n_leaves, len(part.values)) for part in parts]
        offsets = (np.cumsum(sizes, axis=0) - sizes).tolist()
        roots, children, starts = [], [], [np.zeros(1, np.int32)]
        for part, (splits, leaves, values) in zip(parts, offsets, strict=True):
            roots.append(np.where(part.roots < 0, part.roots - leaves, part.roots + splits))
            nodes = part.children
            children.append(np.where(nodes < 0, nodes - leaves, nodes + splits))
            starts.append(part.starts[1:] + values)
        return cls(
            parts[0].width,
            np.concatenate(roots),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.thresholds for part in parts]),
            np.concatenate(children),
            np.concatenate(starts),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    @property
    def n_leaves(self) -> int:
        return len(self.starts) - 1

    def operations(self) -> float:
        """For one sample. A step down a tree takes about as long as 30 multiplications."""
        depth = np.log2(self.n_leaves / len(self.roots))
        return len(self.roots) * float(30 * depth + len(self.values) / self.n_leaves)

    def filled(self, leaves: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Self:
        """With these entries in its leaves. They come in the order of the leaves."""
        starts = np.searchsorted(leaves, np.arange(self.n_leaves + 1)).astype(np.int32)
        columns, values = columns.astype(np.int32), values.astype(np.float32)
        return replace(self, starts=starts, columns=columns, values=values)

    def leaves(self, X: np.ndarray) -> np.ndarray:
        """The leaf of the first tree that each row reaches."""
        return _leaves(self._rows(X), self.roots[0], self.features, self.thresholds, self.children)

    def add(self, leaves: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
        """Add the values of these leaves to these rows of `sums`."""
        _add(leaves, rows, self.starts, self.columns, self.values, sums)

    def sums(self, X: np.ndarray, n_columns: int) -> np.ndarray:
        sums = np.zeros((len(X), n_columns))
        splits = self.features, self.thresholds, self.children
        for start in range(0, len(X), 16 * BLOCK):  # short calls, so that Ctrl-C is heard
            part = slice(start, start + 16 * BLOCK)
            rows = self._rows(X[part])
            _sum(rows, self.roots, *splits, self.starts, self.columns, self.values, sums[part])
        return sums

    def _rows(self, X: np.ndarray) -> np.ndarray:
        require(X.shape[1:] == (self.width,), "trees, width of the rows")
        return np.ascontiguousarray(X, np.float32)

    def check(self, n_columns: int) -> None:
        splits = len(self.features)
        require_indices(self.features, self.width, "trees, features")
        require_floats(self.thresholds, (splits,), "trees, thresholds")
        require_indices(self.columns, n_columns, "trees, columns")
        require_floats(self.values, self.columns.shape, "trees, values")
        require_indices(self.starts, len(self.values) + 1, "trees, leaves")
        require((np.diff(self.starts) >= 0).all(), "trees, leaves")
        require(self.roots.ndim == 1 and len(self.roots), "trees, roots")
        require(self.children.shape == (splits, 2), "trees, children")
        for nodes in self.roots, self.children:
            inside = (nodes >= -self.n_leaves) & (nodes < splits)
            require(nodes.dtype == np.int32 and inside.all(), "trees, nodes")
        # Every path leads onwards, so every walk ends.
        onwards = (self.children < 0) | (self.children > np.arange(splits)[:, None])
        require(onwards.all(), "trees, children")


@compiled
def _copy_splits(
    left: np.ndarray,
    right: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
) -> None:
    """From scikit-learn's table of all nodes, in which a child comes after its parent."""
    nodes, split = np.empty(len(left), np.int32), len(features)
    for at in range(len(left) - 1, -1, -1):
        if left[at] < 0:
            nodes[at] = ~(at - split)
            continue
        nodes[at] = split = split - 1
        features[split], thresholds[split] = feature[at], threshold[at]
        children[split, 0], children[split, 1] = nodes[left[at]], nodes[right[at]]
        if thresholds[split] > threshold[at]:  # rounding up would move rows to the other side
            thresholds[split] = np.nextafter(thresholds[split], LOWEST)


@compiled
def _leaves(
    X: np.ndarray, root: int, features: np.ndarray, thresholds: np.ndarray, children: np.ndarray
) -> np.ndarray:
    """Rows descend a level at a time, without branches, so that their memory reads overlap."""
    nodes = np.full(len(X), root, np.int32)
    active = np.empty(BLOCK, np.uint32)
    for start in range(0, len(X) if root >= 0 else 0, BLOCK):
        count = min(BLOCK, len(X) - start)
        for i in range(count):
            active[i] = start + i
        while count:
            remaining = 0
            for i in range(count):
                row = active[i]
                split = np.uint32(nodes[row])
                side = np.uint32(X[row, np.uint32(features[split])] > thresholds[split])
                nodes[row] = child = children[split, side]
                active[np.uint32(remaining)] = row
                remaining += child >= 0
            count = remaining
    return ~nodes


@compiled
def _add(
    leaves: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(rows)):
        for entry in range(starts[leaves[i]], starts[leaves[i] + 1]):
            sums[rows[i], columns[entry]] += values[entry]


@compiled
def _sum(
    X: np.ndarray,
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    rows = np.arange(len(X))
    for root in roots:
        _add(_leaves(X, root, features, thresholds, children), rows, starts, columns, values, sums)
