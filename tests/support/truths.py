"""Datasets whose right audit verdict is known, and a way to audit them in this process."""

import io
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import gaussian_filter

from harness.analysis.audit import notes
from harness.commands.audit import examine as examining
from harness.core.records import Result
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.store.results import Store
from harness.workers.task import Place
from harness_plugins.datasets.glyphs import glyph
from harness_plugins.datasets.sim_printers import SimPrinters
from support.runs import save


class InlinePool:
    """Starting a worker would take longer than most of these audits."""

    def __init__(self, cache):
        self.cache = cache

    def room(self, device):
        return 1 << 40

    def run(self, tasks):
        return [(task, task.function(task.argument, Place(self.cache))) for task in tasks]


def audited(data, method, patcher=None, seed=0, **options):
    """Each check's verdict by its name. Nothing is stored, drawn or sent to MLflow."""
    store = Store()
    request = Request(data=[data], patcher=[patcher] if patcher else [], method=[method])
    request = replace(request, repeats=1, seed=seed, device="cpu", **options)
    pool = InlinePool(store.cache)
    subject = Planner(request, store, pool).one()

    def run(tasks):
        return [answer for _, answer in pool.run(tasks)]

    folds = run([subject.task(split) for split in subject.splits])
    result = Result(subject.setup, subject.data.catalogue, tuple(folds))
    # The maps and the notes would double the time, and have no part in the verdict.
    with patch.object(examining, "MAPPED_IMAGES", 0), patch.object(notes, "ROBUSTNESS", []):
        return {each.check: each for each in examining.examine(subject, result, run).verdicts}


def write(classes, folder="data"):
    """`classes` maps each label to its images by their group."""
    for label, images in classes.items():
        for group, image in images.items():
            save(Path(folder, label, f"page{group}", f"{label}{group}.png"), rounded(image))
    return folder


def rounded(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def printed_pages(seed, count, side=160):
    """Simulated pages of one printer."""
    source = SimPrinters(printers=2, pages=count, height=side, width=side, seed=seed)
    return [source.render(record) for record in source.records()[:count]]


def scanned_pages(real_data, seed, count):
    """Real pages of one scanner, another for each seed."""
    scanners = sorted(path for path in (real_data / "scanners").iterdir() if path.is_dir())
    files = sorted(scanners[2 * seed % len(scanners)].iterdir())
    chosen = np.random.default_rng(seed).permutation(len(files))[:count]
    return [np.asarray(Image.open(files[index]).convert("L")) for index in chosen]


# These use Pillow's own routines, so that the audit's degradations do not meet their exact copies.


def jpeg(image, rng, quality=90):
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "JPEG", quality=quality)
    return np.asarray(Image.open(stream))


def jpeg_off_the_grid(image, rng):
    return jpeg(np.pad(image, (3, 0), "edge"), rng, 87)[3:, 3:]


def colour_cast(image, rng):
    return image[..., None] * np.array([1.0, 0.92, 0.8])


def gamma(image, rng):
    return 255 * (image / 255) ** 1.3


def border(image, rng):
    return np.pad(image[3:-3, 3:-3], 3, constant_values=90)


def resampled(image, rng):
    picture = Image.fromarray(image)
    small = picture.resize([round(0.85 * side) for side in picture.size], Image.Resampling.LANCZOS)
    return np.asarray(small.resize(picture.size, Image.Resampling.BILINEAR))


def noisier(image, rng):
    return image + rng.uniform(-5, 5, image.shape)


def speckled(image, rng):
    return np.where(rng.random(image.shape) < 0.01, rng.choice([0, 255], image.shape), image)


def sharpened(image, rng):
    return np.asarray(Image.fromarray(image).filter(ImageFilter.UnsharpMask(2, 80, 0)))


def denoised(image, rng):
    return np.asarray(Image.fromarray(image).filter(ImageFilter.MedianFilter(3)))


def posterised(image, rng):
    return image // 8 * 8 + 4


def vignetted(image, rng):
    y, x = np.indices(image.shape) / np.reshape(image.shape, (2, 1, 1)) - 0.5
    return image * (1 - 0.4 * (x**2 + y**2))


def stamped(image, rng):
    picture, side = Image.fromarray(image), min(image.shape)
    ImageDraw.Draw(picture).text((side // 5, side // 3), "COPY", 40, font_size=side // 5)
    return np.asarray(picture)


def material(rng, grain, side=208):
    """A texture with the same mean and contrast, whatever its grain."""
    field = gaussian_filter(rng.standard_normal((side, side)), grain)
    return 128 + 25 * (field - field.mean()) / field.std() + rng.normal(0, 2, field.shape)


def letter(rng, name):
    """A 51 px crop, always from the same simulated printer."""
    strokes = np.roll(glyph(name), tuple(rng.integers(-1, 2, 2)), axis=(0, 1))
    ink = 0.5 + 0.5 * np.tanh((1.9 + rng.uniform(-0.1, 0.1) - strokes) / 0.8)
    return 232 - 185 * ink + rng.normal(0, 2.5, ink.shape)
