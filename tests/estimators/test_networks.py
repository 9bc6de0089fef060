import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import rosen, rosen_der
from scipy.spatial.distance import pdist
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale

from fer_bench.core.windows import CHANNELS
from fer_bench.estimators import ELM, Autoencoder, BPNetwork, KernelELM, UnitVariance, WindowKernels, bp, window_kernels
from fer_bench.estimators.solvers import scg


def assert_gradients(function, layers):
    generator, (_, gradients) = np.random.default_rng(0), function(layers)
    for position, gradient in enumerate(gradients):
        step = 1e-6 * generator.normal(size=gradient.shape)
        up, down = (
            function([each + sign * step if at == position else each for at, each in enumerate(layers)])[0]
            for sign in (1, -1)
        )
        assert (up - down) / 2 == pytest.approx((gradient * step).sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("activation", "outputs"), [("tanh", 3), ("sigmoid", 3), ("sigmoid", None)], ids=["bp", "sigmoid bp", "autoencoder"]
)
def test_gradients_match_finite_differences(activation, outputs):
    normal = np.random.default_rng(1).normal
    X = normal(size=(20, 6))
    targets = X if outputs is None else normal(size=(20, outputs))
    layers = [normal(size=shape) for shape in ((6, 4), 4, (4, targets.shape[1]), targets.shape[1])]
    assert_gradients(lambda each: bp.error_and_gradients(each, X, targets, activation), layers)


def test_learned_kernels_gradients_match_finite_differences():
    normal = np.random.default_rng(2).normal
    faces, targets = normal(size=(6, 48 * 48)), np.eye(3)[np.arange(6) % 3]
    kernels = [normal(size=(side**2, 3)) for side in (12, 24, 32, 36, 48)]
    layers = [*kernels, normal(0, 0.1, (123, 3)), normal(size=3)]
    assert_gradients(lambda each: window_kernels.loss_and_gradients(each, faces, targets), layers)


@pytest.mark.parametrize("learn", ["pca", "softmax"])
def test_a_response_is_its_window_times_its_kernel(learn):
    faces = np.random.default_rng(3).normal(size=(6, 48, 48))
    step = WindowKernels(learn, max_iter=2, random_state=0).fit(faces.reshape(6, -1), [0, 1] * 3)
    expected = [
        faces[:, *window].reshape(6, -1) @ kernels / len(kernels) ** 0.5
        for channel, kernels in zip(CHANNELS, step.kernels_, strict=True)
        for window in channel
    ]
    assert step.transform(faces.reshape(6, -1)) == pytest.approx(np.hstack(expected))


def test_window_kernels_refuse_rows_that_are_not_faces():
    with pytest.raises(ValueError, match="48 x 48 faces, not rows of 1440"):
        WindowKernels().fit(np.eye(4, 1440), [0, 1, 0, 1])


def test_conjugate_gradient_solves_rosenbrock():
    weights, _, iterations = scg.minimise(lambda x: (rosen(x), rosen_der(x)), np.array([-1.2, 1.0]), 1e-12, 500)
    assert weights == pytest.approx([1, 1], abs=1e-4)
    assert iterations < 500


def test_bp_learns_xor_to_its_goal():
    X, y = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]), [0, 1, 1, 0]
    network = BPNetwork(hidden=8, random_state=0).fit(X, y)
    assert network.error_ <= 1e-3
    assert network.predict(X).tolist() == y


def correlated(rows):
    generator = np.random.default_rng(0)
    mixing = generator.normal(size=(8, 40))
    return generator.normal(size=(rows, 8)) @ mixing + generator.normal(0, 0.5, (rows, 40))


@pytest.mark.parametrize("rows", [30, 150, 3000])
def test_the_autoencoder_keeps_its_share_and_the_distances_on_a_set_of_any_size(rows):
    X = correlated(rows)
    encoder, plain = Autoencoder().fit(X), PCA(0.85).fit_transform(scale(X))
    code = encoder.transform(X)
    assert code.shape == plain.shape
    assert encoder.error_ < 0.16
    assert np.corrcoef(pdist(code[:100]), pdist(plain[:100]))[0, 1] > 0.98


def test_the_autoencoder_ignores_units_and_constant_columns():
    X = correlated(50)
    changed = np.column_stack([X * np.logspace(-3, 3, 40), np.full(50, 0.1)])
    assert Autoencoder().fit_transform(changed) == pytest.approx(Autoencoder().fit_transform(X))


@pytest.mark.parametrize("options", [{}, {"learning_rate": 1000}, {"batch_size": 16}])
def test_training_lowers_the_autoencoders_error_whatever_the_rate(options):
    X = correlated(100)
    untrained = Autoencoder(learning_rate=1e-12).fit(X)
    assert Autoencoder(**options, random_state=0).fit(X).error_ < untrained.error_ - 1e-5


@pytest.mark.parametrize("ridge", [0, 0.5])
@pytest.mark.parametrize("hidden", [40, 200, 1000])
@pytest.mark.parametrize("repeated", [0, 5], ids=["distinct", "with copies"])
def test_elm_weights_are_the_least_squares_solution(labelled, ridge, hidden, repeated):
    X, y = UnitVariance().fit_transform(labelled[0]), labelled[1]
    X, y = np.r_[X, X[:repeated]], np.r_[y, (y[:repeated] + 1) % 7]
    machine = ELM(hidden, ridge, random_state=0).fit(X, y)
    layer = expit(X @ machine.neurons_[:, :-1].T + machine.neurons_[:, -1])
    if ridge:
        inverse = np.linalg.solve(layer.T @ layer + ridge * np.eye(hidden), layer.T)
    else:
        inverse = np.linalg.pinv(layer, rcond=1e-12)
    assert machine.output_weights_ == pytest.approx(inverse @ np.eye(7)[y], abs=1e-6)


@given(
    st.lists(st.integers(1, 150), min_size=1, max_size=5),
    st.sampled_from([0, 0.01, 1]),
    st.sampled_from(["sigmoid", "tanh", "relu"]),
)
def test_the_elm_path_matches_separate_fits(labelled, sizes, ridge, activation):
    X, y = UnitVariance().fit_transform(labelled[0]), labelled[1]
    options = {"ridge": ridge, "activation": activation, "random_state": 3}
    path = ELM(**options).predict_path(X[:100], y[:100], X[100:], sizes)
    assert path.tolist() == [ELM(size, **options).fit(X[:100], y[:100]).predict(X[100:]).tolist() for size in sizes]


def test_kernel_elm_is_kernel_ridge(labelled):
    X, y = UnitVariance().fit_transform(labelled[0]), labelled[1]
    expected = KernelRidge(0.25, kernel="rbf", gamma=0.5).fit(X[:100], np.eye(7)[y[:100]]).predict(X[100:])
    assert KernelELM(4, 0.5).fit(X[:100], y[:100]).decision_function(X[100:]) == pytest.approx(expected)
