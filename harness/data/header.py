"""What is known about an image before it is decoded."""

from dataclasses import dataclass

MAX_PIXELS = 1_000_000_000
"""An A4 page at 2400 dpi has 557 million."""
MAX_PAGES = 10_000


class Unreadable(Exception):
    """Why a file is refused. `decode` adds the file's name."""


@dataclass(frozen=True, slots=True)
class Header:
    """One page of an image file. Creating one refuses a page past the pixel limit."""

    height: int
    width: int
    bits: int
    """8 or 16: the depth of what `read_image` returns."""
    format: str
    mode: str
    """The colours as stored, such as `grey`, `bilevel`, `RGB`, `palette` or `RGB+alpha`."""
    dpi: tuple[float, float] | None = None
    """Across and down, where the file states them."""
    jpeg_tables: str = ""
    """A digest of the quantisation tables, which tell JPEG encoders and qualities apart."""

    def __post_init__(self) -> None:
        if min(self.height, self.width) < 1:
            raise Unreadable("the image has no pixels; replace or remove the file")
        if self.height * self.width > MAX_PIXELS:
            raise Unreadable(
                f"{self.width}x{self.height} is past the limit of {MAX_PIXELS:,} pixels an image; "
                "crop it, without resizing"
            )


def dots_per_inch(across: float, down: float) -> tuple[float, float] | None:
    """Rounded, so that 11,811 dots a metre and 300 dots an inch are the same."""
    return (round(float(across), 1), round(float(down), 1)) if across > 0 and down > 0 else None


def truncated() -> Unreadable:
    return Unreadable("the file is truncated; copy it again from its source")


def unsupported(what: str) -> Unreadable:
    return Unreadable(f"{what} cannot be read; save it as an 8- or 16-bit TIFF or PNG")


def require_few_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise Unreadable(f"{count:,} pages are past the limit of {MAX_PAGES:,}; split the file")


def require_page(page: int, count: int) -> None:
    if not 0 <= page < count:
        raise Unreadable(f"there is no page {page}; the file has {count}, counted from 0")
