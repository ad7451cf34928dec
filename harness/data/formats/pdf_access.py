"""Using qpdf and PDFium safely: neither may be called from two threads at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pikepdf

from harness.data.header import Unreadable

MAX_CONTENT_BYTES = 1 << 23
"""Of a page's drawing instructions. A page of recognised text has well under a tenth of it."""
_lock = threading.RLock()


@contextmanager
def exclusive(most_bytes: int = MAX_CONTENT_BYTES) -> Iterator[None]:
    """Have the libraries to oneself, with a limit on what a stream may expand to."""
    names = ["flate_max_memory", "png_max_memory", "run_length_max_memory", "tiff_max_memory"]
    with _lock:
        limits: dict = dict.fromkeys(names, min(most_bytes, 2**32 - 1))
        previous: dict = pikepdf.settings.set_qpdf_limits(**limits)
        try:
            yield
        except (pikepdf.PikepdfError, RuntimeError) as error:
            if "errors while decoding content stream" in str(error):
                raise Unreadable(
                    "its list of drawing instructions is damaged, or expands past the limit of "
                    f"{MAX_CONTENT_BYTES:,} bytes; use the scanner's own file"
                ) from None
            if "memory limit" not in str(error):
                raise
            raise Unreadable(
                f"a stream expands past the limit of {most_bytes:,} bytes, which is more than "
                "such a scan needs; use the scanner's own file"
            ) from None
        finally:
            pikepdf.settings.set_qpdf_limits(**previous)
