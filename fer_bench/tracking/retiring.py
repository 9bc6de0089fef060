"""Deleting the runs that are out of date, without losing what their user added.

MLflow cannot change a run's parameters or remove a metric, so a run whose contents change is made again.
"""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from fer_bench.tracking import tags
from fer_bench.tracking.contents import is_of_study
from fer_bench.tracking.labels import COLOURS, is_our_name
from fer_bench.tracking.quiet import quiet_mlflow

with quiet_mlflow():
    from mlflow import MlflowClient
    from mlflow.entities import Run

# The parameters that say which row, or which of its jobs, a run shows.
_NAMES = ("dataset", "protocol", "pipeline", "sampler", "seed", "fold")
_OUR_PLOT = "confusion."
_REPLACED = " replaced "


@dataclass(frozen=True)
class Additions:
    """What a user gave one of our runs."""

    # With its name, description and colour, which MLflow keeps as tags.
    tags: dict[str, str]
    metrics: list[str]
    files: list[str]
    # The ids of the user's runs below it.
    children: list[str]

    def __bool__(self) -> bool:
        return bool(self.tags or self.metrics or self.files or self.children)

    @classmethod
    def of(cls, client: MlflowClient, run: Run, children: list[str]) -> "Additions":
        files = [each.path for each in client.list_artifacts(run.info.run_id) if not each.path.startswith(_OUR_PLOT)]
        return cls(_added_tags(run), _added_metrics(run), files, children)

    def copy(self, client: MlflowClient, source: str, target: str) -> None:
        """Doing it twice does no harm."""
        for key, value in self.tags.items():
            client.set_tag(target, key, value)
        for name in self.metrics:
            client.log_batch(target, client.get_metric_history(source, name), synchronous=True)
        for path in self.files:
            with TemporaryDirectory(prefix="fer_bench_") as folder:
                client.download_artifacts(source, path, folder)
                client.log_artifacts(target, folder)
        for child in self.children:
            client.set_tag(child, tags.PARENT, target)


def make_way(client: MlflowClient, run_id: str, key: str) -> None:
    """Free a run's key for the one that replaces it. It stays until `retire`, which a later sync may do."""
    client.set_tag(run_id, tags.KEY, f"{key}{_REPLACED}{run_id}")


def retire(client: MlflowClient, runs: Iterable[Run], current: Set[str]) -> None:
    """Delete those of our runs whose keys are not `current`.

    A user's additions go to the run with the same key or else the same names, now or once there is one.
    """
    outgoing, by_key, by_names, children = [], {}, defaultdict(list), defaultdict(list)
    for run in runs:
        run_id, key = run.info.run_id, run.data.tags.get(tags.KEY)
        if key is not None and key not in current:
            if is_active(run) or tags.WAITING in run.data.tags:
                outgoing.append(run)
        elif is_active(run) and key is None:
            children[run.data.tags.get(tags.PARENT)].append(run_id)
        elif is_active(run):
            by_key[key] = run_id
            by_names[_names(run)].append(run_id)
    # Of two that have one successor, the later has the last word.
    for run in sorted(outgoing, key=is_active):
        namesakes = by_names[_names(run)]
        only_namesake = namesakes[0] if len(namesakes) == 1 else None
        successor = by_key.get(run.data.tags[tags.KEY].partition(_REPLACED)[0], only_namesake)
        if successor or is_active(run):
            _retire_one(client, run, successor, children[run.info.run_id])


def is_active(run: Run) -> bool:
    return run.info.lifecycle_stage == "active"


def _retire_one(client: MlflowClient, run: Run, successor: str | None, children: list[str]) -> None:
    run_id, additions = run.info.run_id, Additions.of(client, run, children)
    if not is_active(run):
        # A deleted run's tags cannot be changed.
        client.restore_run(run_id)
    if successor:
        additions.copy(client, run_id, successor)
        if tags.WAITING in run.data.tags:
            client.delete_tag(run_id, tags.WAITING)
    elif additions:
        client.set_tag(run_id, tags.WAITING, "true")
    client.delete_run(run_id)


def _names(run: Run) -> tuple[str | None, ...]:
    return tuple(map(run.data.params.get, _NAMES))


def _added_tags(run: Run) -> dict[str, str]:
    added = {key: value for key, value in run.data.tags.items() if not tags.is_ours(key)}
    if added.get(tags.COLOUR) in COLOURS:
        del added[tags.COLOUR]
    if is_our_name(added.get(tags.NAME, ""), run.data.params):
        del added[tags.NAME]
    return added


def _added_metrics(run: Run) -> list[str]:
    """Ours are written when the run is filled in, and all dated at the end of its job, before anybody could add one."""
    dates = {metric.key: metric.timestamp for metric in run.data.to_proto().metrics if not is_of_study(metric.key)}
    ours = min(dates.values(), default=None) if tags.STAMP in run.data.tags else None
    return [name for name, date in dates.items() if date != ours]
