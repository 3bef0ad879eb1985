"""Analysis and rendering in one pass, for a video that cannot be read twice: the plan has a short horizon."""

from __future__ import annotations

import math
from types import TracebackType
from typing import TYPE_CHECKING, Generic

from unburn.cues.cue import Cue
from unburn.kernels.interface import Kernels
from unburn.networks.interface import Backend

from .analyse.analyser import Analyser
from .decide.verdicts import decide
from .options import StreamOptions
from .plan.overlays import Overlay, Plan
from .renderer import FrameT, Renderer
from .transcribe.cues import cues_of
from .transcribe.transcriber import Transcriber

if TYPE_CHECKING:
    from .letter.letterer import Letterer

_SECONDS_PER_DECISION = 0.2
_REMEMBERED_SECONDS, _REMEMBERED_TRACKS = 300, 48


class Stream(Generic[FrameT]):
    """Push frames in; they come back in order, cleaned in place, after the look-ahead. For one thread."""

    def __init__(
        self,
        backend: Backend,
        options: StreamOptions,
        kernels: Kernels | None = None,
        letterer: Letterer | None = None,
        checks: bool = False,
    ) -> None:
        self._wishes, self.kernels = options.wishes, kernels or backend.kernels.fork()
        self._analyser = Analyser(backend, self.kernels, options.wishes.regions, options.read or bool(letterer))
        self.renderer: Renderer[FrameT] = Renderer(backend, self.kernels, options, Plan(), letterer, checks)
        self._transcriber, self._reads = Transcriber(in_order=not options.prompt), options.read
        self._plan, self._unread_from = Plan(), math.inf
        self._begun: dict[int, float] = {}
        """When each sighting was last erased."""
        self._revision, self._frames_since = -1, 0
        self._decided = self._rendered = -math.inf

    def __enter__(self) -> Stream[FrameT]:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def push(self, frame: FrameT) -> list[FrameT]:
        delay = self.renderer.delay_for(frame.picture)
        if not delay:
            self.renderer.expect(frame)
        self._analyser.take(frame, delay)
        self._frames_since += 1
        news = self._analyser.revision != self._revision or frame.time - self._decided > _SECONDS_PER_DECISION
        # Far ahead of the frame that is leaving, news can wait.
        urgent = self._frames_since > delay // 4
        if news and urgent and self.renderer.releases_on(frame.picture):
            self._decide()
        return self._noted(self.renderer.push(frame))

    def finish(self, end_time: float) -> list[FrameT]:
        """The frames still held. `end_time` is when the last one stops showing."""
        self._analyser.interrupt(end_time)
        self._decide()
        done = self._noted(self.renderer.finish(end_time))
        self._transcriber.advance(self._plan, math.inf, math.inf)
        return done

    def overlays(self) -> list[Overlay]:
        """Those finished since the last call to this or to `cues`."""
        return self._transcriber.finished()

    def cues(self) -> list[Cue]:
        """Those finished since the last call."""
        overlays = self.overlays()
        return cues_of(overlays) if self._reads else []

    def showing(self) -> list[Cue]:
        """The cues that have begun and been read once; their `end` is infinite."""
        return self._transcriber.showing

    def close(self) -> None:
        self._analyser.close()

    def _decide(self) -> None:
        evidence, since = self._analyser.evidence(), min(self._rendered, self._transcriber.waiting_from)
        self._revision, self._frames_since, self._decided = self._analyser.revision, 0, evidence.span.end
        self._plan, self._unread_from = decide(evidence, self._wishes, self._begun, since - 1), evidence.unread_from
        self.renderer.follow(self._plan)
        self._analyser.forget(since, since - _REMEMBERED_SECONDS, _REMEMBERED_TRACKS)
        self._begun = {number: time for number, time in self._begun.items() if time > since - 1}

    def _noted(self, done: list[FrameT]) -> list[FrameT]:
        for slot in self.renderer.last_slots:
            self._begun |= dict.fromkeys((look.number for look in slot.erased), slot.frame.time)
            self._rendered = slot.frame.time
        if done:
            self._transcriber.advance(self._plan, self._rendered, self._unread_from)
        return done
