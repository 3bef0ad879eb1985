"""An HLS folder: FFmpeg's video segments, a WebVTT rendition beside them, and the playlists."""

from __future__ import annotations

import math
import re
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from unburn.cues.cue import Cue
from unburn.cues.formats import as_vtt
from unburn.kernels.cache import write_whole

from .addresses import Address
from .cue_events import CueUpdate
from .muxer import Muxer
from .packets import TICK, VIDEO, Coded, Programme

_LISTED_SEGMENTS = 10
_UNUSED_PLAYLIST = "video.m3u8.tmp"
"""FFmpeg's own, whose target duration changes as it goes, and may be 0."""
_READING_SECONDS = 1.0
"""A segment's subtitles wait this long, for a cue that began at its very end to be read."""
_TIMESTAMP_MAP = "WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:0,LOCAL:00:00:00.000\n"
_AUDIO_BITRATE = 320_000
_BITS_PER_PIXEL = 0.2


class _Segment(NamedTuple):
    number: int
    start: float
    end: float


def files_of(playlist: Path) -> list[Path]:
    """Those that an earlier run may have left."""
    ours = re.compile(re.escape(playlist.stem) + r"(\.m3u8|-(video|text)(\.m3u8|-[0-9]+\.(ts|vtt))(\.tmp)*)")
    return [path for path in playlist.parent.glob("*") if path == playlist or ours.fullmatch(path.name)]


class HlsFolder:
    def __init__(self, address: Address, programme: Programme, with_subtitles: bool) -> None:
        self._master, self._programme, self._with_subtitles = Path(address.url), programme, with_subtitles
        self._master.parent.mkdir(parents=True, exist_ok=True)
        for stale in files_of(self._master):
            stale.unlink()
        interval = programme.settings.keyframe_interval or 1
        self._target = math.ceil(interval)
        # A playlist lasts three target durations or more, and its segments are kept for as long again (RFC 8216 6.2.2).
        listed = max(_LISTED_SEGMENTS, math.ceil(3 * self._target / interval))
        self._kept = 2 * listed + 1
        options = {
            "hls_time": "0.001",  # A segment at every keyframe, so that the subtitles can be cut alike.
            "hls_list_size": str(listed),
            "hls_delete_threshold": str(self._kept - listed),
            "hls_flags": "delete_segments+temp_file",
            "hls_segment_filename": str(self._file("video-%d.ts")),
        }
        self._muxer = Muxer(replace(address, url=str(self._file(_UNUSED_PLAYLIST))), programme, options)
        self._open: _Segment | None = None
        self._muxing: deque[_Segment] = deque()
        self._reading: deque[_Segment] = deque()
        self._video: deque[_Segment] = deque(maxlen=listed)
        self._text: deque[_Segment] = deque(maxlen=listed)
        self._showing: list[Cue] = []
        self._finished: list[Cue] = []
        self._cuts: dict[float, float] = {}
        """By its start, how far a cue was published before its end was known."""

    def update(self, cues: CueUpdate) -> None:
        self._finished += cues.finished
        self._showing = [cue for cue in cues.showing if all(cue.start != done.start for done in self._finished)]

    def write(self, coded: Coded) -> None:
        self._muxer.write(coded)
        if coded.track != VIDEO:
            return
        segment = self._open or _Segment(0, coded.time, coded.time)
        if coded.is_keyframe and self._open:
            self._muxing.append(segment._replace(end=coded.time))
            segment = _Segment(segment.number + 1, coded.time, coded.time)
        self._open = segment._replace(end=float((coded.pts + coded.duration) * TICK))
        self._publish(coded.time)

    def close(self) -> None:
        self._muxer.close()
        self._file(_UNUSED_PLAYLIST).unlink(missing_ok=True)
        if self._open:
            self._muxing.append(self._open)
            self._publish(math.inf)

    def _file(self, ending: str) -> Path:
        return self._master.with_name(f"{self._master.stem}-{ending}")

    def _link(self, ending: str) -> str:
        return quote(self._file(ending).name)

    def _publish(self, now: float) -> None:
        has_news = is_last = now == math.inf
        while self._muxing and (is_last or self._file(f"video-{self._muxing[0].number}.ts").exists()):
            segment, has_news = self._muxing.popleft(), True
            self._target = max(self._target, int(segment.end - segment.start + 0.5))
            self._video.append(segment)
            self._reading += [segment] * self._with_subtitles
        while self._reading and now >= self._due(self._reading[0]):
            self._write_subtitles(self._reading.popleft())
            has_news = True
        if has_news:
            self._write_playlist("video", ".ts", self._video, is_last)
            if self._text:
                self._write_playlist("text", ".vtt", self._text, is_last)
            if (self._text or not self._with_subtitles) and not self._master.exists():
                write_whole(self._master, self._master_playlist().encode())

    def _due(self, segment: _Segment) -> float:
        """A cue is to have its whole times (RFC 8216 3.5), so its end is awaited for as long as players can spare."""
        is_open = any(cue.start < segment.end and cue.start not in self._cuts for cue in self._showing)
        return segment.end + _READING_SECONDS + self._target * is_open

    def _write_subtitles(self, segment: _Segment) -> None:
        cues, known = [], sorted(self._finished + self._showing, key=lambda cue: cue.start)
        self._cuts = {cue.start: self._cuts[cue.start] for cue in known if cue.start in self._cuts}
        for cue in known:
            if cue.start < segment.end and cue.end > segment.start:
                # Players show twice what overlaps with other times, so a cue goes on from where it was cut.
                cues.append(replace(cue, start=self._cuts.get(cue.start, cue.start)))
                if cue.end == math.inf:
                    cues[-1], self._cuts[cue.start] = replace(cues[-1], end=segment.end), segment.end
        self._finished = [cue for cue in self._finished if cue.end > segment.end]
        text = _TIMESTAMP_MAP + as_vtt(cues).removeprefix(as_vtt([]))
        write_whole(self._file(f"text-{segment.number}.vtt"), text.encode())
        self._file(f"text-{segment.number - self._kept}.vtt").unlink(missing_ok=True)
        self._text.append(segment)

    def _write_playlist(self, kind: str, suffix: str, segments: deque[_Segment], is_last: bool) -> None:
        lines = ["#EXTM3U", "#EXT-X-VERSION:6", f"#EXT-X-TARGETDURATION:{self._target}"]
        lines += [f"#EXT-X-MEDIA-SEQUENCE:{segments[0].number}", *["#EXT-X-INDEPENDENT-SEGMENTS"] * (kind == "video")]
        for number, start, end in segments:
            lines += [f"#EXTINF:{end - start:.6f},", self._link(f"{kind}-{number}{suffix}")]
        write_whole(self._file(f"{kind}.m3u8"), "\n".join([*lines, *["#EXT-X-ENDLIST"] * is_last, ""]).encode())

    def _master_playlist(self) -> str:
        video, settings = self._programme.video, self._programme.settings
        bits = settings.bitrate or _BITS_PER_PIXEL * video.width * video.height * float(video.rate)
        bandwidth = round(1.2 * (bits + _AUDIO_BITRATE * len(self._programme.audio)))
        lines = ["#EXTM3U", "#EXT-X-VERSION:6"]
        variant = f"#EXT-X-STREAM-INF:BANDWIDTH={bandwidth},RESOLUTION={video.width}x{video.height}"
        if self._with_subtitles:
            rendition = 'TYPE=SUBTITLES,GROUP-ID="text",NAME="Subtitles",DEFAULT=NO,AUTOSELECT=YES'
            lines.append(f'#EXT-X-MEDIA:{rendition},URI="{self._link("text.m3u8")}"')
            variant += ',SUBTITLES="text"'
        return "\n".join([*lines, variant, self._link("video.m3u8"), ""])
