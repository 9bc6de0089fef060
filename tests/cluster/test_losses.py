import pytest

from fer_bench.execution.on_ray.losses import cause_of_loss


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("1 worker(s) were killed due to the node running low on memory.", "its node ran out of memory"),
        (
            "The actor is dead because its worker process has died. Some causes: killed by the OOM killer",
            "its worker crashed or was killed",
        ),
        ("The actor died because its node has died.", "its node left the cluster"),
        ("Failure # 1\nObjectLostError: it is gone\n", "Ray stopped it (ObjectLostError: it is gone)"),
        ("", "Ray stopped it (no reason given)"),
    ],
)
def test_memory_is_blamed_only_when_ray_measured_it(error, cause):
    assert cause_of_loss(error) == cause
