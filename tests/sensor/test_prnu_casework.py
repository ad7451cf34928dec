"""Real phones, from `harness train` to the verdicts of `harness predict`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from support.runs import command, rows, save

PHONES = ("D08", "D09", "D21")
VERSIONS = {
    "upright": lambda image: image,
    "turned 90": lambda image: np.rot90(image),
    "turned 180": lambda image: np.rot90(image, 2),
    "turned 270": lambda image: np.rot90(image, 3),
    "cropped": lambda image: image[37:437, 61:501],
    "cropped and turned": lambda image: np.rot90(image[13:480, 27:470]),
}


@pytest.fixture
def verdicts(real_data, workdir):
    """Enrols some phones, and gives each version's (true phone, named phone or None)."""
    for photograph in (real_data / "phones/photos").glob("*/*"):
        for name, alter in VERSIONS.items():
            path = Path("questioned", name, photograph.parent.name, photograph.name)
            save(path, alter(harness.read_image(photograph)))

    def enrol_and_predict(phones):
        for phone in phones:
            shutil.copytree(real_data / "phones/flats" / phone, Path("flats", phone))
        done = command("train", "--data", "flats", "--method", "prnu", "--out", "model")
        assert done.code == 0, done.err
        found = {name: [] for name in VERSIONS}
        for row in rows("predict", "model", "questioned"):
            *_, version, phone, _ = Path(row["path"]).parts
            assert row["verdict"] == ("named" if row["label"] else "unknown")
            found[version].append((phone, row["label"]))
        assert {len(each) for each in found.values()} == {9}
        return found

    return enrol_and_predict


def test_eight_of_nine_photographs_are_named_in_every_version_and_none_wrongly(verdicts):
    for version, pairs in verdicts(PHONES).items():
        assert all(named in (phone, None) for phone, named in pairs), version
        assert sum(named == phone for phone, named in pairs) >= 8, version


@pytest.mark.acceptance
@pytest.mark.parametrize(
    "enrolled", [("D08", "D09"), ("D08", "D21"), ("D09", "D21"), ("D09",)], ids="+".join
)
def test_a_phone_that_is_not_enrolled_is_never_named(verdicts, enrolled):
    for version, pairs in verdicts(enrolled).items():
        assert all(named in (phone, None) for phone, named in pairs), version
        assert sum(named == phone for phone, named in pairs) >= 3 * len(enrolled) - 1, version
