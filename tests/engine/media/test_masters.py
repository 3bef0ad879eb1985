"""Masters come out as they went in: codec, profile, fields, colour, timecode and sound."""

import random
import struct
from fractions import Fraction
from functools import partial

import av
import numpy as np
import pytest
from support import clips

import unburn
from unburn.media.containers import CONTAINERS, Encoding, choose_settings
from unburn.media.devices import Codecs
from unburn.media.losses import losses
from unburn.media.reader import TimedFrame, read
from unburn.media.sink import Sink
from unburn.media.source import PYAV_VERSION, Source, codec_name
from unburn.media.spans import Span
from unburn.media.splice import CodedVideo, splice
from unburn.media.tags import scratch_container
from unburn.media.timecode import later
from unburn.media.transcode import Output
from unburn.media.video_stream import add_video_stream

BT709 = "-color_primaries bt709 -color_trc bt709 -colorspace bt709 -color_range tv"
PQ = "-color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc -color_range tv"
TOP, BOTTOM = (f"-vf setfield={order} -flags +ildct+ilme" for order in ("tff", "bff"))
PRORES = "-c:v prores_ks -pix_fmt yuv422p10le -profile:v"
DNX = "-c:v dnxhd -pix_fmt yuv422p"
XDCAM = "-c:v mpeg2video -pix_fmt yuv422p -b:v 50M -minrate 50M -maxrate 50M -bufsize 17825792 -bf 2"
WHOLE = Span()
SMALL, HD = "256x128", "1920x1080"
# name: (options for ffmpeg, size, whether unchanged frames keep their packets)
MASTERS = {
    "proxy.mov": (f"{PRORES} proxy {BT709}", SMALL, True),
    "lt.mxf": (f"{PRORES} lt {BT709} {TOP}", SMALL, True),
    "422.mkv": (f"{PRORES} standard {BT709}", SMALL, True),
    "hq.mov": (f"{PRORES} hq {PQ} {BOTTOM}", "256x120", True),
    "4444.mov": (f"{PRORES} 4444 -pix_fmt yuva444p10le {BT709}", SMALL, True),
    "xq.mxf": (f"{PRORES} 4444xq -pix_fmt yuv444p10le {BT709}", SMALL, True),
    "lb.mov": (f"{DNX} -profile:v dnxhr_lb {BT709}", SMALL, True),
    "hqx.mxf": (f"{DNX}10le -profile:v dnxhr_hqx {BT709}", SMALL, True),
    "rgb.mov": ("-c:v dnxhd -profile:v dnxhr_444 -pix_fmt gbrp10le", SMALL, True),
    "dnxhd.mxf": (f"{DNX} -b:v 120M {BT709} {TOP}", HD, True),
    "xdcam.mxf": (f"{XDCAM} {BT709} {TOP}", "720x576", False),
    "xavc.mxf": (f"-c:v libx264 -preset ultrafast -pix_fmt yuv422p10le -avcintra-class 100 {BT709}", "1280x720", False),
    "long-gop.mxf": (f"-c:v libx264 -preset superfast -pix_fmt yuv422p10le {BT709}", SMALL, False),
}
needs_pyav_19 = pytest.mark.skipif(PYAV_VERSION < 19, reason="earlier ones pass less on to muxers")
TAGS = "codec_name profile codec_tag_string pix_fmt color_space color_transfer color_primaries r_frame_rate"


def make(path, options, size=SMALL, seconds=0.16, audio="pcm_s24le", timecode="10:00:00:00", **more):
    pattern = f"scale=64:32,format=yuva444p,geq='128+60*sin((X+N)/9)*cos(Y/7)':98+X/2:150-Y:4*X,scale=s={size}"
    options = f"{options} -aspect {size.replace('x', ':')} -timecode '{timecode}'"
    if "prores_ks" in options and path.suffix == ".mxf":  # That encoder does not tell older muxers its profile.
        made = make(path.with_suffix(".mov"), options, size, seconds, audio, timecode, **more)
        clips.ffmpeg("-i", made, "-c", "copy", "-r", 25, path)
        return path
    return clips.make(path, options, size="64x32", seconds=seconds, audio=audio, pattern=pattern, **more)


def looks(path):
    found = clips.probe(path)
    frame = next(frame for frame in found["frames"] if frame["media_type"] == "video")
    fields = frame["interlaced_frame"] and ("top" if frame["top_field_first"] else "bottom")
    return {key: found["streams"][0].get(key) for key in TAGS.split()}, fields, timecode_of(path)


def timecode_of(path):
    found = clips.probe(path)
    tags = found["format"].get("tags", {}) | found["streams"][0].get("tags", {})
    return tags.get("timecode") or tags.get("TIMECODE")


def digests(path):
    return [digest for _, digest in clips.packets(path, "video")]


def samples(path, index=0):
    with av.open(str(path)) as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=index)])


class Part:
    """Keeps coded video, as a part of a long job does."""

    def __init__(self):
        self.packets, self.durations = [], {}
        self.expect = self.durations.__setitem__

    def write_video(self, packets):
        for packet in packets:
            packet.duration = self.durations.get(packet.pts, packet.duration)
            self.packets.append(packet)


def recode(path, output, engine, codec=None, joined=False, span=WHOLE):
    """With no networks, and the second frame taken for changed. Gives the warnings."""
    kind, codecs, wish = CONTAINERS[output.suffix], Codecs(engine.backend), Encoding(codec)

    def touched(items):
        for item in items:
            if isinstance(item, TimedFrame) and round(item.time * source.video.rate) == 1:
                item.writable()
            yield item

    with Source(path) as source:
        settings = choose_settings(wish, source.video, codec_name(source.stream), kind, 0)
        add_video = partial(add_video_stream, source=source, settings=settings)
        with codecs.decoder(source) as decoder, codecs.encoder(source.video, settings) as encoder:
            if joined:
                part, headers = Part(), encoder.add_stream(scratch_container(kind.muxer)).codec_context.extradata
                Output(encoder, part).write(touched(read(source, decoder, span, ())))
                source.seek(0)
                encoder = CodedVideo(source.video, settings, headers)
            with Sink(output, kind, source, span, partial(add_video, encoder=encoder)) as sink:
                if joined:
                    splice(part.packets, source, span, sink)
                else:
                    Output(encoder, sink).write(touched(read(source, decoder, span, sink.carried)))
        with Source(output) as written:
            return sink.notes + losses(source, written, wish)


@pytest.mark.parametrize("name", MASTERS)
def test_a_master_survives_whole_or_in_parts(tmp_path, engine, name):
    options, size, keeps = MASTERS[name]
    source = make(tmp_path / name, options, size)
    expected, before = looks(source), clips.frames(source)
    for joined in (False, True):
        output = tmp_path / f"{joined}{source.suffix}"
        warnings = recode(source, output, engine, joined=joined)

        assert looks(output) == expected
        assert [" from 10 bits" in warning for warning in warnings] == [True] * ("4444" in options)
        assert clips.least_psnr(before, clips.frames(output)) > (36 if "4444" not in options else 40)
        assert np.diff(clips.times(output)) == pytest.approx([0.04] * 3)
        assert np.array_equal(samples(output), samples(source))
        assert [new == old for new, old in zip(digests(output), digests(source), strict=True)][::2] == [keeps] * 2


@needs_pyav_19
def test_the_container_tells_of_fields_and_alpha(tmp_path, engine):
    source = make(tmp_path / "in.mov", f"{PRORES} 4444 -pix_fmt yuva444p10le {TOP}", "64x576")
    recode(source, tmp_path / "out.mxf", engine)
    recode(tmp_path / "out.mxf", tmp_path / "out.mov", engine, joined=True)
    mxf, mov = (clips.probe(tmp_path / name)["streams"][0] for name in ("out.mxf", "out.mov"))
    assert (mxf["field_order"], mxf["height"], mov["field_order"]) == ("tt", 576, "tb")
    with av.open(str(tmp_path / "out.mov")) as container:
        assert container.streams.video[0].codec_context.bits_per_coded_sample == 32


@needs_pyav_19
def test_hdr_data_of_a_master_passes_through_mxf(tmp_path, engine):
    source = make(tmp_path / "in.mov", f"{PRORES} hq {PQ}", "64x32")
    # A mastering display in the place of three boxes that ProRes can do without.
    data, display = (
        source.read_bytes(),
        struct.pack(">8H2I", 13250, 34500, 7500, 3000, 34000, 16000, 15635, 16450, 10**7, 50),
    )
    at = data.rindex(b"fiel") - 4
    assert data[at + 14 : at + 18] == b"colr" and data[at + 32 : at + 36] == b"pasp"
    source.write_bytes(
        data[:at] + struct.pack(">I4s", 32, b"mdcv") + display + struct.pack(">I4s4x", 12, b"free") + data[at + 44 :]
    )
    for name, following in (("in.mov", "a.mxf"), ("a.mxf", "b.mxf"), ("b.mxf", "c.mov")):
        assert recode(tmp_path / name, tmp_path / following, engine, joined=following == "b.mxf") == []
    with Source(tmp_path / "c.mov") as written:
        assert written.video.mastering_display[-1] == 1000
        assert written.video.coding.profile == "prores-hq"


def test_only_frames_with_something_erased_are_encoded_anew(tmp_path, engine):
    source = make(tmp_path / "in.mxf", f"{PRORES} 4444 -pix_fmt yuva444p10le", seconds=0.4)
    result = unburn.run(source, erase=["48,32,16,16@0.1-0.18"], write_subtitles=False, engine=engine)
    assert result.video.name == "in.clean.mxf"
    pairs = enumerate(zip(digests(result.video), digests(source), strict=True))
    assert [number for number, (new, old) in pairs if new != old] == [3, 4]
    alpha, was = (clips.frames(path)[3][1][3].astype(int) for path in (result.video, source))
    assert np.ptp(was) > 3000 and np.abs(alpha - was).max() <= 4


@pytest.mark.parametrize(
    ("codec", "pixel_format", "name", "profile"),
    [
        ("prores", "yuvj420p", "out.mov", "HQ"),
        ("prores", "yuv444p", "out.mxf", "4444"),
        ("prores-lt", "yuv420p", "out.mov", "LT"),
        ("dnxhr", "yuv420p", "out.mxf", "DNXHR HQ"),
        ("dnxhr", "yuv420p10le", "out.mov", "DNXHR HQX"),
        ("mpeg2-422", "yuv420p", "out.mxf", "4:2:2"),
    ],
)
def test_a_family_or_a_profile_can_be_asked_for(tmp_path, engine, codec, pixel_format, name, profile):
    source = make(tmp_path / "in.mp4", f"{clips.X264} -pix_fmt {pixel_format} -colorspace bt709", audio="aac -ar 44100")
    warnings = recode(source, tmp_path / name, engine, codec)
    shown = []
    for path in (source, tmp_path / name):
        with av.open(str(path)) as container:
            shown.append(np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)], int))
    assert np.abs(shown[0] - shown[1]).mean() < 1
    assert (looks(tmp_path / name)[0]["profile"], timecode_of(tmp_path / name)) == (profile, "10:00:00:00")
    assert ("converted to pcm_s24le" in warnings[0]) == name.endswith("mxf")
    assert not any("is now" in warning for warning in warnings)


@pytest.fixture(scope="module")
def ntsc(tmp_path_factory):
    options = f"{PRORES} proxy -map 0 -map 1 -map 1 -ac:a:1 6 -metadata:s:v reel_name=A001"
    path = tmp_path_factory.mktemp("ntsc") / "in.mov"
    return make(path, options, "64x32", 0.5005, "pcm_s16be", "00:00:59;26", rate="30000/1001")


@pytest.mark.parametrize("name", ["out.mov", "out.mxf"])
def test_an_excerpt_moves_the_timecode_on_and_cuts_sound_on_the_sample(ntsc, tmp_path, engine, name):
    result = unburn.run(ntsc, tmp_path / name, start=0.15, end=0.32, subtitle_track=name == "out.mov", engine=engine)
    assert timecode_of(result.video) == "00:01:00;03"
    assert clips.times(result.video)[0] == 0
    assert digests(result.video) == digests(ntsc)[5:10]
    shift = 16 if name == "out.mxf" else 0
    for index, channels in enumerate((1, 6)):
        kept = samples(ntsc, index)[8008 * channels : 16016 * channels]
        assert np.array_equal(samples(result.video, index) >> shift, kept)
    with Source(result.video) as written:
        assert written.tag("reel_name") == "A001"


@pytest.mark.parametrize("first", range(1, 5))
def test_mxf_gets_one_packet_of_sound_for_each_frame(ntsc, tmp_path, engine, first):
    recode(ntsc, tmp_path / "out.mxf", engine, span=Span(first / 30, (first + 2) / 30))
    assert len(clips.packets(tmp_path / "out.mxf", "audio")) == len(digests(tmp_path / "out.mxf")) == 2


@pytest.mark.parametrize(
    ("options", "name", "told"),
    [
        ({}, "out.mp4", "was prores-proxy and is now h264"),
        ({"quality": 20}, "out.mov", "is now h264"),
        ({}, "o.ts", "timecode"),
    ],
)
def test_a_master_that_cannot_stay_one_is_told(ntsc, tmp_path, engine, options, name, told):
    assert told in "\n".join(unburn.run(ntsc, tmp_path / name, end=0.1, engine=engine, **options).warnings)


@pytest.mark.parametrize(
    ("options", "name", "told"),
    [
        ({"codec": "prores"}, "out.mp4", "MP4 cannot hold prores"),
        ({"codec": "mpeg2"}, "out.mov", r"or write \.mxf"),
        ({"codec": "dnxhd"}, "out.mov", "dnxhd cannot hold 64x32 .* try --codec prores"),
        ({"codec": "prores", "quality": 5}, "out.mov", "prores-proxy takes none"),
        ({"codec": "prores", "lossless": True}, "out.mov", "without loss"),
    ],
)
def test_what_cannot_be_had_is_refused(ntsc, tmp_path, engine, options, name, told):
    with pytest.raises(unburn.UsageError, match=told):
        unburn.run(ntsc, tmp_path / name, engine=engine, **options)


def test_a_gpu_keeps_packets_and_alpha_too(gpu, tmp_path):
    source = make(tmp_path / "in.mov", f"{PRORES} 4444 -pix_fmt yuva444p10le {BT709}", "96x64")
    result = unburn.run(source, erase=["48,32,8,8@0.03-0.07"], write_subtitles=False, engine=unburn.Engine("cuda"))
    assert [new == old for new, old in zip(digests(result.video), digests(source), strict=True)] == [1, 0, 1, 1]
    alpha, was = (clips.frames(path)[1][1][3].astype(int) for path in (result.video, source))
    assert np.abs(alpha - was).max() <= 4
    assert looks(result.video) == looks(source)


def test_a_long_shot_fits_the_index_of_mxf(tmp_path, engine):
    recode(make(tmp_path / "in.mp4", clips.X264, "64x32", 6, None), tmp_path / "out.mxf", engine)
    assert np.diff(clips.times(tmp_path / "out.mxf")) == pytest.approx([0.04] * 149)


def test_what_mxf_cannot_hold_goes_to_matroska(tmp_path, engine):
    source = make(tmp_path / "in.mxf", f"{PRORES} proxy", "64x32")
    assert unburn.run(source, codec="ffv1", engine=engine).video.name == "in.clean.mkv"


def test_mxf_keeps_sync_over_lost_frames_and_sound_that_starts_late_and_ends_early(tmp_path, engine):
    uneven = r"-vf 'select=not(between(n\,2\,7))' -vsync vfr -af atrim=0.1:0.2"
    source = make(tmp_path / "in.mkv", f"{PRORES} proxy {uneven}", "64x32", 0.48)
    recode(source, tmp_path / "out.mxf", engine)
    assert digests(tmp_path / "out.mxf")[7:] != digests(source)[2:] == digests(tmp_path / "out.mxf")[8:]
    assert np.array_equal(samples(tmp_path / "out.mxf"), np.pad(samples(source), (4800, 13440)))


def test_mxf_refuses_frames_that_come_faster_than_its_rate(tmp_path, engine):
    hurried = "-vf settb=1/1000,setpts='min(N*40\\,N*10+60)' -vsync passthrough -enc_time_base 1/1000"
    source = make(tmp_path / "in.mkv", f"{PRORES} proxy {hurried}", "64x32", 0.48)
    with pytest.raises(unburn.UsageError, match="steady"):
        recode(source, tmp_path / "out.mxf", engine)


@needs_pyav_19
def test_closed_captions_stay_in_mxf(tmp_path, engine):
    plain, source = make(tmp_path / "plain.mxf", f"{PRORES} proxy", "64x32", audio=None), tmp_path / "in.mxf"
    line = bytes.fromhex("0001 0009 01 04 0004 00000004 00000001 6101019a")
    with av.open(str(plain)) as pictures, av.open(str(source), "w") as container:
        video, data = container.add_stream_from_template(pictures.streams[0], opaque=True), container.add_data_stream()
        video.codec_context.framerate = 25
        data.metadata["data_type"], data.time_base = "vbi_vanc_smpte_436M", Fraction(1, 25)
        for packet in (packet for packet in pictures.demux() if packet.size):
            caption = av.Packet(line)
            caption.pts, caption.dts, caption.time_base = packet.pts, packet.pts, packet.time_base
            packet.stream, caption.stream = video, data
            container.mux([packet, caption])
    assert recode(source, tmp_path / "out.mxf", engine) == []
    assert len(clips.packets(source, "data")) == 4
    assert clips.packets(tmp_path / "out.mxf", "data") == clips.packets(source, "data")


@pytest.mark.parametrize(("base", "skipped"), [(25, 0), (30, 0), (30, 2), (60, 4)])
def test_timecode_counts_as_its_labels_run(base, skipped):
    labels = [
        f"{minute // 60 % 24:02}:{minute % 60:02}:{second:02}{';' if skipped else ':'}{frame:02}"
        for minute in range(24 * 60 - 11, 24 * 60 + 2)
        for second in range(60)
        for frame in range(skipped if minute % 10 and not second else 0, base)
    ]
    seeded, rate = random.Random(base), Fraction(base * 1000, 1001)
    edges = [number for number, label in enumerate(labels) if label[6:8] == "00" or label[6:8] == "59"]
    for last in edges:
        first = seeded.randint(0, last)
        assert later(labels[first], last - first, rate) == labels[last]
