"""One pass over the stored results, which compares them with what the tracking store holds."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from harness.core.errors import InputError
from harness.store.results import Store
from harness.tracking import layout
from harness.tracking.reports import Reports
from harness.tracking.settings import Tracking, local_folder
from harness.tracking.text import digest

if TYPE_CHECKING:
    from harness.tracking.delivery import Delivery

FOLDER = "tracking"
LOCK_SECONDS = 100


class Sync:
    """Connects anew for each pass, so it finds a store that came back or was replaced."""

    def __init__(
        self, store: Store, tracking: Tracking, heartbeat: Callable[[float], None], recheck: bool
    ) -> None:
        self._store, self._tracking, self._heartbeat = store, tracking, heartbeat
        self._recheck = recheck or tracking.database is None
        folder = store.home / FOLDER
        # Shuts out other processes in this folder. The system frees it when its holder dies.
        self._lock = FileLock(folder / "lock", timeout=LOCK_SECONDS)
        self._last_state = folder / "delivered"
        self._delivered: dict[str, str] = {}
        """The results that this command has delivered for good, each in the state it then had."""
        self.reports = Reports(folder)
        self.experiment: str | None = None

    def run(self, keys: Collection[str], everything: bool, final: bool) -> None:
        """Deliver `keys`, and with `everything` any other result that may be behind."""
        states = self._result_states(self._store.all_keys() if everything else keys)
        with suppress(FileNotFoundError):
            if not self._recheck and self._last_state.read_text() == self._state(states):
                return
        # Only now is MLflow imported, which takes seconds.
        from harness.tracking.delivery import Delivery

        try:
            with self._lock:
                delivery = Delivery(self._tracking, self._heartbeat)
            self.experiment = delivery.main
            if everything:
                keys = self._behind(delivery, states)
            self._deliver_each(delivery, {key: states[key] for key in keys}, final)
        except Timeout:
            raise InputError("another harness command in this folder is writing to it") from None
        if final:
            self._last_state.write_text(self._state(states))

    def _deliver_each(self, delivery: "Delivery", states: dict[str, str], final: bool) -> None:
        errors = []
        for key, state in states.items():
            self._heartbeat(0)
            try:
                # Reading under the lock ensures that no other process has delivered anything newer.
                with self._lock:
                    result = self._store.result(key)
                    superseded = not self._store.is_current(result.setup)
                    if delivery.deliver(result, superseded, self.reports.of(key), final):
                        self._delivered[key] = state
            except Exception as error:
                # One bad result must not hold up the rest, but a lost server ends the pass.
                refused = getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE"
                if not (refused or isinstance(error, InputError | ValueError | LookupError)):
                    raise
                errors.append(error)
        if errors:
            raise errors[0]

    def _behind(self, delivery: "Delivery", states: dict[str, str]) -> list[str]:
        """Also marks runs as superseded whose result is gone, and has a successor."""
        held = {r.data.tags[layout.KEY]: r for r in delivery.connection.runs(delivery.main)}
        for key in held.keys() - states.keys():
            tags = held[key].data.tags
            pointer = self._store.root / "current" / tags.get(layout.IDENTITY, "")
            if tags.get(layout.SUPERSEDED) != "true" and pointer.is_file():
                with self._lock:
                    if key not in self._store.current_keys():
                        delivery.supersede(key)
        return [key for key in states if key not in held or states[key] != self._delivered.get(key)]

    def _result_states(self, keys: Iterable[str]) -> dict[str, str]:
        """For each result, a digest that changes with anything that its runs show."""
        current, root = set(self._store.current_keys()), self._store.root
        return {
            key: digest(_stats((root / key).glob("*")), key in current, self.reports.of(key))
            for key in keys
        }

    def _state(self, results: dict[str, str]) -> str:
        """While this is as the last delivery left it, an SQLite store lacks nothing."""
        tracking, files = self._tracking, list[Path]()
        if database := tracking.database:
            artifacts = local_folder(tracking.artifacts or "") or tracking.mlruns
            files = [database, Path(f"{database}-wal"), *(artifacts.glob("*") if artifacts else [])]
        release = version("forensic-harness"), layout.VERSION
        return digest(results, _stats(files), tracking.experiment, release)


def _stats(paths: Iterable[Path]) -> list[tuple[Path, int, int]]:
    found = []
    for path in sorted(paths):
        with suppress(FileNotFoundError):
            stat = path.stat()
            found.append((path, stat.st_size, stat.st_mtime_ns))
    return found
