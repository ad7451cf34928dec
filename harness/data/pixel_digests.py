"""A manifest's column of pixel digests, which shows that a copy of a dataset is the same."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from harness.core.dataset import Record
from harness.core.errors import InputError, bullets
from harness.data.pixels import Pixels


def digest_column(channel: str) -> str:
    return f"{channel}_pixels_sha256"


def pixel_digests(pixels: Pixels) -> list[str]:
    """One a record. For a file of several pages, it is the digest of their digests."""
    by_record = np.split(pixels.hashes, np.flatnonzero(np.diff(pixels.records)) + 1)
    return [
        pages.tobytes().hex() if len(pages) == 1 else sha256(pages.tobytes()).hexdigest()
        for pages in by_record
    ]


def refuse_other_pixels(records: Sequence[Record], pixels: Pixels, channel: str) -> None:
    column = digest_column(channel)
    stated = [record.columns.get(column) for record in records]
    if not any(stated):
        return
    found = zip(records, stated, pixel_digests(pixels), strict=True)
    if changed := [record.name for record, wanted, actual in found if wanted and wanted != actual]:
        raise InputError(
            f"These images have other pixels than the manifest's column {column} states. Get the "
            "original files; if these are they, install the libraries in the bundle's "
            "requirements.txt. To run on these images instead, with every fold trained afresh, "
            f"remove that column:{bullets(changed)}"
        )
