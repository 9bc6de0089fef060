"""What each worker of a local Ray imports as it starts."""

from fer_bench.core.imports import lasting_imports

with lasting_imports():
    import fer_bench.execution.attempts
    import fer_bench.execution.on_ray.runner  # noqa: F401
