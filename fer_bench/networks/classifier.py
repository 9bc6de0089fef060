"""A whole network, from faces to a score for each class: an encoder with a new head, or the user's module."""

import numpy as np
import torch
from torch import Tensor, nn

from fer_bench.core import plugins
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.networks.blueprint import Blueprint
from fer_bench.networks.encoders import Encoder, encoder_of, load_weights, new_encoder, weights_of
from fer_bench.networks.files import NetworkFiles


def _overruns_with_channels_last(module: nn.Module) -> bool:
    """oneDNN writes out of bounds for the gradient of a strided 1 x 1 kernel on fewer channels than a vector holds.

    See https://github.com/uxlfoundation/oneDNN/issues/6035.
    """
    return (
        isinstance(module, nn.Conv2d)
        and module.kernel_size == (1, 1)
        and max(module.stride) > 1
        and module.in_channels // module.groups < 16
    )


class Classifier(nn.Module):
    """It takes RGB pictures, (count, 3, side, side), with levels from 0 to 1.

    It starts from the weights in `start`, or else from random ones.
    """

    def __init__(self, blueprint: Blueprint, start: NetworkFiles | None = None) -> None:
        super().__init__()
        self.blueprint = blueprint
        for name, values in (("mean", blueprint.mean), ("deviation", blueprint.deviation)):
            self.register_buffer(name, torch.tensor(values).view(-1, 1, 1), persistent=False)
        self.encoder: Encoder
        self.head: nn.Module = nn.Identity()
        if blueprint.module:
            self.encoder = _OwnModule(blueprint.module, len(blueprint.classes))
            if start:
                self._take_what_fits(start)
        else:
            self.encoder = encoder_of(start) if start else new_encoder(blueprint.builder, blueprint.config)
        # Convolutions are a third quicker with their channels last, but the user's code may `view` its maps.
        is_plain = blueprint.module or any(map(_overruns_with_channels_last, self.modules()))
        self.lay_out(torch.contiguous_format if is_plain else torch.channels_last)
        self._fit_head()

    def forward(self, pictures: Tensor) -> Tensor:
        pictures = (pictures - self.mean) / self.deviation
        if self.blueprint.channels != "rgb":
            pictures = pictures.flip(1) if self.blueprint.channels == "bgr" else pictures.mean(dim=1, keepdim=True)
        return self.head(self.encoder.pooled(self.encoder(pictures.contiguous(memory_format=self._layout)))).float()

    def probabilities(self, pictures: Tensor) -> Tensor:
        found = self(pictures).softmax(dim=1)
        return (found + self(pictures.flip(3)).softmax(dim=1)) / 2 if self.blueprint.averages_mirror else found

    def freeze(self, stages: int) -> None:
        """Stop training the first so many stages, and whatever comes before them."""
        if stages > len(self.encoder.stages):
            raise InputError(f"frozen is {stages}, but the network has only {len(self.encoder.stages)} stages.")
        if stages:
            modules = list(self.encoder.modules())
            last = list(self.encoder.stages[stages - 1].modules())[-1]
            for module in modules[: modules.index(last) + 1]:
                for each in module.parameters(recurse=False):
                    each.requires_grad_(False)
        if not any(each.requires_grad for each in self.parameters()):
            raise InputError(f"frozen is {stages}, which leaves nothing to train.")

    def train(self, mode: bool = True) -> "Classifier":
        """A frozen part's statistics stay as they are too."""
        super().train(mode)
        for module in self.modules():
            if (own := list(module.parameters())) and not any(each.requires_grad for each in own):
                module.eval()
        return self

    def lay_out(self, layout: torch.memory_format) -> None:
        """Of its maps and its kernels in memory."""
        self._layout = layout
        if not self.blueprint.module:
            self.to(memory_format=layout)

    def _fit_head(self) -> None:
        """Pass two pictures through, which shows the width that the head must take."""
        classes, side = len(self.blueprint.classes), self.blueprint.side
        with torch.no_grad():
            shape = tuple(self.eval()(torch.zeros(2, 3, side, side)).shape)
        if not self.blueprint.module:
            self.head = nn.Linear(shape[1], classes)
        elif shape != (2, classes):
            raise InputError(
                f"{self.blueprint.module} must give a score for each of {classes} classes. "
                f"For pictures of shape (2, 3, {side}, {side}) it gave {shape}."
            )

    def _take_what_fits(self, start: NetworkFiles) -> None:
        """The last layer of the user's module changes its shape with the classes, and then starts afresh."""
        own, stored = self.state_dict(), weights_of(start)
        stale = {name: own[name] for name in own.keys() & stored.keys() if own[name].shape != stored[name].shape}
        load_weights(self, stored | stale)


class _OwnModule(Encoder):
    """Its stages are those of its children that have weights."""

    def __init__(self, import_path: str, classes: int) -> None:
        super().__init__()
        with plugins.users_code():
            self.model = plugins.resolve(import_path)(classes)
        if not isinstance(self.model, nn.Module):
            raise InputError(f"{import_path} must return a torch module, and gave {type(self.model).__name__}.")

    @property
    def stages(self) -> list[nn.Module]:
        return [each for each in self.model.children() if any(True for _ in each.parameters())]

    def forward(self, pictures: Tensor) -> Tensor:
        if not isinstance(scores := self.model(pictures), Tensor):
            raise InputError(f"the module must give one tensor of scores, and gave {type(scores).__name__}.")
        return scores

    def pooled(self, last: Tensor) -> Tensor:
        return last


def pictures_of(rows: Array, side: int, device: torch.device) -> Tensor:
    """From rows of `colour_pixels` to what a `Classifier` takes."""
    prepared = round(np.sqrt(rows.shape[1] / 3))
    pictures = torch.from_numpy(rows).to(device).view(-1, prepared, prepared, 3).permute(0, 3, 1, 2) / 255
    return pictures if prepared == side else nn.functional.interpolate(pictures, side, mode="bilinear", antialias=True)
