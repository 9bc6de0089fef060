"""Which pieces a free worker gets next, and what becomes of them when it is slow or lost."""

import logging
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from fer_bench.core.scores import Failure
from fer_bench.execution.pieces import Piece, Report

ATTEMPTS = 3
# Handing out a bundle takes a few hundredths of a second, which is little beside this.
BUNDLE_SECONDS = 2.0
# Long pieces are looked ahead to as well, so that small ones can fill the cores that large ones leave.
_PIECES_AHEAD_A_CORE = 4

# What a piece asks of a worker. A worker serves only pieces with the request that it was started for.
Request = TypeVar("Request", bound=Hashable)

logger = logging.getLogger(__name__)


class Schedule(Generic[Request]):
    """Pieces go in the order given. They are taken only a little ahead of their turn, so that few are in memory."""

    def __init__(self, pieces: Iterable[Piece], request_of: Callable[[Piece], Request]) -> None:
        self._unseen, self._request_of = iter(pieces), request_of
        self.waiting: dict[Request, deque[Piece]] = {}
        self._count, self._seconds, self._cores = 0, 0.0, 1

    def look_ahead(self, cores: int) -> None:
        """Until there is a full bundle for each core. After this, nothing is `waiting` only if nothing is left."""
        self._cores = cores
        while self._count < _PIECES_AHEAD_A_CORE * cores or self._seconds < BUNDLE_SECONDS * cores:
            if (piece := next(self._unseen, None)) is None:
                return
            self._queue_for(piece).append(piece)

    def bundle(self, request: Request) -> deque[Piece]:
        """Short pieces or one long one. Bundles shrink towards the end, so that all cores finish together."""
        queue, room = self.waiting[request], min(BUNDLE_SECONDS, self._seconds / self._cores)
        bundle = deque[Piece]()
        while queue and (not bundle or queue[0].needs.seconds <= room):
            bundle.append(self._removed(request, queue[0]))
            room -= bundle[-1].needs.seconds
        return bundle

    def take_back(self, bundle: deque[Piece]) -> None:
        """Leave a bundle with its first piece, which is running. The others wait again, at the front."""
        while len(bundle) > 1:
            self._queue_for(piece := bundle.pop()).appendleft(piece)

    def reconsider(self) -> None:
        """The cluster has changed, and a request that was sized for it might now wait for ever."""
        pieces = [piece for queue in self.waiting.values() for piece in queue]
        self.waiting, self._count, self._seconds = {}, 0, 0.0
        for piece in pieces:
            self._queue_for(piece).append(piece)

    def lost(self, bundle: deque[Piece], cause: str) -> None:
        """The one rule for a lost worker: only the piece that it was running loses an attempt."""
        self.take_back(bundle)
        piece = bundle.pop()
        piece.losses += 1
        if piece.losses < ATTEMPTS:
            logger.warning("This job runs again, because %s: %s", cause, piece.title)
            self._queue_for(piece).appendleft(piece)
        else:
            piece.reported(Report(end=Failure(f"it was cut short {ATTEMPTS} times, last because {cause}.")))

    def lost_while_starting(self, request: Request, cause: str) -> None:
        """A waiting piece pays for it, so that a run whose workers can never start comes to an end."""
        if queue := self.waiting.get(request):
            piece = min(queue, key=lambda each: each.losses)
            self.lost(deque([self._removed(request, piece)]), cause)

    def _queue_for(self, piece: Piece) -> deque[Piece]:
        """The queue that the caller puts it in."""
        self._count, self._seconds = self._count + 1, self._seconds + piece.needs.seconds
        return self.waiting.setdefault(self._request_of(piece), deque())

    def _removed(self, request: Request, piece: Piece) -> Piece:
        self._count, self._seconds = self._count - 1, self._seconds - piece.needs.seconds
        self.waiting[request].remove(piece)
        if not self.waiting[request]:
            del self.waiting[request]
        return piece
