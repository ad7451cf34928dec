"""The methods paragraph: all that is needed to repeat a ranking's runs."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np

from harness.analysis.ranking import Ranking
from harness.analysis.selection import RESAMPLES, overall_selection
from harness.core.records import Part
from harness.core.text import visible
from harness.data.listing import UNGROUPED
from harness.evaluation.metrics import withholds_classes
from harness.evaluation.totals import environments
from harness.evaluation.tuning import INNER_FOLDS, TABLE
from harness.protocols.verification import Verification


def paragraph(ranking: Ranking) -> str:
    setup, catalogue = ranking.first.setup, ranking.first.catalogue
    protocol = setup.protocol
    counts = np.bincount(catalogue.labels, minlength=len(catalogue.classes))
    classes = ", ".join(f"{c}: {n:,}" for c, n in zip(catalogue.classes, counts, strict=True))
    others = sorted({entry.row["protocol"] for entry in ranking.entries} - {ranking.protocol})
    dataset = "simulated dataset" if setup.simulated else "dataset"
    kind = "ordered classes" if catalogue.ordered else "classes"
    exceptions = f" (for some configurations {'; '.join(others)})" if others else ""
    sentences = [
        f"The {dataset} {ranking.name} has {len(catalogue.labels):,} images in {len(counts)} "
        f"{kind} ({classes}) and {ranking.entries[0].row['groups']:,} groups ({setup.grouping}), "
        f"{_channels(ranking)}.",
        f"The protocol was {ranking.protocol}{exceptions}, stratified by class, with seed "
        f"{setup.seed}.",
        _separation(ranking),
    ]
    if protocol.balance:
        sentences.append("Classes were balanced by dropping images at random.")
    sentences += _withholding(ranking) if withholds_classes(ranking.first) else _naming(ranking)
    if any(TABLE in entry.result.folds[0].log.tables for entry in ranking.scored):
        sentences.append(
            "Parameters written as tune(...) were chosen anew in each fold, by balanced accuracy "
            f"in a grouped {INNER_FOLDS}-fold cross-validation of that fold's training side."
        )
    sentences += _further_conditions(ranking)
    if any(entry.result.status == "stopped early" for entry in ranking.entries):
        sentences.append("Configurations that were clearly behind the best were stopped early.")
    if len(ranking.scored) > 1:
        sentences.append(
            "Comparisons with the best method have Holm's adjustment, and other pairs have "
            "Bonferroni's over all pairs; an interval has the same adjustment as its p-value."
        )
    if picked := overall_selection(ranking):
        sentences.append(
            f"The best of the {picked.candidates:,} configurations, {picked.best.name}, was "
            f"selected on the test folds, so its {picked.best.score:.1%} may be optimistic. "
            f"Bootstrap bias correction (BBC-CV, with {RESAMPLES:,} resamples and an "
            "allowance for the effect of training) gives "
            f"{picked.corrected:.1%}."
        )
    sentences.append(f"This report was written by forensic-harness {version('forensic-harness')}.")
    return visible(" ".join(sentences))


def _naming(ranking: Ranking) -> list[str]:
    return [
        "Everything was fitted on the training side alone, and an image's score is the mean of its "
        "samples' scores.",
        f"Configurations are ranked by {ranking.metric.title} per image, averaged over the folds; "
        f"chance is {ranking.chance:.1%}.",
        "The 95% intervals and the two-sided paired t-tests take the group as the unit of "
        "evidence. To the variance between groups they add that between the folds of one repeat, "
        "at least 1.5 times the former, for the effect of training; and they allow for one unseen "
        "group that disagrees.",
    ]


def _further_conditions(ranking: Ranking) -> list[str]:
    found = dict.fromkeys(
        each.condition for entry in ranking.scored for each in entry.result.conditions()
    )
    sentences = []
    if degraded := [each.name for each in found if each and each.kind == "degradation"]:
        sentences.append(
            "The same fits were also scored on test images that were degraded before patches were "
            f"cut ({'; '.join(degraded)})."
        )
    if any(each and each.kind == "curve" for each in found):
        sentences.append(
            "In a learning curve, every level has the same test images and holds the levels below."
        )
    return sentences


def _withholding(ranking: Ranking) -> list[str]:
    measured = (
        "An image is rejected by its distance to the nearest known device, and compared only with "
        "the images of its own fold."
    )
    if ranking.first.setup.protocol.kind == Verification.kind:
        measured = (
            "Only withheld devices were tested, in pairs of images from different groups. A "
            "logistic calibration, fitted on the training side, turns their similarity into a "
            "bounded likelihood ratio. The pairs of all folds are taken together."
        )
    return [
        "Each fold withheld whole devices from training. An image is the mean of its samples' "
        "embeddings, whitened by the variation within the devices of the training side.",
        measured,
        f"Configurations are ranked by {ranking.metric.title}, with every device counting "
        f"equally; chance is {ranking.chance:.1%}.",
        "The 95% intervals and the two-sided paired t-tests add the jackknife variances over "
        "devices and over groups, and allow for one unseen device that disagrees.",
    ]


def _channels(ranking: Ranking) -> str:
    if "colour" not in ranking.channels:
        return f"read from the {ranking.channels[0]} channel"
    if ranking.channels == ["colour"]:
        return "read in colour, with the groups and patch positions found in grey"
    return "read in colour or in grey as each name says, with the same groups, folds and patches"


def _separation(ranking: Ranking) -> str:
    """What the splits keep apart."""
    if not ranking.first.setup.protocol.grouped:
        return "The splits were UNGROUPED: a group can span training and test, inflating scores."
    if ranking.entries[0].row["groups"] == len(ranking.first.catalogue.labels):
        return (
            "Each image is its own group, so images that are related in a way not recorded here "
            "can span training and test."
        )
    if ranking.first.setup.grouping.startswith(UNGROUPED):
        return (
            "No groups were stated. Images with the same content were kept on one side, but "
            "images that are related in other ways can span training and test."
        )
    return "No group spans training and test."


def environment(ranking: Ranking) -> dict[str, str]:
    """The data's identity, and every library version and machine that computed a fold."""
    folds = [fold for entry in ranking.scored for fold in entry.result.folds]
    setup = ranking.first.setup
    data = {"dataset digest": setup.dataset_digest, "dataset parameters": _params(setup.dataset)}
    colour = sorted({entry.result.setup.colour_digest for entry in ranking.entries} - {""})
    data["colour digest"] = ", ".join(colour)
    found = data | environments(folds)
    return {name: value for name, value in found.items() if value}


def configuration_rows(ranking: Ranking) -> list[dict[str, Any]]:
    rows = []
    for entry in ranking.entries:
        setup = entry.result.setup
        rows.append(
            {
                "rank": entry.rank,
                "configuration": entry.marked_name,
                "method": setup.method.label,
                "command": setup.command,
                "patcher_parameters": _params(setup.patcher),
                "method_parameters": _params(setup.method),
                "device": setup.device,
                "precision": setup.precision,
                "method_code": setup.method.code,
                "key": setup.key,
            }
        )
    return rows


def _params(part: Part) -> str:
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in part.params.items()}
    return ", ".join(f"{name}={text}" for name, text in texts.items())
