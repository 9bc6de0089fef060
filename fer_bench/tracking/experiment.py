"""One MLflow experiment, brought into line with the result files."""

import json
import time
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from fer_bench.analysis.boards import Board, BoardKey, boards_so_far
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.comparison import comparisons
from fer_bench.core.cache import fingerprint
from fer_bench.results.schema import RowPlan, SweepRecord
from fer_bench.results.store import Store
from fer_bench.tracking import tags
from fer_bench.tracking.contents import (
    REVISION,
    Contents,
    FinishedRun,
    Standing,
    finished_run,
    is_of_study,
    naming_params,
    row_contents,
    start_of,
    study_metrics,
)
from fer_bench.tracking.destination import Destination
from fer_bench.tracking.labels import COLOURS, colour_at, description, run_name
from fer_bench.tracking.private import Database, insert_runs
from fer_bench.tracking.quiet import quiet_mlflow
from fer_bench.tracking.retiring import is_active, make_way, retire
from fer_bench.tracking.views import VIEW_TAG, is_ours, saved_views

with quiet_mlflow():
    from mlflow import MlflowException
    from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag, ViewType

# Writes a row's plots into a folder.
Plotter: TypeAlias = Callable[[Row, Path], None]

_FOLDERS, _DESCRIPTION = "fer_bench.folders", "mlflow.note.content"
# A hash of the description as we wrote it. One that differs is the user's.
_DESCRIBED = "fer_bench.description"


@dataclass
class _Run:
    """What a sync needs of a run. `tags.py` explains those that are tags."""

    id: str
    start: int
    active: bool = True
    status: str = "RUNNING"
    stamp: str = ""
    parent: str | None = None
    colour: str = ""
    waiting: bool = False
    studies: str = ""
    study_names: frozenset[str] = frozenset()

    @classmethod
    def of(cls, run: Run) -> "_Run":
        found = run.data.tags
        return cls(
            id=run.info.run_id,
            start=run.info.start_time,
            active=is_active(run),
            status=run.info.status,
            stamp=found.get(tags.STAMP, ""),
            parent=found.get(tags.PARENT),
            colour=found.get(tags.COLOUR, ""),
            waiting=tags.WAITING in found,
            studies=found.get(tags.STUDIES, ""),
            study_names=frozenset(filter(is_of_study, run.data.metrics)),
        )


class Experiment:
    """It has a run for each row of one or more folders, and a child run for each job.

    Runs are found again by a tag, so syncing twice, or after a crash, never makes a second one.
    """

    def __init__(self, stores: Sequence[Store], destination: Destination, plot: Plotter) -> None:
        self._sweeps = [(store, store.sweep()) for store in stores]
        self.destination, self._client, self._plot = destination, destination.client(), plot
        self._database = Database(destination.uri, str(destination.artifacts)) if destination.database else None
        self._boards = boards_so_far(stores)
        self._plans = [plan for _, sweep in self._sweeps for plan in sweep.rows]
        self.views = saved_views(self._plans, {board.key: board.score_name for board in self._boards})
        self.id = self._open([sweep for _, sweep in self._sweeps], destination.artifacts)
        self._colours = _row_colours(self._plans)
        self._runs: dict[str, _Run] = {}
        self._has_replaced = False

    def update(self) -> None:
        """Add what is new, and delete the runs of rows and jobs that the sweeps no longer have."""
        self._runs = {key: _Run.of(run) for run in self._listed() if (key := run.data.tags.get(tags.KEY))}
        plans = {_row_key(plan): plan for plan in self._plans}
        keys: dict[str, dict[str, str]] = {}
        current = set(plans)
        for row_key, plan in plans.items():
            # Rows of two folders can share a job, and a run has one parent.
            keys[row_key] = {job: f"{job} {row_key}" if job in current else job for job in plan.job_ids}
            current.update(keys[row_key].values())
        failed = {store.folder: {failure.id for failure in store.failures()} for store, _ in self._sweeps}
        boards = {row: board for board in self._boards for row in board.rows}
        for row, standing in _standings(self._boards).items():
            # A sweep that was started again meanwhile may have other rows.
            if job_keys := keys.get(_row_key(row.plan)):
                has_failed = not failed[row.store.folder].isdisjoint(row.plan.job_ids)
                self._update_row(boards[row], row, standing, job_keys, has_failed)
        if self._has_replaced or any(
            run.active or run.waiting for key, run in self._runs.items() if key not in current
        ):
            retire(self._client, self._listed(), current)

    def _update_row(
        self, board: Board, row: Row, standing: Standing, job_keys: dict[str, str], has_failed: bool
    ) -> None:
        key, plan, first = _row_key(row.plan), row.plan, row.store.record(row.jobs[0].id)
        stamps = {job.id: f"{REVISION} {row.store.stamp(job.id)}" for job in row.jobs}
        stamp = fingerprint(stamps, plan.model_dump_json(), standing) if row.complete else ""
        studies = study_metrics(board, row) if row.complete else []
        if (parent := self._reusable(key, stamp, {name for name, _, _ in studies})) is None:
            own = {tags.KEY: key, tags.BOARD: BoardKey.of(plan).digest, tags.SWEEP: row.sweep.name, **_leak_tag(plan)}
            parent = self._create(run_name(plan, first.job, is_row=True), start_of(first), own)
            self._client.log_batch(parent.id, params=_as_params(naming_params(first.job)), synchronous=True)
        # Its place changes as rows are added. A colour that the user chose stays.
        if parent.colour != self._colours[key] and parent.colour in ("", *COLOURS):
            self._client.set_tag(parent.id, tags.COLOUR, self._colours[key])
        # Replayed jobs come in thousands, and are of interest only together.
        if not row.is_replayed:
            self._update_jobs(row, {job_keys[job]: (job, stamps[job]) for job in stamps}, parent.id)
        if stamp and parent.stamp != stamp:
            self._finish_row(row, standing, parent, stamp)
        elif not stamp and parent.status != (status := "FAILED" if has_failed else "RUNNING"):
            self._client.update_run(parent.id, status)
        if studies and parent.studies != (digest := fingerprint(studies)):
            # They change with other rows, so the run stays and gets new values. MLflow shows the latest.
            metrics = [Metric(name, value, int(1000 * time.time()), step) for name, value, step in studies]
            self._client.log_batch(parent.id, metrics, tags=[RunTag(tags.STUDIES, digest)], synchronous=True)

    def _update_jobs(self, row: Row, jobs: dict[str, tuple[str, str]], parent: str) -> None:
        """`jobs` has each one's id and stamp, by the key of its run."""
        new: list[FinishedRun] = []
        colours = {job_id: colour_at(place) for place, job_id in enumerate(row.plan.job_ids)}
        for key, (job_id, stamp) in jobs.items():
            run = self._reusable(key, stamp)
            if run and run.parent != parent:
                self._client.set_tag(run.id, tags.PARENT, parent)
            if run and run.stamp:
                continue
            own = {tags.KEY: key, tags.PARENT: parent, tags.COLOUR: colours[job_id], **_leak_tag(row.plan)}
            whole = finished_run(row.plan, row.store.record(job_id), own | {tags.STAMP: stamp})
            if run is None and self._database:
                new.append(whole)
            else:
                self._fill(run or self._create(whole.name, whole.start, own), whole.contents)
        if new and self._database:
            insert_runs(self._database, self.id, new)

    def _finish_row(self, row: Row, standing: Standing, run: _Run, stamp: str) -> None:
        data = row.data
        profile = json.dumps({"images": data.images, "subjects": data.subjects, "classes": len(data.classes)})
        dataset = Dataset(row.plan.dataset[:500], data.digest, "code", json.dumps({"tags": {}}), profile=profile)
        self._client.log_inputs(run.id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "evaluation")])])
        with TemporaryDirectory(prefix="fer_bench_") as folder:
            self._plot(row, Path(folder))
            self._client.log_artifacts(run.id, folder)
        contents = row_contents(row, row.records(), standing)
        self._fill(run, contents._replace(tags=contents.tags | {tags.STAMP: stamp}))

    def _reusable(self, key: str, stamp: str, study_names: Set[str] = frozenset()) -> _Run | None:
        """The run with that key, unless it shows other results, or a study's metric that is gone."""
        run = self._runs.get(key)
        if run and not run.active:
            self._client.restore_run(run.id)
        if run and (run.stamp not in ("", stamp) or not run.study_names <= study_names):
            # Its job ran again, or its rivals changed.
            make_way(self._client, run.id, key)
            self._has_replaced = True
            if not run.active:
                # What it held was handed over before, and may have been edited since.
                self._client.delete_run(run.id)
            return None
        return run

    def _create(self, name: str, start: int, own_tags: dict[str, str]) -> _Run:
        return _Run(self._client.create_run(self.id, start, own_tags, name).info.run_id, start)

    def _fill(self, run: _Run, contents: Contents) -> None:
        end = run.start + contents.milliseconds
        metrics = [Metric(name, value, end, step) for name, value, step in contents.metrics]
        own_tags = [RunTag(*pair) for pair in contents.tags.items()]
        self._client.set_terminated(run.id, end_time=end)
        self._client.log_batch(run.id, metrics, _as_params(contents.params), own_tags, synchronous=True)

    def _listed(self) -> Iterator[Run]:
        token = None
        while True:
            page = self._client.search_runs([self.id], run_view_type=ViewType.ALL, max_results=200, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _open(self, sweeps: list[SweepRecord], artifacts: str | None) -> str:
        folders = fingerprint(sorted(sweep.folder_id for sweep in sweeps))
        found = self._client.search_experiments(filter_string=f"tags.`{_FOLDERS}` = '{folders}'")
        wanted = {VIEW_TAG + key: view for key, view in self.views.items()}
        if not found or _has_our_description(found[0].tags):
            text = description(self._plans, self._boards)
            wanted |= {_DESCRIPTION: text, _DESCRIBED: fingerprint(text)}
        if not found:
            name = " + ".join(dict.fromkeys(sweep.name for sweep in sweeps))[:400]
            # Without its kind, MLflow opens an experiment on its traces.
            wanted |= {_FOLDERS: folders, "mlflow.experimentKind": "custom_model_development"}
            for free in (name, f"{name} ({folders[:6]})"):
                # Asking first would not do: another sweep of this name may start at the same moment.
                try:
                    return self._client.create_experiment(free, artifacts, wanted)
                except MlflowException as error:
                    if error.error_code != "RESOURCE_ALREADY_EXISTS":
                        raise
            return self._client.create_experiment(f"{name} ({folders[:6]}, {time.time():.0f})", artifacts, wanted)
        experiment = found[0]
        for key in filter(is_ours, experiment.tags.keys() - wanted.keys()):
            self._client.delete_experiment_tag(experiment.experiment_id, key)
        for key, value in wanted.items():
            if experiment.tags.get(key) != value:
                self._client.set_experiment_tag(experiment.experiment_id, key, value)
        return experiment.experiment_id


def _has_our_description(experiment_tags: dict[str, str]) -> bool:
    """Or none at all."""
    text = experiment_tags.get(_DESCRIPTION)
    return text is None or fingerprint(text) == experiment_tags.get(_DESCRIBED)


def _row_colours(plans: list[RowPlan]) -> dict[str, str]:
    """By key. The rows of a board get neighbouring ones, which are the easiest to tell apart."""
    by_board = sorted(plans, key=lambda plan: (plan.leaks, BoardKey.of(plan)))
    return {key: colour_at(place) for place, key in enumerate(dict.fromkeys(map(_row_key, by_board)))}


def _as_params(params: dict[str, str]) -> list[Param]:
    return [Param(*pair) for pair in params.items()]


def _standings(boards: list[Board]) -> dict[Row, Standing]:
    found = {row: Standing(board.metric) for board in boards for row in board.rows}
    for compared in comparisons(boards):
        reference = compared.reference.row.plan.sampler
        found |= {each.row: Standing(compared.board.metric, reference, each.speed_up) for each in compared.results}
    return found


def _row_key(plan: RowPlan) -> str:
    """A run gets its name and its board when it is made, so a row that changes either is a new one."""
    return fingerprint(REVISION, BoardKey.of(plan).digest, plan.key)


def _leak_tag(plan: RowPlan) -> dict[str, str]:
    return {tags.LEAKS: str(plan.leaks).lower()}
