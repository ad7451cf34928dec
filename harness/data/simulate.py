"""A simulator's images as files, which stay marked as simulated."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from harness.core.dataset import Dataset, Record
from harness.core.errors import InputError
from harness.core.machine import cores
from harness.data.listing import listing_of

MARK = "SIMULATED.txt"
"""A folder that holds this file is reported as simulated data."""


def write_simulation(dataset: Dataset, label: str, folder: Path) -> int:
    from imagecodecs import png_encode

    records = listing_of(dataset.records()).records
    if not dataset.simulated or any(record.path for record in records):
        raise InputError(f"{dataset.name} is not a simulator.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Give --out a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).write_text(f"These images are simulated: {label}\n", encoding="utf-8")

    def write(record: Record) -> dict[str, str]:
        name = record.name.removesuffix(".png") + ".png"
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"The image name '{record.name}' leads out of {folder}.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        image = dataset.render(record)
        interleaved = np.ascontiguousarray(np.moveaxis(image, 0, -1) if image.ndim == 3 else image)
        (folder / name).write_bytes(png_encode(interleaved, level=1))
        known = {"group": record.group, "time": record.time and record.time.isoformat()}
        row = {"path": name, "label": record.label, **known, **record.columns}
        return {column: value for column, value in row.items() if value}

    with ThreadPoolExecutor(min(cores(), 8)) as executor:
        rows = list(executor.map(write, records))
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list({column: None for row in rows for column in row}))
        writer.writeheader()
        writer.writerows(rows)
    return len(rows)
