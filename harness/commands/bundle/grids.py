"""A run's options as one grid, whose paths all lead into the bundle."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from harness.commands.bundle.manifests import Manifests
from harness.commands.bundle.places import Places
from harness.core.channel import single_plane
from harness.core.errors import InputError
from harness.planning.grid.display_name import split_display_name
from harness.planning.grid.expand import dataset_path
from harness.planning.grid.request import Request
from harness.planning.grid.spec import Spec, component_specs
from harness.registry.plugin_file import import_file
from harness.registry.registry import Axis, Registry
from harness.registry.shipping import file_of
from harness.registry.sources import closure

INSTALLED = ("harness", "harness_plugins")


class Grids:
    """Requests that differ only in their blocks and plugins share a file."""

    def __init__(self, root: Path, places: Places, manifests: Manifests) -> None:
        self._root, self._places, self._manifests = root, places, manifests
        self._grids: dict[str, dict[str, Any]] = {}
        self.moved: dict[str, str] = {}
        """The new path of each test set and each file among the parameters, as results spell it."""
        self.files: set[str] = set()
        """Where those files belong. They may hold pixels, so they are not copied."""

    @property
    def written(self) -> list[str]:
        return list(self._grids)

    def add(self, request: Request) -> str:
        """Writes the grid with its plugins and manifests, and returns the grid's path."""
        grid, base = request.amended_grid()
        registry = Registry([Path(file) for file in grid.plugins])

        def manifest(source: Path) -> str:
            self._manifests.add(source, grid.label_by, single_plane(grid.channel))
            return self._manifests.place(source, grid.label_by)

        def specs(axis: Axis, given: Sequence[Spec], written: Sequence[Spec]) -> list[Any]:
            folder, moved = Path() if given else base, list[Any]()
            for spec in given or written:
                source = dataset_path(spec, folder, registry) if axis == "dataset" else None
                if source:
                    moved.append(manifest(source))
                else:
                    moved.append(self._with_files_moved(spec, axis, folder, registry))
            return moved

        blocks = []
        for block in grid.blocks:
            axes = {
                "data": [] if request.data else specs("dataset", (), block.data),
                "patchers": specs("patcher", request.patcher, block.patchers),
                "crop_patchers": specs(
                    "patcher", (), () if request.patcher else block.crop_patchers
                ),
                "methods": specs("method", request.method, block.methods),
            }
            blocks.append(block.model_copy(update=axes).model_dump(exclude_defaults=True))
        own = {"blocks", "plugins", "data", "protocol", "without_data"}
        settings = grid.model_dump(mode="json", exclude_defaults=True, exclude=own)
        if request.data or not all(block.data for block in grid.blocks):
            settings["data"] = specs("dataset", request.data, grid.data)
        if tested := grid.test_data:
            settings["test_data"] = self.moved[tested] = manifest(Path(tested))
        settings["protocol"] = grid.protocol_settings()
        plugins = [self._copy_plugin(Path(file)) for file in grid.plugins]
        return self._write(Path(request.grid or "grid").stem, settings, plugins, blocks)

    def _write(
        self, stem: str, settings: dict[str, Any], plugins: list[str], blocks: list[dict[str, Any]]
    ) -> str:
        # Two versions of one plugin cannot be loaded together.
        folders = sorted({Path(plugin).parent for plugin in plugins})
        place = self._places.of((stem, repr(settings), *folders), "", stem, ".yaml")
        grid = self._grids.setdefault(place, settings | {"plugins": [], "blocks": []})
        for key, entries in ("plugins", plugins), ("blocks", blocks):
            for entry in entries:
                if entry not in grid[key]:
                    grid[key].append(entry)
        text = yaml.safe_dump(grid, sort_keys=False, allow_unicode=True)
        (self._root / place).write_text(text, encoding="utf-8")
        return place

    def _with_files_moved(self, spec: Spec, axis: Axis, base: Path, registry: Registry) -> Any:
        files = set()
        with suppress(InputError):  # A class from a notebook. Planning the grid reports it.
            for each in component_specs(split_display_name(spec)[0], axis, registry, base):
                files |= {value for value in each.params.values() if isinstance(value, Path)}
        moved = {}
        for file in sorted(file for file in files if file.exists()):
            folder = self._places.of(("files", file.resolve().parent), "", "files")
            moved[str(file)] = f"{folder}/{file.name}"
        self.moved |= moved
        self.files.update(moved.values())
        return with_paths_moved(spec, moved, base)

    def _copy_plugin(self, file: Path) -> str:
        """With the helper modules that it imports."""
        folder = self._places.of(("plugins", file.resolve().parent), "", "plugins")
        try:
            main = import_file(file).__name__
        except (Exception, SystemExit) as error:
            raise InputError(f"The plugin {file} failed to load: {error!r}") from error
        for source in closure([main], own={main}):
            if not source.installed and source.module.partition(".")[0] not in INSTALLED:
                name = file.resolve().name if source.module == main else file_of(source)
                copy = self._root / folder / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(source.text)
        return f"{folder}/{file.resolve().name}"


def with_paths_moved(value: Any, moved: Mapping[str, str], base: Path = Path()) -> Any:
    """A component as text or as a mapping, with the new paths of its files."""
    if isinstance(value, Mapping):
        return {key: with_paths_moved(each, moved, base) for key, each in value.items()}
    if isinstance(value, list):
        return [with_paths_moved(each, moved, base) for each in value]
    if not isinstance(value, str):
        return value

    def new(text: str) -> str:
        return moved.get(str(base / text.strip()), text)

    return re.sub(r"(?<==)[^,]+", lambda match: new(match[0]), new(value))
