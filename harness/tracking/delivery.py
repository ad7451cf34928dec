"""Making the runs of one stored result equal to it, whatever state they were left in.

A fold's run counts once it has its final status, and a configuration's once it has its stamp.
Each is written last, so whatever an interruption leaves is recognised and redone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.core.errors import InputError
from harness.core.records import Result
from harness.tracking import artifacts, layout
from harness.tracking.attachments import ATTACHED, Attached, Attachments
from harness.tracking.entries import Backend, Beat, Run, digest
from harness.tracking.layout import LAYOUT, NOTE, PARENT, SLOT, STAMP
from harness.tracking.sqlite import local_folder
from harness.tracking.view import result_link, run_link

SUPERSEDED = "superseded"
LOCAL_SECONDS = 120
"""What one step of work on this machine may take before it counts as stuck."""


@dataclass(frozen=True)
class Delivery:
    """An open tracking store with its two experiments."""

    backend: Backend
    main: str
    folds: str
    user_tags: Mapping[str, str]
    attachments: Attachments
    beat: Beat

    def deliver(self, result: Result, superseded: bool, final: bool) -> None:
        """Until `final`, an incomplete configuration is a draft without tables and pictures."""
        key, outcomes = result.setup.key, layout.outcomes(result)
        mains, held = self.backend.runs(self.main, key), self.backend.runs(self.folds, key)
        if any(int(run.tags.get(LAYOUT, 0)) > layout.VERSION for run in (*mains, *held)):
            raise InputError("a newer release wrote these runs; upgrade forensic-harness")
        if not (outcomes or mains or final):
            return
        wanted = {(layout.slot(o), layout.fold_stamp(o), layout.fold_status(o)) for o in outcomes}
        sound = [run for run in held if _mark(run) in wanted and self._has_files(run)]
        kept = {run.tags[SLOT]: run for run in sound}
        # Metrics cannot be taken back, so a run that counted a fold since lost starts afresh.
        lost = any(run.status == "FINISHED" and _mark(run) not in wanted for run in held)
        main = None if lost else next(filter(self._reusable, mains), None)
        marks = {SUPERSEDED: str(superseded).lower()}
        with self.backend.transaction():
            for run in (*mains, *held):
                if run is not main and run is not kept.get(run.tags.get(SLOT, "")):
                    self.backend.delete(run)
            if main is None:
                main = self._create(result, marks)
            marks_of_folds = marks | {PARENT: main.id}
            note = {NOTE: layout.fold_note(result.setup, run_link(self.main, main.id))}
            for outcome in outcomes:
                if fold := kept.get(layout.slot(outcome)):
                    self.retag(fold, marks_of_folds, note)
                else:
                    self._fold(result, outcome, marks_of_folds | note)
            self._configuration(result, main, marks, draft=not (final or result.complete))

    def retag(self, run: Run, tags: Mapping[str, str], extra: Mapping[str, str] = {}) -> None:
        """Write `tags` and `extra`, but only when one of `tags` differs."""
        if any(run.tags.get(name, "") != value for name, value in tags.items()):
            self.backend.tag(run, {**extra, **tags})

    def _has_files(self, run: Run) -> bool:
        folder = local_folder(run.artifacts) if self.backend.links else None
        return folder is None or folder.is_dir()

    def _reusable(self, run: Run) -> bool:
        ours = run.tags.get(LAYOUT) == str(layout.VERSION)
        return ours and STAMP in run.tags and self._has_files(run)

    def _create(self, result: Result, marks: dict[str, str]) -> Run:
        tags = layout.tags(result) | layout.identity_tags(result.setup) | marks
        run = self.backend.create(self.main, layout.span(*layout.outcomes(result))[0], tags)
        self.backend.log(run, layout.params(result), [])
        return run

    def _fold(self, result: Result, outcome: layout.Outcome, marks: dict[str, str]) -> None:
        self.beat(LOCAL_SECONDS)
        files = artifacts.fold_files(outcome, result.catalogue)
        start, end = layout.span(outcome)
        tags = {**self.user_tags, **layout.fold_tags(result.setup, outcome), **marks}
        run = self.backend.create(self.folds, start, tags)
        params = layout.fold_params(result.setup, outcome)
        self.backend.log(run, params, layout.fold_points(result, outcome))
        self.backend.upload(run, files)
        self.backend.finish(run, layout.fold_status(outcome), end)

    def _configuration(self, result: Result, run: Run, marks: dict[str, str], draft: bool) -> None:
        key, outcomes = result.setup.key, layout.outcomes(result)
        attached, tags = self.attachments.of(key), {}
        stamp = digest(result.folds_expected, self.folds, *map(layout.fold_stamp, outcomes))
        held = run.tags.get(STAMP), run.status
        final = stamp, layout.status(result, draft=False)
        wanted = (f"{stamp} draft", layout.status(result, draft=True)) if draft else final
        if held not in (wanted, final):
            self.beat(LOCAL_SECONDS)
            files = {} if draft else artifacts.configuration_files(result)
            self.backend.log(run, {}, layout.points(result))
            self.backend.upload(run, artifacts.setup_file(result) | files)
            self.backend.finish(run, wanted[1], layout.span(*outcomes)[1])
            tags = {**self.user_tags, **layout.tags(result), STAMP: wanted[0]}
        if attached.stamp and attached.stamp != run.tags.get(ATTACHED):
            self.backend.upload(run, self.attachments.files(key, attached, self.backend.links))
            earlier = [name for name in run.tags if name.startswith("audit.")]
            tags |= dict.fromkeys(earlier if attached.audit else [], "not checked")
            tags |= attached.tags() | {ATTACHED: attached.stamp}
        note = {NOTE: layout.note(result, self._links(key, run, attached))} if tags else {}
        self.retag(run, tags | marks, note)

    def _links(self, key: str, run: Run, attached: Attached) -> dict[str, str]:
        links = {"Its folds": result_link(self.folds, key)}
        for name, file in attached.files.items():
            if self.backend.links or file.keeper in (None, key):
                links[name] = f"{run_link(self.main, run.id)}/artifacts"
            else:
                links[f"The run that holds {name}"] = result_link(self.main, str(file.keeper))
        return links

    def supersede(self, runs: Sequence[Run]) -> None:
        with self.backend.transaction():
            for run in runs:
                self.retag(run, {SUPERSEDED: "true"})


def _mark(run: Run) -> tuple[str | None, str | None, str]:
    return run.tags.get(SLOT), run.tags.get(STAMP), run.status
