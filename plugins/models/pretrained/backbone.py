"""The first stages of a timm network, pooled over the patch."""

from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import AfterValidator, Field
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

import harness

from ..residual_network import GlobalPooling
from .library import import_timm
from .weights import config_of, folder_of

DEFAULT = "resnet18.a1_in1k"


def _folder_or_name(given: str | Path) -> str | Path:
    folder = Path(given).expanduser() if str(given).startswith("~/") else Path(given)
    return folder if folder.is_dir() else given


Source = Annotated[
    str | Path,
    AfterValidator(_folder_or_name),
    Field(
        description="A pretrained network: its name in timm, its repository on the Hugging Face "
        "Hub, or a folder with its config.json and model.safetensors."
    ),
]
Stages = Annotated[
    int,
    Field(
        ge=1,
        description="How many of the network's stages are kept, from the first. A ResNet has five; "
        "the later ones describe objects more than traces.",
    ),
]


class Backbone(nn.Module):
    """From three or more planes to the mean and the root mean square of every stage's maps."""

    def __init__(self, config: dict[str, Any], stages: int, planes: int = 3) -> None:
        """Its weights are random until `load_pretrained`."""
        super().__init__()
        self.config = config
        self.options: dict[str, Any] = {
            "features_only": True,
            "out_indices": tuple(range(stages)),
            "in_chans": planes,
        }
        if config.get("pretrained_cfg", {}).get("fixed_input_size"):
            self.options |= {"dynamic_img_size": True, "dynamic_img_pad": True}
        self.stages = self._create(config["architecture"], config.get("model_args", {}))
        self.stages.to(memory_format=torch.channels_last)
        self.pooling = GlobalPooling(rms=True)
        self.width: int = 2 * sum(self.stages.feature_info.channels())

    def load_pretrained(self, source: str | Path) -> None:
        pretrained = self._create(f"local-dir:{folder_of(source)}", {"pretrained": True})
        self.stages.load_state_dict(pretrained.state_dict())

    def forward(self, planes: Tensor) -> Tensor:
        maps = self.stages(planes.contiguous(memory_format=torch.channels_last))
        if getattr(self.stages, "output_fmt", None) == "NHWC":
            maps = [each.permute(0, 3, 1, 2) for each in maps]
        return torch.cat([self.pooling(each) for each in maps], 1)

    def _create(self, name: str, arguments: dict[str, Any]) -> Any:
        timm, stages = import_timm(), len(self.options["out_indices"])
        try:
            return timm.create_model(name, **arguments | self.options)
        except (AssertionError, IndexError, RuntimeError, TypeError) as error:
            raise harness.Inapplicable(
                f"timm cannot give the first {stages} stages of {self.config['architecture']} "
                f"for patches of any size ({error}). Lower `stages`, or choose another backbone"
            ) from error


def measure(source: str | Path, stages: int, height: int, width: int) -> tuple[int, float]:
    """The number of features, and the floating-point operations a pixel of one forward pass.

    It reads no weights, and raises `Inapplicable` when the network cannot take this size.
    """
    config = config_of(source)
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        backbone = Backbone(config, stages).eval()
        try:
            backbone(torch.empty(1, 3, height, width))
        except (AssertionError, RuntimeError) as error:
            raise harness.Inapplicable(
                f"{config['architecture']} cannot take {width}x{height} px ({error}). Try another "
                "patch size or another backbone"
            ) from error
    return backbone.width, counter.get_total_flops() / (height * width)
