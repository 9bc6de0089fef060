"""A running job's checkpoints. Their states wait in nameless files, which go with the process however it ends."""

import threading
from collections.abc import Callable, Iterable
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from fer_bench.results.training import Checkpoint, Training


class Earlier(NamedTuple):
    """A checkpoint of an earlier attempt. Its state is fetched only if it is needed."""

    training: Training
    state: Callable[[], bytes]

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "Earlier":
        return cls(checkpoint.training, lambda: checkpoint.state)


class Shelf:
    """`keep` is given each new checkpoint, to take it somewhere safe. Threads may share a shelf, but not a key."""

    def __init__(
        self, earlier: Iterable[Earlier] = (), keep: Callable[[Checkpoint], None] = lambda checkpoint: None
    ) -> None:
        self._earlier, self._keep = {each.training.key: each for each in earlier}, keep
        self.trainings = {key: each.training for key, each in self._earlier.items()}
        self._files: dict[str, IO[bytes]] = {}
        self._lock = threading.Lock()

    def put(self, checkpoint: Checkpoint) -> None:
        key = checkpoint.training.key
        with self._lock:
            self.trainings[key] = checkpoint.training
            self._earlier.pop(key, None)
            if key in self._files:
                self._files.pop(key).close()
            if checkpoint.state:
                self._files[key] = TemporaryFile()  # noqa: SIM115
                self._files[key].write(checkpoint.state)
            self._keep(checkpoint)

    def get(self, key: str) -> Checkpoint | None:
        """None unless it has a state to go on from."""
        if file := self._files.get(key):
            file.seek(0)
            return Checkpoint(self.trainings[key], file.read())
        state = self._earlier[key].state() if key in self._earlier else b""
        return Checkpoint(self.trainings[key], state) if state else None

    def let_go(self, key: str) -> None:
        """Of its state. Its scores stay."""
        if key in self._files or key in self._earlier:
            self.put(Checkpoint(self.trainings[key], b""))

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()
