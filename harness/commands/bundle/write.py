"""Collecting a folder's current results, and all but the images that is needed to go on."""

import json
import re
import warnings
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import distributions, entry_points, requires, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from jinja2 import Template

from harness.analysis.export import to_csv
from harness.analysis.summary import result_rows
from harness.commands.bundle.archive import INDEX, MARKER, write_archive
from harness.commands.bundle.grids import Grids, with_paths_moved
from harness.commands.bundle.manifests import Manifests
from harness.commands.bundle.places import Places
from harness.commands.resources import Resources
from harness.core.errors import InputError, bullets
from harness.core.files import require_ours
from harness.core.records import Part, Result, Setup
from harness.core.text import counted, visible
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.store.results import HOME, Store

FORMAT = 1
PACKAGE = "forensic-harness"
CHANGED = "Its grid, a plugin, the images or harness itself changed since it was run."


def bundle(out: str | Path) -> Path:
    """Do what `harness bundle` does, and return the archive's path.

    Results that the bundled grids would not resume are included, and named in a warning.
    """
    out, store = Path(out), Store()
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file, such as {out / 'study.zip'}.")
    require_ours(out, MARKER)
    if not (results := sorted(store.current(), key=lambda result: result.setup.created)):
        raise InputError("There are no results in this folder to bundle. Start with: harness run")
    with TemporaryDirectory(prefix="harness-bundle-") as scratch:
        root, places = Path(scratch), Places()
        manifests = Manifests(root, places, store.cache)
        grids = Grids(root, places, manifests)
        grid_of, reasons = _add_grids(results, store, grids, manifests)
        copies = Store(root / HOME)
        setups = [_moved(r.setup, grid_of.get(r.setup.key), grids, manifests) for r in results]
        _copy(results, setups, copies)
        copied = copies.current()
        (root / "results.csv").write_text(to_csv(result_rows(copied)), encoding="utf-8")
        unresumable = [
            {"result": visible(s.title), "key": s.key, "reason": visible(reasons[s.key])}
            for s in setups
            if s.key in reasons
        ]
        _describe(root, len(copied), grids, manifests, unresumable)
        write_archive(root, out)
    if unresumable:
        lines = bullets([f"{each['result']}: {each['reason']}" for each in unresumable], 10)
        warnings.warn(
            "These results are in the bundle, but its grids cannot resume them. If they should, "
            f"run them again from files that are still there, and bundle again:{lines}",
            stacklevel=2,
        )
    return out


def _add_grids(
    results: list[Result], store: Store, grids: Grids, manifests: Manifests
) -> tuple[dict[str, str], dict[str, str]]:
    """By key: the grid that resumes a result, or why none does. Planning shows which it is."""
    grid_of, errors = dict[str, str](), dict[str, str]()
    setups = [result.setup for result in results]
    with Resources().local_pool(store) as pool:
        for command in dict.fromkeys(setup.command for setup in setups):
            try:
                request = Request.of_command(command)
                grid = grids.add(request)
                planned = Planner(request, store, pool).plan().configurations
            except InputError as error:
                errors[command] = str(error).partition("\n")[0].partition(" Valid: ")[0]
                continue
            for each in planned:
                grid_of.setdefault(each.setup.key, grid)
                if each.data.origin.plugin:
                    manifests.add_registered(each.data)
    return grid_of, {s.key: errors.get(s.command, CHANGED) for s in setups if s.key not in grid_of}


def _moved(setup: Setup, grid: str | None, grids: Grids, manifests: Manifests) -> Setup:
    """As if it had been run in the bundle's folder."""
    changes: dict[str, Any] = {}
    for axis in "dataset", "patcher", "method":
        part: Part = getattr(setup, axis)
        written = {"label": part.label, "params": part.params}
        if axis == "dataset" and not part.code:
            written["label"] = manifests.place(Path(part.label), setup.label_by)
        changes[axis] = part.model_copy(update=with_paths_moved(written, grids.moved))
    protocol, _, tested = setup.protocol.label.partition("tested on ")
    for old, new in grids.moved.items():
        if tested == old or tested.startswith(f"{old}, "):
            label = f"{protocol}tested on {new}{tested.removeprefix(old)}"
            changes["protocol"] = setup.protocol.model_copy(update={"label": label})
    if grid:
        changes["command"] = Request(grid).command()
    return setup.model_copy(update=changes)


def _copy(results: list[Result], setups: list[Setup], copies: Store) -> None:
    """Without the catalogues' previews and the audits' evidence maps, which show images."""
    blank = np.zeros((1, 1), np.uint8)
    catalogues = [replace(result.catalogue, preview=blank) for result in results]
    copies.begin(*zip(setups, catalogues, strict=True))
    for result in results:
        key = result.setup.key
        for fold in result.folds:
            copies.put(key, fold)
        for failure in result.failures:
            copies.put(key, replace(failure, details=""))
        copies.mark_stopped(key, result.stopped)
        if result.audit:
            copies.put_audit(key, result.audit.rows)


def _describe(
    root: Path, results: int, grids: Grids, manifests: Manifests, unresumable: list[dict[str, str]]
) -> None:
    versions, folders = _versions(), list(manifests.folders.values())
    shared = {"grids": grids.written, "files": sorted(grids.files), "unresumable": unresumable}
    index = {
        "format": FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions,
        "image_folders": [folder.link for folder in folders],
    }
    template = Template(
        Path(__file__).with_name("README.md.j2").read_text(encoding="utf-8"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    public = {name: number.partition("+")[0] for name, number in versions.items()}
    texts = {
        INDEX: json.dumps(index | shared, indent=1) + "\n",
        "README.md": template.render(
            shared, results=counted(results, "result"), folders=folders, release=version(PACKAGE)
        ),
        "requirements.txt": "".join(f"{name}=={number}\n" for name, number in public.items()),
    }
    for name, text in texts.items():
        (root / name).write_text(text, encoding="utf-8")


def _versions() -> dict[str, str]:
    """Of harness, the packages that bring plugins, and the installed libraries that these need."""
    packages = {PACKAGE, *(p.dist.name for p in entry_points(group="harness") if p.dist)}
    lines = [line for package in packages for line in requires(package) or ()]
    needed = {re.split(r"[^\w.-]", line)[0] for line in lines if 'extra == "dev"' not in line}
    installed = {_canonical(each.name) for each in distributions()}
    names = installed.intersection(map(_canonical, packages | needed))
    return {name: version(name) for name in sorted(names)}


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
