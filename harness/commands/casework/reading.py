"""From the paths that were given to questioned images. No file is left out."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from harness.analysis.casework.records import Questioned
from harness.commands.casework.model import SavedModel
from harness.core.errors import InputError
from harness.data.decode import probe_pages, read_image
from harness.data.files import given_files
from harness.data.header import Header
from harness.data.pixels import shrunk

THUMBNAIL_SIDE = 200


@dataclass(frozen=True)
class QuestionedFile:
    path: Path
    whole: Questioned
    """What holds for all its pages."""
    pages: Sequence[Header | InputError] = ()
    """Empty for a file that was refused."""


def questioned_files(paths: Sequence[Path]) -> list[QuestionedFile]:
    files = []
    for item in given_files(paths):
        whole, pages = Questioned(str(item.path)), []
        try:
            if item.path.exists() and not item.path.is_file():
                raise InputError("it is not a regular file")
            with item.path.open("rb") as stream:
                whole.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
            pages = probe_pages(item.path)
        except OSError as error:
            whole.refusal = f"It cannot be opened: {error.strerror}."
        except InputError as error:
            whole.expected_image = item.kind != "other"
            whole.refusal = _sentence(error, item.path)
        files.append(QuestionedFile(item.path, whole, pages))
    return files


def read_questioned(
    files: Sequence[QuestionedFile], model: SavedModel, *, thumbnails: bool, for_pairs: bool
) -> Iterator[tuple[Questioned, np.ndarray | None]]:
    """Each page as the model sees it, with its grey pixels unless it was refused."""
    for file in files:
        if not file.pages:
            yield file.whole, None
        for page, header in enumerate(file.pages):
            name = f"{file.path}#{page + 1}" if len(file.pages) > 1 else str(file.path)
            image = replace(file.whole, path=name)
            try:
                if isinstance(header, InputError):
                    raise header
                image.header = header
                pixels = read_image(file.path, model.card.channel, page)
                # Read as in training: grey mixed from the planes can differ by rounding.
                grey = read_image(file.path, "grey", page) if pixels.ndim == 3 else pixels
                if thumbnails:
                    image.thumbnail = _thumbnail(grey)
                model.examine(image, pixels, grey, for_pairs=for_pairs)
            except InputError as error:
                image.refusal = _sentence(error, file.path)
            yield image, None if image.refusal else grey


def _sentence(error: InputError, path: Path) -> str:
    """The cause without the file's name, which its row has already."""
    cause = str(error).removeprefix(f"{path}: ").rstrip(".")
    return f"{cause[:1].upper()}{cause[1:]}."


def _thumbnail(grey: np.ndarray) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(shrunk(grey, THUMBNAIL_SIDE)).save(stream, "JPEG")
    return stream.getvalue()
