"""The first question of an audit: which shortcuts does the data offer?"""

from collections.abc import Sequence

import numpy as np

from harness.analysis.audit.controls import shortcut_control, thumbnail_control
from harness.analysis.audit.equalising import ClassMeans, Equalised
from harness.analysis.audit.survey import SHORTCUTS, Survey
from harness.analysis.audit.verdict import Verdict, percent

LEAST_COMPRESSION_GAP = 0.015
"""A printer's halftone alone moves the measure of compression by less."""
SEEN = {
    "compression": "traces of JPEG compression",
    "borders": "the edges of the image",
    "brightness": "brightness and contrast (which a colour cast changes too)",
    "shading": "how brightness varies across the image",
    "noise-level": "the level of noise",
    "sharpness": "sharpness (which resampling, blurring and sharpening change)",
    "colour-balance": "colour cast and saturation",
    "colour-detail": "the strength of fine colour detail (which JPEG and noise reduction change)",
}


def check_shortcuts(survey: Survey, equalised: Sequence[Equalised]) -> list[Verdict]:
    verdicts = []
    differing = {each.shortcut for each in equalised}
    for name in survey.shortcuts:
        if name in ("borders", "shading") and name not in differing:
            detail = f"The classes do not differ visibly in their {SHORTCUTS[name]}."
            verdicts.append(Verdict(name, "data", True, detail))
        elif name == "compression" and _compression_gap(survey) < LEAST_COMPRESSION_GAP:
            detail = "No class shows clearly more traces of JPEG compression than another."
            verdicts.append(Verdict(name, "data", True, detail))
        else:
            verdicts.append(
                _check_control(name, SEEN[name], survey, shortcut_control(survey, name))
            )
    seen = "what is visible in a thumbnail"
    return [*verdicts, _check_control("thumbnail", seen, survey, thumbnail_control(survey))]


def links_all_classes(survey: Survey) -> bool:
    """Whether shared content leads from any class to any other, if need be through a third."""
    from scipy.sparse.csgraph import connected_components

    links = np.zeros((len(survey.classes),) * 2, bool)
    for label in np.unique(survey.labels):
        shared = survey.content.shared[survey.labels == label]
        groups = survey.groups[survey.labels == label]
        links[label] = [len(np.unique(groups[column])) > 1 for column in shared.T]
    return connected_components(links & links.T, directed=False)[0] == 1


def check_shared_content(survey: Survey) -> Verdict:
    """Like each check of the data, it is named after the shortcut that it looks for."""
    name = "different-content"
    shared, total = int(survey.content.shared.any(axis=1).sum()), len(survey.images)
    found = f"{shared:,} of {total:,} images show the same content as an image of another class"
    if links_all_classes(survey):
        return Verdict(name, "data", True, f"{found}, and these link all the classes.")
    if shared:
        detail = f"No content is shared between some of the classes: only {found}."
    else:
        detail = "No content is shared between the classes. (A blank or flat image has none.)"
    if exclusive := int(survey.content.exclusive.sum()):
        detail += f" {exclusive:,} images show content that recurs in their own class alone."
    return Verdict(name, "data", False, detail)


def _compression_gap(survey: Survey) -> float:
    means = ClassMeans(survey.measured["compression"], survey.labels, survey.groups).means
    return float(np.ptp(means, axis=0).max())


def _check_control(name: str, seen: str, survey: Survey, correct: np.ndarray) -> Verdict:
    score = survey.accuracy(correct)
    found = score.low > survey.chance
    outcome = "The data offers this shortcut" if found else "That is not shown to beat chance"
    detail = (
        f"A control that sees only {seen} scores {percent(score)}, where chance is "
        f"{survey.chance:.0%}. {outcome}."
    )
    return Verdict(name, "data", not found, detail)
