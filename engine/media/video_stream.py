"""The output's video stream."""

from __future__ import annotations

from typing import Protocol

from av.container import OutputContainer
from av.video.stream import VideoStream

from .codec import EncoderSettings
from .profiles import coded_form
from .source import PYAV_VERSION, Source, codec_name
from .tags import scratch_container, tag_profile

_CONTAINER_EXTRAS = frozenset(
    {"MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL", "SPHERICAL", "STEREO3D", "ICC_PROFILE"}
)
"""Side data that a container stores, and that PyAV can only copy from a stream of the same codec."""


class StreamMaker(Protocol):
    """An encoder, or what one has left behind."""

    def add_stream(self, container: OutputContainer) -> VideoStream: ...


def _copies_extras(source: Source, settings: EncoderSettings) -> bool:
    if settings.evenly_timed and PYAV_VERSION < 19:  # Its copy has no frame rate, which crashes MXF's muxer.
        return False
    # A Dolby Vision record would come along too, and promise data that the new pictures lack.
    wanted = source.extras & _CONTAINER_EXTRAS and "DOVI_METADATA" not in source.extras
    return bool(wanted) and settings.codec in (codec_name(source.stream), source.video.coding.profile)


def copy_video_stream(container: OutputContainer, source: Source) -> VideoStream:
    stream = container.add_stream_from_template(source.stream, opaque=True)
    if source.video.pixel_aspect:  # A template lacks it where only the container said so.
        stream.codec_context.sample_aspect_ratio = source.video.pixel_aspect
    if not source.stream.average_rate:  # As in MXF, which cannot be written without one.
        stream.codec_context.framerate = source.video.rate
    tag_profile(stream, source.video, source.video.coding.profile)
    return stream


def add_video_stream(
    container: OutputContainer, source: Source, encoder: StreamMaker, settings: EncoderSettings
) -> VideoStream:
    if not _copies_extras(source, settings):
        return encoder.add_stream(container)
    scratch = scratch_container(container.format.name)
    coded = encoder.add_stream(scratch).codec_context
    stream = copy_video_stream(container, source)
    context = stream.codec_context
    context.width, context.height, context.pix_fmt = coded.width, coded.height, coded_form(source.video, settings)[0]
    context.extradata = coded.extradata
    return stream
