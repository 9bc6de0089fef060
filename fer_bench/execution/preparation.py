"""The work before the jobs: finding the faces and computing the features, on the workers unless they are few."""

import logging
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from rich.progress import Progress, TaskID

from fer_bench.core.errors import InputError, describe, some
from fer_bench.core.mapping import map_here
from fer_bench.core.row_cache import Rows
from fer_bench.core.scores import Failure
from fer_bench.execution.workers import Shared, Workers
from fer_bench.faces.geometry import DOUBTFUL, NO_FACE, locate_all, placements_of
from fer_bench.features.extractor import BatchFunction
from fer_bench.jobs import PipelineSpec
from fer_bench.planning.plan import Plan
from fer_bench.search.extraction import TableName, extract, table_names, tables_of, widths_of

_FEW_ROWS = 2000

logger = logging.getLogger(__name__)


class Features(NamedTuple):
    """A pipeline's features on one data set."""

    tables: dict[str, list[Shared]]
    widths: list[int]
    seconds: float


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
        found, shared = self.extracted(pipelines), dict[TableName, Shared]()
        features: dict[str, Features | Failure] = {}
        for pipeline in pipelines:
            if isinstance(tables := tables_of(pipeline, found), Failure):
                features[pipeline.name] = tables
                continue
            references: dict[str, list[Shared]] = {key: [] for key in tables}
            for name in table_names(pipeline):
                if name not in shared:
                    shared[name] = self._workers.share_table(tables[name.key][name.is_mirrored])
                references[name.key].append(shared[name])
            seconds = sum(rows.seconds for sides in tables.values() for rows in sides)
            features[pipeline.name] = Features(references, widths_of(pipeline, tables), seconds)
        return features

    def extracted(self, pipelines: list[PipelineSpec]) -> dict[TableName, Rows | Failure]:
        plan, mapper = self._plan, map_here if self._is_light(pipelines) else self._workers.map
        try:
            return extract(self._faces, pipelines, plan.extractors[self._dataset], plan.code, mapper, self._announce)
        except (InputError, OSError):
            raise
        except Exception as error:
            # A feature that raises fails alone, so one has taken its worker down. Find which.
            if len(pipelines) == 1:
                return dict.fromkeys(table_names(pipelines[0]), Failure(describe(error)))
        finally:
            self._end_step()
        found: dict[TableName, Rows | Failure] = {}
        for pipeline in pipelines:
            computed = {name: rows for name, rows in found.items() if isinstance(rows, Rows)}
            found |= self.extracted([pipeline]) | computed
        return found

    def _is_light(self, pipelines: list[PipelineSpec]) -> bool:
        """Whether the features are done here before a worker has started. Built-in ones cannot take the driver down."""
        tables = {name: feature for pipeline in pipelines for name, feature in table_names(pipeline).items()}
        extractors = self._plan.extractors[self._dataset]
        return len(self._faces) * len(tables) <= _FEW_ROWS and all(
            isinstance(extractors[name.key], BatchFunction) and not feature.view for name, feature in tables.items()
        )

    def _announce(self, step: str, images: int) -> Callable[[int], None]:
        self._end_step()
        self._bar = self._progress.add_task(f"{self._dataset}: {step}", total=images)
        return partial(self._progress.advance, self._bar)

    def _end_step(self) -> None:
        if self._bar is not None:
            self._progress.remove_task(self._bar)
        self._bar = None
