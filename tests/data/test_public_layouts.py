"""The commands of docs/public-datasets.md, on simulated folders with those datasets' names."""

import re
import shlex
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from harness.data.layouts import grouping_advice
from harness.data.listing import list_records
from support.runs import command, save

PAGE = (Path(__file__).parents[2] / "docs/public-datasets.md").read_text()
COMMANDS = {
    words[2]: words
    for words in (shlex.split(line)[1:] for line in re.findall(r"```sh\n(.*)\n```", PAGE))
}
NUMBERS = range(1, 6)


def dresden():
    """Each file with its class and group. None for a file that the command leaves out."""
    devices = ["Nikon_D70_0", "Nikon_D70_1", "Olympus_mju_1050SW_0", "Praktica_DCZ5.9_2"]
    for shot, (device, _) in enumerate(product(devices, NUMBERS), 23101):
        yield f"{device}_{shot}.JPG", (device, shot)


def vision():
    for device in "D01_Samsung_GalaxyS3Mini", "D06_Apple_iPhone6":
        for kind, n in product(["flat", "nat", "natFBH", "natFBL", "natWA"], NUMBERS):
            name = f"{device}/images/{kind}/{device[:3]}_I_{kind}_{n:04}.jpg"
            yield name, (device, (device, kind == "flat", n))
        yield f"{device}/videos/flatWA/{device[:3]}_V_flatWA_panrot_0001.mp4", None


def forchheim():
    devices = ["D01_Motorola_E3_1", "D17_Apple_iPhone7_1"]
    for device, kind, n in product(devices, ["orig", "whatsapp"], NUMBERS):
        name = f"{device}/{kind}/{device[:3]}_img_{kind}_{n:04}.jpg"
        yield name, (device, n) if kind == "orig" else None
    yield "inspection/compare_devices/scene_orig_0001.jpg", None


def supatlantique():
    scanners = {"EpsonV39-1": 8, "HP": 11}
    for part, scanner, dpi, n in product(["Official", "Wikipedia"], scanners, [150, 300], NUMBERS):
        name = f"{part}/{scanner}/{dpi}/s{scanners[scanner]}_{n}.tif"
        yield name, (scanner, (part, n)) if dpi == 300 else None
    yield from (("Flatfield/HP/300.tif", None), ("Tampered images/s11_1_a.tif", None))


def write(layout):
    rng, truth = np.random.default_rng(0), dict(layout())
    for name in truth:
        pixels = rng.integers(0, 256, (232, 232), np.uint8)
        save(Path(layout.__name__, name), pixels, format="TIFF" if "tif" in name else "JPEG")
    return {name: known for name, known in truth.items() if known}


def same_division(first, second):
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


@pytest.mark.parametrize("layout", [dresden, vision, forchheim, supatlantique])
def test_the_pages_command_finds_the_classes_and_groups(workdir, layout, monkeypatch):
    truth, planned = write(layout), []
    monkeypatch.setattr("harness.commands.run.plan_summary", lambda plan, *_: planned.append(plan))
    done = command(*COMMANDS[layout.__name__], "--method", "majority", "--dry-run")
    assert done.code == 0, done.err
    catalogue = planned[0].configurations[0].data.catalogue
    assert catalogue.names.tolist() == sorted(truth)
    labels, groups = zip(*(truth[name] for name in catalogue.names), strict=True)
    assert [catalogue.classes[label] for label in catalogue.labels] == list(labels)
    assert same_division(catalogue.groups.tolist(), groups)


def test_vision_without_options_leads_to_the_pages_command(workdir):
    write(vision)
    done = command("run", "--data", "vision", "--method", "majority", "--dry-run")
    assert done.code == 2
    assert shlex.split(done.err.partition("Add:")[2]) == COMMANDS["vision"][3:]
    assert "Add images" not in done.err


@pytest.mark.parametrize(
    ("path", "group"),
    [
        ("{label}/images/nat{kind}/IMG_{n}.jpg", "{label}{n}"),
        ("{label}/{kind}x/D01_img_orig_{n}.jpg", "{n}"),
        ("{label}/{kind}300/s8_{n}.tif", "{n}"),
        ("{label}/scans/p{n}/{kind}1.tif", "{n}"),
    ],
)
def test_the_advised_pattern_keeps_versions_together(tmp_path, path, group):
    truth = {}
    for label, kind, n in product("AB", ["", "WA"], NUMBERS):
        name = path.format(label=label, kind=kind, n=n)
        truth[name] = group.format(label=label, n=n)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    pattern = re.search("--group-by '(.*)'", grouping_advice(list_records(tmp_path)))[1]
    records = list_records(tmp_path, pattern).records
    assert same_division([r.group for r in records], [truth[r.name] for r in records])
