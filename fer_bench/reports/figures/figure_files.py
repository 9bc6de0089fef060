"""A report's folder of figures: what the files are called, and which of them a later report may delete."""

import json
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from fer_bench.analysis.boards import Board
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import printable
from fer_bench.core.files import replacing
from fer_bench.core.own_files import FIGURE_LEDGER
from fer_bench.reports.figures.drawing import PRINT_DPI, Drawing, encoded
from fer_bench.reports.formats import as_csv

# File systems allow 255 for the whole name.
_NAME_PART_BYTES = 48


class SavedFigure(NamedTuple):
    caption: str
    svg: bytes
    inches_wide: float
    # Addresses relative to the page, by the file's ending.
    links: dict[str, str]


class FigureFolder:
    """It keeps a ledger of the files that it wrote, with their checksums, and deletes no other."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._checksums: dict[str, str] = {}
        if not (path / FIGURE_LEDGER).exists():
            # By its ledger the folder is known to hold no data, even if the report is cut short.
            self._write_ledger()

    def save(self, drawing: Drawing, board: Board | None) -> SavedFigure:
        """As PDF, PNG and CSV. `board` is None for a figure of several."""
        caption, stem = _caption(drawing, board), _stem(drawing, board)
        if f"{stem}.pdf" in self._checksums:
            # Two folders gave one name to different pipelines.
            stem += f"_{fingerprint(drawing.data)[:6]}"
        figure = drawing.figure
        contents = {"png": encoded(figure, "png", PRINT_DPI)}
        # The layout is settled, and working it out again would take half of each further save.
        figure.set_layout_engine(None)
        contents["pdf"] = encoded(figure, "pdf", PRINT_DPI, {"Title": printable(caption)})
        contents["csv"] = as_csv(drawing.data).encode()
        for ending, content in contents.items():
            with replacing(self.path / f"{stem}.{ending}") as file:
                file.write(content)
            self._checksums[f"{stem}.{ending}"] = sha256(content).hexdigest()
        links = {ending: quote(f"{self.path.name}/{stem}.{ending}") for ending in contents}
        return SavedFigure(caption, encoded(figure, "svg"), figure.get_figwidth(), links)

    def remove_stale(self) -> None:
        """Delete what an earlier report wrote and this one did not, unless it was changed since."""
        earlier = {}
        with suppress(FileNotFoundError, ValueError, TypeError):
            earlier = dict(json.loads((self.path / FIGURE_LEDGER).read_bytes()))
        for path in self.path.glob("*"):
            is_stale = path.name in earlier and path.name not in self._checksums and path.is_file()
            if is_stale and sha256(path.read_bytes()).hexdigest() == earlier[path.name]:
                path.unlink()
        self._write_ledger()

    def _write_ledger(self) -> None:
        with replacing(self.path / FIGURE_LEDGER) as file:
            file.write(json.dumps(self._checksums, indent=1).encode())


def _caption(drawing: Drawing, board: Board | None) -> str:
    if board is None:
        return drawing.caption
    subject = f"{drawing.subject} on " if drawing.subject else ""
    leak = " This protocol leaks." if board.plan.leaks else ""
    return f"{subject}{board.title}. {drawing.caption}{leak}"


def _stem(drawing: Drawing, board: Board | None) -> str:
    """It depends on nothing else in the report. The hash tells apart what the shortened words do not."""
    words, identity = [drawing.subject, drawing.kind], [drawing.subject, drawing.kind, drawing.pipeline_digest]
    if board:
        plan = board.plan
        protocol = re.sub(r",? ?leaks[^,)]*", "", plan.protocol)
        words = [plan.dataset, protocol, "LEAKS" if plan.leaks else "", *words]
        identity.append(board.key.digest)
    short = (each.encode(errors="ignore")[:_NAME_PART_BYTES].decode(errors="ignore") for each in words)
    parts = (re.sub(r"[^\w+]+", "_", each).strip("_") for each in short)
    return "-".join([*filter(None, parts), fingerprint(identity)[:6]])
