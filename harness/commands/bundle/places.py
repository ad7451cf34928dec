"""Where in a bundle each of the user's files and folders belongs."""

import re
from collections.abc import Hashable
from itertools import count


class Places:
    """Gives each thing a relative path of its own, and the same one every time."""

    def __init__(self) -> None:
        self._given: dict[Hashable, str] = {}

    def of(self, thing: Hashable, folder: str, stem: str, ending: str = "") -> str:
        """`FOLDER/STEM.ENDING`, or with `STEM-2` and so on if another thing has that."""
        if thing not in self._given:
            stem = re.sub(r"[^\w.-]+", "-", stem).strip("-.") or "unnamed"
            taken = {place.casefold() for place in self._given.values()}
            stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            places = (f"{folder}/{each}{ending}".removeprefix("/") for each in stems)
            self._given[thing] = next(p for p in places if p.casefold() not in taken)
        return self._given[thing]
