"""What an audit reports for information only. None of it changes the verdict."""

from collections.abc import Sequence

import numpy as np

from harness.analysis.audit.verdict import Verdict, note
from harness.analysis.inference import balanced_scores
from harness.evaluation.decision import correctness
from harness.patches.degrade import Jpeg, Noise, Shift

ROBUSTNESS = [
    *(Jpeg(quality=quality) for quality in (95, 75)),
    *(Noise(sigma=sigma) for sigma in (2, 8)),
    *(Shift(pixels=pixels) for pixels in (1, 4)),
]
ROBUSTNESS_IMAGES = 100
NINTHS = [f"{r} {c}" for r in ("top", "middle", "bottom") for c in ("left", "centre", "right")]


def robustness_notes(scores: np.ndarray, labels: np.ndarray) -> list[Verdict]:
    """`scores` is (versions, images, classes): unaltered, then as listed in `ROBUSTNESS`."""
    unaltered, *others = (_balanced(correctness(each, labels), labels) for each in scores)
    texts: dict[str, list[str]] = {}
    for degradation, score in zip(ROBUSTNESS, others, strict=True):
        texts.setdefault(degradation.name, []).append(f"{score:.0%} after {degradation}")
    start = f"On {len(labels)} images: {unaltered:.0%} unaltered"
    return [note(name, f"{start}, {', '.join(parts)}.") for name, parts in texts.items()]


def position_note(patches: Sequence[tuple[int, int, float]], labels: np.ndarray) -> Verdict:
    """`patches` holds each single patch's image, ninth of the image and correctness."""
    images, ninths, correct = np.array(patches).reshape(-1, 3).T
    truth = labels[images.astype(int)]
    places = [
        f"{NINTHS[int(ninth)]} {_balanced(correct[ninths == ninth], truth[ninths == ninth]):.0%}"
        for ninth in np.unique(ninths)
    ]
    if len(places) < 2:
        return note("position", "The method scores no single patches from different places.")
    return note("position", f"Single patches, by place: {', '.join(places)}.")


def limits_note(*, ordered: bool, position_bound: bool) -> Verdict:
    text = "An audit rules out the shortcuts above, and no others."
    if position_bound:
        text += (
            " Images that were cropped, resized, turned or faintly marked in one class alone "
            "would also differ at fixed positions."
        )
    else:
        text += " Other processing that one class alone went through may pass for the device."
    if ordered:
        text += (
            " If each period was captured in one sitting, nothing separates ageing from the other "
            "differences between sittings."
        )
    return note("limits", text)


def _balanced(correct: np.ndarray, labels: np.ndarray) -> float:
    return balanced_scores(correct, labels, groups=labels).mean
