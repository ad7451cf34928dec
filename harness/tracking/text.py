"""Names and values that MLflow accepts."""

import hashlib
import re
from collections.abc import Mapping

MAX_KEY, MAX_NAME, MAX_VALUE = 200, 250, 6000


def digest(*parts: object) -> str:
    """Runs hold these digests, so a change here would replace every user's runs."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def safe_key(text: str) -> str:
    """A name that is valid for a metric, parameter, tag or file. Distinct texts stay distinct."""
    safe = re.sub(r"[^\w.\- ]|^[. ]|[. ]$|(?<=\.)\.", "_", text)
    if safe == text and 0 < len(text.encode()) <= MAX_KEY:
        return text
    return f"{safe[:45]}_{digest(text)[:8]}"


def clip(value: object, most: int = MAX_VALUE) -> str:
    """Text that any database takes: short enough, and without NUL or undecodable bytes."""
    text = str(value).replace("\0", " ").encode(errors="backslashreplace").decode()
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def texts(values: Mapping[str, object]) -> dict[str, str]:
    """Parameters or tags, made safe."""
    return {safe_key(key): clip(value) for key, value in values.items()}
