import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.plain import plain_nsct
from fer_bench.core.errors import InputError
from fer_bench.features import nsct

PYRAMIDS = st.sampled_from(["maxflat", "9-7"])


def stacked(low, bands):
    return np.array([low, *(band for scale in bands for band in scale)])


@pytest.mark.parametrize("name", ["random64_pkva_9-7_L121", "random64_pkva_9-7_L34", "random80_pkva_maxflat_L121"])
def test_matches_the_authors_toolbox(real_data, name):
    reference = np.load(real_data / "nsct" / f"{name}.npz")
    levels = reference["levels"].ravel().astype(int).tolist()
    expected = [[reference[f"s{scale}_d{at}"] for at in range(2**level)] for scale, level in enumerate(levels)]
    found = nsct(reference["input"], levels, name.split("_")[2])
    assert np.abs(stacked(*found) - stacked(reference["low"], expected)).max() < 1e-8


@given(st.lists(st.integers(0, 3), min_size=1, max_size=2), PYRAMIDS, st.integers(8, 30), st.integers(8, 30))
def test_matches_direct_convolution(levels, pyramid, height, width):
    image = np.random.default_rng(height).random((height, width))
    assert np.abs(stacked(*nsct(image, levels, pyramid)) - stacked(*plain_nsct(image, levels, pyramid))).max() < 1e-10


@given(st.integers(-5, 5), st.integers(-5, 5), PYRAMIDS)
def test_shifting_the_image_shifts_every_band(down, across, pyramid):
    image = np.pad(np.random.default_rng(0).random((16, 16)), 40)
    moved = stacked(*nsct(np.roll(image, (down, across), (0, 1)), (2, 3), pyramid))
    assert np.abs(moved - np.roll(stacked(*nsct(image, (2, 3), pyramid)), (down, across), (1, 2))).max() < 1e-10


def test_each_direction_has_its_own_band():
    down, across = np.mgrid[:96, :96]
    waves = [(2.2, 2.2 * slope) for slope in (-0.75, -0.25, 0.25, 0.75)]
    strongest = set()
    for first, second in waves + [wave[::-1] for wave in waves]:
        energies = np.square(nsct(np.cos(first * down + second * across), [3])[1][0]).sum(axis=(1, 2))
        assert energies.max() > 0.8 * energies.sum()
        strongest.add(energies.argmax())
    assert len(strongest) == 8


def test_bad_options_are_refused():
    with pytest.raises(InputError, match="maxflat"):
        nsct(np.eye(8), [1], "maxflt")
    with pytest.raises(InputError, match="levels"):
        nsct(np.eye(8), [-1])
