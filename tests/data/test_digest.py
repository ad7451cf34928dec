"""A dataset's digest follows from its images, and not from where they or their manifest lie."""

import shutil
from dataclasses import replace
from pathlib import Path

from harness.analysis.summary import comparable
from harness.core.digest import digest
from harness.data.catalogue import catalogue_of
from harness.data.listing import list_records
from harness.data.pixels import Origin, load_pixels
from harness.data.related.groups import find_groups
from harness.store.cache import Cache
from support.results import make_catalogue, make_result
from support.runs import write_images


def opened(source):
    listing, cache = list_records(Path(source)), Cache(Path("cache").absolute())
    pixels = load_pixels(Origin.of(listing.records, None, "grey"), cache)
    groups = find_groups(listing, pixels, cache, by_name=True, by_content=False)
    return catalogue_of(listing, pixels, groups), pixels


def manifest(file, folder, prefix):
    names = sorted(path.relative_to(folder) for path in Path(folder).rglob("*.png"))
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    rows = [f"{prefix}/{name},{name.parts[0]}" for name in names]
    Path(file).write_text("\n".join(["path,label", *rows]))
    return file


def test_the_digest_is_the_same_wherever_the_images_lie(workdir):
    scans = write_images(workdir / "disk/scans", groups=3, side=16)
    shutil.copy(scans / "a/page0/scan.png", scans / "a/page1/scan.png")
    copy = shutil.copytree(scans, workdir / "another/deeper/copy")
    sources = [
        scans,
        manifest("above.csv", scans, scans),
        manifest("disk/relative.csv", scans, "scans"),
        manifest("disk/lists/beside.csv", scans, "../scans"),
        manifest("study/absolute.csv", scans, scans),
        manifest("study/colleague.csv", copy, copy),
    ]
    assert len({catalogue.digest for catalogue, _ in map(opened, sources)}) == 1


def test_results_under_the_digest_of_release_0_2_0_still_pair(workdir):
    scans = write_images(workdir / "disk/scans", groups=3, side=16)
    now, pixels = opened(manifest("study/absolute.csv", scans, scans))
    assert now.names[0] == "a/page0/scan.png"
    names = [f"../disk/scans/{name}" for name in now.names]
    then = digest(pixels.digest, names, now.labels, now.groups, now.classes, now.ordered)
    assert now.former_digests == (then,)

    def stored_as(digest, former=()):
        catalogue = replace(make_catalogue(), digest=digest, former_digests=former)
        return make_result("svm", 0.9, catalogue=catalogue)

    results = [stored_as(then), stored_as(now.digest, now.former_digests), stored_as("other")]
    assert sorted(map(len, comparable(results))) == [1, 2]
