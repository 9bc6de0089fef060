import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import rosen, rosen_der
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge

from fer_bench.estimators import ELM, Autoencoder, BPNetwork, KernelELM, UnitVariance, _scg, bp, window_kernels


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
    windows, targets = window_kernels._windows(normal(size=(6, 48 * 48))), np.eye(3)[np.arange(6) % 3]
    layers = [*(normal(size=(each.shape[1], 3)) for each in windows), normal(0, 0.1, (123, 3)), normal(size=3)]
    assert_gradients(lambda each: window_kernels.loss_and_gradients(each, windows, targets), layers)


def test_conjugate_gradient_solves_rosenbrock():
    weights, _, iterations = _scg.minimise(lambda x: (rosen(x), rosen_der(x)), np.array([-1.2, 1.0]), 1e-12, 500)
    assert weights == pytest.approx([1, 1], abs=1e-4)
    assert iterations < 500


def test_bp_learns_xor_to_its_goal():
    X, y = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]), [0, 1, 1, 0]
    network = BPNetwork(hidden=8, random_state=0).fit(X, y)
    assert network.error_ <= 1e-3
    assert network.predict(X).tolist() == y


def test_the_autoencoder_keeps_low_rank_data():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(600, 3)) @ generator.normal(size=(3, 20))
    encoder = Autoencoder(0.99, epochs=60, random_state=0).fit(X)
    assert encoder.transform(X).shape == (600, 3)
    assert encoder.error_ < 0.25


@pytest.mark.parametrize("ridge", [0, 0.5])
def test_elm_weights_are_the_least_squares_solution(labelled, ridge):
    X, y = UnitVariance().fit_transform(labelled[0]), labelled[1]
    machine = ELM(hidden=200, ridge=ridge, random_state=0).fit(X, y)
    layer = expit(X @ machine.neurons_[:, :-1].T + machine.neurons_[:, -1])
    inverse = np.linalg.solve(layer.T @ layer + ridge * np.eye(200), layer.T) if ridge else np.linalg.pinv(layer)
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
