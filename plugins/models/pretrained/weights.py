"""Where a backbone's files are: in a folder, or on the Hugging Face Hub and in its local cache."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import harness

from .library import import_timm

CONFIG, WEIGHTS = "config.json", "model.safetensors"
HUB_SECONDS = 5
"""How long a plan waits for the hub's first answer."""


def config_of(backbone: str | Path) -> dict[str, Any]:
    """timm's description of the network."""
    if isinstance(backbone, str):
        digest_of(backbone)  # Fails quickly without a network, where a download would retry.
    path = _file(backbone, CONFIG)
    try:
        config = json.loads(path.read_bytes())
        known = import_timm().is_model(config["architecture"])
    except (ValueError, KeyError, TypeError):
        known = False
    if not known:
        raise harness.Inapplicable(
            f"the {CONFIG} of {backbone} names no architecture that this version of timm knows. "
            "Give a backbone that was saved by timm, such as resnet18.a1_in1k"
        )
    return config


def digest_of(backbone: str | Path) -> str:
    """The SHA-256 of the weights. For those not yet downloaded, the hub states it."""
    if isinstance(backbone, Path):
        return _sha256(_file(backbone, WEIGHTS))
    repository = _repository(backbone)
    with _hub(repository):
        path = _cached(repository, WEIGHTS)
        return _sha256(path) if path else _stated_digest(repository)


def folder_of(backbone: str | Path) -> Path:
    """One that holds both files. They are downloaded if need be."""
    expected = digest_of(backbone)
    _file(backbone, CONFIG)
    path = _file(backbone, WEIGHTS)
    if _sha256(path) != expected:
        raise harness.InputError(f"The weights of {backbone} changed during the run. Run again.")
    return path.parent


def _file(backbone: str | Path, name: str) -> Path:
    if isinstance(backbone, Path):
        if not (backbone / name).is_file():
            raise harness.Inapplicable(
                f"{backbone} is not a folder with {CONFIG} and {WEIGHTS}. To make one, run: "
                "hf download timm/resnet18.a1_in1k --local-dir FOLDER"
            )
        return backbone / name
    repository = _repository(backbone)
    from huggingface_hub import hf_hub_download

    # The cache comes first: it needs no network, and a later upload does not change a study.
    with _hub(repository):
        return _cached(repository, name) or Path(hf_hub_download(repository, name))


def _repository(backbone: str) -> str:
    timm = import_timm()
    if "/" in backbone:
        return backbone.removeprefix("hf-hub:").removeprefix("hf_hub:")
    if not timm.is_model_pretrained(backbone):
        near = timm.list_pretrained(f"{backbone.partition('.')[0]}.*")[:5]
        raise harness.Inapplicable(
            f"the backbone '{backbone}' is neither a folder nor one of timm's pretrained networks. "
            f"Give a name such as {', '.join(near) or 'resnet50.a1_in1k'}"
        )
    return timm.get_pretrained_cfg(backbone).hf_hub_id or f"timm/{backbone}"


def _cached(repository: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, name)
    return Path(found) if isinstance(found, str) else None


@cache
def _stated_digest(repository: str) -> str:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    return str(get_hf_file_metadata(hf_hub_url(repository, WEIGHTS), timeout=HUB_SECONDS).etag)


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def _hub(repository: str) -> Iterator[None]:
    """The hub's client raises errors of several libraries, which differ between its versions."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise harness.Inapplicable(
            f"the weights of '{repository}' cannot be had: there is no such folder, and the "
            f"Hugging Face Hub did not give them ({cause}). Check the name and the network, or "
            f"give backbone= a folder with {CONFIG} and {WEIGHTS}"
        ) from error
