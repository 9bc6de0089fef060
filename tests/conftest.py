import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from support.marks import uses_something_slow

from fer_bench.core.threads import single_threaded
from fer_bench.datasets.rendered import synthetic
from fer_bench.faces.detection.mesh import MESH_FILE, MeshDetector
from fer_bench.faces.loading import faces_of
from fer_bench.features import gabor

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Mark the slow tests before `-m` chooses. Then put their files first, so that the workers end together."""
    for item in items:
        if not item.get_closest_marker("quick") and uses_something_slow(item):
            item.add_marker("slow")
    yield
    tests = Counter(item.path for item in items)
    slow = Counter(item.path for item in items if item.get_closest_marker("slow"))
    items.sort(key=lambda item: (-slow[item.path] / tests[item.path], item.path))


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test reads the user's cache, cluster or MLflow server."""
    with pytest.MonkeyPatch.context() as patch, single_threaded():
        patch.setenv("FER_BENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("FER_BENCH_DATA"):
        pytest.skip("FER_BENCH_DATA is not set")
    return Path(os.environ["FER_BENCH_DATA"])


@pytest.fixture(scope="session")
def mesh():
    """Tests download nothing, so the files must be in FER_BENCH_MODELS."""
    if not (os.environ.get("FER_BENCH_MODELS") and Path(os.environ["FER_BENCH_MODELS"], MESH_FILE.name).is_file()):
        pytest.skip("FER_BENCH_MODELS does not hold the face mesh")
    return MeshDetector()


@pytest.fixture(scope="session")
def faces():
    return faces_of(synthetic(people=12, takes=2))


@pytest.fixture(scope="session")
def labelled(faces):
    """Gabor features and class numbers."""
    return gabor(faces.images, grid=3).astype(np.float64), faces.class_numbers
