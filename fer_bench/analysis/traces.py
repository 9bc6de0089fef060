"""A search's scores, by the parameters that it tried."""

from fer_bench.results.schema import Record


def numeric_parameter(record: Record, ending: str) -> str | None:
    """The full name of a tuned parameter whose values are positive numbers, wherever they had an effect."""
    for name, values in record.outcome.trace.params.items():
        tried = [value for value in values if value is not None]
        if name.endswith(f"__{ending}") and tried and all(isinstance(each, int | float) and each > 0 for each in tried):
            return name
    return None


def best_by(record: Record, names: list[str]) -> dict[tuple[float, ...], float]:
    """The best score for each setting of `names`, over the other parameters."""
    trace, best = record.outcome.trace, dict[tuple[float, ...], float]()
    settings = zip(*(trace.params.get(name, []) for name in names), strict=False)
    for point, score in zip(settings, trace.scores, strict=False):
        if score is not None and None not in point:
            best[point] = max(score, best.get(point, score))
    return best
