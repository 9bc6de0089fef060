"""A network's training as plain data, and the files from which it goes on."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fer_bench.core.files import replacing
from fer_bench.core.own_files import HASH
from fer_bench.jobs import Frozen
from fer_bench.results.predictions import PackedArray


class Epoch(NamedTuple):
    # The mean over its batches of what training lowers.
    loss: float
    # The cross-entropy, and the job's metric. None for a training with no validation faces.
    validation_loss: float | None
    validation_score: float | None
    cpu_seconds: float


class Training(Frozen):
    """One candidate on one split, as far as it has come."""

    # A hash of the two.
    key: str
    planned_epochs: int
    validation_faces: int = 0
    epochs: list[Epoch] = []
    # The one whose weights are used, counted from 1, and its probabilities for the validation faces.
    kept_epoch: int = 0
    probabilities: PackedArray | None = None
    # Its weights may depend on these two. The device is named with the precision, as in "cpu, bfloat16".
    device: str
    threads: int
    # Why it can go no further.
    failure: str = ""

    @property
    def is_finished(self) -> bool:
        return len(self.epochs) == self.planned_epochs

    @property
    def cpu_seconds(self) -> float:
        return sum(each.cpu_seconds for each in self.epochs)


class Checkpoint(NamedTuple):
    training: Training
    # In safetensors' format: all that the next epoch needs or, at the end, the kept weights. Empty once it is let go.
    state: bytes


class Checkpoints:
    """A job's folder of them. Each is a zip, whose checksums show damage. A damaged one only costs its time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, checkpoint: Checkpoint) -> None:
        with replacing(self.folder / f"{checkpoint.training.key}.zip") as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr("training.json", checkpoint.training.model_dump_json())
            archive.writestr("state.safetensors", checkpoint.state)

    def read(self) -> Iterator[Checkpoint]:
        for path in self._files():
            with suppress(zipfile.BadZipFile, EOFError, KeyError, ValueError), zipfile.ZipFile(path) as archive:
                training = Training.model_validate_json(archive.read("training.json"))
                yield Checkpoint(training, archive.read("state.safetensors"))

    def clear(self, but: str | None = None) -> None:
        """`but` is the key of one to keep. What a killed run left half written goes too."""
        for path in [*self._files(), *self.folder.glob(".*.zip.*.partial")]:
            if path.stem != but:
                path.unlink()
        with suppress(OSError):
            self.folder.rmdir()
            self.folder.parent.rmdir()

    def _files(self) -> list[Path]:
        return [path for path in sorted(self.folder.glob("*.zip")) if re.fullmatch(HASH, path.stem)]
