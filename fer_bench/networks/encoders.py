"""The body of a network, from pictures to its last layer, whichever library it comes from. This imports torch."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import safetensors.torch
import torch
from torch import Tensor, nn

from fer_bench.core.errors import InputError, some
from fer_bench.networks.files import NetworkFiles
from fer_bench.networks.quiet import quiet_transformers
from fer_bench.networks.timm_resnets import name_in_transformers

Weights: TypeAlias = dict[str, Tensor]

# An exported network's weights that are not its head's have this before their names.
_EXPORTED = "encoder."


class Encoder(nn.Module):
    """`forward` gives maps with their channels first, or tokens. With no `weights` it starts from random ones."""

    # The side of a transformer's patches.
    patch: int | None = None

    @property
    def stages(self) -> list[nn.Module]:
        """The stages of a convolutional network, or the blocks of a transformer."""
        raise NotImplementedError

    def pooled(self, last: Tensor) -> Tensor:
        """A vector for each picture, from what `forward` gave."""
        return last.mean(dim=(2, 3) if last.ndim == 4 else 1)


class SmallCNN(Encoder):
    """Four stages, each a 3 x 3 convolution that halves the picture. It has 0.24 million weights."""

    _WIDTHS = (3, 32, 64, 128, 128)
    # Faces are framed alike, so where a pattern lies matters, and a few places are kept apart.
    _CELLS = 3

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(
                nn.Sequential(
                    nn.Conv2d(width, next_width, 3, padding=1, bias=False),
                    nn.MaxPool2d(2),
                    nn.BatchNorm2d(next_width),
                    nn.ReLU(inplace=True),
                )
                for width, next_width in zip(self._WIDTHS, self._WIDTHS[1:], strict=False)
            )
        )
        self.dropout = nn.Dropout(0.3)

    @property
    def stages(self) -> list[nn.Module]:
        return list(self.layers)

    def forward(self, pictures: Tensor) -> Tensor:
        # A few hundred faces cannot teach it to ignore brightness and contrast.
        deviation, mean = torch.std_mean(pictures, dim=(1, 2, 3), keepdim=True)
        return self.layers((pictures - mean) / (deviation + 0.05))

    def pooled(self, last: Tensor) -> Tensor:
        return self.dropout(nn.functional.adaptive_avg_pool2d(last, self._CELLS).flatten(1))


class TransformersEncoder(Encoder):
    def __init__(self, config: Mapping[str, Any], weights: Weights | None) -> None:
        import transformers

        super().__init__()
        kind = config.get("model_type")
        if kind not in transformers.CONFIG_MAPPING:
            raise InputError(f"transformers has no network of the type '{kind}', and a model's own code is never run.")
        if transformers.CONFIG_MAPPING[kind] not in transformers.MODEL_MAPPING:
            raise InputError(f"a network of the type '{kind}' is not one image encoder. Save its encoder alone.")
        with quiet_transformers():
            settings = transformers.CONFIG_MAPPING[kind].from_dict(dict(config))
            make = transformers.MODEL_MAPPING[type(settings)]
            model, report = (
                (make(settings), {"missing_keys": []})
                if weights is None
                else make.from_pretrained(None, config=settings, state_dict=weights, output_loading_info=True)
            )
        # What is missing would be drawn at random. Classifiers are saved without a text model or a pooler, which
        # are not used.
        used = r"vision_model\.(?!head\.)" if hasattr(model, "vision_model") else r"(?!head\.)"
        missing = sorted(name for name in report["missing_keys"] if re.match(used, name) and "pooler" not in name)
        self.model = getattr(model, "vision_model", model)
        if self.model.main_input_name != "pixel_values":
            raise InputError(f"a network of the type '{kind}' does not take images.")
        if missing:
            raise InputError(f"the network's weights lack {some(missing, 3)}. Get them again.")
        patch = getattr(self.model.config, "patch_size", None)
        self.patch = patch if isinstance(patch, int) else None

    @property
    def stages(self) -> list[nn.Module]:
        return list(next(each for each in self.model.modules() if isinstance(each, nn.ModuleList)))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.model(**self._arguments(pictures)).last_hidden_state

    def _arguments(self, pictures: Tensor) -> dict[str, Any]:
        config, (count, channels, side, _) = self.model.config, pictures.shape
        if config.model_type == "siglip2_vision_model":
            # It takes a list of patches, each with its channels last.
            patch, across = config.patch_size, side // config.patch_size
            patches = pictures.unfold(2, patch, patch).unfold(3, patch, patch).permute(0, 2, 3, 4, 5, 1)
            return {
                "pixel_values": patches.reshape(count, across**2, patch**2 * channels),
                "pixel_attention_mask": pictures.new_ones(count, across**2, dtype=torch.int32),
                "spatial_shapes": torch.full((count, 2), across),
            }
        arguments = {"pixel_values": pictures, "interpolate_pos_encoding": True}
        if not getattr(config, "shuffles_patches", True):
            # ViT-MAE sorts its patches by `noise`, even when it masks none.
            arguments["noise"] = torch.arange((side // config.patch_size) ** 2).to(pictures).expand(count, -1)
        return arguments


class TimmEncoder(Encoder):
    def __init__(self, config: Mapping[str, Any], weights: Weights | None) -> None:
        super().__init__()
        try:
            import timm
        except (ImportError, RuntimeError) as error:
            raise InputError(f"timm does not import ({error}). Install the torchvision that matches torch.") from None
        # With a prefix such as hf-hub:, timm would fetch another model.
        if (name := config["architecture"]) not in timm.list_models():
            raise InputError(f"timm has no network called '{name}'. Upgrade timm.")
        options: dict[str, Any] = {key: config[key] for key in ("num_classes", "global_pool") if key in config}
        if name.startswith(("vit_", "deit", "eva")):
            options["dynamic_img_size"] = True
        # The configuration may be a stranger's, and these two would have timm read other files.
        options |= config.get("model_args", {}) | {"pretrained": False, "checkpoint_path": None}
        self.model = timm.create_model(name, **options)
        if weights is not None:
            self.model.load_state_dict(weights)
        if patches := getattr(self.model, "patch_embed", None):
            self.patch = getattr(patches, "patch_size", [None])[0]

    @property
    def stages(self) -> list[nn.Module]:
        return [self.model.get_submodule(each["module"]) for each in self.model.feature_info]

    def forward(self, pictures: Tensor) -> Tensor:
        return self.model.forward_features(pictures)

    def pooled(self, last: Tensor) -> Tensor:
        return self.model.forward_head(last, pre_logits=True)


def new_encoder(builder: str, config: Mapping[str, Any], weights: Weights | None = None) -> Encoder:
    """`weights` are named as the library saves them."""
    if builder == "small_cnn":
        return SmallCNN()
    return (TimmEncoder if builder == "timm" else TransformersEncoder)(config, weights).float()


def encoder_of(files: NetworkFiles) -> Encoder:
    weights = weights_of(files)
    if files.has_timms_names:
        weights = {name_in_transformers(name): each for name, each in weights.items()}
    if files.export is None:
        return new_encoder(files.library, files.config, weights)
    encoder = new_encoder(files.library, files.config)
    own = {name.removeprefix(_EXPORTED): each for name, each in weights.items() if name.startswith(_EXPORTED)}
    load_weights(encoder, own)
    return encoder


def weights_of(files: NetworkFiles) -> Weights:
    return {name: each for file in files.weights for name, each in unpacked(bytes(file)).items()}


def unpacked(content: bytes) -> Weights:
    try:
        return safetensors.torch.load(content)
    except safetensors.SafetensorError as error:
        raise InputError(f"the network's weights are damaged ({error}). Get them again.") from None


def packed(weights: Mapping[str, Tensor]) -> bytes:
    """Copies, because safetensors refuses tensors that share their memory."""
    plain = torch.contiguous_format
    return safetensors.torch.save(
        {name: each.to("cpu", copy=True, memory_format=plain) for name, each in weights.items()}
    )


def load_weights(module: nn.Module, weights: Weights) -> None:
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        reason = str(error).splitlines()[-1].strip()[:200]
        raise InputError(f"the stored weights do not fit the network, whose code must have changed. {reason}") from None


@contextmanager
def exactly(threads: int = 1) -> Iterator[None]:
    """torch counts its threads apart from the other libraries, and on a GPU it rounds convolutions to 10 bits."""
    earlier = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_num_threads(earlier)
