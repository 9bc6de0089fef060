"""An exported model, which runs what its job ran, from the photo on."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from scipy.special import softmax

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.threads import as_a_job
from fer_bench.datasets.files.images import read_image
from fer_bench.datasets.files.video import has_frames, read_frames
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.cropping import photos_in_view
from fer_bench.faces.detection.detectors import stored_detector
from fer_bench.faces.finding import FaceFinder, FramedFace
from fer_bench.faces.photos import Photo
from fer_bench.faces.view import ResolvedView
from fer_bench.features.extractor import Extractor
from fer_bench.jobs import Feature
from fer_bench.learners.feature_input import feature_key
from fer_bench.learners.inputs import view_of
from fer_bench.learners.interface import Fitted
from fer_bench.models.description import Description
from fer_bench.models.probabilities import evidence
from fer_bench.people.matching import Cast

if TYPE_CHECKING:
    import pandas as pd

# A file, or uint8 pixels in grey or RGB.
Image: TypeAlias = str | os.PathLike[str] | Array

_BATCH_FACES, _BATCH_BYTES = 64, 64 * 2**20
_MAX_RATE = 1000


class Answer(NamedTuple):
    label: str
    # By class.
    scores: dict[str, float]


class Prediction(NamedTuple):
    """One face; or, with no label, an image that has none or cannot be read. `face` says how it was placed."""

    image: str
    face: str
    label: str | None = None
    scores: dict[str, float] = {}  # noqa: RUF012
    # Left, top, width and height.
    box: tuple[int, int, int, int] | None = None
    # Degrees by which the photo was turned anticlockwise to bring the face upright.
    turned: int = 0
    error: str | None = None
    # In a video or an animation, both from 0.
    frame: int | None = None
    seconds: float | None = None

    @classmethod
    def columns(cls, has_frames: bool) -> list[str]:
        return [name for name in cls._fields if has_frames or name not in ("frame", "seconds")]


@dataclass(frozen=True)
class Model:
    """What `load_model` returns. `description` has its classes, framing, parameters and estimate."""

    description: Description
    # It reads the description's features.
    fitted: Fitted
    # By which it knows its training images and people again, and those of any export that it builds on.
    # Formats 1 and 2 have none.
    casts: tuple[Cast, ...] = ()

    def predict(self, images: Image | Iterable[Image], rate: float | None = None) -> "pd.DataFrame":
        """Label every face.

        Parameters
        ----------
        images : files of photos, videos or animations, or uint8 arrays in grey or RGB.
        rate : how many frames a second to label; by default every frame.

        Returns
        -------
        A row for each face, the most prominent of its image first, with `image`, `face`, `label`, `scores`, `box`,
        `turned` and `error`. An image with no face, or that cannot be read, has one row with no label. Videos and
        animations add `frame` and `seconds`.

        Examples
        --------
        >>> load_model("faces.model").predict(["a.jpg"])[["image", "label", "box"]]  # doctest: +SKIP
        """
        import pandas as pd

        is_one = isinstance(images, str | os.PathLike) or (isinstance(images, np.ndarray) and _is_an_image(images))
        several: Any = [images] if is_one else images
        found = pd.DataFrame(list(self.predictions(several, rate)), columns=Prediction._fields)
        return found.astype({"frame": "Int64"})[Prediction.columns(found.frame.notna().any())]

    def predictions(self, images: Iterable[Image], rate: float | None = None) -> Iterator[Prediction]:
        """As `predict`, but one at a time, so that a video of any length fits in memory."""
        if rate is not None and not 0 < rate <= _MAX_RATE:
            raise InputError(f"the rate is {rate:g}; give frames a second, above 0 and up to {_MAX_RATE:,}.")
        return self._answered(self.sightings(images, rate))

    def _answered(self, sightings: Iterable[tuple[Prediction, FramedFace | None]]) -> Iterator[Prediction]:
        for batch in in_batches(sightings):
            answers = iter(self.answers([face for _, face in batch if face]))
            for found, face in batch:
                yield found._replace(**next(answers)._asdict()) if face else found

    def answers(self, faces: Sequence[FramedFace]) -> list[Answer]:
        if not faces:
            return []
        about = self.description
        # Detail that the training crops lacked would mislead a network.
        if resolution := about.crop_style.resolution:
            faces = [face._replace(photo=face.photo.no_finer_than(resolution, self.finder.colour)) for face in faces]
        with as_a_job():
            predicted = self.fitted.predict(_NewFaces(self, faces))
            if about.temperature is not None:
                values = evidence(predicted, np.arange(len(about.classes)))
                scores = softmax(values / about.temperature, axis=1)
            else:
                found = predicted.usable_scores(len(about.classes))
                scores = found.values if found else np.empty((len(faces), 0))
        return [
            Answer(about.classes[number], dict(zip(about.classes, by_class, strict=False)))
            for number, by_class in zip(predicted.classes, scores.round(4).tolist(), strict=True)
        ]

    @cached_property
    def finder(self) -> FaceFinder:
        about, views = self.description, [view for _, view in self.extractors.values()]
        detectors = {name: stored_detector(name, digest) for name, digest in about.detectors.items()}
        for name, detector in detectors.items():
            _require_weights(f"the detector {name}", detector.digest, about.detectors[name])
        colour = any(view.colour for view in views) or any(detector.colour for detector in detectors.values())
        enlargement = max(1, *(view.shape[0] / about.framing.shape[0] for view in views))
        return FaceFinder(about.framing, about.crop_style, colour and not about.is_grey, enlargement, about.detectors)

    @cached_property
    def extractors(self) -> dict[str, tuple[Extractor, ResolvedView]]:
        """By `feature_key`."""
        found = {}
        for feature in self.description.features:
            extractor = catalog.extractor(feature.name, feature.options)
            _require_weights(feature.name, extractor.digest, feature.source)
            found[feature_key(feature, feature.options)] = (
                extractor,
                view_of(feature, extractor, self.description.framing),
            )
        return found

    def sightings(
        self, images: Iterable[Image], rate: float | None = None
    ) -> Iterator[tuple[Prediction, FramedFace | None]]:
        """Each face that is found, before it has a label; and each picture that has none or cannot be read."""
        finder = self.finder
        for number, image in enumerate(images):
            name = os.fspath(image) if isinstance(image, str | os.PathLike) else f"image {number}"
            for seen, pixels in _pictures(name, image, finder.colour, rate):
                with as_a_job():
                    faces = [] if pixels is None else finder.faces(Photo(name, pixels, ""))
                for face in faces:
                    yield seen._replace(face=face.placement, box=face.box, turned=face.turned), face
                if not faces:
                    yield seen, None


@dataclass(frozen=True)
class _NewFaces:
    """A learner's input, which computes the rows that a job would look up."""

    model: Model
    faces: Sequence[FramedFace]

    def rows(self, feature: Feature, options: Mapping[str, Any]) -> Array:
        extractor, view = self.model.extractors[feature_key(feature, options)]
        return np.array(extractor(self._batches[view]), np.float32)

    def parts(self, size: int) -> list["_NewFaces"]:
        """They come in batches already."""
        return [self]

    @cached_property
    def _batches(self) -> dict[ResolvedView, FaceBatch]:
        views, photos = {view for _, view in self.model.extractors.values()}, [face.photo for face in self.faces]
        geometries = {
            detector: [self.model.finder.geometry(face, detector) if detector else None for face in self.faces]
            for detector in {view.detector for view in views}
        }
        return {view: photos_in_view(photos, geometries[view.detector], view) for view in views}


def in_batches(items: Iterable[tuple[Any, FramedFace | None]]) -> Iterator[list[tuple[Any, Any]]]:
    """Each face keeps its photo, so a batch is bounded in bytes too."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += np.asarray(item[1].photo.source).nbytes if item[1] else 0
        if len(batch) == _BATCH_FACES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _pictures(name: str, image: Image, colour: bool, rate: float | None) -> Iterator[tuple[Prediction, Array | None]]:
    """Those of one image or video, each with what to say of it if it has no face."""
    empty = Prediction(name, "no face found")
    try:
        if isinstance(image, str | os.PathLike) and has_frames(path := Path(image).expanduser()):
            for frame in read_frames(path, colour, rate):
                yield empty._replace(frame=frame.number, seconds=frame.seconds), frame.pixels
        else:
            yield empty, _pixels(image, colour)
    except (InputError, OSError) as error:
        yield Prediction(name, "unreadable", error=getattr(error, "strerror", None) or str(error)), None


def _pixels(image: Image, colour: bool) -> Array:
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image).expanduser(), colour)
    pixels = np.asarray(image)
    if not (
        _is_an_image(pixels) and pixels.size and pixels.dtype.kind in "iuf" and 0 <= pixels.min() <= pixels.max() <= 255
    ):
        raise InputError("give a file, or levels from 0 to 255 in shape (height, width) or (height, width, 3).")
    if pixels.dtype.kind == "f" and 0 < pixels.max() <= 1:
        raise InputError("the levels run from 0 to 1. Multiply them by 255.")
    return pixels.astype(np.uint8)


def _is_an_image(array: Array) -> bool:
    return array.ndim == 2 or (array.ndim == 3 and array.shape[2] == 3)


def _require_weights(what: str, found: str, stored: str) -> None:
    if found != stored:
        raise InputError(f"the weights of {what} here are not those that the model was trained with.")
