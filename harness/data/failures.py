"""Turning whatever goes wrong in a reader into a cause that a user can act on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from traceback import walk_tb
from typing import TypeVar

from harness.data.header import Header, Unreadable, unsupported

T = TypeVar("T")
DECODERS = {"PIL": "pillow"} | {
    name: name for name in ("imagecodecs", "pikepdf", "pypdfium2", "tifffile")
}
"""Each library's module and package."""
EXTRAS = {
    "astropy": ("a FITS file", "fits"),
    "pillow_heif": ("a HEIC or HEIF file", "heic"),
    "rawpy": ("a camera's raw file", "raw"),
}
"""Each optional library's module, what it reads, and the extra that installs it."""
PROGRAM_ERRORS = (AttributeError, NameError, TypeError)


@contextmanager
def explained(prefix: str) -> Iterator[None]:
    """Every failure becomes an `Unreadable` whose message starts with the prefix."""
    try:
        yield
    except ImportError as error:
        module = (error.name or "").partition(".")[0]
        if module not in EXTRAS:
            raise
        what, extra = EXTRAS[module]
        raise Unreadable(
            f"{prefix}{what} needs an optional library; in your clone of harness, run: "
            f"pip install '.[{extra}]'"
        ) from None
    except Exception as error:
        raise Unreadable(prefix + _cause(error)) from error


def naming_page(page: int) -> AbstractContextManager[None]:
    """Pages count from 1 in messages, as in a viewer and in `scan.pdf#1`."""
    return explained(f"page {page + 1}: ")


def each_page(describe: Callable[[T], Header], pages: Sequence[T]) -> list[Header | Unreadable]:
    """Each page's header, or why it is refused, so that one bad page hides no other."""
    found: list[Header | Unreadable] = []
    for number, page in enumerate(pages):
        try:
            with naming_page(number):
                found.append(describe(page))
        except Unreadable as error:
            found.append(Unreadable(str(error)))  # Without the traceback, which holds the data.
    return found


def _cause(error: Exception) -> str:
    """A file is called damaged only when a decoder itself objects to its data."""
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough free memory to decode it"
    if isinstance(error, OSError) and error.errno:
        return f"cannot be opened: {error.strerror}"
    if isinstance(error, NotImplementedError):
        return str(unsupported(f"this kind of file ({error})"))
    *_, (frame, _) = walk_tb(error.__traceback__)
    # Compiled decoders leave no frame, but have error classes of their own.
    modules = frame.f_globals.get("__name__", ""), type(error).__module__
    by_decoder = any(module.partition(".")[0] in {*DECODERS, *EXTRAS} for module in modules)
    if by_decoder and not isinstance(error, PROGRAM_ERRORS):
        return f"the file is damaged or truncated ({error}); copy it again from its source"
    versions = ", ".join(f"{name} {version(name)}" for name in DECODERS.values())
    return (
        f"the reader failed with {type(error).__name__}: {error}. If other programs open the "
        f"file, the fault is in harness or its libraries ({versions}): reinstall forensic-harness "
        "in a new environment, and report the error if it remains"
    )
