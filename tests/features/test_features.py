import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import local_binary_pattern

from benchmarks.plain import plain_gabor
from fer_bench import catalog, features
from fer_bench.core.errors import InputError
from fer_bench.core.windows import WINDOWS
from fer_bench.faces.batch import FaceBatch
from fer_bench.features.lbp import patterns

NAMES = [name for name, entry in catalog.CATALOG["feature"].items() if inspect.isfunction(entry.make)]


def computed(name, images):
    return catalog.extractor(name, {})(FaceBatch(images))


def stripes(angle, wave=np.pi / 2, size=48):
    down, across = np.mgrid[:size, :size]
    return np.rint(128 + 100 * np.cos(wave * (across * np.cos(angle) + down * np.sin(angle)))).astype(np.uint8)[None]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_feature_is_finite_and_depends_on_its_image_alone(faces, name):
    images = np.r_[faces.images[:3], np.zeros((1, 48, 48), np.uint8)]
    together = computed(name, images)
    assert together.dtype == np.float32
    assert np.isfinite(together).all()
    assert not np.allclose(together[0], together[2])
    assert np.median(np.abs(computed(name, images[2:3])[0] - together[2])) < 1e-5


@pytest.mark.parametrize("name", NAMES)
def test_any_image_size_gives_the_same_width(faces, name):
    tall = np.random.default_rng(0).integers(0, 256, (1, 112, 92), np.uint8)
    assert computed(name, tall).shape == computed(name, faces.images[:1]).shape


def test_the_papers_sizes(faces):
    assert features.gabor(faces.images[:1]).shape == (1, 1440)
    assert features.contourlets(faces.images[:1]).shape == (1, 101_025)
    assert len(WINDOWS) == 41


@given(st.integers(1, 5), st.integers(1, 9), st.floats(1.5, 7), st.integers(1, 7))
def test_gabor_matches_direct_filtering(faces, scales, orientations, sigma, grid):
    options = {"scales": scales, "orientations": orientations, "sigma": sigma, "grid": grid}
    expected = plain_gabor(faces.images[:2], **options)
    assert np.abs(features.gabor(faces.images[:2], **options) - expected).max() < 1e-4 * expected.max()


@pytest.mark.parametrize("turn", range(8))
def test_gradient_and_gabor_features_find_a_gratings_angle(turn):
    angle = turn * np.pi / 8
    assert features.gabor(stripes(angle), grid=1).argmax() == turn
    assert features.hog(stripes(angle, 0.4), orientations=8).reshape(-1, 8, 4).sum(axis=(0, 2)).argmax() == turn
    if turn % 2 == 0:
        assert features.sift(stripes(angle, 0.4)).reshape(-1, 8).sum(axis=0).argmax() % 4 == turn // 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("radius", [1, 2, 3])
def test_lbp_codes_match_scikit_images(radius):
    image, inside = np.random.default_rng(0).random((30, 30)), np.s_[4:-4, 4:-4]
    assert (patterns(image[None], radius)[0][inside] == local_binary_pattern(image, 8, radius)[inside]).all()


def test_lpq_ignores_brightness_and_contrast(faces):
    dim = faces.images[:2] // 4
    assert features.lpq(3 * dim + 20) == pytest.approx(features.lpq(dim), abs=0.1)
    assert np.abs(features.lpq(dim)[0] - features.lpq(dim)[1]).max() > 0.1


def test_a_region_sees_only_its_rows(faces):
    changed = faces.images[:1].copy()
    changed[:, :20] = 0
    assert features.hog(changed, grid=3, region="mouth") == pytest.approx(
        features.hog(faces.images[:1], grid=3, region="mouth")
    )


def test_a_grid_finer_than_the_image_is_refused(faces):
    with pytest.raises(InputError, match="lower grid"):
        features.lbp(faces.images[:1], size=8, grid=9)


@given(st.integers(65, 90), st.integers(1, 5), st.integers(1, 9), st.sampled_from([1.0, np.pi, 2 * np.pi]))
def test_gabor_matches_direct_filtering_on_large_images(side, scales, orientations, sigma):
    images = np.random.default_rng(side).integers(0, 256, (1, side, side), np.uint8)
    options = {"scales": scales, "orientations": orientations, "sigma": sigma, "grid": side}
    expected = plain_gabor(images, **options)
    assert np.abs(features.gabor(images, size=side, **options) - expected).max() < 1e-4 * expected.max()
