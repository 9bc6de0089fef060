"""How a feature wants its faces framed."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from fer_bench.faces.regions import Region

Intensity: TypeAlias = Literal["equalize", "standardize", "none"]
Side: TypeAlias = Annotated[int, Field(ge=16, le=1024)]


class View(BaseModel):
    """How a feature wants its faces. Whatever is None is as the data set has it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # Whether the face is found and levelled, or the image is taken whole.
    align: bool | None = None
    detector: str | None = None
    size: Side | None = None
    colour: bool = False
    # A colour view is left as it is unless this says otherwise.
    intensity: Intensity | None = None
    # Room around an aligned face on each side, as a share of its width and height.
    margin: Annotated[float, Field(ge=0, le=1)] = 0
    # A part of an aligned face, cut by its landmarks.
    region: Region = "face"

    def but(self, changes: Mapping[str, Any]) -> "View":
        return View.model_validate(self.model_dump() | dict(changes))


class ResolvedView(NamedTuple):
    """A `View` with all that it left to the data set filled in; see `Framing.resolve`."""

    # None if the view needs no geometry.
    detector: str | None
    align: bool
    shape: tuple[int, int]
    colour: bool = False
    intensity: Intensity = "none"
    margin: float = 0
    region: str = "face"
