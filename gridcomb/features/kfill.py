"""The kFill filter, which erases specks and fills pinholes."""

import numpy as np

# Every pass also shortens one-pixel strokes, so the filter is not run until nothing changes.
PASSES = 2


def kfill(images: np.ndarray, k: int, threshold: float) -> np.ndarray:
    """A copy of `images` cleaned with a k x k window. Pixels that do not flip keep their grey."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)))
    peak = padded.max(axis=(1, 2), keepdims=True)
    was_ink = padded >= np.ceil(np.maximum(1, threshold * peak)).astype(np.uint8)
    ink = was_ink
    for _ in range(PASSES if k <= min(padded.shape[1:]) else 0):
        ink = _fill(~_fill(~ink, k), k)  # erasing is filling the background
    return np.where(ink == was_ink, padded, ink * peak)[:, 1:-1, 1:-1].copy()


def _fill(on: np.ndarray, k: int) -> np.ndarray:
    """Turn on each core that is all off, where one long enough run of its rim is on."""
    # All windows are judged at once, each by the flat position of its top left corner.
    flat, width = on.ravel(), on.shape[2]
    windows = len(flat) - (k - 1) * (width + 1)
    fills = np.zeros(on.shape, bool)
    fills[:, : 1 - k, : 1 - k] = True  # the others would wrap round an edge
    fills = fills.ravel()[:windows]

    offsets = np.arange(k)[:, None] * width + np.arange(k)
    clockwise = np.concatenate([np.rot90(offsets, turn)[0, :-1] for turn in range(4)])
    rim, core = [flat[at : at + windows].view(np.uint8) for at in clockwise], offsets[1:-1, 1:-1]
    count, corners = sum(rim), sum(rim[:: k - 1])
    runs = sum((here > rim[step - 1]).view(np.uint8) for step, here in enumerate(rim))
    fills &= (runs <= 1) & ((count > 3 * k - 4) | ((count == 3 * k - 4) & (corners == 2)))
    for at in core.flat:
        fills &= ~flat[at : at + windows]
    filled = flat.copy()
    for at in core.flat:
        filled[at : at + windows] |= fills
    return filled.reshape(on.shape)
