"""The work before the jobs: finding the faces and computing the features, on the workers unless they are few."""

import logging
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, cast

import numpy as np
from rich.progress import Progress, TaskID

from fer_bench.core.errors import some
from fer_bench.core.mapping import map_here
from fer_bench.core.row_cache import Rows
from fer_bench.core.scores import Failure
from fer_bench.execution.pieces import Shared
from fer_bench.execution.workers import Workers
from fer_bench.faces.geometry import DOUBTFUL, NO_FACE, locate_all, placements_of
from fer_bench.faces.samples import Samples
from fer_bench.faces.view import View
from fer_bench.features.extraction import extract
from fer_bench.features.extractor import BatchFunction
from fer_bench.features.tables import TableKey, TableRequest
from fer_bench.jobs import PipelineSpec
from fer_bench.learners.inputs import requested_tables, table_requests, widths_of
from fer_bench.planning.plan import Plan

_FEW_ROWS = 2000

logger = logging.getLogger(__name__)


class Features(NamedTuple):
    """A pipeline's features on one data set."""

    tables: dict[TableKey, Shared]
    widths: list[int]
    seconds: float
    # Those of the test faces under the sweep's corruptions. Their failure costs no job its plain result.
    corrupted: dict[TableKey, Shared] | Failure


class Preparation:
    """Of one data set."""

    def __init__(self, plan: Plan, dataset: str, workers: Workers, progress: Progress) -> None:
        self._plan, self._dataset, self._faces = plan, dataset, plan.faces[dataset]
        self._workers, self._progress = workers, progress
        self._bar: TaskID | None = None

    def placements(self) -> dict[str, int]:
        """How many faces were placed in each way; nothing for a set that is not aligned."""
        faces = self._faces
        if faces.framing.alignment is None:
            return {}
        advance = self._announce("Finding faces", len(faces))
        found = placements_of(locate_all(faces.photos, faces.framing.alignment.detector, self._workers.map, advance))
        self._end_step()
        if missed := faces.names[np.isin(found, (NO_FACE, DOUBTFUL))].tolist():
            message = "%s: no face was found in %d images, which are used whole: %s."
            logger.warning(message, self._dataset, len(missed), some(missed))
        return dict(Counter(found.tolist()))

    def features(self, pipelines: list[PipelineSpec]) -> dict[str, Features | Failure]:
        """By the pipeline's name. Each table is computed and shared once, however many pipelines use it."""
        requests = {pipeline.name: self._requests(pipeline) for pipeline in pipelines}
        corrupted = {pipeline.name: self._corrupted_requests(pipeline) for pipeline in pipelines}
        found = self.extracted([request for each in (*requests.values(), *corrupted.values()) for request in each])
        share = cache(lambda key: self._workers.share_table(cast(Rows, found[key])))
        features: dict[str, Features | Failure] = {}
        for pipeline in pipelines:
            if isinstance(tables := requested_tables(requests[pipeline.name], found), Failure):
                features[pipeline.name] = tables
                continue
            others = requested_tables(corrupted[pipeline.name], found)
            features[pipeline.name] = Features(
                tables={key: share(key) for key in tables},
                widths=widths_of(pipeline, tables),
                seconds=sum(rows.seconds for rows in tables.values()),
                corrupted=others if isinstance(others, Failure) else {key: share(key) for key in others},
            )
        return features

    def extracted(self, requests: list[TableRequest]) -> dict[TableKey, Rows | Failure]:
        mapper = map_here if self._is_light(requests) else self._workers.map
        try:
            return extract(self._faces, requests, self._plan.code, mapper, self._announce)
        finally:
            self._end_step()

    def _requests(self, pipeline: PipelineSpec) -> list[TableRequest]:
        """For the samples of every split of the pipeline's protocols."""
        plan, dataset = self._plan, self._dataset
        protocols = {row.protocol for row in plan.rows if (row.dataset, row.pipeline) == (dataset, pipeline.name)}
        is_trained_on, is_tested = np.zeros((2, len(self._faces)), bool)
        for fold in (fold for protocol in protocols for fold in plan.protocols[dataset, protocol].folds):
            for train, test in [(fold.train, fold.test), *fold.inner]:
                is_trained_on[train] = is_tested[test] = True
        samples = pipeline.training_samples(np.flatnonzero(is_trained_on)) + Samples.of(np.flatnonzero(is_tested))
        return table_requests(pipeline, plan.extractors[dataset], self._faces.framing, samples)

    def _corrupted_requests(self, pipeline: PipelineSpec) -> list[TableRequest]:
        """For the outer test faces alone."""
        plan, dataset = self._plan, self._dataset
        rows = [row for row in plan.rows if (row.dataset, row.pipeline) == (dataset, pipeline.name) and row.corruptions]
        if not rows:
            return []
        tested = [fold.test for row in rows for fold in plan.protocols[dataset, row.protocol].folds]
        samples = Samples.of(np.unique(np.concatenate(tested)), plan.corruptions)
        return table_requests(pipeline, plan.extractors[dataset], self._faces.framing, samples)

    def _is_light(self, requests: list[TableRequest]) -> bool:
        """Whether the features are done here before a worker has started. Built-in ones cannot take the driver down."""
        usual_view = self._faces.framing.resolve(View())
        return len(self._faces) * len({request.key for request in requests}) <= _FEW_ROWS and all(
            isinstance(request.extractor, BatchFunction) and request.view == usual_view for request in requests
        )

    def _announce(self, step: str, images: int) -> Callable[[int], None]:
        self._end_step()
        self._bar = self._progress.add_task(f"{self._dataset}: {step}", total=images)
        return partial(self._progress.advance, self._bar)

    def _end_step(self) -> None:
        if self._bar is not None:
            self._progress.remove_task(self._bar)
        self._bar = None
