"""An HLS folder: FFmpeg's video segments, and beside them a WebVTT rendition and the playlist that joins both."""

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
from unburn.media.spans import Span

from .addresses import Address
from .cue_events import CueUpdate
from .muxer import Muxer
from .packets import TICK, VIDEO, Coded, Programme

_LISTED_SEGMENTS = 10
_KEPT_SEGMENTS = 2 * _LISTED_SEGMENTS + 1
"""A player may still ask for a segment for as long again as the playlist lasts."""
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
    ours = re.compile(re.escape(playlist.stem) + r"(\.m3u8|-(video|text)(\.m3u8|-[0-9]+\.(ts|vtt))(\.tmp)?)")
    return [path for path in playlist.parent.glob("*") if path == playlist or ours.fullmatch(path.name)]


class HlsFolder:
    def __init__(self, address: Address, programme: Programme, with_subtitles: bool) -> None:
        self._master, self._programme, self._with_subtitles = Path(address.url), programme, with_subtitles
        self._master.parent.mkdir(parents=True, exist_ok=True)
        for stale in files_of(self._master):
            stale.unlink()
        options = {
            "hls_time": "0.001",  # A segment at every keyframe, so that the subtitles can be cut alike.
            "hls_list_size": str(_LISTED_SEGMENTS),
            "hls_delete_threshold": str(_KEPT_SEGMENTS - _LISTED_SEGMENTS),
            "hls_flags": "delete_segments+temp_file+independent_segments",
            "hls_segment_filename": str(self._file("video-%d.ts")),
        }
        self._muxer = Muxer(replace(address, url=str(self._file("video.m3u8"))), programme, options)
        self._open: _Segment | None = None
        self._waiting: deque[_Segment] = deque()
        self._listed: deque[_Segment] = deque(maxlen=_LISTED_SEGMENTS)
        self._target = math.ceil(programme.settings.keyframe_interval or 1)
        self._showing: list[Cue] = []
        self._finished: list[Cue] = []

    def update(self, cues: CueUpdate) -> None:
        self._finished += cues.finished
        self._showing = [cue for cue in cues.showing if all(cue.start != done.start for done in self._finished)]

    def write(self, coded: Coded) -> None:
        self._muxer.write(coded)
        if coded.track != VIDEO:
            return
        segment = self._open or _Segment(0, coded.time, coded.time)
        if coded.is_keyframe and self._open:
            self._waiting.append(segment._replace(end=coded.time))
            segment = _Segment(segment.number + 1, coded.time, coded.time)
        self._open = segment._replace(end=float((coded.pts + coded.duration) * TICK))
        while self._waiting and coded.time >= self._waiting[0].end + _READING_SECONDS:
            self._publish(self._waiting.popleft(), is_last=False)

    def close(self) -> None:
        self._muxer.close()
        for segment in (*self._waiting, self._open) if self._open else ():
            self._publish(segment, is_last=segment is self._open)

    def _file(self, ending: str) -> Path:
        return self._master.with_name(f"{self._master.stem}-{ending}")

    def _link(self, ending: str) -> str:
        return quote(self._file(ending).name)

    def _publish(self, segment: _Segment, is_last: bool) -> None:
        if self._with_subtitles:
            self._write_subtitles(segment, is_last)
        if segment.number == 0:
            write_whole(self._master, self._master_playlist().encode())

    def _write_subtitles(self, segment: _Segment, is_last: bool) -> None:
        cues = []
        for cue in sorted(self._finished + self._showing, key=lambda cue: cue.start):
            if cue.start < segment.end and cue.end > segment.start:
                start, end = Span(cue.start, cue.end) & Span(segment.start, segment.end)
                cues.append(replace(cue, start=start, end=end))
        self._finished = [cue for cue in self._finished if cue.end > segment.end]
        text = _TIMESTAMP_MAP + as_vtt(cues).removeprefix(as_vtt([]))
        write_whole(self._file(f"text-{segment.number}.vtt"), text.encode())
        self._file(f"text-{segment.number - _KEPT_SEGMENTS}.vtt").unlink(missing_ok=True)
        self._listed.append(segment)
        self._target = max(self._target, round(segment.end - segment.start))
        lines = ["#EXTM3U", "#EXT-X-VERSION:6", f"#EXT-X-TARGETDURATION:{self._target}"]
        lines.append(f"#EXT-X-MEDIA-SEQUENCE:{self._listed[0].number}")
        for number, start, end in self._listed:
            lines += [f"#EXTINF:{end - start:.6f},", self._link(f"text-{number}.vtt")]
        write_whole(self._file("text.m3u8"), "\n".join([*lines, *["#EXT-X-ENDLIST"] * is_last, ""]).encode())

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
