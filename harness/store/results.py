"""Stored results: one file a fold, written atomically, never changed.

results/format                      the format's version
results/catalogues/DIGEST.npz       a dataset's images, labels and groups
results/current/IDENTITY            the key of that configuration's current result
results/KEY/setup.json
results/KEY/REPEAT-FOLD.npz         or REPEAT-FOLD.failed.json
results/KEY/audit.json              the checks of its latest audit
"""

import json
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from harness.core.errors import InputError
from harness.core.files import atomic
from harness.core.method import Log
from harness.core.records import Catalogue, Failure, Fold, Result, Setup, Split
from harness.store.cache import Cache

FORMAT = 1
HOME = Path(".harness")
DAMAGE = (BadZipFile, EOFError, KeyError, ValueError, OSError, NotImplementedError)

_parsed = lru_cache(maxsize=4096)(Setup.model_validate_json)


class Store:
    """The results of one working directory."""

    def __init__(self, home: Path = HOME) -> None:
        self.home = home.absolute()
        self.root = self.home / "results"
        self.cache = Cache(self.home / "cache")
        self._catalogues: dict[str, Catalogue] = {}
        stamp = self.root / "format"
        if stamp.exists() and stamp.read_text().strip() != str(FORMAT):
            raise InputError(
                f"{self.root} has format {stamp.read_text().strip()}, and this release reads "
                f"format {FORMAT}. Upgrade forensic-harness."
            )

    def begin(self, *planned: tuple[Setup, Catalogue], lower_repeats: bool = True) -> None:
        """Make each the current result of its configuration, keeping any folds that it has.

        Without `lower_repeats`, a result that expects more repeats goes on expecting them.
        """
        # A changed default gives a new identity under the old name, and a moved folder the reverse.
        heirs: dict[str, str] = {}
        for setup, catalogue in planned:
            self._open(setup, catalogue, lower_repeats)
            heirs[setup.key] = heirs[_shown_as(setup)] = setup.identity
        for pointer in (self.root / "current").glob("[!.]*"):
            with suppress(*DAMAGE):
                key = pointer.read_text()
                twins = {heirs.get(key), heirs.get(_shown_as(self._setup(key)))}
                if twins - {None, pointer.name}:
                    pointer.unlink()

    def _open(self, setup: Setup, catalogue: Catalogue, lower_repeats: bool) -> None:
        _write(self.root / "format", f"{FORMAT}\n")
        try:
            self._catalogue(catalogue.digest)
        except DAMAGE:
            _save(self.root / "catalogues" / f"{catalogue.digest}.npz", catalogue)
        folder = self.root / setup.key
        stored = [int(path.name.split("-")[0]) for path in folder.glob("*.npz")]
        repeats = max([setup.protocol.repeats, *stored])
        with suppress(*DAMAGE):
            earlier = self._setup(setup.key)
            if not lower_repeats:
                repeats = max(repeats, earlier.protocol.repeats)
            same = _shown_as(earlier) == _shown_as(setup) and earlier.identity == setup.identity
            if same and repeats == earlier.protocol.repeats:
                setup = earlier
        protocol = setup.protocol.model_copy(update={"repeats": repeats})
        setup = setup.model_copy(update={"protocol": protocol})
        _write(folder / "setup.json", setup.model_dump_json(indent=1))
        _write(self.root / "current" / setup.identity, setup.key)

    def missing(self, key: str, splits: Sequence[Split]) -> list[Split]:
        done = {(fold.repeat, fold.fold) for fold in self.folds(key)}
        return [split for split in splits if (split.repeat, split.fold) not in done]

    def put(self, key: str, outcome: Fold | Failure) -> None:
        stem = self.root / key / f"{outcome.repeat}-{outcome.fold}"
        if isinstance(outcome, Fold):
            _save(stem.with_suffix(".npz"), outcome)
            stem.with_suffix(".failed.json").unlink(missing_ok=True)
        else:
            _write(stem.with_suffix(".failed.json"), json.dumps(asdict(outcome)))

    def folds(self, key: str) -> tuple[Fold, ...]:
        """The intact folds. A damaged one counts as missing, so the next run redoes it."""
        folds = []
        for path in (self.root / key).glob("*.npz"):
            try:
                values = _load(path)
                folds.append(Fold(log=Log(**values.pop("log")), **values))
            except DAMAGE:
                warnings.warn(f"{path} is damaged; run its command again to redo it", stacklevel=1)
        return tuple(sorted(folds, key=lambda f: (f.repeat, f.fold)))

    def result(self, key: str) -> Result:
        try:
            setup = self._setup(key)
            catalogue = self._catalogue(setup.dataset_digest)
        except DAMAGE as error:
            raise InputError(
                f"The result in {self.root / key} is damaged or gone ({error}). "
                "Run its command again to repair it."
            ) from error
        folds = self.folds(key)
        done = {(f.repeat, f.fold) for f in folds}
        paths = sorted((self.root / key).glob("*.failed.json"))
        failures = [Failure(**content) for content in _intact(paths).values()]
        return Result(
            setup, catalogue, folds, tuple(f for f in failures if (f.repeat, f.fold) not in done)
        ).first(setup.protocol.repeats)

    def current_keys(self) -> list[str]:
        return sorted({path.read_text() for path in (self.root / "current").glob("[!.]*")})

    def is_current(self, setup: Setup) -> bool:
        try:
            return (self.root / "current" / setup.identity).read_text() == setup.key
        except FileNotFoundError:
            return False

    def all_keys(self) -> list[str]:
        """Superseded results too."""
        return sorted(path.parent.name for path in self.root.glob("*/setup.json"))

    def current(self) -> list[Result]:
        results = []
        for key in self.current_keys():
            try:
                results.append(self.result(key))
            except InputError as error:
                warnings.warn(str(error), stacklevel=1)
        return results

    def put_audit(self, key: str, rows: list[dict[str, Any]]) -> None:
        _write(self.root / key / "audit.json", json.dumps(rows, indent=1))

    def audits(self) -> dict[str, list[dict[str, Any]]]:
        """The rows (`check`, `passed`, `detail`) of each audited result, by its key."""
        return {p.parent.name: rows for p, rows in _intact(self.root.glob("*/audit.json")).items()}

    def _setup(self, key: str) -> Setup:
        return _parsed((self.root / key / "setup.json").read_bytes())

    def _catalogue(self, digest: str) -> Catalogue:
        if digest not in self._catalogues:
            values = _load(self.root / "catalogues" / f"{digest}.npz")
            values |= {k: tuple(v) for k, v in values.items() if isinstance(v, list)}
            self._catalogues[digest] = Catalogue(**values)
        return self._catalogues[digest]


def _shown_as(setup: Setup) -> str:
    protocol = setup.protocol.model_dump(exclude={"repeats"})
    return repr((setup.title, protocol, setup.seed, setup.channel, setup.grouping))


def _intact(paths: Iterable[Path]) -> dict[Path, Any]:
    contents = {}
    for path in paths:
        try:
            contents[path] = json.loads(path.read_bytes())
        except DAMAGE:
            warnings.warn(f"{path} is damaged, and left out", stacklevel=1)
    return contents


def _write(path: Path, text: str) -> None:
    if not path.exists() or path.read_bytes() != text.encode():
        with atomic(path) as stream:
            stream.write(text.encode())


def _save(path: Path, record: Fold | Catalogue) -> None:
    """Arrays as themselves and the rest as JSON, in a zip whose checksums reveal damage."""
    values = {f.name: getattr(record, f.name) for f in fields(record)}
    arrays: dict[str, Any] = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}
    rest = json.dumps({k: v for k, v in values.items() if k not in arrays}, default=asdict)
    with atomic(path) as stream:
        np.savez_compressed(stream, json=np.frombuffer(rest.encode(), np.uint8), **arrays)


def _load(path: Path) -> dict[str, Any]:
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("json").tobytes()) | arrays
