import shutil

import pytest

from fer_bench.tracking.destination import Destination


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Gives a folder a copy of one new MLflow database, because making one takes seconds."""
    original = Destination(tmp_path_factory.mktemp("mlflow"), None)
    original.client()

    def copy_into(folder):
        folder.mkdir(exist_ok=True)
        shutil.copy(original.database, folder)
        return folder

    return copy_into
