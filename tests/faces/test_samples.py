import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fer_bench.faces.samples import Samples
from fer_bench.faces.variants import MIRRORED, ORIGINAL

SOME_SAMPLES = st.builds(
    Samples.of,
    st.lists(st.integers(0, 9), max_size=6).map(lambda faces: np.array(faces, int)),
    st.lists(st.sampled_from([ORIGINAL, MIRRORED]), min_size=1, unique=True),
)


def pairs(samples):
    variants = {place: variant for variant, places in samples.by_variant() for place in places}
    return [(face, variants[place]) for place, face in enumerate(samples.faces)]


def test_all_originals_come_before_their_mirror_images():
    samples = Samples.of(np.array([7, 2]), (ORIGINAL, MIRRORED))
    assert pairs(samples) == [(7, ORIGINAL), (2, ORIGINAL), (7, MIRRORED), (2, MIRRORED)]


@given(SOME_SAMPLES, SOME_SAMPLES, st.slices(12))
def test_samples_are_joined_and_indexed_as_a_list_of_pairs_is(first, second, which):
    joined, expected = first + second, (pairs(first) + pairs(second))[which]
    assert pairs(joined[which]) == pairs(joined[np.arange(len(joined))[which]]) == expected
