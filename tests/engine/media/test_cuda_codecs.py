"""NVDEC and NVENC give what FFmpeg's codecs give, and FFmpeg steps in for what they cannot do."""

import ctypes
import sys
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest

from unburn.bench.scenes import panorama
from unburn.kernels.cuda import CudaKernels, open_gpu
from unburn.media.codec import Colour, EncoderSettings
from unburn.media.nvidia import open_decoder, open_encoder
from unburn.media.pixels import view
from unburn.media.software import SoftwareDecoder
from unburn.media.source import Source

WIDTH, HEIGHT, FRAMES = 256, 160, 20
QUICK = {
    "libx264": {"preset": "veryfast", "g": "6", "bf": "2"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=6"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "g": "6"},
    "libsvtav1": {"preset": "12", "g": "8"},
    "mpeg4": {},
}


def write(path, codec="libx264", pixel_format="yuv420p", size=(WIDTH, HEIGHT), first=0, **options):
    """Frames come at an uneven rate."""
    scene = panorama(size[0] + 5 * FRAMES, size[1])
    with av.open(str(path), "w") as container:
        options = QUICK[codec] | options
        stream = container.add_stream(codec, 25, options, width=size[0], height=size[1], pix_fmt=pixel_format)
        for index in range(FRAMES):
            frame = av.VideoFrame.from_ndarray(scene[:, 5 * index :][:, : size[0]].copy(), "rgb24")
            frame.pts = first + index + index // 7
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def surfaces_of(source, decoder):
    for packet in source.packets():
        yield from decoder.decode(packet)
    yield from decoder.decode(None)


def on_cpu(path):
    with Source(path) as source:
        decoded = surfaces_of(source, SoftwareDecoder(source.stream, source.video))
        return [
            (surface.pts, surface.duration, *(plane.copy() for plane in surface.picture.planes)) for surface in decoded
        ]


def on_gpu(path, cuda):
    """The pictures are read late and on another queue, as a stream with look-ahead reads them."""
    with Source(path) as source, closing(open_decoder(source.stream, source.video, cuda.fork())) as decoder:
        surfaces = list(surfaces_of(source, decoder))
    frames = []
    for surface in surfaces:
        cuda.wait(surface.ready)
        planes = (cuda.download(plane) >> surface.picture.shift for plane in surface.picture.planes)
        frames.append((surface.pts, surface.duration, *planes))
    return decoder.name, frames


def assert_same(frames, expected):
    assert [frame[:2] for frame in frames] == [frame[:2] for frame in expected]
    for frame, wanted in zip(frames, expected, strict=True):
        for plane, wanted_plane in zip(frame[2:], wanted[2:], strict=True):
            np.testing.assert_array_equal(plane, wanted_plane, strict=True)


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "size", "decoder"),
    [
        ("a.mp4", "libx264", "yuv420p", (WIDTH, HEIGHT), "h264_nvdec"),
        ("a.ts", "libx264", "yuvj420p", (WIDTH - 6, HEIGHT - 2), "h264_nvdec"),
        ("a.mkv", "libx265", "yuv420p10le", (WIDTH, HEIGHT), "hevc_nvdec"),
        ("a.mp4", "libx265", "yuv444p", (WIDTH, HEIGHT), "hevc_nvdec"),
        ("a.webm", "libvpx-vp9", "yuv420p", (WIDTH, HEIGHT), "vp9_nvdec"),
        ("a.mp4", "libsvtav1", "yuv420p", (WIDTH, HEIGHT), "av1_nvdec"),
        ("a.mp4", "libx264", "yuv422p10le", (WIDTH, HEIGHT), "h264"),
        ("a.webm", "libvpx-vp9", "yuv420p", (WIDTH - 1, HEIGHT - 1), "vp9"),
        ("a.mp4", "libx264", "yuv420p", (32, 32), "h264"),
        ("a.mp4", "mpeg4", "yuv420p", (WIDTH, HEIGHT), "mpeg4"),
    ],
)
def test_decoding_is_exact(cuda, tmp_path, name, codec, pixel_format, size, decoder):
    path = write(tmp_path / name, codec, pixel_format, size)
    used, frames = on_gpu(path, cuda)
    assert used == decoder or (codec == "libsvtav1" and cuda.gpu.architecture in (75, 80, 90))
    assert_same(frames, on_cpu(path))


def test_a_change_of_size_gets_a_new_session(cuda, tmp_path):
    parts = write(tmp_path / "a.ts"), write(tmp_path / "b.ts", size=(320, 192), first=30)
    path = tmp_path / "both.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    _, frames = on_gpu(path, cuda)
    assert len(frames) == 2 * FRAMES
    assert_same(frames, on_cpu(path))


@pytest.mark.parametrize("failing", [1, 3, 7, 14, FRAMES, FRAMES + 1])
@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_software_takes_over_without_losing_a_frame(machine, tmp_path, codec, failing):
    path = write(tmp_path / "a.mp4", codec)
    machine.failing_packet = failing
    used, frames = on_gpu(path, CudaKernels(open_gpu()))
    assert "nvdec" not in used
    assert_same(frames, on_cpu(path))


def test_concealed_damage_prints_nothing_on_standard_output(machine, tmp_path, capfd):
    machine.concealed_packet = 12
    assert on_gpu(write(tmp_path / "a.mp4"), CudaKernels(open_gpu()))[0] == "h264_nvdec"
    ctypes.CDLL(None).fflush(None)
    printed = capfd.readouterr()
    assert (printed.out, "Decode Error" in printed.err) == ("", True)


@pytest.mark.parametrize(("live", "b_frames", "prompt"), [(True, "0", True), (True, "2", False), (False, "0", False)])
def test_a_live_picture_comes_with_its_own_packet(cuda, tmp_path, live, b_frames, prompt):
    path = write(tmp_path / "a.ts", bf=b_frames)
    with Source(path) as source, closing(open_decoder(source.stream, source.video, cuda, live)) as decoder:
        given = [[surface.pts for surface in decoder.decode(packet)] for packet in (*source.packets(), None)]
        assert decoder.name == "h264_nvdec"
    times = [frame[0] for frame in on_cpu(path)]
    assert [time for each in given for time in each] == times
    assert (given[:FRAMES] == [[time] for time in times]) == prompt


def test_a_seek_keeps_the_session_and_nothing_of_the_pictures_before(request, cuda, tmp_path):
    path = write(tmp_path / "a.mp4")
    lumas = {frame[0]: frame[2] for frame in on_cpu(path)}
    with Source(path) as source, closing(open_decoder(source.stream, source.video, cuda)) as decoder:
        for time, count in ((0.3, 7), (0.0, 3), (0.6, FRAMES), (0.0, 9)):
            keyframe = source.seek(time)
            decoder.reset()
            surfaces = list(islice(surfaces_of(source, decoder), count))
            assert float(surfaces[0].pts * source.video.time_base) == pytest.approx(keyframe)
            for surface in surfaces:
                np.testing.assert_array_equal(cuda.download(surface.picture.y), lumas[surface.pts])
        assert decoder.name == "h264_nvdec"
    assert "machine" not in request.fixturenames or request.getfixturevalue("machine").counts["decoders"] == 1


def test_without_the_codec_library_software_does_both(machine, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "PyNvVideoCodec", None)
    path, cuda = write(tmp_path / "a.mp4"), CudaKernels(open_gpu())
    assert on_gpu(path, cuda)[0] == "h264"
    assert transcode(path, tmp_path / "b.mp4", cuda, EncoderSettings("h264", "yuv420p", 18)) == "libx264"


def transcode(path, output, cuda, settings, **changes):
    with Source(path) as source, av.open(str(output), "w") as container:
        video = replace(source.video, **changes)
        with (
            closing(open_decoder(source.stream, source.video, cuda.fork())) as decoder,
            closing(open_encoder(video, settings, cuda.fork())) as encoder,
        ):
            stream, packets = encoder.add_stream(container), []
            stream.time_base = video.time_base
            for surface in surfaces_of(source, decoder):
                packets += encoder.encode(surface, surface.pts, surface.duration)
                surface.release()
            for packet in packets + encoder.finish():
                assert packet.dts <= packet.pts
                packet.stream, packet.duration = stream, round(1 / (25 * video.time_base))
                container.mux(packet)
    return encoder.name


@pytest.mark.parametrize("has_nvenc", [True, False])
def test_nvenc_is_asked_for_its_limits_once_and_leaves_no_context(machine, tmp_path, has_nvenc):
    machine.has_nvenc, cuda = has_nvenc, CudaKernels(open_gpu())
    with Source(write(tmp_path / "a.mp4")) as source:

        def encoder():
            with closing(open_encoder(source.video, EncoderSettings("h264", "yuv420p", 18), cuda)) as opened:
                return opened.name

        assert {encoder() for _ in range(3)} == {"h264_nvenc" if has_nvenc else "libx264"}
        assert machine.counts["other contexts"] == 1 + 3 * has_nvenc, "the library makes one for each encoder"
        machine.session_limit = 0
        assert encoder() == "libx264"
        machine.session_limit = 1000
        assert encoder() == ("h264_nvenc" if has_nvenc else "libx264")
    assert machine.counts["contexts destroyed"] == machine.counts["other contexts"]


def pictures_in(path):
    """By their time, in 0..1."""
    with av.open(str(path)) as container:
        frames = {round(frame.time, 3): view(frame) for frame in container.decode(video=0)}
    return {time: [plane * picture.gain for plane in picture.planes] for time, picture in frames.items()}


def assert_alike(output, path):
    given, wanted = pictures_in(output), pictures_in(path)
    assert list(given) == list(wanted)
    for time, planes in wanted.items():
        for plane, copy in zip(planes, given[time], strict=True):
            assert np.abs(plane - copy).mean() < 1.5 / 255


@pytest.mark.parametrize(
    ("source_codec", "pixel_format", "codec", "reorder", "name"),
    [
        ("libx264", "yuv420p", "h264", True, "b.mp4"),
        ("libx264", "yuv420p", "h264", False, "b.mkv"),
        ("libx265", "yuv420p10le", "hevc", True, "b.mp4"),
        ("libx264", "yuv420p10le", "hevc", True, "b.mkv"),
        ("libx265", "yuv444p", "h264", True, "b.mp4"),
        ("mpeg4", "yuv420p", "hevc", True, "b.mkv"),
        ("libx264", "yuv420p", "av1", True, "b.mp4"),
    ],
)
def test_encoding_keeps_pictures_times_and_tags(cuda, tmp_path, source_codec, pixel_format, codec, reorder, name):
    path, output = write(tmp_path / "a.mp4", source_codec, pixel_format), tmp_path / name
    settings, colour = EncoderSettings(codec, pixel_format, 14, reorder=reorder), Colour(9, 18, 9, 1)
    used = transcode(path, output, cuda, settings, colour=colour, pixel_aspect=Fraction(4, 3))
    lacks_encoder = cuda.gpu.architecture in (80, 90, 100, 103) or (codec == "av1" and cuda.gpu.architecture < 89)
    assert used == f"{codec}_nvenc" or lacks_encoder
    assert_alike(output, path)
    with Source(output) as result:
        assert (result.video.colour, result.video.pixel_aspect) == (colour, Fraction(4, 3))
        assert result.video.pixel_format == pixel_format


@pytest.mark.parametrize(("codec", "pixel_format"), [("libx264", "yuv420p"), ("libx265", "yuv420p10le")])
def test_lossless_output_is_exact_after_one_download_per_frame(machine, tmp_path, codec, pixel_format):
    path, output = write(tmp_path / "a.mp4", codec, pixel_format), tmp_path / "b.mkv"
    settings = EncoderSettings("h264", pixel_format, 0, lossless=True)
    assert transcode(path, output, CudaKernels(open_gpu()), settings) == "libx264"
    np.testing.assert_equal(pictures_in(output), pictures_in(path))
    assert (len(machine.uploads), len(machine.downloads)) == (0, FRAMES)
    assert machine.counts["allocations"] < FRAMES, "surfaces are recycled"


@pytest.mark.parametrize("has_nvenc", [True, False])
def test_a_picture_of_another_shape_goes_between_black_bars(machine, tmp_path, has_nvenc):
    machine.has_nvenc = has_nvenc
    path, output = write(tmp_path / "a.mp4"), tmp_path / "b.mkv"
    settings = EncoderSettings("hevc", "yuv420p10le", 10, preset="ultrafast")
    transcode(path, output, CudaKernels(open_gpu()), settings, width=WIDTH + 64)
    (luma, *_), (wanted, *_) = (pictures_in(file)[0] for file in (output, path))
    assert np.abs(luma[:, 32:-32] - wanted).mean() < 1.5 / 255
    assert np.abs(luma[:, :24] - 16 / 255).max() < 2 / 255
