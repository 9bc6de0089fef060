import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from fer_bench import estimators
from fer_bench.core.errors import InputError

SMALL = {"ELM": {"hidden": 30}, "BPNetwork": {"hidden": 8, "max_iter": 40}, "Autoencoder": {"epochs": 2}}
# scikit-learn's checks bring rows of their own, and window kernels take only faces.
GENERAL = [name for name in estimators.__all__ if name != "WindowKernels"]
VARIANTS = [getattr(estimators, name)(**SMALL.get(name, {})) for name in GENERAL] + [
    estimators.ELM(hidden=30, ridge=0),
    estimators.KernelSVM(kernel="linear"),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", VARIANTS, ids=repr)
def test_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert results
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize("name", ["KernelSVM", "ShrinkageLDA", "ExactPCA", "UnitVariance"])
def test_a_clean_array_skips_the_checks_and_gives_what_a_checked_list_does(name):
    X, y = np.random.default_rng(0).normal(size=(30, 5)), np.arange(30) % 3
    quick, checked = getattr(estimators, name)().fit(X, y), getattr(estimators, name)().fit(X.tolist(), y.tolist())
    method = "transform" if hasattr(quick, "transform") else "decision_function"
    np.testing.assert_array_equal(getattr(quick, method)(X), getattr(checked, method)(X.tolist()))
    for bad, message in ((X[:, :4], "4 features"), (np.where(X > 2, np.nan, X), "NaN")):
        with pytest.raises(ValueError, match=message):
            getattr(quick, method)(bad)


def test_a_bad_parameter_is_named():
    with pytest.raises(InputError, match="C is -1"):
        estimators.KernelSVM(C=-1).fit(np.eye(4), [0, 1, 0, 1])
