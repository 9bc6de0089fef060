"""How each job's network was trained. Programs get every epoch."""

from itertools import groupby

from fer_bench.analysis.studies.study import Line, RowLines, lines_of
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports import tables
from fer_bench.reports.tables import Section
from fer_bench.reports.tables.studies import board_section

_FEW_FACES = 50


def sections(found: list[RowLines]) -> list[Section]:
    jobs = groupby(lines_of(found), lambda line: (line["pipeline"], line["sampler"], line["seed"], line["fold"]))
    lines = [_kept(list(epochs)) for _, epochs in jobs]
    columns = [
        *(tables.number(name.title(), name) for name in ("seed", "fold") if len({line[name] for line in lines}) > 1),
        tables.number("Epochs", "epochs"),
        tables.number("Kept", "epoch"),
        tables.number("Loss", "loss", "{:.2f}".format),
        tables.share("Validation %", "validation_score"),
        tables.number("Of faces", "validation_faces"),
        tables.number("CPU time", "cpu_seconds", tables.duration),
    ]
    places = dict.fromkeys(
        f"{line['device']}, with {line['threads']} thread{'s' * (line['threads'] > 1)}" for line in lines
    )
    notes = [
        f"Loss and validation {METRIC_NAMES[found[0].row.metric].words} are those of the kept epoch, whose weights "
        "were tested. The validation faces are held out of the training fold, so their score is not a result.",
        f"Trained on: {'; '.join(places)}.",
    ]
    section = board_section("Training", "The training of each fold's network", found, columns, notes, lines)
    if 0 < (fewest := min(line["validation_faces"] for line in lines)) < _FEW_FACES:
        section.advice.append(
            f"As few as {fewest} faces validate, which tells candidates apart poorly. To tune on a small set, give the "
            "protocol inner_folds."
        )
    return [section]


def _kept(epochs: list[Line]) -> Line:
    kept = next(line for line in epochs if line["kept"])
    return kept | {"epochs": len(epochs), "cpu_seconds": sum(line["cpu_seconds"] for line in epochs)}
