"""launchers."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from fer_bench.cli.shared import say
from fer_bench.core.errors import InputError
from fer_bench.core.files import replacing

_NAMES = ("Dockerfile", "Dockerfile.dockerignore", "compose.yaml", "rayjob.yaml", "start-ray.sh", "sweep.sbatch")

Parent = Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to make the folder.")]


def launchers(parent: Parent = Path()) -> None:
    """Write the launchers for Slurm, KubeRay and Docker Compose to DIR/docker."""
    folder = parent.expanduser() / "docker"
    shipped = {folder / name: (files("fer_bench.docker") / name).read_bytes() for name in _NAMES}
    if edited := [path.name for path, content in shipped.items() if path.exists() and path.read_bytes() != content]:
        raise InputError(
            f"{folder} has other versions of {', '.join(edited)}, so nothing was written. "
            "Move them away, or name another folder."
        )
    for path, content in shipped.items():
        with replacing(path) as file:
            file.write(content)
    (folder / "start-ray.sh").chmod(0o755)
    say(f"Wrote {', '.join(_NAMES)} to {folder}.")
