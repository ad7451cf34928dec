"""Likelihood ratios and rates in words."""

import math

from harness.store.validation import Rate, Ratios

ONE_DEVICE, TWO_DEVICES = "one device", "two devices"
STRENGTHS = {2: "weak", 10: "moderate", 100: "moderately strong", 1000: "strong"}
"""The word for a ratio above each number, or below its inverse."""


def ratio_in_words(log10_lr: float, ratios: Ratios, first: str, second: str) -> str:
    """`first` and `second` are the two hypotheses, each in a few words."""
    times = 10 ** abs(log10_lr)
    reached = [word for least, word in STRENGTHS.items() if times > least * (1 + 1e-9)]
    if not reached:
        return f"The findings support neither {first} nor {second} by more than 2 to 1."
    favoured, other = (first, second) if log10_lr > 0 else (second, first)
    words = (
        f"{reached[-1].capitalize()} support for {favoured} rather than {other}: the findings are "
        f"{factor(log10_lr)} times as probable"
    )
    if log10_lr in (ratios.lowest, ratios.highest):
        return f"{words}, the most that the validation data can support."
    return f"{words}."


def factor(log10_lr: float) -> str:
    """The ratio or its inverse, whichever is above 1, rounded down to two figures."""
    step = 10.0 ** (math.floor(abs(log10_lr) + 1e-9) - 1)
    return f"{math.floor(10 ** abs(log10_lr) / step + 1e-6) * step:,g}"


def percent(rate: Rate) -> str:
    return f"{rate.value:.1%} (95% interval {rate.low:.1%} to {rate.high:.1%})"
