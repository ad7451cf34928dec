"""Names as people type them."""

import re
import unicodedata

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\ufeff]")


def tidy(text: str) -> str:
    """One Unicode form (macOS stores accents apart), single spaces, and nothing invisible."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def folded(text: str) -> str:
    """Equal for two values that differ only in case, spacing or the width of their characters."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().replace(" ", "")


def key_form(text: str) -> str:
    """Equal for two keys or column names that differ only in case, spacing, `-` or `_`."""
    return folded(text).replace("-", "").replace("_", "")
