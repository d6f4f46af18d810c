"""The kFill filter, which erases specks and fills pinholes."""

import numpy as np

from gridcomb.jit import compiled

# Every pass also shortens one-pixel strokes, so the filter is not run until nothing changes.
PASSES = 2


def kfill(images: np.ndarray, k: int, threshold: float) -> np.ndarray:
    """A copy of `images` cleaned with a k x k window. Pixels that do not flip keep their grey."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)))
    peak = padded.max(axis=(1, 2), keepdims=True)
    was_ink = padded >= np.maximum(1, threshold * peak)
    ink = was_ink
    rim_y, rim_x = _rim(k)
    for colour in (False, True) * PASSES:
        snapshot, ink = ink, ink.copy()
        _flip_cores(snapshot, colour, rim_y, rim_x, ink)
    return np.where(ink == was_ink, padded, ink * peak)[:, 1:-1, 1:-1].copy()


def _rim(k: int) -> tuple[np.ndarray, np.ndarray]:
    """The window's edge, clockwise from its top left corner."""
    forth, first = np.arange(k - 1), np.zeros(k - 1, np.intp)
    back, last = k - 1 - forth, first + k - 1
    return np.concatenate([first, forth, last, back]), np.concatenate([forth, last, back, first])


@compiled
def _flip_cores(
    ink: np.ndarray, colour: bool, rim_y: np.ndarray, rim_x: np.ndarray, out: np.ndarray
) -> None:
    k = len(rim_y) // 4 + 1
    for i in range(ink.shape[0]):
        for y in range(ink.shape[1] - k + 1):
            for x in range(ink.shape[2] - k + 1):
                if ink[i, y + 1, x + 1] == colour:
                    continue
                count = corners = runs = 0
                before = ink[i, y + rim_y[-1], x + rim_x[-1]] == colour
                for step in range(len(rim_y)):
                    here = ink[i, y + rim_y[step], x + rim_x[step]] == colour
                    count += here
                    runs += here and not before
                    corners += here and step % (k - 1) == 0
                    before = here
                if runs > 1 or count < 3 * k - 4 or (count == 3 * k - 4 and corners != 2):
                    continue
                uniform = True
                for v in range(y + 1, y + k - 1):
                    for u in range(x + 1, x + k - 1):
                        uniform = uniform and ink[i, v, u] != colour
                if uniform:
                    for v in range(y + 1, y + k - 1):
                        for u in range(x + 1, x + k - 1):
                            out[i, v, u] = colour
