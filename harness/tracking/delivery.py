"""Making the runs of one stored result equal to it, whatever state they were left in.

A fold's run counts once it has its final status, and a configuration's once it has its stamp.
Each is written last, so whatever an interruption leaves is recognised and redone.
"""

import json
import shutil
import time
from collections.abc import Callable, Mapping

from mlflow.entities import Dataset, DatasetInput, Run

from harness.core.errors import InputError
from harness.core.records import Result
from harness.evaluation.metrics import metrics_of
from harness.tracking import artifacts, layout, view
from harness.tracking.connection import Connection
from harness.tracking.experiments import open_experiment
from harness.tracking.layout import ATTACHED, FIGURES, FOLD, LAYOUT, NOTE, STAMP, SUPERSEDED
from harness.tracking.reports import REPORT, StoredReport
from harness.tracking.settings import Tracking, local_folder
from harness.tracking.text import MAX_NAME, clip, digest


class Delivery:
    """An open tracking store, with the experiments of configurations (`main`) and of folds."""

    def __init__(self, tracking: Tracking, heartbeat: Callable[[float], None]) -> None:
        self.connection = connection = Connection(tracking, heartbeat)
        new_ids: dict[str, str] = {}
        self.main = open_experiment(connection, tracking, tracking.experiment, new_ids)
        self.folds = open_experiment(connection, tracking, tracking.folds_experiment, new_ids)
        self._user_tags = tracking.tags

    def deliver(
        self,
        result: Result,
        superseded: bool,
        report: StoredReport | None,
        final: bool,
    ) -> bool:
        """Returns whether the runs now lack nothing. Figures and the report wait until `final`."""
        key, outcomes = result.setup.key, layout.outcomes(result)
        mains, folds = self.connection.runs(self.main, key), self.connection.runs(self.folds, key)
        if any(int(run.data.tags.get(LAYOUT, 0)) > layout.VERSION for run in mains + folds):
            raise InputError("a newer release wrote these runs; upgrade forensic-harness")
        if not (outcomes or mains or final):
            return False
        wanted = {layout.fold_state(outcome) for outcome in outcomes}
        intact = [run for run in folds if _fold_state(run) in wanted and _is_intact(run, result)]
        kept = {run.data.tags[FOLD]: run for run in intact}
        # Metrics cannot be taken back, so a run that counted a fold since lost starts afresh.
        lost = any(r.info.status == "FINISHED" and _fold_state(r) not in wanted for r in folds)
        reusable = [run for run in mains if STAMP in run.data.tags and _is_intact(run, result)]
        main = reusable[0] if reusable and not lost else None
        for run in mains + folds:
            if run is not main and run is not kept.get(run.data.tags.get(FOLD, "")):
                self.connection.client.delete_run(run.info.run_id)

        marks = {SUPERSEDED: str(superseded).lower(), LAYOUT: str(layout.VERSION)}
        main = main or self._create_configuration(result, marks)
        ranking, fold_list = self._views(result)
        links = {result.setup.title: view.run_link(self.main, main.info.run_id)}
        links |= {"Its folds": fold_list, "The ranking": ranking}
        fold_marks = marks | {layout.PARENT: main.info.run_id, layout.PARENT_EXPERIMENT: self.main}
        note = {NOTE: layout.link_row(links)}
        for outcome in outcomes:
            if fold := kept.get(layout.fold_id(outcome)):
                self._update_fold(result, outcome, fold, fold_marks, note)
            else:
                self._create_fold(result, outcome, fold_marks | note)

        tags = marks | self._update_summary(result, main, draft=not (final or result.complete))
        stamp = tags.get(STAMP) or main.data.tags[STAMP]
        audit = result.audit.rows if result.audit else []
        files = {FIGURES: stamp, ATTACHED: digest(audit, report and report.file.name)}
        if final:
            tags |= self._update_files(result, main, files, report)
        links = {"Its folds": fold_list, "The ranking": ranking} | self._report_link(main, report)
        self._retag(main, tags, {NOTE: layout.note(result, links)})
        return final or (result.complete and files.items() <= main.data.tags.items())

    def supersede(self, key: str) -> None:
        for run in self.connection.runs(self.folds, key) + self.connection.runs(self.main, key):
            self._retag(run, {SUPERSEDED: "true"}, {})

    def _views(self, result: Result) -> tuple[str, str]:
        """Links to the ranking and to its list of folds, which get their saved views."""
        names = layout.metric_names(result)
        ranking = view.ranking_view(metrics_of(result)[0])
        folds = view.folds_view(result.setup.key, [*names, "fit_seconds"])
        links = ranking.link(self.main), folds.link(self.folds)
        self.connection.tag_experiment(self.main, *ranking.tag())
        self.connection.tag_experiment(self.folds, *folds.tag())
        back = "[Back to the ranking]"
        # A description that the user wrote stays.
        if self.connection.experiment_tags(self.folds).get(NOTE, back).startswith(back):
            self.connection.tag_experiment(self.folds, NOTE, f"{back}({links[0]})")
        return links

    def _retag(self, run: Run, tags: Mapping[str, str], extra: Mapping[str, str]) -> None:
        """Write `tags` and `extra`, but only when one of `tags` differs."""
        if not tags.items() <= run.data.tags.items():
            self.connection.tag(run, {**extra, **tags})

    def _create_configuration(self, result: Result, marks: dict[str, str]) -> Run:
        tags = layout.tags(result) | layout.identity_tags(result.setup) | marks
        start, _ = layout.span(*layout.outcomes(result))
        run = self.connection.client.create_run(self.main, start, tags)
        self.connection.log(run, [], layout.params(result))
        return run

    def _create_fold(
        self, result: Result, outcome: layout.FoldOutcome, marks: dict[str, str]
    ) -> None:
        start, end = layout.span(outcome)
        figures = layout.fold_figures(result, outcome)
        tags = layout.fold_tags(result.setup, outcome) | layout.figure_tags(result, figures)
        run = self.connection.client.create_run(self.folds, start, self._user_tags | tags | marks)
        points = [(*pair, end, 0) for pair in figures.items()] + layout.curve_points(outcome)
        self.connection.log(run, points, layout.fold_params(result.setup, outcome))
        self.connection.upload(run, artifacts.fold_files(outcome, result.catalogue))
        self.connection.client.set_terminated(run.info.run_id, layout.fold_status(outcome), end)

    def _update_fold(
        self,
        result: Result,
        outcome: layout.FoldOutcome,
        run: Run,
        marks: dict[str, str],
        note: dict[str, str],
    ) -> None:
        """An earlier release may have had fewer metrics, or decided ties in another way."""
        figures, now = layout.fold_figures(result, outcome), int(time.time() * 1000)
        tags = layout.figure_tags(result, figures)
        if not tags.items() <= run.data.tags.items():
            changed = figures.items() - run.data.metrics.items()
            self.connection.log(run, [(*pair, now, 0) for pair in changed], {})
            self.connection.upload(run, artifacts.fold_files(outcome, result.catalogue))
        self._retag(
            run, tags | marks | {layout.NAME: layout.fold_name(result.setup, outcome)}, note
        )

    def _update_summary(self, result: Result, run: Run, draft: bool) -> dict[str, str]:
        """Its metrics, status and, unless a draft, tables. Returns the tags that say so."""
        outcomes = layout.outcomes(result)
        stamp = digest(layout.stamp(result), self.folds)
        finished = stamp, layout.status(result, draft=False)
        wanted = (f"{stamp} draft", layout.status(result, draft=True)) if draft else finished
        if (run.data.tags.get(STAMP), run.info.status) in (wanted, finished):
            return {}
        setup, figures = result.setup, layout.figures(result)
        self.connection.log(run, layout.points(result, figures, run.data.metrics), {})
        if not (run.inputs and run.inputs.dataset_inputs):
            # MLflow's Datasets filter lists these.
            name, source = clip(setup.dataset.label, MAX_NAME), setup.dataset.model_dump_json()
            dataset = Dataset(name, setup.dataset_digest[:8], "harness", source)
            self.connection.client.log_inputs(run.info.run_id, [DatasetInput(dataset)])
        tables = {} if draft else artifacts.configuration_tables(result)
        self.connection.upload(run, artifacts.setup_file(result) | tables)
        self.connection.client.set_terminated(run.info.run_id, wanted[1], layout.span(*outcomes)[1])
        tags = layout.tags(result) | layout.figure_tags(result, figures)
        return self._user_tags | tags | {STAMP: wanted[0]}

    def _update_files(
        self,
        result: Result,
        run: Run,
        stamps: dict[str, str],
        report: StoredReport | None,
    ) -> dict[str, str]:
        """Its figures, audit and report. Returns the tags that say so."""
        if run.data.tags.get(FIGURES) != stamps[FIGURES] and result.folds:
            self.connection.upload(run, artifacts.figures(result))
        if run.data.tags.get(ATTACHED) == stamps[ATTACHED]:
            return stamps
        if report and not _hard_link(report, run):
            self.connection.upload(run, report.uploads(result.setup.key))
        if not (audit := result.audit):
            return stamps
        self.connection.upload(run, {"audit.json": json.dumps(audit.rows, indent=1).encode()})
        if audit.evidence:
            self.connection.upload(run, {"evidence.png": audit.evidence})
        earlier = {name: "not checked" for name in run.data.tags if name.startswith("audit.")}
        return stamps | earlier | layout.audit_tags(audit.rows)

    def _report_link(self, run: Run, report: StoredReport | None) -> dict[str, str]:
        if report is None:
            return {}
        if report.keeper and not local_folder(run.info.artifact_uri):
            return {f"The run that holds {REPORT}": view.result_link(self.main, report.keeper)}
        return {REPORT: f"{view.run_link(self.main, run.info.run_id)}/artifacts"}


def _fold_state(run: Run) -> tuple[str | None, str | None, str]:
    return run.data.tags.get(FOLD), run.data.tags.get(STAMP), run.info.status


def _is_intact(run: Run, result: Result) -> bool:
    """Whether it still has its files, and these name the images as they are now called."""
    folder = local_folder(run.info.artifact_uri)
    same_images = run.data.params.get("dataset_digest") == result.setup.dataset_digest
    return same_images and (folder is None or folder.is_dir())


def _hard_link(report: StoredReport, run: Run) -> bool:
    """On this machine, every run can hold the report at no cost. Returns whether this one does."""
    if (folder := local_folder(run.info.artifact_uri)) is None:
        return False
    # The earlier report's other links must keep their content.
    (folder / REPORT).unlink(missing_ok=True)
    try:
        (folder / REPORT).hardlink_to(report.file)
    except OSError:
        shutil.copyfile(report.file, folder / REPORT)
    return True
