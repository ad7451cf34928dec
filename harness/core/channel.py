"""Which part of a colour image the methods see."""

from typing import Literal

Channel = Literal["grey", "red", "green", "blue"]
