"""Scans and phone photos of characters, made from small images of them."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage


@dataclass(frozen=True)
class Scene:
    """Pairs are ranges to draw from; single numbers are the chances of a fault."""

    size: tuple = (0.3, 0.8)  # of the character, in shorter sides of the page
    pen: tuple | None = None  # its width over the character's size; None keeps the original's
    shading: tuple = (0, 0)
    noise: tuple = (1, 6)
    blur: tuple = (0, 0.8)
    quality: tuple | None = None  # of JPEG; None saves a PNG
    contrast: tuple = (0.75, 1)
    colour: float = 0
    specks: float = 0
    lines: float = 0
    shadow: float = 0
    broken: float = 0
    chalk: float = 0
    desk: float = 0
    turned: float = 0
    cropped: float = 0
    alpha: float = 0
    box: float = 0
    worn: float = 0  # the original's strokes are thinned unevenly, and fade where they were thin


PHOTO = {"size": (0.2, 0.6), "pen": (0.02, 0.06), "shading": (0.25, 0.25), "quality": (60, 90)}
FAULTS = ("colour", "specks", "lines", "shadow", "broken", "chalk", "desk", "turned")
SCENES = {
    "scan": Scene(specks=0.3),
    "photo": Scene(**PHOTO, noise=(3, 10)),
    "harsh": Scene(
        size=(0.12, 0.9),
        pen=(0.012, 0.16),
        shading=(0.1, 0.5),
        noise=(2, 14),
        blur=(0, 1.6),
        quality=(30, 90),
        contrast=(0.4, 1),
        **dict.fromkeys(FAULTS, 0.3) | {"chalk": 0.1, "desk": 0.15},
    ),
    **{fault: Scene(**PHOTO, **{fault: 1}) for fault in FAULTS},
    "box": Scene(size=(0.2, 0.45), box=1),
    "worn": Scene(**PHOTO | {"pen": None}, noise=(3, 10), worn=1),
    "cropped": Scene(size=(0.1, 0.6), cropped=1),
    "cropped thin": Scene(**PHOTO, cropped=1),
    "alpha": Scene(pen=(0.03, 0.15), alpha=1),
}


def lettering(characters, copies):
    """Images of 28 × 28 in Pillow's own font, each a little turned and stretched; and labels."""
    rng, font, images = np.random.default_rng(0), ImageFont.load_default(80), []
    for character in characters * copies:
        sheet = Image.new("L", (120, 120))
        ImageDraw.Draw(sheet).text((30, 10), character, 255, font, stroke_width=1)
        sheet = sheet.rotate(rng.uniform(-12, 12), Image.Resampling.BILINEAR)
        box = sheet.crop(sheet.getbbox())
        width = round(20 * box.width / box.height * rng.uniform(0.85, 1.15))
        image = Image.new("L", (28, 28))
        image.paste(box.resize((width, 20)), (14 - width // 2, 4))
        images.append(np.asarray(image))
    return np.array(images), np.array(list(characters * copies))


def photograph(image, scene, rng, shape=(360, 480)):
    """The bytes of a picture file that shows `image`, in which 0 is background."""
    strokes = _strokes(image, round(rng.uniform(*scene.size) * min(shape)), scene, rng)
    if rng.random() < scene.cropped:
        cover = np.pad(strokes, rng.integers(0, 3))
    else:
        room = np.subtract(shape, strokes.shape).clip(0)
        before = (room * rng.uniform(0.15, 0.85, 2)).astype(int)
        cover = np.pad(strokes, list(zip(before, room - before, strict=True)))
    file = io.BytesIO()
    if rng.random() < scene.alpha:
        picture = Image.new("RGBA", cover.shape[::-1], tuple(rng.integers(0, 256, 3).tolist()))
        picture.putalpha(Image.fromarray(np.uint8(255 * cover)))
    else:
        picture = _lit(_page(cover, scene, rng), scene, rng)
    exif = Image.Exif()
    if rng.random() < scene.turned:
        picture, exif[274] = picture.rotate(90, expand=True), 6
    if scene.quality:
        picture.save(file, "JPEG", quality=int(rng.uniform(*scene.quality)), exif=exif)
    else:
        picture.save(file, "PNG", compress_level=1)
    return file.getvalue()


def write_photos(folder, images, scene, labels=None, seed=0, shape=(360, 480)):
    """A flat folder in the images' order, or class folders if `labels` are given."""
    rng, scene = np.random.default_rng(seed), SCENES[scene]
    for i, image in enumerate(images):
        place = folder if labels is None else folder / str(labels[i])
        place.mkdir(parents=True, exist_ok=True)
        name = f"{i}.jpg" if scene.quality else f"{i}.png"
        (place / name).write_bytes(photograph(image, scene, rng, shape))
    return folder


def _strokes(image, size, scene, rng):
    """How much ink covers each pixel of the character's box."""
    small = Image.fromarray(np.pad(image, 2))
    left, top, right, bottom = small.getbbox()
    small = small.crop((left - 2, top - 2, right + 2, bottom + 2))

    def scaled(picture, factor):
        sides = [max(1, round(side * factor)) for side in picture.size]
        return picture.resize(sides, Image.Resampling.BICUBIC)

    factor = size / (max(small.size) - 4)
    if scene.pen is None:
        cover = np.asarray(scaled(small, factor)) / np.float32(image.max())
        if scene.worn and rng.random() < scene.worn:
            side = max(2, round(rng.uniform(0.5, 1.3) * factor))
            cover = ndimage.grey_erosion(cover, side) ** rng.uniform(1, 2)
    else:
        coarse = min(factor, 60 / max(small.size))
        line = _skeleton(np.asarray(scaled(small, coarse)) > 0.4 * image.max())
        width = max(1.3, size * np.exp(rng.uniform(*np.log(scene.pen))))
        cover = _along(np.pad(line, 6), factor / coarse, width)
    if rng.random() < scene.broken:
        cover *= _clouds(cover.shape, 24, rng) > 0.25
    cover = cover.clip(0, 1) * (0.75 + 0.25 * _clouds(cover.shape, 4, rng))  # the pen's pressure
    return cover[ndimage.find_objects(np.uint8(cover > 0.1))[0]]


def _along(line, factor, width):
    """A pen of `width` drawn from each pixel of a skeleton to its neighbours."""
    sheet = Image.new("L", [round(2 * factor * side) for side in line.shape[::-1]])
    pen, points = ImageDraw.Draw(sheet), set(map(tuple, np.argwhere(line.T).tolist()))
    for x, y in points:
        here = 2 * factor * x, 2 * factor * y
        pen.circle(here, width, 255)
        for u, v in points & {(x + 1, y), (x - 1, y + 1), (x, y + 1), (x + 1, y + 1)}:
            pen.line([here, (2 * factor * u, 2 * factor * v)], 255, round(2 * width))
    return np.asarray(sheet.reduce(2)) / np.float32(255)


def _skeleton(mask):
    """Zhang and Suen's thinning."""
    mask = np.pad(mask, 1)
    steps = [(0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0), (0, 0)]
    inner = mask[1:-1, 1:-1]
    while True:
        before = inner.sum()
        for turn in 0, 4:
            ring = np.array([mask[y : y + len(inner), x : x + inner.shape[1]] for y, x in steps])
            count, runs = ring.sum(axis=0), (~ring & np.roll(ring, -1, axis=0)).sum(axis=0)
            north, east, south, west = np.roll(ring, turn, axis=0)[::2]
            inner &= ~((count >= 3) & (count <= 6) & (runs == 1) & ~(east & south & (north | west)))
        if inner.sum() == before:
            return inner


def _clouds(shape, count, rng):
    """A smooth random field from about 0 to 1."""
    knots = Image.fromarray(rng.random((count, count), np.float32))
    return np.asarray(knots.resize(shape[::-1], Image.Resampling.BICUBIC))


def _page(cover, scene, rng):
    """Red, green and blue of paper, its lines and specks, and the ink."""
    height, width = cover.shape
    paper, ink = np.full(3, rng.uniform(200, 255)), np.full(3, rng.uniform(0, 40))
    if rng.random() < scene.colour:
        paper, ink = rng.uniform(180, 255, 3), rng.permutation([20, 40, rng.uniform(60, 220)])
    if rng.random() < scene.chalk:
        paper, ink = 255 - paper + 15, 255 - ink
    ink = paper + rng.uniform(*scene.contrast) * (ink - paper)
    marks = Image.new("L", (2 * width, 2 * height))
    pen = ImageDraw.Draw(marks)
    if rng.random() < scene.lines:
        gap, thick = 2 * min(cover.shape) * rng.uniform(0.07, 0.3), int(rng.integers(2, 6))
        tilt, fan, shade = rng.normal(0, 0.04), rng.normal(0, 0.015), int(rng.uniform(40, 220))
        squared, far = rng.random() < 0.5, 2 * max(cover.shape)
        for at in np.arange(-far / 4 + rng.uniform(0, gap), 1.25 * far, gap):
            pen.line([0, at, far, at + tilt * far + fan * at], shade, thick)
            if squared:
                pen.line([at, 0, at - tilt * far, far], shade, thick)
    if scene.box and rng.random() < scene.box:
        inset = rng.uniform(0.01, 0.07, 4) * (1, 1, -1, -1) + (0, 0, 1, 1)
        pen.rectangle(
            (inset * (marks.size * 2)).tolist(), outline=255, width=int(rng.integers(2, 9))
        )
    if rng.random() < scene.specks:
        for _ in range(rng.integers(3, 60)):
            pen.circle(
                tuple(rng.random(2) * marks.size),
                rng.uniform(1, 5) * height / 360,
                int(rng.uniform(120, 255)),
            )
    cover = np.maximum(cover, np.asarray(marks.reduce(2)) / np.float32(255))
    page = np.float32(paper) + cover[..., None] * np.float32(ink - paper)
    if rng.random() < scene.desk:
        sheet = Image.new("L", (width, height))
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        corners = np.abs(corners - rng.uniform(0, 0.06, (4, 2))) * (width, height)
        ImageDraw.Draw(sheet).polygon(corners.ravel().tolist(), 255)
        page[np.asarray(sheet) == 0] = rng.uniform(20, 140, 3)
    return page


def _lit(page, scene, rng):
    height, width = page.shape[:2]
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in (height, width))
    y = y[:, None]

    def ramp():
        angle = rng.uniform(0, 2 * np.pi)
        return float(np.cos(angle)) * x + float(np.sin(angle)) * y

    dim = ramp() + rng.uniform(0, 1) * (x * x + y * y)
    light = 1 - rng.uniform(*scene.shading) * (dim - dim.min()) / np.ptp(dim)
    if rng.random() < scene.shadow:
        across = ramp() - rng.uniform(-0.6, 0.6)
        if rng.random() < 0.5:  # of a finger or a pen
            across = rng.uniform(0.1, 0.4) - np.abs(across)
        light *= 1 - rng.uniform(0.1, 0.22) * (1 + np.tanh(across / rng.uniform(0.02, 0.2)))
    picture = Image.fromarray(np.uint8((page * light[..., None]).clip(0, 255)))
    picture = picture.filter(ImageFilter.GaussianBlur(rng.uniform(*scene.blur)))
    grain = rng.uniform(*scene.noise) * rng.standard_normal((height, width, 1), np.float32)
    return Image.fromarray(np.uint8((np.asarray(picture) + grain).clip(0, 255)))
