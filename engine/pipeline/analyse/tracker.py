"""Following lines from frame to frame by their pixels, and running the detector only when that is not enough."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box, Picture

from ..detect.interface import SURE, DetectedLine, Detection, Detector
from ..geometry import is_vertical, length, level_with, mostly_in, padded, same_place, thickness
from ..masks import pixels_of, rectangle, widened
from ..plan.mask import Mask
from .crowd import Crowd
from .evidence import Edge, Succession
from .flourishes import flourishes, region_around
from .follower import SECONDS_TO_SETTLE, STANDING_FRAMES, Follower
from .history import HISTORY_FRAMES, History, PastFrame
from .search import Search

_LONGEST_ENTRANCE = 0.6
"""Seconds for which a line may slide, zoom or be typed before it is first made out."""
_LONGEST_PAUSE_IN_TYPING = 1.5
_LONGEST_DRIFT = 5.0
_MOST_WATCHED = 12
_MOST_MOVING = 3
"""More lines than this in motion at once are a scene's signs or a scrolling page, and are not worth the time."""
_CLEARER = 1.04
_FAINTEST_ENTRANCE = 0.25


class Tracker:
    def __init__(
        self, detector: Detector, kernels: Kernels, history: History, numbers: Iterator[int], horizon: int
    ) -> None:
        self._detector, self._kernels, self._history, self._numbers = detector, kernels, history, numbers
        self._search = Search(kernels, history, horizon)
        self.open: list[Follower] = []
        self._recent: deque[Follower] = deque()
        self._closed: list[Follower] = []
        self._born: list[Follower] = []
        self._crowd = Crowd()

    def measure(self, picture: Picture, padded_luma: Array) -> None:
        """Queue all that `advance` reads in every frame, for the one that the history is about to add."""
        followed = [follower for follower in self.open if not follower.coasts]
        for follower in followed:
            follower.compare(picture)
            if _is_watched(follower, followed):
                follower.measure_colours(picture)
        self._search.watch.measure(padded_luma)

    def advance(self, areas: Sequence[Box]) -> list[Follower]:
        """Take in the history's newest frame, looking only within `areas`. Gives the lines that have ended."""
        now = self._history.now
        while self._recent and self._recent[0].last < now.index - HISTORY_FRAMES:
            self._recent.popleft()
        self._crowd = Crowd() if now.starts_shot else Crowd(self.open, now.time)
        wanted, hunches = self._follow(now)
        self._find(now, self._search.strips(wanted, hunches, self.open, areas), areas)
        for follower in self.open:
            if follower.frames == STANDING_FRAMES:
                self._add_arrivals(follower)
            if not follower.flourishes and follower.opaque.end - follower.opaque.start > SECONDS_TO_SETTLE:
                self._add_flourishes(follower, now)
        return self._take_closed()

    def finish(self, end: float, areas: Sequence[Box]) -> list[Follower]:
        """Give what came in the last frames the sweep that it would have had, and end all lines."""
        self._find(self._history.now, self._search.last_strips(areas), areas)
        for follower in self.open:
            follower.end = end
        self._closed += self.open
        self.open = []
        return self._take_closed()

    def _take_closed(self) -> list[Follower]:
        closed, self._closed = self._closed, []
        return closed

    def _follow(self, now: PastFrame) -> tuple[list[Box], list[Box]]:
        """Extend or end each line. Gives the places where that leaves something to find out: surely, and perhaps."""
        followed = [follower for follower in self.open if not follower.coasts]
        wanted: list[Box] = []
        hunches: list[Box] = []
        lost = []
        for follower in followed:
            if (likeness := follower.compared()).follows(follower.likeness):
                follower.extend(now, likeness)
                follower.cuts += now.starts_shot
                if _is_watched(follower, followed):
                    follower.watch_colours(now)
                wanted += [follower.box] * (not self._is_on_trial(follower, now) and _is_due(follower, now))
            else:
                lost.append(follower)
        moving = [follower for follower in lost if follower.follows and not follower.has_stood and not now.starts_shot]
        moving.sort(key=lambda follower: follower.ink.contrast * follower.box.area, reverse=True)
        for rank, follower in enumerate(moving):
            follower.coasts = rank >= _MOST_MOVING or now.time - follower.moving_since > _LONGEST_DRIFT
        for follower in lost:
            if self._is_on_trial(follower, now) and not self._search.expects(follower.box, now.picture.box):
                follower.coasts = follower.in_crowd = True
            if not follower.coasts:
                self._detect_in_last_frame(follower, now)
                self._close(follower, now)
                (wanted if follower.confidence > SURE else hunches).append(padded(follower.box, 0, 0.5))
        for follower in self.open:
            follower.last = now.index
        return wanted, hunches

    def _is_on_trial(self, follower: Follower, now: PastFrame) -> bool:
        """In a crowd, a line must settle before it is worth any time."""
        return follower.is_young(now.time) and self._crowd.takes_in(follower.box)

    def _detect_in_last_frame(self, follower: Follower, now: PastFrame) -> None:
        """A short line may not have had a second detection yet."""
        last = self._history.at(now.index - 1)
        if last and follower.has_stood and follower.detections == 1 and not follower.likeness.dim:
            detection = self._detector.detect(last.picture, follower.box)
            follower.detected_again(detection, self._others(follower.box, detection), last)

    def _close(self, follower: Follower, after: PastFrame) -> None:
        follower.close(after)
        if follower in self.open:
            self.open.remove(follower)
        self._recent.append(follower)
        self._closed.append(follower)
        self._search.expect(follower)

    def _find(self, now: PastFrame, strips: Sequence[Box], areas: Sequence[Box]) -> None:
        for strip in strips:
            crowded = self._end_coasting(strip, now)
            detection = self._detector.detect(now.picture, strip)
            for line in detection.lines:
                is_known = self._crowd.takes_in(line.box) and mostly_in(line.box, crowded)
                if mostly_in(line.box, areas) and not is_known and self._is_believed(line, now):
                    self._place(line, detection, now)
            for follower in self.open:
                if follower.last_detected < now.index and not follower.coasts and (follower.box & strip).area:
                    self._detect_again(follower, detection, now)
        born, self._born = self._born, []
        self._join_to_earlier(born)
        for follower in born:
            self._add_arrivals(follower)
            if not self._crowd.takes_in(follower.box):
                self._trace_entrance(follower)

    def _end_coasting(self, strip: Box, now: PastFrame) -> list[Box]:
        """The lines in the strip are about to be found anew. A crowd's wait for a sweep, and their boxes are given."""
        waiting = []
        for follower in [line for line in self.open if line.coasts and (line.box & strip).area]:
            if follower.in_crowd and not self._search.has_swept:
                waiting.append(follower.box)
            elif follower.first < now.index and mostly_in(follower.box, [strip]):
                self._close(follower, now)
        return waiting

    def _is_believed(self, line: DetectedLine, now: PastFrame) -> bool:
        """A doubtful line counts where text is, or just was."""
        if line.confidence > SURE:
            return True
        just_now = (follower for follower in (*self.open, *self._recent) if follower.last >= now.index - 1)
        return self._search.expects(line.box, now.picture.box) or any(
            same_place(line.box, follower.box) and follower.confidence > SURE for follower in just_now
        )

    def _others(self, line: Box, detection: Detection) -> list[Box]:
        sure = (other.box for other in detection.lines if other.confidence > SURE)
        return [box for box in (*sure, *(follower.box for follower in self.open)) if not same_place(box, line)]

    def _place(self, line: DetectedLine, detection: Detection, now: PastFrame) -> None:
        rivals = [other for other in self.open if not other.coasts and same_place(other.box, line.box)]
        if not rivals:
            self._begin(line, detection, now)
            return
        main = max(rivals, key=lambda rival: length(rival.box))
        ends = _beside(line.box, [main.box]) if main.has_stood and not main.likeness.dim else []
        strangers = any(
            rival.has_stood and abs(rival.start - main.start) > _LONGEST_PAUSE_IN_TYPING for rival in rivals
        )
        if ends and (strangers or not any(main.shares_ink_with(end, now, detection) for end in ends)):
            self._begin_beside(line, rivals, rivals, detection, now)
            line, rivals = line._replace(box=main.box), [main]
        beside = _beside(line.box, [rival.box for rival in rivals])
        if any(rival.likeness.dim or rival.last_detected == now.index for rival in rivals) and not beside:
            return
        if not beside and not any(
            rival.has_new_ink(detection, self._others(rival.box, detection), now, line.box) for rival in rivals
        ):
            return
        whole = self._follower(line, detection, now)
        if any(rival.likeness.dim and whole.ink.contrast < 0.85 * rival.ink.contrast for rival in rivals):
            return  # The same line, fading out: what was seen of it before is the better template.
        self._trace_back(whole, rivals)
        oldest = self._history.oldest.index
        # A line that was there well before the rest, and was not being typed, is something else: a sign, or a logo.
        apart = [rival for rival in rivals if max(rival.first, oldest) < whole.first and not _may_grow(rival, whole)]
        if apart and beside:
            self._begin_beside(line, apart, rivals, detection, now)
            return
        for rival in rivals:
            self._supersede(rival, whole)
        self.open.append(whole)
        self._born.append(whole)

    def _begin_beside(
        self, line: DetectedLine, apart: list[Follower], rivals: list[Follower], detection: Detection, now: PastFrame
    ) -> None:
        for box in _beside(line.box, [rival.box for rival in apart]):
            if not any(mostly_in(box, [padded(rival.box, 0.8, 0.35)]) for rival in rivals):
                self._begin(line._replace(box=box), detection, now)

    def _follower(self, line: DetectedLine, detection: Detection, frame: PastFrame) -> Follower:
        return Follower(next(self._numbers), self._kernels, line, detection, self._others(line.box, detection), frame)

    def _begin(self, line: DetectedLine, detection: Detection, now: PastFrame) -> None:
        follower = self._follower(line, detection, now)
        if not follower.strokes.mask.any():
            return
        if bare := self._trace_back(follower):
            follower.shed_scenery(now, [bare, self._history.at(bare.index - 12) or self._history.oldest])
        elif before := self._history.at(follower.first - 1):
            follower.shed_ends(now, before, self._showing(before.index, follower.box))
        self.open.append(follower)
        self._born.append(follower)

    def _detect_again(self, follower: Follower, detection: Detection, now: PastFrame) -> None:
        if follower.likeness.dim:
            return
        follower.detected_again(detection, self._others(follower.box, detection), now)
        if follower.likeness.strength > _CLEARER and follower.frames < HISTORY_FRAMES:
            follower.take_template(now)
            follower.cuts, follower.firm_frames = 0, 1
            self._trace_back(follower)

    def _trace_back(self, follower: Follower, ignored: Sequence[Follower] = ()) -> PastFrame | None:
        """Take in the earlier frames that show the line. Gives the one before it came, if that has no text there."""
        frame, later = self._history.at(follower.last), follower.likeness
        assert frame
        while earlier := self._history.at(frame.index - 1):
            likeness = follower.likeness_in(earlier)
            if earlier.index < follower.first:
                showing = self._showing(earlier.index, follower.box)
                others = [other for other in showing if other not in ignored and not other.in_crowd]
                # In a cross-fade, two lines show in one place.
                crossing = likeness.dim and all(earlier.time > other.opaque.end for other in others)
                if (others and not crossing) or not likeness.follows(later):
                    follower.came = Edge.ON_CUT if frame.starts_shot else Edge.IN_SHOT
                    gone = likeness.changed > 0.3 and likeness.strength < 0.7
                    return earlier if gone and not (others or later.dim or frame.starts_shot) else None
            follower.extend(earlier, likeness)
            follower.cuts += frame.starts_shot
            frame, later = earlier, likeness
        follower.came = Edge.UNSEEN
        return None

    def _showing(self, index: int, place: Box) -> list[Follower]:
        return [other for other in self._recent if other.first <= index <= other.last and same_place(other.box, place)]

    def _supersede(self, old: Follower, new: Follower) -> None:
        """`new` is the same line seen whole, or one that has grown; it takes over from its first frame on."""
        first = self._history.at(new.first)
        if first and first is not self._history.oldest and old.first < new.first:
            # A thin letter or two may have come unnoticed.
            old.strokes.add(new.mask_in(old.patch) & rectangle(padded(old.box, 0.8, 0.6), old.patch))
            self._close(old, first)
            return
        self.open.remove(old)
        if old in self._born:
            self._born.remove(old)
        new.strokes.add(old.mask_in(new.patch))
        if old.first <= new.first:
            new.first, new.start, new.came, new.cuts = old.first, old.start, old.came, old.cuts
            new.follows, new.firm_frames, new.number = old.follows, old.firm_frames, old.number

    def _join_to_earlier(self, born: Sequence[Follower]) -> None:
        """Pair each new line with the one most like it among those that ended as it came."""
        pairs = [
            (Succession(old.number, *new.glyphs.compared_with(old.glyphs)), old, new)
            for new in born
            if not new.follows
            for old in self._recent
            if old.last == new.first - 1 and not old.has_successor and _is_within_reach(old.box, new.box)
        ]
        for succession, old, new in sorted(pairs, key=_kinship, reverse=True):
            if not (old.has_successor or new.follows) and (
                succession.resemblance > 0.6 or same_place(old.box, new.box)
            ):
                old.has_successor, new.follows = True, succession._replace(carried=new.carried_since(old))
                new.follows_unsettled = old.coasts or old.is_young(new.start)
                new.moving_since = new.start if old.has_stood else old.moving_since

    def _trace_entrance(self, follower: Follower) -> None:
        """Look for the line, smaller or elsewhere, in the frames before its template first fits."""
        limit = follower.start - _LONGEST_ENTRANCE
        while not (follower.follows or follower.first_likeness.dim) and follower.came is Edge.IN_SHOT:
            frame, after = self._history.at(follower.first - 1), self._history.at(follower.first)
            if not frame or not after or frame.time < limit:
                return
            reach = padded(follower.box, 2, 0.3)
            detection = self._detector.detect(frame.picture, reach)
            lines = [
                line for line in detection.lines if same_place(line.box, reach) and not self._is_taken(line.box, frame)
            ]
            if not lines:
                return
            earlier = self._follower(max(lines, key=lambda line: (line.box & reach).area), detection, frame)
            self._trace_back(earlier)
            is_faint = earlier.ink.contrast < _FAINTEST_ENTRANCE * follower.ink.contrast
            if earlier.confidence < SURE and (earlier.has_stood or is_faint):  # Scenery.
                return
            self._close(earlier, after)
            self._join_to_earlier([follower, earlier])
            follower = earlier

    def _is_taken(self, place: Box, frame: PastFrame) -> bool:
        standing = (other for other in self.open if other.first <= frame.index and same_place(other.box, place))
        return any(standing) or bool(self._showing(frame.index, place))

    def _add_arrivals(self, follower: Follower) -> None:
        indices = follower.first - 2, follower.first - 1, follower.first, follower.first + STANDING_FRAMES - 1
        frames = [frame for index in indices if (frame := self._history.at(index))]
        if len(frames) < len(indices) or not follower.has_stood or follower.came is not Edge.IN_SHOT:
            return
        patch = follower.patch
        others = [other for other in (*self._recent, *self.open) if other is not follower and other.last >= indices[0]]
        follower.strokes.add_arrivals(list(map(follower.pixels_in, frames)), _strokes_of(others, patch))

    def _add_flourishes(self, follower: Follower, now: PastFrame) -> None:
        follower.flourishes, oldest = Mask.of(np.zeros((1, 1)), follower.patch), self._history.oldest.index
        came = follower.came is Edge.IN_SHOT and follower.first > oldest and not follower.cuts
        if not (came and follower.has_stood):
            return
        region, bare = region_around(follower.box, now.picture.box), max(oldest, follower.first - 3)
        frames = [self._history.at(index) for index in (bare, max(follower.first, now.index - 4), now.index)]
        pixels = [pixels_of(self._kernels, frame.picture, region) for frame in frames if frame]
        taken = _strokes_of([other for other in self.open if other is not follower], region)
        gone = [other for other in self._recent if other.last >= bare and same_place(other.box, follower.box)]
        vacated = _strokes_of(gone, region)
        own, unit = follower.mask_in(region), thickness(follower.box)
        follower.add_flourishes(flourishes(pixels, follower.ink, own, taken, vacated, unit), region)


def _is_watched(follower: Follower, followed: Sequence[Follower]) -> bool:
    return follower.confidence > SURE and len(followed) <= _MOST_WATCHED


def _strokes_of(followers: Sequence[Follower], patch: Box) -> np.ndarray:
    masks = [follower.mask_in(patch) for follower in followers if (follower.patch & patch).area]
    return widened(np.logical_or.reduce(masks), 2) if masks else np.zeros((patch.height, patch.width), bool)


def _kinship(pair: tuple[Succession, Follower, Follower]) -> float:
    """A scrap resembles some part of any line."""
    succession, *followers = pair
    short, long = sorted(length(follower.box) for follower in followers)
    return succession.resemblance * (short / long) ** 0.5


def _is_due(follower: Follower, now: PastFrame) -> bool:
    """Whether the detector should see a standing line again: it may be growing, or it is getting clearer."""
    likeness, since = follower.likeness, now.index - follower.last_detected
    grows = follower.follows is not None and follower.follows.grew and follower.frames <= STANDING_FRAMES
    return grows or follower.is_recoloured or likeness.strength > 1.3 or (follower.detections == 1 and since == 4)


def _may_grow(line: Follower, whole: Follower) -> bool:
    came = line.came is Edge.IN_SHOT or line.follows is not None
    alike = abs(line.ink.contrast - whole.ink.contrast) < 0.25
    return came and alike and whole.start - line.start < _LONGEST_PAUSE_IN_TYPING


def _is_within_reach(old: Box, new: Box) -> bool:
    """From one frame to the next, a line may slide some way, or roll up by a row."""
    return is_vertical(old) == is_vertical(new) and (padded(old, 2, 1.2) & new).area > 0.3 * min(old.area, new.area)


def _beside(line: Box, standing: Sequence[Box]) -> list[Box]:
    """The stretches of `line` that the `standing` ones leave free."""
    unit, free = thickness(line), []
    if is_vertical(line) or not any(level_with(line, box) for box in standing):
        covered = sum((padded(box, 0.8, 0.35) & line).area for box in standing)
        return [line] * (covered < 0.75 * line.area)
    left = line.left
    for box in (*sorted(standing), line._replace(left=line.right)):
        if box.left - left > 0.8 * unit:
            free.append(line._replace(left=left, right=box.left))
        left = max(left, box.right)
    return free
