"""What a model says about itself: its rates, its hypotheses, and the conditions of both."""

from typing import NamedTuple

from harness.analysis.casework.wording import factor, percent
from harness.core.text import counted
from harness.store.models import Card
from harness.store.validation import Basis, Dating, Naming, Ratios

CONFUSED = (
    "The model names nothing: in validation it confused the classes too often, even where it was "
    "surest. Choose a better method with `harness run`, or add images."
)
TWINS = "So a name does not exclude an unknown device of the same model."
CONDITIONS = (
    "All this holds only for images that were captured, processed and saved as the training images "
    "were, with like content, and whose page or scene is not among them. Images that visibly "
    "differ are called inconclusive, but not every difference can be seen, and a trace can be "
    "forged."
)


class Statement(NamedTuple):
    text: str
    warning: bool = False


def about_naming(card: Card) -> list[Statement]:
    validation = card.validation
    if validation.own_test:
        own = (
            f"{card.method.name} names a device by a threshold of its own, which an image from any "
            "other device exceeds only with the small probability that the method documents. That "
            "is calculated, not measured on these devices. How often a known device is missed is "
            "not known, so there is no likelihood ratio."
        )
        return [Statement(own), *_warnings(card)]
    if (naming := validation.naming) is None:
        return [Statement(validation.why_no_naming, warning=True), *_warnings(card)]
    source = "period" if card.ordered else "device"
    statements = [
        Statement(
            f"Of images from a known {source}, {percent(naming.wrong)} got a wrong name, and "
            f"{percent(naming.missed)} got none."
        ),
        _unknown_sources(naming, card.ordered),
    ]
    if naming.thresholds.margin is None:
        statements = [Statement(CONFUSED, warning=True)]
    if degraded := validation.degraded:
        unknown = degraded.unknown_named
        strangers = (
            f" Of those from a withheld device, {percent(unknown)} got a name." if unknown else ""
        )
        statements.append(
            Statement(
                f"Of copies that were degraded as in training, {percent(degraded.wrong)} got a "
                f"wrong name, and {percent(degraded.missed)} got none.{strangers}"
            )
        )
    if validation.dating:
        statements.append(_ranges(validation.dating))
    if naming.unknown_named:
        hypotheses = (
            "that the nearest known device made the image, and that some device made it which the "
            "model does not know, drawn from those like the known ones. It is too high where the "
            "alternative is another device of the same model"
        )
    else:
        hypotheses = (
            f"that the image is from the nearest {source}, and that it is from the runner-up"
        )
    return [
        *statements,
        *_audit(card),
        _basis(naming.basis, card, counted(len(card.classes), source)),
        _ratio(naming.ratios, hypotheses),
        Statement(CONDITIONS),
        *_warnings(card),
    ]


def about_matching(card: Card) -> list[Statement]:
    if (matching := card.validation.matching) is None:
        return [Statement(card.validation.why_no_matching, warning=True), *_warnings(card)]
    hypotheses = (
        "that one device made both images, and that two devices did, drawn from those like the "
        "training devices. Two devices of one model can be far more alike than such a pair"
    )
    return [
        Statement(
            f"Of pairs from two devices, {percent(matching.false_match)} got a ratio above 1. Of "
            f"pairs from one device, {percent(matching.missed_match)} did not."
        ),
        *_audit(card),
        _basis(matching.basis, card, f"{counted(matching.devices, 'device')} withheld in turn"),
        _ratio(matching.ratios, hypotheses),
        Statement(CONDITIONS),
        *_warnings(card),
    ]


def _unknown_sources(naming: Naming, ordered: bool) -> Statement:
    if naming.unknown_named:
        text = (
            "Of images from a device that was withheld from training, "
            f"{percent(naming.unknown_named)} got a name."
        )
        if naming.twin_named is None:
            return Statement(f"{text} Expect more for a device of the same model as a known one.")
        twins = f"Where a known device was of the same model, {percent(naming.twin_named)} did."
        if naming.twin_named.value < 0.5:
            return Statement(f"{text} {twins}")
        return Statement(f"{text} {twins} {TWINS}", warning=True)
    if ordered:
        text = (
            "The model takes it as given that an image is from the training images' device and "
            "from one of their periods. How often any other image gets a period was not measured."
        )
    else:
        text = (
            "With two devices, none could be withheld, so how often a third device gets a name is "
            "not known: a name only says which of the two fits. Add devices to measure it."
        )
    return Statement(text, warning=True)


def _ranges(dating: Dating) -> Statement:
    if dating.slack is None:
        return Statement(
            f"The groups are too few to narrow a range of periods at {dating.coverage:.0%} "
            "coverage, so every range spans them all. That needs nine groups.",
            warning=True,
        )
    return Statement(
        f"The range from earliest to latest is built to hold the true period for at least "
        f"{dating.coverage:.0%} of images from new groups. It did for {percent(dating.covered)}, "
        f"and spanned {dating.width:.1f} periods on average."
    )


def _basis(basis: Basis, card: Card, sources: str) -> Statement:
    return Statement(
        f"These rates rest on {counted(basis.images, 'image')} of {card.dataset} in "
        f"{counted(basis.groups, 'group')}, from {sources} ({basis.protocol}). Each image was "
        "judged by a fit and by thresholds from other folds, and the classes count equally."
    )


def _ratio(ratios: Ratios, hypotheses: str) -> Statement:
    return Statement(
        f"The likelihood ratio compares two hypotheses: {hypotheses}. Above 1 (log10_lr above 0) "
        "it favours the first, but it is not the probability of either. The amount of validation "
        f"data bounds it between 1/{factor(ratios.lowest)} and {factor(ratios.highest)}."
    )


def _audit(card: Card) -> list[Statement]:
    if card.validation.audit is None:
        return [
            Statement(
                "This configuration had no audit when it was trained, so these rates may rest on "
                "a shortcut such as brightness: run 'harness audit', and train again."
            )
        ]
    word, reason = card.validation.audit
    if word == "passed":
        return [Statement("This configuration passed its audit for shortcuts.")]
    outcome = "FAILED its audit" if word == "failed" else f"has an audit that is {word}"
    text = f"This configuration {outcome}, so these rates may not be those of reading the device."
    return [Statement(f"{text} {reason}", warning=True)]


def _warnings(card: Card) -> list[Statement]:
    statements = []
    if card.validation.own_test and card.validation.audit:
        statements += _audit(card)
    if card.simulated:
        statements.append(Statement("The model was trained on simulated data.", warning=True))
    return statements
