"""One MLflow experiment, brought into line with the result files."""

import json
import time
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from fer_bench.analysis.boards import Board, BoardKey, boards_so_far
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.comparison import comparisons
from fer_bench.analysis.studies import STUDIES
from fer_bench.core.cache import fingerprint
from fer_bench.results.schema import RowPlan, SweepRecord
from fer_bench.results.store import Store
from fer_bench.tracking.contents import (
    REVISION,
    Contents,
    FinishedRun,
    Standing,
    finished_run,
    row_contents,
    run_name,
    start_of,
    study_metrics,
)
from fer_bench.tracking.destination import Destination
from fer_bench.tracking.private import Database, insert_runs
from fer_bench.tracking.quiet import quiet_mlflow
from fer_bench.tracking.views import BOARD_TAG, VIEW_TAG, is_ours, saved_views

with quiet_mlflow():
    from mlflow import MlflowException
    from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag, ViewType

# Writes a row's plots into a folder.
Plotter: TypeAlias = Callable[[Row, Path], None]

_FOLDERS, _KEY, _STAMP, _PARENT = ("fer_bench.folders", "fer_bench.key", "fer_bench.stamp", "mlflow.parentRunId")
_STUDIES, _OF_STUDIES = "fer_bench.studies", tuple(f"{name}/" for name in STUDIES)


@dataclass
class _Run:
    id: str
    start: int
    active: bool = True
    # The result files that it shows. It is written last, so a run that was cut short is filled in again.
    stamp: str = ""
    parent: str | None = None
    status: str = "RUNNING"
    # A hash of the studies' metrics that it has, and their names.
    studies: str = ""
    study_names: frozenset[str] = frozenset()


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
        self._runs: dict[str, _Run] = {}

    def update(self) -> None:
        """Add what is new, and delete the runs of rows and jobs that the sweeps no longer have."""
        self._runs, plans = self._existing_runs(), {_row_key(plan): plan for plan in self._plans}
        keys: dict[str, dict[str, str]] = {}
        current = set(plans)
        for row_key, plan in plans.items():
            # Rows of two folders can share a job, and a run has one parent.
            keys[row_key] = {job: f"{job} {row_key}" if job in current else job for job in plan.job_ids}
            current.update(keys[row_key].values())
        for key, run in self._runs.items():
            if run.active and key not in current:
                self._client.delete_run(run.id)
        failed = {store.folder: {failure.id for failure in store.failures()} for store, _ in self._sweeps}
        boards = {row: board for board in self._boards for row in board.rows}
        for row, standing in _standings(self._boards).items():
            # A sweep that was started again meanwhile may have other rows.
            if job_keys := keys.get(_row_key(row.plan)):
                has_failed = not failed[row.store.folder].isdisjoint(row.plan.job_ids)
                self._update_row(boards[row], row, standing, job_keys, has_failed)

    def _update_row(
        self, board: Board, row: Row, standing: Standing, job_keys: dict[str, str], has_failed: bool
    ) -> None:
        key, plan, first = _row_key(row.plan), row.plan, row.store.record(row.jobs[0].id)
        stamps = {job.id: f"{REVISION} {row.store.stamp(job.id)}" for job in row.jobs}
        stamp = fingerprint(stamps, plan.model_dump_json(), standing) if row.complete else ""
        studies = study_metrics(board, row) if row.complete else []
        if (parent := self._reusable(key, stamp, {name for name, _, _ in studies})) is None:
            tags = {_KEY: key, BOARD_TAG: BoardKey.of(plan).digest, "sweep": row.sweep.name, **_leak_tag(plan)}
            parent = self._create(run_name(plan, first.job, is_row=True), start_of(first), tags)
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
            self._client.log_batch(parent.id, metrics, tags=[RunTag(_STUDIES, digest)], synchronous=True)

    def _update_jobs(self, row: Row, jobs: dict[str, tuple[str, str]], parent: str) -> None:
        """`jobs` has each one's id and stamp, by the key of its run."""
        new: list[FinishedRun] = []
        for key, (job_id, stamp) in jobs.items():
            run = self._reusable(key, stamp)
            if run and run.parent != parent:
                self._client.set_tag(run.id, _PARENT, parent)
            if run and run.stamp:
                continue
            tags = {_KEY: key, _PARENT: parent, **_leak_tag(row.plan)}
            whole = finished_run(row.plan, row.store.record(job_id), tags | {_STAMP: stamp})
            if run is None and self._database:
                new.append(whole)
            else:
                self._fill(run or self._create(whole.name, whole.start, tags), whole.contents)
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
        self._fill(run, contents._replace(tags=contents.tags | {_STAMP: stamp}))

    def _reusable(self, key: str, stamp: str, study_names: Set[str] = frozenset()) -> _Run | None:
        """The run with that key, unless it shows other results, or a study's metric that is gone."""
        run = self._runs.get(key)
        if run and not run.active:
            self._client.restore_run(run.id)
        if run and (run.stamp not in ("", stamp) or not run.study_names <= study_names):
            # Its job ran again or its rivals changed, and MLflow does not let parameters change.
            self._client.delete_tag(run.id, _KEY)
            self._client.delete_run(run.id)
            return None
        return run

    def _create(self, name: str, start: int, tags: dict[str, str]) -> _Run:
        return _Run(self._client.create_run(self.id, start, tags, name).info.run_id, start)

    def _fill(self, run: _Run, contents: Contents) -> None:
        end = run.start + contents.milliseconds
        metrics = [Metric(name, value, end, step) for name, value, step in contents.metrics]
        params = [Param(*pair) for pair in contents.params.items()]
        tags = [RunTag(*pair) for pair in contents.tags.items()]
        self._client.set_terminated(run.id, end_time=end)
        self._client.log_batch(run.id, metrics, params, tags, synchronous=True)

    def _existing_runs(self) -> dict[str, _Run]:
        runs, token = {}, None
        while True:
            page = self._client.search_runs([self.id], run_view_type=ViewType.ALL, max_results=200, page_token=token)
            for run in page:
                info, tags = run.info, run.data.tags
                if key := tags.get(_KEY):
                    active, stamp = info.lifecycle_stage == "active", tags.get(_STAMP, "")
                    runs[key] = _Run(info.run_id, info.start_time, active, stamp, tags.get(_PARENT), info.status)
                    runs[key].studies = tags.get(_STUDIES, "")
                    runs[key].study_names = frozenset(name for name in run.data.metrics if name.startswith(_OF_STUDIES))
            if not (token := page.token):
                return runs

    def _open(self, sweeps: list[SweepRecord], artifacts: str | None) -> str:
        folders = fingerprint(sorted(sweep.folder_id for sweep in sweeps))
        found = self._client.search_experiments(filter_string=f"tags.`{_FOLDERS}` = '{folders}'")
        tags = {VIEW_TAG + key: view for key, view in self.views.items()}
        if not found:
            name = " + ".join(dict.fromkeys(sweep.name for sweep in sweeps))[:400]
            # Without its kind, MLflow opens an experiment on its traces.
            tags |= {_FOLDERS: folders, "mlflow.experimentKind": "custom_model_development"}
            for free in (name, f"{name} ({folders[:6]})"):
                # Asking first would not do: another sweep of this name may start at the same moment.
                try:
                    return self._client.create_experiment(free, artifacts, tags)
                except MlflowException as error:
                    if error.error_code != "RESOURCE_ALREADY_EXISTS":
                        raise
            return self._client.create_experiment(f"{name} ({folders[:6]}, {time.time():.0f})", artifacts, tags)
        experiment = found[0]
        for key in filter(is_ours, experiment.tags.keys() - tags.keys()):
            self._client.delete_experiment_tag(experiment.experiment_id, key)
        for key, view in tags.items() - experiment.tags.items():
            self._client.set_experiment_tag(experiment.experiment_id, key, view)
        return experiment.experiment_id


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
    return {"leaks": str(plan.leaks).lower()}
