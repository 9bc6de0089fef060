"""Where a network trains, in what precision, and whether it fits. This imports torch."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import psutil
import torch
from torch import Tensor

from fer_bench.learners.network.recipe import Recipe
from fer_bench.networks.classifier import Classifier


class Hardware(NamedTuple):
    device: torch.device
    # That of the layers' arithmetic. The weights are always float32.
    precision: torch.dtype

    @classmethod
    def for_recipe(cls, recipe: Recipe) -> "Hardware":
        """Half precision is used only where the processor has it, since elsewhere it is slower."""
        if recipe.gpu and torch.cuda.is_available():
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
            device, half = "cuda", torch.bfloat16 if has_bfloat16 else torch.float16
        else:
            device, half = "cpu", torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
        return cls(torch.device(device), half if recipe.mixed_precision else torch.float32)

    def __str__(self) -> str:
        name = torch.cuda.get_device_name() if self.device.type == "cuda" else "cpu"
        return f"{name}, {str(self.precision).removeprefix('torch.')}"

    def mixed(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, self.precision, enabled=self.precision != torch.float32)

    def scaler(self) -> Any:
        """float16 would round small gradients to zero. A low first scale wastes few steps in each epoch."""
        return torch.amp.GradScaler(self.device.type, init_scale=2**10, enabled=self.precision == torch.float16)

    def require_room(self, network: Classifier, pictures: int) -> None:
        """For a batch of so many. The system would not refuse the memory, but kill the process with no message."""
        if self.device.type != "cpu":
            return
        held: dict[int, int] = {}

        def count(tensor: Tensor) -> Tensor:
            if tensor.ndim and len(tensor) == 2:
                held[tensor.data_ptr()] = tensor.nbytes
            return tensor

        two = torch.zeros(2, 3, network.blueprint.side, network.blueprint.side)
        with self.mixed(), torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            network.eval()(two)
        needed, free = (sum(held.values()) + 3 * two.nbytes) / 2 * pictures, psutil.virtual_memory().available
        if needed > free:
            raise MemoryError


@contextmanager
def naming_what_to_lower(recipe: Recipe) -> Iterator[None]:
    """On a CPU, torch tells of a lack of memory only in words."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not isinstance(error, torch.OutOfMemoryError | MemoryError) and "DefaultCPUAllocator" not in str(error):
            raise
        raise MemoryError(
            f"the network ran out of memory. Lower its batch_size, now {recipe.batch_size}, "
            f"or its size, now {recipe.size}."
        ) from None
