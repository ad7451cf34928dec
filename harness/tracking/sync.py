"""One pass over the stored results, which compares them with what the tracking store holds."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress

from filelock import FileLock, Timeout

from harness.core.errors import InputError
from harness.store.results import Store
from harness.tracking.attachments import Attachments
from harness.tracking.blank import ensure_store
from harness.tracking.delivery import LOCAL_SECONDS, SUPERSEDED, Delivery
from harness.tracking.entries import KEY, Backend, Beat, Run
from harness.tracking.layout import IDENTITY
from harness.tracking.settings import Tracking
from harness.tracking.sqlite import SqliteBackend, local_folder
from harness.tracking.view import VIEW

REQUEST_SECONDS = 8
LOCK_SECONDS = 60
# Without it, MLflow opens an experiment on its page for language models.
_KIND = {"mlflow.experimentKind": "custom_model_development"}


class Sync:
    """Connects anew for each pass, so it finds a store that came back or was replaced."""

    def __init__(self, store: Store, tracking: Tracking, beat: Beat) -> None:
        self._store, self._tracking, self._beat = store, tracking, beat
        self._folder = store.home / "tracking"
        self._settled: dict[str, list[Run]] = {}
        self.attachments = Attachments(self._folder)
        self.experiment: str | None = None

    def run(self, keys: Collection[str], everything: bool, final: bool) -> None:
        """Deliver `keys`, and with `everything` any other result that may be behind."""
        for key in keys:
            self._settled.pop(key, None)
        with closing(self._connect()) as backend:
            delivery = self._open(backend)
            if everything:
                keys = self._unsettled(delivery, set(self._store.current_keys()))
            errors = []
            for key in keys:
                try:
                    self._deliver(delivery, key, final)
                except Exception as error:
                    errors.append(error)
                    # One bad result must not hold up the rest, but a lost server ends the pass.
                    if not _answered(error):
                        raise
            if errors:
                raise errors[0]

    def _deliver(self, delivery: Delivery, key: str, final: bool) -> None:
        # Reading under the lock ensures that no other process has delivered anything newer.
        with self._locked():
            result = self._store.result(key)
            superseded = not self._store.is_current(result.setup)
            delivery.deliver(result, superseded, final)
            if result.complete:
                self._settled[key] = delivery.backend.runs(delivery.main, key)

    def _unsettled(self, delivery: Delivery, current: set[str]) -> list[str]:
        held: dict[str, list[Run]] = {}
        for run in delivery.backend.runs(delivery.main):
            held.setdefault(run.tags[KEY], []).append(run)
        stored = self._store.all_keys()
        for key in held.keys() - stored:
            self._supersede_unknown(delivery, held[key])
        return [
            key
            for key in stored
            if key not in held
            or held[key] != self._settled.get(key)
            or held[key][0].tags.get(SUPERSEDED) != str(key not in current).lower()
        ]

    def _supersede_unknown(self, delivery: Delivery, runs: list[Run]) -> None:
        """A result that is no longer stored stays, but steps back for a newer one."""
        tags = runs[0].tags
        pointer = self._store.root / "current" / tags.get(IDENTITY, "")
        if tags.get(SUPERSEDED) != "true" and pointer.is_file():
            with self._locked():
                if pointer.read_text() != tags[KEY]:
                    delivery.supersede([*delivery.backend.runs(delivery.folds, tags[KEY]), *runs])

    def _connect(self) -> Backend:
        tracking, address = self._tracking, self._tracking.tracking_uri
        self._beat(LOCAL_SECONDS)
        if database := tracking.database:
            artifacts = database.parent / "mlruns"
            with self._locked():
                ensure_store(database, artifacts, self._beat)
            direct = SqliteBackend(database, artifacts)
            local = not tracking.artifacts or local_folder(tracking.artifacts)
            if local and direct.suits([tracking.experiment, tracking.folds_experiment]):
                return direct
            direct.close()
            address = f"sqlite:///{database}"
        from harness.tracking.client import ClientBackend

        timeout = int(os.environ.get("MLFLOW_HTTP_REQUEST_TIMEOUT", REQUEST_SECONDS))
        return ClientBackend(address, self._beat, timeout + 4)

    def _open(self, backend: Backend) -> Delivery:
        tracking = self._tracking
        with self._locked():
            main = backend.experiment(tracking.experiment, tracking.artifacts, _KIND | VIEW)
            folds = backend.experiment(tracking.folds_experiment, tracking.artifacts, _KIND)
        self.experiment = main
        return Delivery(backend, main, folds, tracking.tags, self.attachments, self._beat)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Shuts out other processes in this folder. The system frees it when its holder dies."""
        lock, deadline = FileLock(self._folder / "lock"), time.monotonic() + LOCK_SECONDS
        while not lock.is_locked:
            self._beat(LOCAL_SECONDS)
            if time.monotonic() > deadline:
                raise TimeoutError("another harness command in this folder is still writing to it")
            with suppress(Timeout):
                lock.acquire(timeout=0.2, poll_interval=0.01)
        try:
            yield
        finally:
            lock.release()


def _answered(error: Exception) -> bool:
    """Whether the fault lies with one result, and not with the tracking store as a whole."""
    refusal = getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE"
    return refusal or isinstance(error, InputError | ValueError | TypeError | LookupError)
