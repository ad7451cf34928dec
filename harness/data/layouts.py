"""The `--group-by` to suggest where a dataset's subfolders are not its groups."""

import re

from harness.data.grouping import SUBFOLDERS
from harness.data.listing import Listing

_PHOTOGRAPH = "one photograph and its copies from social networks"
_PUBLIC = [
    ("VISION", _PHOTOGRAPH, r"(D\d+)_I_(flat|nat)[A-Z]*_(\d+)"),
    ("VISION", _PHOTOGRAPH, r"([^/]+)/images/(flat|nat)[A-Z]*/.*?(\d+)\D*$"),
    ("Forchheim", "one scene, from every phone and social network", r"D\d+_img_[a-z]+_(\d+)\."),
    ("SUPATLANTIQUE", "one page, from every scanner and resolution", r"\bs\d+_(\d+)\.tif"),
]
"""A dataset, what a group is in it, and the pattern that all its images' names match."""


def grouping_advice(listing: Listing) -> str | None:
    if listing.grouping != SUBFOLDERS:
        return None
    names = [record.name for record in listing.records]
    for dataset, group, pattern in _PUBLIC:
        if all(map(re.compile(pattern).search, names)):
            return (
                f"The images are laid out as in the {dataset} dataset, whose subfolders are not "
                f"groups. There, a group is {group}. Add: --group-by '{pattern}'"
            )
    folders = {record.group for record in listing.records}
    if len(folders) > 1:
        return None
    [folder] = folders
    advice = f"Every class has its images in the one subfolder '{folder}', which makes one group."
    deeper = f"/{re.escape(str(folder))}/([^/]+)/"
    if all(map(re.compile(deeper).search, names)):
        advice += f" If each folder in it is a different page or scene, add: --group-by '{deeper}'"
    return (
        f"{advice}\nIf no two images show the same page or scene, except as copies, add: "
        "--group-by image"
    )
