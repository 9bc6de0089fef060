"""What every variant is to the engine."""

from abc import ABC, abstractmethod
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.view import ResolvedView


class Variant(BaseModel, ABC):
    """A change to faces after they are framed, which keeps their labels. Its settings, such as a level, are fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    # Raise it with any change to what the variant makes, so that its rows and jobs are made again.
    revision: ClassVar[int] = 0

    @property
    def key(self) -> str:
        """Its class, fields and revision, by which its rows and jobs are known."""
        return f"{self!r} {self.revision}"

    @abstractmethod
    def __call__(self, batch: FaceBatch, view: ResolvedView) -> FaceBatch:
        """The changed faces and their landmarks. Other variants get the same `batch`, so leave it as it is.

        A face must not depend on the others in its batch: seed anything random with its entry in `batch.keys`.
        `view` says which part of the face is shown, and which detector can find its landmarks again.
        """


class Original(Variant):
    def __call__(self, batch: FaceBatch, view: ResolvedView) -> FaceBatch:
        return batch
