"""A local Ray that does not start."""

import pytest

from fer_bench.core.errors import InputError
from fer_bench.execution.on_ray.session import local_ray


@pytest.mark.slow
def test_it_is_an_error_with_a_way_out(monkeypatch):
    def time_out(*arguments):
        raise RuntimeError("The current node timed out during startup.")

    monkeypatch.setattr("fer_bench.execution.on_ray.private.start_local_ray", time_out)
    with pytest.raises(InputError, match=r"timed out during startup(.|\n)*--workers 0"), local_ray(1):
        pass
