"""The names, parameters, metrics, tags and descriptions that results have in MLflow."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from harness.analysis.audit.verdict import overall_of, word_of
from harness.analysis.export import cell
from harness.analysis.summary import interval, summarise
from harness.core.records import Failure, Fold, Result, Setup
from harness.evaluation.metrics import fold_metrics, main_metrics
from harness.evaluation.totals import environments
from harness.tracking.text import MAX_NAME, clip, digest, safe_key, texts

VERSION = 2
COMPARED_METRICS = 7
"""As many as MLflow's Compare page shows. Scrolling for more moves values but not their names."""
LAYOUT = "harness.layout"
KEY = "harness.key"
"""Ties a run to a stored result. Runs without it are never touched."""
IDENTITY = "harness.identity"
FOLD = "harness.fold"
STAMP = "harness.stamp"
"""A digest of the results that a run holds."""
FIGURES = "harness.figures"
ATTACHED = "harness.attached"
"""Digests of what a run's figures show, and of its audit and report."""
SUPERSEDED = "superseded"
PARENT = "configuration_run"
PARENT_EXPERIMENT = "configuration_experiment"
NAME = "mlflow.runName"
NOTE = "mlflow.note.content"

FoldOutcome = Fold | Failure
Point = tuple[str, float, int, int]
"""A metric's name, value, time and step. MLflow's times are in milliseconds."""


def outcomes(result: Result) -> list[FoldOutcome]:
    return [*result.folds, *result.failures]


def fold_id(outcome: FoldOutcome) -> str:
    return f"{outcome.repeat}-{outcome.fold}"


def stamp(result: Result) -> str:
    """Another release may compute other figures from the same folds."""
    release = version("forensic-harness"), VERSION
    state = result.status, result.folds_expected, result.setup.display_name
    return digest(release, state, *map(fold_stamp, outcomes(result)))


def fold_stamp(outcome: FoldOutcome) -> str:
    """The same in every layout, so that an upgrade keeps the folds' runs."""
    content = outcome.split if isinstance(outcome, Fold) else outcome.error
    return digest(1, content, outcome.finished)


def fold_status(outcome: FoldOutcome) -> str:
    return "FINISHED" if isinstance(outcome, Fold) else "FAILED"


def fold_state(outcome: FoldOutcome) -> tuple[str, str, str]:
    return fold_id(outcome), fold_stamp(outcome), fold_status(outcome)


def status(result: Result, draft: bool) -> str:
    """Never RUNNING, which a killed process could not take back."""
    if result.failures:
        return "FAILED"
    if result.status in ("complete", "stopped early"):
        return "FINISHED"
    return "SCHEDULED" if draft else "KILLED"


def span(*spanned: FoldOutcome) -> tuple[int, int]:
    """When the first began and the last ended."""
    starts = [
        o.finished - (o.fit_seconds + o.score_seconds if isinstance(o, Fold) else 0)
        for o in spanned
    ]
    now = time.time()
    ends = (o.finished for o in spanned)
    return int(min(starts, default=now) * 1000), int(max(ends, default=now) * 1000)


def identity_tags(setup: Setup) -> dict[str, str]:
    return {KEY: setup.key, IDENTITY: setup.identity}


def shared_params(setup: Setup) -> dict[str, object]:
    """What a fold repeats of its configuration, so that folds can be filtered and grouped."""
    return {
        "dataset": setup.dataset.label,
        "patcher": setup.patcher.label,
        "method": setup.method.label,
        "dataset_digest": setup.dataset_digest,
        "simulated": str(setup.simulated).lower(),
        "seed": setup.seed,
    }


def params(result: Result) -> dict[str, str]:
    """MLflow never changes a parameter, so the number of repeats is a tag."""
    setup, catalogue = result.setup, result.catalogue
    values = shared_params(setup) | {
        "family": setup.family,
        "grouping": setup.grouping,
        "protocol": setup.protocol.label,
        "channel": setup.channel,
        "device": setup.device,
        "precision": setup.precision,
        "classes": ", ".join(catalogue.classes),
        "images": len(catalogue.names),
        "groups": len(catalogue.group_names),
    }
    if setup.label_by is not None:
        values["label_by"] = setup.label_by
    if setup.colour_digest:
        values["colour_digest"] = setup.colour_digest
    for kind in "dataset", "patcher", "method":
        part = getattr(setup, kind)
        values |= {f"{kind}.{name}": value for name, value in part.params.items()}
        values |= {f"{kind}_code": part.code} if part.code else {}
    return texts(values)


def figures(result: Result) -> dict[str, float]:
    """The numbers of its row in `harness results`."""
    return {
        name: value
        for name, value in summarise(result).items()
        if isinstance(value, float) or name.startswith("folds_")
    }


def metric_names(result: Result) -> list[str]:
    return [metric.name for metric in main_metrics(result)]


def points(result: Result, figures: Mapping[str, float], held: Collection[str]) -> list[Point]:
    """The deciding figures, and those `held` already, as MLflow cannot take a metric back.

    All are at step 0, where the newest value counts and MLflow compares runs with bars.
    """
    first, *others = metric_names(result)
    names = [first, f"{first}_low", f"{first}_high", *others]
    names += ["fit_seconds", "chance"][: max(COMPARED_METRICS - len(names), 0)]
    now = int(time.time() * 1000)
    wanted = dict.fromkeys([*names, *held])
    return [(name, float(figures[name]), now, 0) for name in wanted if name in figures]


def figure_tags(result: Result, figures: Mapping[str, float]) -> dict[str, str]:
    """MLflow's tables show a metric with 16 digits, so each figure is also a rounded tag."""
    found, first = {name: cell(value) for name, value in figures.items()}, metric_names(result)[0]
    if f"{first}_low" in found:
        found["interval"] = f"{found[f'{first}_low']} to {found[f'{first}_high']}"
    return found


def tags(result: Result) -> dict[str, str]:
    setup, done = result.setup, f"{len(result.folds)}/{result.folds_expected}"
    return texts(
        {
            NAME: clip(_name(setup) if result.complete else f"[{done}] {_name(setup)}", MAX_NAME),
            "display_name": setup.display_name or setup.method.label,
            "complete": str(result.complete).lower(),
            "status": result.status,
            "folds": done,
            "repeats": setup.protocol.repeats,
            "command": setup.command,
        }
        | _condition_tags(result)
        | _environment(*result.folds)
    )


def _condition_tags(result: Result) -> dict[str, str]:
    """Tags, since the Compare page has room for few metrics."""
    further = {each.condition.name: each for each in result.conditions() if each.condition}
    return {
        "condition." + re.sub("[:=]", ".", name): cell(interval(each).mean)
        for name, each in further.items()
    }


def audit_tags(rows: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Each check's verdict and evidence, and under `audit` the overall one."""
    found = {"audit": overall_of(rows)[0]}
    for row in rows:
        found[f"audit.{row['check']}"] = word_of(row)
        found[f"audit.{row['check']}.detail"] = row["detail"]
    return texts(found)


def note(result: Result, links: Mapping[str, str]) -> str:
    setup = result.setup
    lines = [_escaped(f"{setup.title}. {setup.protocol}, grouping: {setup.grouping}.")]
    if result.audit:
        # The reason holds no text of the user's.
        word, reason = overall_of(result.audit.rows)
        lines.insert(0, f"**Audit: {word}.** {reason}")
    if setup.simulated:
        lines.append("**The data is simulated.**")
    if not result.complete:
        lines.append(
            f"**{result.status.capitalize()}: {len(result.folds)} of {result.folds_expected} "
            f"folds are done, and {len(result.failures)} failed.**"
        )
    return clip("\n\n".join([*lines, link_row(links)]))


def link_row(links: Mapping[str, str]) -> str:
    return " · ".join(f"[{_escaped(text)}]({link})" for text, link in links.items())


def fold_params(setup: Setup, outcome: FoldOutcome) -> dict[str, str]:
    values = shared_params(setup) | {"repeat": outcome.repeat, "fold": outcome.fold}
    if isinstance(outcome, Fold):
        values |= {
            "split": outcome.split,
            "train_images": outcome.train_images,
            "train_samples": outcome.train_samples,
            "test_images": len(outcome.tested),
            "test_samples": outcome.test_samples,
        }
        values |= {f"note.{name}": value for name, value in outcome.log.notes.items()}
    return texts(values)


def fold_figures(result: Result, outcome: FoldOutcome) -> dict[str, float]:
    return fold_metrics(outcome, result) if isinstance(outcome, Fold) else {}


def curve_points(outcome: FoldOutcome) -> list[Point]:
    """With a prefix, since a curve's `accuracy` is on the training side."""
    _, end = span(outcome)
    curves = outcome.log.curves if isinstance(outcome, Fold) else {}
    return [
        (safe_key(f"epoch_{name}"), value, end, epoch)
        for name, curve in curves.items()
        for epoch, value in enumerate(curve, 1)
    ]


def fold_name(setup: Setup, outcome: FoldOutcome) -> str:
    return clip(f"repeat {outcome.repeat} fold {outcome.fold} | {_name(setup)}", MAX_NAME)


def fold_tags(setup: Setup, outcome: FoldOutcome) -> dict[str, str]:
    own = _environment(outcome) if isinstance(outcome, Fold) else {"error": outcome.error}
    marks = {NAME: fold_name(setup, outcome), FOLD: fold_id(outcome), STAMP: fold_stamp(outcome)}
    return texts(own) | identity_tags(setup) | marks


def _name(setup: Setup) -> str:
    """The method comes first, since tables cut long names short."""
    method = setup.method.label + setup.colour_mark
    names = [setup.display_name, method, setup.patcher.label, setup.dataset.label]
    return " | ".join(filter(None, names))


def _environment(*folds: Fold) -> dict[str, str]:
    return {f"env.{name}": values for name, values in environments(folds).items()}


def _escaped(text: str) -> str:
    """Users' text, shown as it is in Markdown."""
    return re.sub(r"[^\w ,=]|_", lambda mark: f"&#{ord(mark[0])};", clip(text, 400))
