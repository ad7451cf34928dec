"""Stored results: one file a fold, written atomically.

results/format                      the format's version
results/catalogues/DIGEST.npz       a dataset's images, labels and groups
results/current/IDENTITY            the key of that configuration's current result
results/KEY/setup.json
results/KEY/REPEAT-FOLD.npz         or REPEAT-FOLD.failed.json
results/KEY/stopped                 present when a race stopped it early
results/KEY/audit.json              the checks of its latest audit
results/KEY/evidence.png            that audit's evidence maps

Files with other names, such as the copies that a file manager leaves, are ignored.
"""

import json
import re
import warnings
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from harness.core.errors import InputError
from harness.core.files import atomic
from harness.core.method import Log
from harness.core.records import Audit, Catalogue, Condition, Failure, Fold, Result, Setup, Split
from harness.store.cache import Cache
from harness.store.migration import upgraded_fold, upgraded_setup
from harness.store.npz import load_values, save_record

FORMAT = 2
HOME = Path(".harness")
DAMAGE = (
    BadZipFile,
    EOFError,
    KeyError,
    ValueError,
    OSError,
    NotImplementedError,
    TypeError,
    zlib.error,
)
KEY = r"[0-9a-f]{24}"
FOLD = r"\d+-\d+"


class Store:
    """The results of one working directory."""

    def __init__(self, home: Path = HOME) -> None:
        self.home = home.absolute()
        self.root = self.home / "results"
        self.cache = Cache(self.home / "cache")
        self._catalogues: dict[str, Catalogue] = {}
        self._folds: dict[Path, tuple[tuple[int, int], Fold]] = {}
        stamp = self.root / "format"
        found = stamp.read_text(errors="replace").strip() if stamp.exists() else ""
        if found.isdecimal() and int(found) > FORMAT:
            raise InputError(
                f"{self.root} has format {found}, and this release reads formats up to {FORMAT}. "
                "Upgrade forensic-harness."
            )

    def begin(self, *planned: tuple[Setup, Catalogue], lower_repeats: bool = True) -> None:
        """Make each the current result of its configuration, keeping any folds that it has.

        Without `lower_repeats`, a result that expects more repeats goes on expecting them.
        """
        # A changed default gives a new identity under the old name, and a moved folder the reverse.
        successors: dict[str, str] = {}
        for setup, catalogue in planned:
            self._open(setup, catalogue, lower_repeats)
            successors |= dict.fromkeys([setup.key, *_shown_as(setup)], setup.identity)
        for identity, key in self._current().items():
            with suppress(*DAMAGE):
                replacing = {successors.get(name) for name in [key, *_shown_as(self._setup(key))]}
                if replacing - {None, identity}:
                    (self.root / "current" / identity).unlink()

    def _open(self, setup: Setup, catalogue: Catalogue, lower_repeats: bool) -> None:
        _write(self.root / "format", f"{FORMAT}\n")
        self._put_catalogue(catalogue)
        folder = self.root / setup.key
        stored = [int(path.name.split("-")[0]) for path in _named(folder, rf"{FOLD}\.npz")]
        repeats = max([setup.protocol.repeats, *stored])
        display_name = setup.display_name
        with suppress(*DAMAGE):
            earlier = self._setup(setup.key)
            if not lower_repeats:
                repeats = max(repeats, earlier.protocol.repeats)
            same = _shown_as(earlier) == _shown_as(setup) and earlier.identity == setup.identity
            same = same and earlier.dataset_digest == setup.dataset_digest
            if display_name is None:
                display_name = earlier.display_name
            if same and repeats == earlier.protocol.repeats:
                # The grid or a plugin may have moved since the earlier command.
                command = setup.command if lower_repeats else earlier.command
                setup = earlier.model_copy(update={"command": command})
        protocol = setup.protocol.model_copy(update={"repeats": repeats})
        setup = setup.model_copy(update={"protocol": protocol, "display_name": display_name})
        _write(folder / "setup.json", setup.model_dump_json(indent=1))
        _write(self.root / "current" / setup.identity, setup.key)

    def _put_catalogue(self, catalogue: Catalogue) -> None:
        """Unless it is stored already, with all that can change under the same digest."""
        with suppress(*DAMAGE):
            stored = self._catalogue(catalogue.digest)
            former = tuple(sorted({*stored.former_digests, *catalogue.former_digests}))
            catalogue = replace(catalogue, former_digests=former)
            if (
                (stored.columns, stored.former_digests) == (catalogue.columns, former)
                and np.array_equal(stored.names, catalogue.names)
                and np.array_equal(stored.preview, catalogue.preview)
            ):
                return
        save_record(self.root / "catalogues" / f"{catalogue.digest}.npz", catalogue)
        self._catalogues.pop(catalogue.digest, None)

    def missing(
        self, key: str, splits: Sequence[Split], conditions: Sequence[Condition] = ()
    ) -> list[Split]:
        """The splits without a stored fold that divides the images in exactly their way.

        A fold that lacks one of the conditions is missing too, since its fit is not kept.
        """
        done = {
            (fold.repeat, fold.fold): fold.split
            for fold in self.folds(key)
            if {each.condition for each in fold.further}.issuperset(conditions)
        }
        return [s for s in splits if done.get((s.repeat, s.fold)) != s.digest]

    def set_aside(self, key: str, split: Split) -> None:
        """Rename whatever is stored for a missing fold, so that it is kept but never counted."""
        path = self.root / key / f"{split.repeat}-{split.fold}.npz"
        with suppress(FileNotFoundError):
            path.replace(path.with_suffix(".replaced"))

    def put(self, key: str, outcome: Fold | Failure) -> None:
        stem = self.root / key / f"{outcome.repeat}-{outcome.fold}"
        if isinstance(outcome, Fold):
            path = stem.with_suffix(".npz")
            with suppress(*DAMAGE):
                outcome = _with_earlier_conditions(outcome, self._fold(path))
            save_record(path, outcome, key=key)
            stem.with_suffix(".failed.json").unlink(missing_ok=True)
        else:
            _write(stem.with_suffix(".failed.json"), json.dumps(asdict(outcome)))

    def mark_stopped(self, key: str, stopped: bool) -> None:
        if stopped:
            (self.root / key / "stopped").touch()
        else:
            (self.root / key / "stopped").unlink(missing_ok=True)

    def folds(self, key: str) -> tuple[Fold, ...]:
        """The intact folds. A damaged one counts as missing, so the next run redoes it."""
        folds = []
        for path in _named(self.root / key, rf"{FOLD}\.npz"):
            try:
                folds.append(self._fold(path))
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
        if setup.format == 1:
            folds = tuple(upgraded_fold(fold, catalogue) for fold in folds)
        done = {(f.repeat, f.fold) for f in folds}
        paths = _named(self.root / key, rf"{FOLD}\.failed\.json")
        failures = [Failure(**content) for content in _intact(paths).values()]
        failed = tuple(f for f in failures if (f.repeat, f.fold) not in done)
        stopped = (self.root / key / "stopped").exists()
        result = Result(setup, catalogue, folds, failed, stopped, self._audit(key))
        return result.first(setup.protocol.repeats)

    def current_keys(self) -> list[str]:
        return sorted(set(self._current().values()))

    def is_current(self, setup: Setup) -> bool:
        pointer = self.root / "current" / setup.identity
        return pointer.exists() and self._key_in(pointer) == setup.key

    def all_keys(self) -> list[str]:
        """Superseded results too."""
        return [path.name for path in _named(self.root, KEY) if (path / "setup.json").exists()]

    def current(self) -> list[Result]:
        results = []
        for key in self.current_keys():
            try:
                results.append(self.result(key))
            except InputError as error:
                warnings.warn(str(error), stacklevel=1)
        return results

    def put_audit(self, key: str, rows: list[dict[str, Any]], evidence: bytes = b"") -> None:
        with atomic(self.root / key / "evidence.png") as stream:
            stream.write(evidence)
        _write(self.root / key / "audit.json", json.dumps(rows, indent=1))

    def _audit(self, key: str) -> Audit | None:
        path, picture = self.root / key / "audit.json", self.root / key / "evidence.png"
        if not path.exists() or not (rows := _intact([path]).get(path)):
            return None
        return Audit(rows, picture.read_bytes() if picture.exists() else b"")

    def _current(self) -> dict[str, str]:
        """The current key of each identity."""
        keys = {path.name: self._key_in(path) for path in _named(self.root / "current", KEY)}
        return {identity: key for identity, key in keys.items() if key}

    def _key_in(self, pointer: Path) -> str | None:
        """For a damaged entry of `current/`, the newest result of that identity."""
        with suppress(*DAMAGE):
            if re.fullmatch(KEY, key := pointer.read_text().strip()):
                return key
        created = {}
        for key in self.all_keys():
            with suppress(*DAMAGE):
                if (setup := self._setup(key)).identity == pointer.name:
                    created[key] = setup.created
        return max(created, key=created.__getitem__, default=None)

    def _setup(self, key: str) -> Setup:
        return _parse_setup((self.root / key / "setup.json").read_bytes())

    def _fold(self, path: Path) -> Fold:
        """Read once, unless the file changes: a run asks for its folds again and again."""
        stat = path.stat()
        stamp = (stat.st_ino, stat.st_ctime_ns)
        if path not in self._folds or self._folds[path][0] != stamp:
            values = load_values(path)
            key = values.pop("key", path.parent.name)
            fold = _fold_of(values)
            if (key, f"{fold.repeat}-{fold.fold}") != (path.parent.name, path.stem):
                raise ValueError("it holds another fold")
            self._folds[path] = (stamp, fold)
        return self._folds[path][1]

    def _catalogue(self, digest: str) -> Catalogue:
        if digest not in self._catalogues:
            values = load_values(self.root / "catalogues" / f"{digest}.npz")
            values |= {k: tuple(v) for k, v in values.items() if isinstance(v, list)}
            self._catalogues[digest] = Catalogue(**values)
        return self._catalogues[digest]


@lru_cache(maxsize=4096)
def _parse_setup(text: bytes) -> Setup:
    return Setup.model_validate(upgraded_setup(json.loads(text)))


def _named(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob("*") if re.fullmatch(pattern, path.name))


def _shown_as(setup: Setup) -> list[str]:
    """Two results that share either of these would look like one configuration run twice."""
    common = (setup.title, setup.protocol.label, setup.seed, setup.channel, setup.label_by)
    return [repr((*common, setup.grouping)), repr((*common, "--group-by", setup.group_by))]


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


def _with_earlier_conditions(fold: Fold, earlier: Fold) -> Fold:
    if earlier.split != fold.split:
        return fold
    by_condition = {each.condition: each for each in (*earlier.further, *fold.further)}
    return replace(fold, further=tuple(by_condition.values()))


def _fold_of(values: dict[str, Any]) -> Fold:
    condition = values.pop("condition", None)
    return Fold(
        log=Log(**values.pop("log")),
        condition=Condition(**condition) if condition else None,
        further=tuple(map(_fold_of, values.pop("further", ()))),
        **values,
    )
