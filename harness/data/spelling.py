"""Names as people type them."""

import unicodedata


def tidy(text: str) -> str:
    """One Unicode form (macOS stores accents apart), and single plain spaces inside only."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u200b", "").replace("\ufeff", "")
    return " ".join(text.split())


def folded(text: str) -> str:
    """Equal for two values that differ only in case or spacing."""
    return tidy(text).casefold().replace(" ", "")


def key_form(text: str) -> str:
    """Equal for two keys or column names that differ only in case, spacing, `-` or `_`."""
    return folded(text).replace("-", "").replace("_", "")
