"""One MLflow experiment, brought into line with the result files."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag, ViewType

from fer_bench.analysis.rows import Row
from fer_bench.core.cache import fingerprint
from fer_bench.results.schema import Manifest, Record, RowPlan
from fer_bench.results.store import Store
from fer_bench.tracking.contents import Contents, job_contents, row_contents
from fer_bench.tracking.destination import Destination
from fer_bench.tracking.views import BOARD_TAG, VIEW_TAG, board_id, saved_views

# Writes a row's plots into a folder.
Plotter: TypeAlias = Callable[[Row, Path], None]

_FOLDERS, _KEY, _STAMP, _PARENT = ("fer_bench.folders", "fer_bench.key", "fer_bench.stamp", "mlflow.parentRunId")


@dataclass
class _Run:
    id: str
    active: bool = True
    # The result files that it shows. It is written last, so a run that was cut short is filled in again.
    stamp: str = ""
    parent: str | None = None
    status: str = "RUNNING"


class Experiment:
    """A sweep's experiment has a run per row and a child run per job. One across sweeps has only the rows.

    Runs are found again by a tag, so syncing twice, or after a crash, never makes a second one.
    """

    def __init__(self, stores: Sequence[Store], destination: Destination, plot: Plotter) -> None:
        self._sweeps = [(store, store.manifest()) for store in stores]
        self._client, self._plot = destination.client(), plot
        self.views = saved_views(row for _, manifest in self._sweeps for row in manifest.rows)
        self.id = self._open([manifest for _, manifest in self._sweeps], destination.artifacts)
        self._runs: dict[str, _Run] = {}

    def updates(self) -> Iterator[None]:
        """Do the syncing, and yield wherever it is safe to leave off."""
        self._runs = self._existing_runs()
        rows = {
            fingerprint(row.job_ids): (store, manifest, row)
            for store, manifest in self._sweeps
            for row in manifest.rows
        }
        current = {*rows, *(job_id for _, _, row in rows.values() for job_id in row.job_ids)}
        for key, run in self._runs.items():
            if run.active and key not in current:
                self._client.delete_run(run.id)
        finished = {store: store.finished_ids() for store, _ in self._sweeps}
        failed = {failure.id for store, _ in self._sweeps for failure in store.failures()}
        for key, (store, manifest, row) in rows.items():
            stamps = {job_id: store.stamp(job_id) for job_id in row.job_ids if job_id in finished[store]}
            if stamps:
                yield from self._update_row(key, store, manifest, row, stamps, not failed.isdisjoint(row.job_ids))

    def _update_row(
        self, key: str, store: Store, manifest: Manifest, plan: RowPlan, stamps: dict[str, str], has_failed: bool
    ) -> Iterator[None]:
        stamp = fingerprint(stamps) if len(stamps) == len(plan.job_ids) else ""
        tags = {BOARD_TAG: board_id(plan), "sweep": manifest.name, "leaks": str(plan.leaks).lower()}
        first_job = partial(store.record, next(iter(stamps)))
        parent = self._run(key, stamp, f"{plan.pipeline} / {plan.sampler}", tags, first_job)
        for job_id, job_stamp in stamps.items() if len(self._sweeps) == 1 else ():
            run = self._runs.get(job_id)
            if not (run and run.active and (run.stamp, run.parent) == (job_stamp, parent.id)):
                self._update_job(store, job_id, job_stamp, parent.id)
                yield
        if stamp and parent.stamp != stamp:
            records = [store.record(job_id) for job_id in stamps]
            row = Row.of(store, manifest, plan, records)
            profile = json.dumps(
                {"images": row.data.images, "subjects": row.data.subjects, "classes": len(row.data.classes)}
            )
            dataset = Dataset(plan.dataset[:500], row.data.digest, "code", json.dumps({"tags": {}}), profile=profile)
            self._client.log_inputs(parent.id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "evaluation")])])
            with TemporaryDirectory(prefix="fer_bench_") as folder:
                self._plot(row, Path(folder))
                self._client.log_artifacts(parent.id, folder)
            self._fill(parent, row_contents(row, records), stamp, max(record.finished_at for record in records))
            yield
        elif not stamp and parent.status != (status := "FAILED" if has_failed else "RUNNING"):
            self._client.update_run(parent.id, status)

    def _update_job(self, store: Store, job_id: str, stamp: str, parent: str) -> None:
        record = store.record(job_id)
        job = record.job
        name = f"{job.pipeline.name} / {job.sampler_name} / seed {job.seed} / fold {job.fold}"
        run = self._run(job_id, stamp, name, {_PARENT: parent}, lambda: record)
        if run.parent != parent:
            self._client.set_tag(run.id, _PARENT, parent)
        if run.stamp != stamp:
            self._fill(run, job_contents(record), stamp, record.finished_at)

    def _run(self, key: str, stamp: str, name: str, tags: dict[str, str], first_job: Callable[[], Record]) -> _Run:
        """`first_job` gives the start time, and is read only for a run that is new."""
        run = self._runs.get(key)
        if run and not run.active:
            self._client.restore_run(run.id)
        if run and run.stamp not in ("", stamp):
            # Its job ran again, and MLflow does not let parameters change.
            self._client.delete_tag(run.id, _KEY)
            self._client.delete_run(run.id)
            run = None
        if run is None:
            created = self._client.create_run(
                self.id, int(1000 * _start_of(first_job())), {_KEY: key, **tags}, name[:250]
            )
            run = _Run(created.info.run_id, parent=tags.get(_PARENT))
        return run

    def _fill(self, run: _Run, contents: Contents, stamp: str, finished: float) -> None:
        moment, params = int(1000 * finished), [Param(*pair) for pair in contents.params.items()]
        metrics = [Metric(name, value, moment, step) for name, value, step in contents.metrics]
        self._client.set_terminated(run.id, end_time=moment)
        self._client.log_batch(run.id, metrics, params, [RunTag(_STAMP, stamp)], synchronous=True)

    def _existing_runs(self) -> dict[str, _Run]:
        runs, token = {}, None
        while True:
            page = self._client.search_runs([self.id], run_view_type=ViewType.ALL, max_results=200, page_token=token)
            for run in page:
                if key := (tags := run.data.tags).get(_KEY):
                    active = run.info.lifecycle_stage == "active"
                    runs[key] = _Run(run.info.run_id, active, tags.get(_STAMP, ""), tags.get(_PARENT), run.info.status)
            if not (token := page.token):
                return runs

    def _open(self, manifests: list[Manifest], artifacts: str | None) -> str:
        folders = fingerprint(sorted(manifest.folder_id for manifest in manifests))
        found = self._client.search_experiments(filter_string=f"tags.`{_FOLDERS}` = '{folders}'")
        tags = {VIEW_TAG + key: view for key, view in self.views.items()}
        if not found:
            name = " + ".join(dict.fromkeys(manifest.name for manifest in manifests))[:400]
            names = (name, f"{name} ({folders[:6]})", f"{name} ({folders[:6]}, {time.time():.0f})")
            free = next(each for each in names if self._client.get_experiment_by_name(each) is None)
            # Without its kind, MLflow opens an experiment on its traces.
            tags |= {_FOLDERS: folders, "mlflow.experimentKind": "custom_model_development"}
            return self._client.create_experiment(free, artifacts, tags)
        experiment, ours = found[0], (f"{VIEW_TAG}leaderboard-", f"{VIEW_TAG}sampler_timing-")
        for key in experiment.tags.keys() - tags.keys():
            if key.startswith(ours):
                self._client.delete_experiment_tag(experiment.experiment_id, key)
        for key, view in tags.items() - experiment.tags.items():
            self._client.set_experiment_tag(experiment.experiment_id, key, view)
        return experiment.experiment_id


def _start_of(record: Record) -> float:
    costs = record.outcome.costs
    return record.finished_at - costs.search_seconds - costs.fit_seconds - costs.predict_seconds
