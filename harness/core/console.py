"""The console that commands print to."""

import sys
from typing import Any

from rich.console import Console
from rich.text import Text

from harness.core.text import visible

PIPED_WIDTH = 1000


class PlainConsole(Console):
    """Prints a string as it is: a file name is never markup, an emoji or an escape sequence."""

    def __init__(self, *, stderr: bool) -> None:
        width = None if (sys.stderr if stderr else sys.stdout).isatty() else PIPED_WIDTH
        super().__init__(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str("\n".join(map(visible, text.split("\n"))), **options)
