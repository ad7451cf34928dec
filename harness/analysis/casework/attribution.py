"""The verdict on one questioned image."""

from dataclasses import replace

import numpy as np

from harness.analysis.casework.dating import period_range
from harness.analysis.casework.naming import is_named, margins
from harness.analysis.casework.rates import log10_lr
from harness.analysis.casework.records import Attribution, Questioned, Word
from harness.analysis.casework.wording import ratio_in_words
from harness.evaluation.decision import TIE, answer_shares, decide
from harness.evaluation.embedding import EmbeddingSpace
from harness.store.models import Card
from harness.store.validation import Naming

DEGRADED = "It is like the degraded training copies, so their rates apply."
FAILED_AUDIT = "The configuration failed its audit, so this may rest on a shortcut."
MORE_ERRORS = "So errors are more likely than the model states."
ALTERED = "Processing that goes unseen, such as sharpening or turning, has this effect too."
SEEN = "It is one of the training images, for which no rate or ratio holds."


def attribute(image: Questioned, card: Card, space: EmbeddingSpace | None) -> Attribution:
    if image.refusal:
        return Attribution(image, "refused", image.refusal)
    if image.scores is None:
        return Attribution(image, "inconclusive", image.unlike)
    scores, validation = image.scores[None], card.validation
    ranked = [
        (card.classes[index], float(image.scores[index]))
        for index in np.argsort(-image.scores, kind="stable")[:2]
    ]
    tie = ""
    if decide(scores)[0] == TIE:
        names = ", ".join(card.classes[index] for index in np.flatnonzero(answer_shares(scores)))
        tie = f"The model finds nothing in it that tells apart {names}."
    answer = Attribution(image, "inconclusive", image.unlike or tie, [] if tie else ranked)
    if image.unlike:
        return answer
    if validation.dating and not image.degraded:
        [first], [last] = period_range(scores, validation.dating.slack)
        answer = replace(answer, periods=(card.classes[first], card.classes[last]))
    if tie:
        return answer
    if image.threshold is not None:
        verdict, reason = _by_own_test(ranked, image.threshold)
        answer = replace(answer, verdict=verdict, reason=reason)
    elif naming := validation.degraded if image.degraded else validation.naming:
        distances = np.full(len(card.classes), np.nan)
        if space and image.vector is not None:
            [distances] = space.distances(image.vector[None])
        answer = _by_validation(answer, naming, image.scores, distances)
        if image.too_few and answer.verdict == "named":
            answer = replace(answer, reason=f"{answer.reason} {image.too_few} {MORE_ERRORS}")
        elif image.too_few:
            reason = f"{image.too_few} With so few, a known device can seem unknown."
            answer = Attribution(image, "inconclusive", reason, ranked, periods=answer.periods)
        if image.degraded:
            answer = replace(answer, reason=f"{answer.reason} {DEGRADED}")
    else:
        return replace(answer, reason=validation.why_no_naming)
    if image.seen_in_training:
        answer = replace(answer, reason=SEEN, log10_lr=None, evidence=None)
    if answer.verdict == "named" and validation.audit and validation.audit[0] == "failed":
        answer = replace(answer, reason=f"{answer.reason} {FAILED_AUDIT}")
    return answer


def _by_own_test(ranked: list[tuple[str, float]], threshold: float) -> tuple[Word, str]:
    (nearest, score), *others = ranked
    if score <= threshold:
        return "unknown", (
            f"No known device's trace is found: the best score, {score:.3g}, does not exceed the "
            f"threshold of {threshold:.3g}. This excludes no device, since resizing, strong "
            "compression or a dark scene also hide a trace."
        )
    if others and others[0][1] > threshold:
        return "inconclusive", (
            f"Both {nearest} and {others[0][0]} exceed the threshold of {threshold:.3g}, so they "
            "share a pattern that is no single device's own."
        )
    return "named", f"Its score, {score:.3g}, exceeds the method's threshold of {threshold:.3g}."


def _by_validation(
    answer: Attribution, naming: Naming, scores: np.ndarray, distances: np.ndarray
) -> Attribution:
    margin, distance = margins(scores[None]), distances[[scores.argmax()]]
    (nearest, _), (runner_up, _) = answer.ranked
    thresholds, open_set = naming.thresholds, naming.unknown_named is not None
    evidence = -distance if open_set else margin
    ratio = float(log10_lr(naming.ratios, evidence)[0])
    rival = "an unknown device" if open_set else runner_up
    words = ratio_in_words(ratio, naming.ratios, nearest, rival)
    weighed = replace(answer, log10_lr=ratio, evidence=float(evidence[0]))
    if is_named(thresholds, margin, distance)[0]:
        return replace(weighed, verdict="named", reason=words)
    if thresholds.unknown is not None and distances.min() > thresholds.unknown:
        far = "It lies further from every known class than nearly all of a class's own images do"
        if not open_set:
            return replace(answer, verdict="unknown", reason=f"{far}. {ALTERED}")
        if log10_lr(naming.ratios, -distances).max() < 0:
            return replace(weighed, verdict="unknown", reason=f"{far}. {words} {ALTERED}")
        return replace(answer, reason=f"{far}, but not as far as unknown devices usually do.")
    if thresholds.margin is None:
        reason = "In validation this method confused the classes too often for any name to be safe."
    elif margin[0] <= thresholds.margin:
        reason = f"{nearest} leads {runner_up} by too little for a name to be safe."
    else:
        far = f"It lies too far from {nearest} to be named, and too near a class to be unknown."
        return replace(answer, reason=far)
    # A ratio against an unknown device would overlook the known rival.
    return replace(answer if open_set else weighed, reason=reason)
