"""What a results folder holds. Changing any of it needs a new FORMAT and a migration."""

from typing import Annotated, Any, Literal, Protocol, TypeAlias

from pydantic import Field

from fer_bench.core.cache import fingerprint
from fer_bench.jobs import Frozen, Job
from fer_bench.results.outcome import Outcome
from fer_bench.results.predictions import PackedArray

FORMAT = 3


class TestedFaces(Frozen):
    """The outer test images, a list entry for each."""

    classes: list[str]
    positions: list[int]
    names: list[str]
    truth: list[int]
    # The subject or, without subject ids, the group of look-alikes or of copies; intervals resample these.
    groups: list[int]
    # Indices into the lists above, of images whose copy was trained on or, across two sets, whose person was.
    seen_in_training: list[int]
    # None if the set has no subject ids, and in format 1, which did not store them.
    subjects: list[str] | None = None
    # What else the set says of them, such as their pose, by name. Empty where it does not tell.
    attributes: dict[str, list[str]] = {}


class Record(Frozen):
    """One finished job."""

    format: int = FORMAT
    id: str
    job: Job
    outcome: Outcome
    tested: TestedFaces
    feature_seconds: float
    finished_at: float


class FailedJob(Frozen):
    format: int = FORMAT
    id: str
    title: str
    reason: str


class NamedSampler(Protocol):
    """A sampler as a `RowPlan` names it, or as its runs on test functions do."""

    @property
    def sampler(self) -> str: ...
    @property
    def sampler_kind(self) -> str: ...
    @property
    def sampler_role(self) -> str: ...


class CorruptedTest(Frozen):
    """A further test of a row's jobs, on their test faces with a corruption at one level."""

    corruption: str
    level: float
    # What the level is, in words.
    unit: str
    prediction_set: str
    # What a reader of its scores must know.
    note: str = ""


class TrainingSide(Frozen):
    """What a row trains on, in a sweep that has `train_sizes`."""

    # The protocol with its whole folds, and the shares of them that the sweep also trains on.
    protocol: str
    sizes: list[float]
    # Means over the folds. `people` is None without subject ids.
    images: int
    people: int | None


class RowPlan(Frozen):
    """One leaderboard row, and the jobs that make it up."""

    dataset: str
    # The protocol as it is printed, and its name and options in the catalog.
    protocol: str
    protocol_kind: str
    protocol_options: dict[str, Any] = {}
    leaks: bool
    # Whether its intervals resample groups of look-alikes.
    by_lookalikes: bool = False
    # What a reader of the row's numbers must know about its folds, and about its pipeline.
    protocol_notes: list[str] = []
    pipeline_notes: list[str] = []
    pipeline: str
    # A hash of its parts and ranges, because two sweeps can give one name to different pipelines.
    pipeline_digest: str
    sampler: str
    sampler_kind: str
    # Its part in a comparison: exhaustive, the baseline that any method should beat, the usual subject, or none.
    sampler_role: str = ""
    # A hash of the images and their folds.
    folds_digest: str
    job_ids: list[str]
    # A hash of what the user's parts were seen to read, which two folders' rows may differ in alone.
    reads_digest: str = ""
    # Under `cross_dataset`, the set that is tested on.
    tested_on: str = ""
    corruptions: list[CorruptedTest] = []
    # Below 1, it is a point of another row's learning curve, and on no leaderboard.
    train_size: float = 1
    training: TrainingSide | None = None
    # Grey levels, on which a mask's units are drawn if they have places.
    mean_face: PackedArray | None = None

    @property
    def key(self) -> str:
        """Equal for two folders' rows if they are the same row."""
        return fingerprint(self.names, self.job_ids, self.reads_digest)

    @property
    def is_exhaustive(self) -> bool:
        return self.sampler_role == "exhaustive"

    @property
    def names(self) -> dict[str, Any]:
        return {"dataset": self.dataset, "protocol": self.protocol, "pipeline": self.pipeline, "sampler": self.sampler}

    @property
    def title(self) -> str:
        return f"{self.dataset} / {self.protocol} / {self.pipeline} / {self.sampler}"

    def follows(self, protocol: str, options: dict[str, Any]) -> bool:
        """Whether its protocol is of that kind, and has at least those options."""
        return self.protocol_kind == protocol and all(
            self.protocol_options.get(name) == value for name, value in options.items()
        )


class DatasetInfo(Frozen):
    layout: str
    digest: str
    images: int
    subjects: int | None
    classes: dict[str, int]
    identity: bool
    # How many faces were placed by their eyes, by their box or not at all; empty if the set was not aligned.
    placements: dict[str, int]
    skipped: int
    # How the faces were framed, in words, and what was decided while reading the set.
    framing: str = ""
    notes: list[str] = []
    # The format that the set was described in. Format 1's `digest` is of the aligned faces, not of their photos.
    digest_format: int = FORMAT
    # The set's keys in the sweep file, with an absolute path, from which `export` loads it again.
    keys: dict[str, Any] | None


class Claim(Frozen):
    """An accuracy that a paper reports. It holds for a protocol of that kind that has those options."""

    dataset: str
    pipeline: str
    protocol: str
    protocol_options: dict[str, Any] = {}
    accuracy: Annotated[float, Field(gt=0, le=1)]
    note: str = ""


OrderingMeasure: TypeAlias = Literal["accuracy", "search_time", "fit_time"]


class Ordering(Frozen):
    """That a paper puts one pipeline or sampler ahead of another, on those data sets and that protocol."""

    name: str = ""
    better: str
    worse: str
    measure: OrderingMeasure = "accuracy"
    dataset: list[str]
    protocol: str
    protocol_options: dict[str, Any] = {}
    # The lead in accuracy, where the claims do not give it.
    margin: float | None = None
    note: str = ""

    def is_about(self, row: RowPlan) -> bool:
        return row.dataset in self.dataset and row.follows(self.protocol, self.protocol_options)


class PartReads(Frozen):
    """What one of the user's parts read, in all of a folder's jobs of this edition."""

    # It is part of their ids. A run that finds an input changed starts another.
    edition: str = ""
    # The folder that its code was in.
    place: str = ""
    # The state of each file and variable; see `core.plugins.reads`.
    inputs: dict[str, str] = {}


class SweepRecord(Frozen):
    """The sweep as last run in a folder. Results that it does not list are stale and are not shown."""

    format: int = FORMAT
    name: str
    # Tells this folder's MLflow runs from those of others on a shared server.
    folder_id: str
    split_seed: int
    citation: str
    claims: list[Claim]
    orderings: list[Ordering] = []
    datasets: dict[str, DatasetInfo]
    rows: list[RowPlan]
    # Those rows again for each of the sweep's `train_sizes`.
    smaller_rows: list[RowPlan] = []
    # By `Component.code_key`; also for parts of earlier sweeps, whose results are still in the folder.
    reads: dict[str, PartReads] = {}
    # The ids of the folder's results from earlier formats that no sweep has taken over yet.
    unadopted: list[str] = []

    @property
    def all_rows(self) -> list[RowPlan]:
        return [*self.rows, *self.smaller_rows]

    @property
    def job_ids(self) -> list[str]:
        return [job_id for row in self.all_rows for job_id in row.job_ids]

    def smaller_than(self, row: RowPlan) -> list[RowPlan]:
        """The same row at each smaller train size, from the smallest up."""
        return [
            each
            for each in self.smaller_rows
            if each.training and each.names | {"protocol": each.training.protocol} == row.names
        ]

    def claim_for(self, row: RowPlan) -> Claim | None:
        of_row = (claim for claim in self.claims if (claim.dataset, claim.pipeline) == (row.dataset, row.pipeline))
        return next((claim for claim in of_row if row.follows(claim.protocol, claim.protocol_options)), None)
