"""`unburn live`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from unburn.errors import UsageError

from .options import (
    Device,
    Erase,
    Keep,
    Languages,
    Models,
    Overwrite,
    Precision,
    Quiet,
    Reader,
    Regions,
    Remove,
    Stabilize,
    engine_loader,
)

if TYPE_CHECKING:
    from unburn.api.engine import Engine
    from unburn.live.options import LiveCodec
    from unburn.media.codec import Preset
    from unburn.pipeline.erase.interface import Effort


def live(
    ends: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE SINK",
            help="Each an rtmp://, rtsp://, udp:// or tcp:// URL, a file, or - for MPEG-TS on a pipe. The source may "
            "also be an HLS URL or a capture device, and the sink an HLS folder.",
        ),
    ] = None,
    subtitles: Annotated[
        str | None,
        typer.Option("--subtitles", "-s", metavar="FILE", help="A .srt, .vtt, .ass, .json or .txt file for the cues."),
    ] = None,
    no_subtitles: Annotated[bool, typer.Option("--no-subtitles", help="Read nothing, not even for HLS.")] = False,
    languages: Languages = None,
    split_languages: Annotated[
        bool, typer.Option("--split-languages", help="One subtitle file per language: NAME.zh.srt and so on.")
    ] = False,
    events: Annotated[
        str | None,
        typer.Option(metavar="FILE|-", help="Append a line of JSON here whenever a cue starts or ends."),
    ] = None,
    streams: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Run the streams listed there, on one device.")
    ] = None,
    listen: Annotated[bool, typer.Option("--listen", help="Wait at SOURCE for an RTMP or TCP sender.")] = False,
    no_reconnect: Annotated[bool, typer.Option("--no-reconnect", help="End when a peer does.")] = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="A peer silent for this long is gone.")] = 5.0,
    source_options: Annotated[
        list[str] | None,
        typer.Option("--source-option", metavar="KEY=VALUE", help="For FFmpeg's demuxer or driver. Repeatable."),
    ] = None,
    remove: Remove = None,
    regions: Regions = None,
    keep: Keep = None,
    erase: Erase = None,
    delay: Annotated[int, typer.Option(metavar="FRAMES", help="Look ahead this far, for better fills.")] = 0,
    effort: Annotated[
        str | None, typer.Option(metavar="fast|standard|best", help="Default: fast, or standard with a --delay.")
    ] = None,
    stabilize: Stabilize = 0,
    max_latency: Annotated[
        float, typer.Option(metavar="SECONDS", help="Drop frames that are later than this; inf keeps them all.")
    ] = 1.0,
    codec: Annotated[str, typer.Option(metavar="h264|hevc")] = "h264",
    bitrate: Annotated[
        str | None, typer.Option(metavar="RATE", help="Constant, as in 2500k. Default: by size, 6M for 1080p30.")
    ] = None,
    quality: Annotated[
        float | None, typer.Option(metavar="NUMBER", help="The encoder's CRF or CQ, in place of a bitrate.")
    ] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="x264's names, ultrafast to veryslow.")] = "veryfast",
    keyframe_interval: Annotated[float, typer.Option(metavar="SECONDS", help="Also the HLS segment length.")] = 2.0,
    metrics: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics; on loopback by default.")
    ] = None,
    device: Device = "auto",
    precision: Precision = "auto",
    models: Models = None,
    reader: Reader = None,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
    as_json: Annotated[bool, typer.Option("--json", help="At the end, print one JSON summary per stream.")] = False,
) -> None:
    """Clean a live stream as it passes."""
    from unburn.live.config import Entry, Streams, read_streams
    from unburn.live.options import LiveOptions

    from .live_session import LiveSession
    from .live_workers import process_count

    if not all("=" in option for option in source_options or ()):
        raise UsageError("--source-option takes KEY=VALUE, as in video_size=1280x720")
    options = LiveOptions(
        listen=listen,
        reconnect=not no_reconnect,
        timeout=timeout,
        source_options=dict(option.split("=", 1) for option in source_options or ()),
        regions=regions or (),
        keep=keep or (),
        remove=remove or (),
        erase=erase or (),
        delay=delay,
        effort=cast("Effort | None", effort),
        stabilize=stabilize,
        max_latency=max_latency,
        codec=cast("LiveCodec", codec),
        bitrate=bitrate,
        quality=quality,
        preset=cast("Preset", preset),
        keyframe_interval=keyframe_interval,
        read=not no_subtitles,
        languages=languages or (),
        split_languages=split_languages,
        overwrite=overwrite,
    )
    if streams and (ends or subtitles):
        raise UsageError("With --streams, the sources, sinks and subtitle files are named in the file")
    if streams:
        listed = read_streams(streams, options)
    elif ends and len(ends) == 2:
        listed = Streams([Entry(None, ends[0], ends[1], subtitles, options)])
    else:  # Counted here, because the parser's own message would repeat a URL with its key.
        raise UsageError("Name one SOURCE and one SINK, or use --streams FILE.toml; put a URL with & in quotes")
    session = LiveSession(listed.entries, events, quiet, as_json)
    load_engine = partial(_engine_for, device, precision, models, reader, listed.batch_wait_ms)
    raise typer.Exit(session.run(load_engine, listed.processes or process_count(len(listed.entries), device), metrics))


def _engine_for(
    device: str, precision: str, models: Path | None, reader: str | None, wait_ms: float | None, streams: int
) -> Engine:
    return engine_loader(device, precision, models, lambda _: None, reader)().batched(streams, wait_ms)
