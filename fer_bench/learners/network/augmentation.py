"""Random changes to training faces, made for a whole batch at once."""

import torch
from torch import Tensor
from torch.nn import functional

# The most at strength 1: radians; the logarithms of a zoom and of a change in contrast; a shift as a share of half the
# side; and a change in brightness.
_TURN, _ZOOM, _CONTRAST, _SHIFT, _BRIGHTNESS = 0.2, 0.12, 0.2, 0.1, 0.1
# The share of faces that get a grey patch at strength 1, and the least and the most of its sides, as shares.
_PATCHED, _LEAST_PATCH, _MOST_PATCH = 0.5, 0.1, 0.4


def augmented(pictures: Tensor, strength: float) -> Tensor:
    """Mirrored, turned, zoomed, shifted, lit otherwise and partly covered. It draws from torch's generator."""
    if not strength:
        return pictures
    # Drawn on the CPU, so that every device gets the same changes.
    draws = torch.rand(12, len(pictures)).to(pictures.device)
    turn, zoom, across, down, contrast, brightness = strength * (2 * draws[:6] - 1)
    mirror = torch.where(draws[6] < 0.5, -1, 1)
    cosine, sine = (torch.exp(_ZOOM * zoom) * each(_TURN * turn) for each in (torch.cos, torch.sin))
    moves = torch.stack([cosine * mirror, -sine, _SHIFT * across, sine * mirror, cosine, _SHIFT * down], dim=1)
    grid = functional.affine_grid(moves.view(-1, 2, 3), list(pictures.shape), align_corners=False)
    moved = functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)
    gain = torch.exp(_CONTRAST * contrast).view(-1, 1, 1, 1)
    lit = moved.sub_(0.5).mul_(gain).add_(0.5 + _BRIGHTNESS * brightness.view(-1, 1, 1, 1))
    is_patched = (draws[7] < _PATCHED * strength).view(-1, 1, 1, 1)
    return lit.masked_fill_(is_patched & _patches(draws[8:], pictures.shape[-1]), 0.5)


def _patches(draws: Tensor, side: int) -> Tensor:
    """(pictures, 1, side, side): a rectangle in each, from four draws."""
    extents = _LEAST_PATCH + (_MOST_PATCH - _LEAST_PATCH) * draws[:2, :, None]
    starts, places = draws[2:, :, None] * (1 - extents), torch.linspace(0, 1, side, device=draws.device)
    rows, columns = (starts <= places) & (places < starts + extents)
    return (rows[:, :, None] & columns[:, None, :])[:, None]
