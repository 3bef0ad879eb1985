"""The Orin's codec route gives what FFmpeg's codecs give, and FFmpeg steps in for what it cannot do."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from support import clips
from support.orin import need_gstreamer, software_decoding

from unburn.errors import UnburnError
from unburn.kernels.cuda import CudaKernels, open_gpu
from unburn.media.codec import Colour, EncoderSettings
from unburn.media.gstreamer import chain, elements, open_decoder, open_encoder
from unburn.media.nvidia.library import Unavailable
from unburn.media.software import SoftwareDecoder
from unburn.media.source import Source

X264 = "-c:v libx264 -preset veryfast -g 6 -pix_fmt yuv420p"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=6 -pix_fmt yuv420p"
PATTERN = "format=yuv444p,geq=lum='128+127*sin((X+3*N)/9)*cos(Y/7)':cb='98+X/4':cr='150-Y/4'"
H264 = EncoderSettings("h264", "yuv420p", 12)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Its rows are no multiple of four bytes long, and it has B-frames."""
    return clips.make(tmp_path_factory.mktemp("gstreamer") / "a.mp4", X264, size="130x96", pattern=PATTERN)


def surfaces_of(source, decoder):
    for packet in source.packets():
        yield from decoder.decode(packet)
    yield from decoder.decode(None)


def decoder_of_exact_copy(path):
    cuda = CudaKernels(open_gpu())
    with Source(path) as source, closing(open_decoder(source.stream, source.video, cuda)) as decoder:
        given = list(surfaces_of(source, decoder))
    with Source(path) as source:
        wanted = list(surfaces_of(source, SoftwareDecoder(source.stream, source.video)))
    assert [(one.pts, one.duration) for one in given] == [(one.pts, one.duration) for one in wanted]
    for surface, reference in zip(given, wanted, strict=True):
        cuda.wait(surface.ready)
        np.testing.assert_equal([cuda.download(plane) for plane in surface.picture.planes], reference.picture.planes)
    return decoder.name


def transcode(path, output, settings, **changes):
    cuda = CudaKernels(open_gpu())
    with Source(path) as source, av.open(str(output), "w") as container:
        video = replace(source.video, **changes)
        with (
            closing(open_decoder(source.stream, source.video, cuda)) as decoder,
            closing(open_encoder(video, settings, cuda)) as encoder,
        ):
            stream, packets = encoder.add_stream(container), []
            stream.time_base = video.time_base
            for surface in surfaces_of(source, decoder):
                packets += encoder.encode(surface, surface.pts, surface.duration)
                surface.release()
            for packet in packets + encoder.finish():
                packet.stream, packet.duration = stream, round(1 / (25 * video.time_base))
                container.mux(packet)
    return encoder.name


@pytest.mark.parametrize(
    ("name", "options", "decoder"),
    [
        ("a.ts", X264, "h264_nvv4l2"),
        ("a.mkv", X265, "hevc_nvv4l2"),
        ("a.mp4", "-c:v libx264 -pix_fmt yuv420p10le", "h264"),
        ("a.mp4", "-c:v mpeg4", "mpeg4"),
    ],
)
def test_decoding_is_exact(orin, tmp_path, name, options, decoder):
    assert decoder_of_exact_copy(clips.make(tmp_path / name, options)) == decoder


@pytest.mark.parametrize(("live", "b_frames", "prompt"), [(True, 0, True), (True, 2, False), (False, 0, False)])
def test_only_a_live_stream_without_b_frames_skips_the_picture_buffer(
    orin, tmp_path, monkeypatch, live, b_frames, prompt
):
    asked = []
    monkeypatch.setattr(elements, "decoding", lambda *job: asked.append(job) or software_decoding(*job))
    path = clips.make(tmp_path / "a.ts", f"{X264} -bf {b_frames}")
    with (
        Source(path) as source,
        closing(open_decoder(source.stream, source.video, CudaKernels(open_gpu()), live)) as one,
    ):
        assert list(surfaces_of(source, one))
    assert asked == [("h264", prompt)]


def test_a_change_of_size_gets_a_new_session(orin, tmp_path):
    second = clips.make(
        tmp_path / "b.ts", f"{X264} -output_ts_offset 1 -mpegts_flags initial_discontinuity", size="162x120"
    )
    path = tmp_path / "both.ts"
    path.write_bytes(clips.make(tmp_path / "a.ts", X264).read_bytes() + second.read_bytes())
    assert decoder_of_exact_copy(path) == "h264_nvv4l2"


@pytest.mark.parametrize(
    "fault",
    [
        "no_such_element",
        "identity error-after=1",
        "identity error-after=9",
        "videobalance contrast=0.86",
        "identity ts-offset=1 single-segment=true ! videorate ! video/x-raw,framerate=50/1",
    ],
)
def test_software_takes_over_without_losing_a_frame(orin, clip, monkeypatch, fault):
    monkeypatch.setattr(elements, "decoding", lambda codec, *_: f"{software_decoding(codec)} ! {fault}")
    assert decoder_of_exact_copy(clip) == "h264"


@pytest.mark.parametrize(("codec", "name"), [("h264", "b.mp4"), ("h264", "b.flv"), ("hevc", "b.mkv")])
def test_encoding_keeps_pictures_times_and_tags_and_copies_nothing_to_or_from_the_gpu(
    orin, clip, tmp_path, codec, name
):
    output, colour = tmp_path / name, Colour(1, 1, 1, 1)
    used = transcode(clip, output, replace(H264, codec=codec), colour=colour, pixel_aspect=Fraction(4, 3))
    assert (used, orin.uploads, orin.downloads) == (f"{codec}_nvv4l2", [], [])
    assert 0 < orin.counts["pinned allocations"] < 10, "surfaces are recycled"
    assert clips.times(output) == clips.times(clip)
    assert clips.least_psnr(clips.frames(output), clips.frames(clip)) > 42
    clips.assert_plays(output)
    with Source(output) as result:
        assert (result.video.colour, result.video.pixel_aspect) == (colour, Fraction(4, 3))


def test_a_live_stream_gets_its_bitrate_and_regular_keyframes(orin, tmp_path):
    path = clips.make(tmp_path / "a.mp4", seconds=2, pattern="noise=alls=100:allf=t")
    sizes = []
    for bitrate in (100_000, 400_000):
        output = tmp_path / f"{bitrate}.mkv"
        assert transcode(path, output, replace(H264, bitrate=bitrate, keyframe_interval=0.4)) == "h264_nvv4l2"
        with av.open(str(output)) as container:
            keyframes = [index for index, packet in enumerate(container.demux()) if packet.is_keyframe]
        assert keyframes == [0, 10, 20, 30, 40]
        sizes.append(output.stat().st_size)
    assert sizes[1] > 2.5 * sizes[0]


def test_a_picture_of_another_form_is_converted_between_black_bars(orin, tmp_path):
    path, output = clips.make(tmp_path / "a.mp4", "-c:v libx264 -pix_fmt yuv444p10le"), tmp_path / "b.mp4"
    assert transcode(path, output, H264, width=128 + 64) == "h264_nvv4l2"
    luma, wanted = (clips.frames(file)[-1][1][0].astype(float) for file in (output, path))
    assert np.abs(luma[:, 32:-32] - wanted / 4).mean() < 1.5
    assert np.abs(luma[:, :24] - 16).max() < 2


@pytest.mark.parametrize("missing", ["nvv4l2h264enc", "identity error-after=1 ! x264enc"])
def test_a_board_with_no_encoder_uses_x264(orin, clip, tmp_path, monkeypatch, missing):
    monkeypatch.setattr(elements, "encoding", lambda *_: missing)
    assert transcode(clip, tmp_path / "b.mp4", H264) == "libx264"
    assert clips.least_psnr(clips.frames(tmp_path / "b.mp4"), clips.frames(clip)) > 40


def test_lossless_and_full_range_video_stay_with_x264(orin, clip, tmp_path):
    assert transcode(clip, tmp_path / "b.mkv", replace(H264, lossless=True)) == "libx264"
    assert clips.same_pictures(clips.frames(tmp_path / "b.mkv"), clips.frames(clip))
    assert transcode(clip, tmp_path / "c.mkv", H264, colour=Colour(range=2)) == "libx264"


@pytest.mark.parametrize("fault", ["identity error-after=5", "identity eos-after=5"])
def test_an_encoder_that_fails_or_loses_pictures_is_an_error(orin, clip, tmp_path, monkeypatch, fault):
    working = elements.encoding
    monkeypatch.setattr(elements, "encoding", lambda *job: f"{fault} ! {working(*job)}")
    with pytest.raises(UnburnError, match="The hardware encoder failed"):
        transcode(clip, tmp_path / "b.mp4", H264)


def test_a_picture_is_not_left_waiting_for_the_next(monkeypatch):
    need_gstreamer()
    monkeypatch.setattr(chain, "_PATIENCE_SECONDS", 30)
    with closing(chain.Chain("any/thing", "identity sleep-time=5000", "any/thing")) as slow:
        assert [[out.stamp for out in slow.push(b"x", stamp)] for stamp in range(3)] == [[0], [1], [2]]


def test_a_stall_is_an_error_and_not_a_hang(monkeypatch):
    need_gstreamer()
    monkeypatch.setattr(chain, "_STALL_SECONDS", 0.01)
    monkeypatch.setattr(chain, "_PATIENCE_SECONDS", 0.001)
    with closing(chain.Chain("any/thing", "valve drop=true", "any/thing")) as stuck, pytest.raises(Unavailable):
        for stamp in range(100):
            stuck.push(b"x", stamp)


def test_what_c_libraries_print_stays_out_of_standard_output():
    need_gstreamer()
    program = (
        "import ctypes; from unburn.media.nvidia.library import divert_banners; divert_banners();"
        "ctypes.CDLL(None).puts(b'banner'); print('video')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("video\n", "banner\n")
