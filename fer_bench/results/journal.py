"""A running job's scored batches, from which it continues after a crash."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from fer_bench.results.outcome import ScoredBatch


class Journal:
    """Each line is a checksum and a batch. A line that is damaged or cut short only costs its batch's time."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, batches: Iterable[ScoredBatch]) -> None:
        self.path.parent.mkdir(exist_ok=True)
        lines = (batch.model_dump_json().encode() for batch in batches)
        with self.path.open("ab") as file:
            # The line break comes first, to close whatever a crash left open.
            file.write(b"".join(b"\n%08x %b" % (zlib.crc32(line), line) for line in lines))

    def read(self) -> list[ScoredBatch]:
        """The unbroken run of batches from the first proposal on. A later attempt's batches replace earlier ones."""
        batches: list[ScoredBatch] = []
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            checksum, _, content = line.partition(b" ")
            if content and checksum == b"%08x" % zlib.crc32(content):
                batch = ScoredBatch.model_validate_json(content)
                while batches and batches[-1].start >= batch.start:
                    batches.pop()
                if batch.start == (batches[-1].start + batches[-1].proposals if batches else 0):
                    batches.append(batch)
        return batches
