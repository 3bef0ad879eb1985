"""Files cut into parts and joined again, against single runs. The workers here are threads; Ray has its own tests."""

import json
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support import clips

import unburn
from unburn import UnburnError, UsageError
from unburn.cluster.batch import Batch
from unburn.cluster.workers import EngineChoice
from unburn.jobs.files import run_file
from unburn.jobs.options import RunOptions, load_replacement
from unburn.jobs.parts.tasks import part_count, scan_part
from unburn.jobs.paths import list_jobs
from unburn.media.containers import Encoding
from unburn.media.cuts import cut
from unburn.media.spans import Span
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.plan.file import read_plan

LOSSLESS = RunOptions(encoding=Encoding(lossless=True))
GOP = f"{clips.X264} -g 10"


class ThreadWorkers:
    size = 1

    def __init__(self, bench, fails_on=None):
        self.bench, self.fails_on, self.scanned, self.done = bench, fails_on, [], []
        self._thread = ThreadPoolExecutor(1)

    def has_kind(self, kind):
        return kind == self.bench.kind

    def submit(self, task):
        self._thread.submit(self._run, task)

    def _run(self, task):
        is_scan = task.work.args[-1].func is scan_part
        try:
            if self.fails_on and self.fails_on in task.title and not is_scan:
                raise UnburnError("stopped")
            outcome = task.work(self.bench)
            (self.scanned if is_scan else self.done).extend(task.title.split(", ")[1:])
        except Exception as error:
            outcome = error
        task.settle(outcome)


@pytest.fixture(scope="module")
def bench():
    return EngineChoice("cpu").workbench()


def in_parts(workers, path, output, options, length=6):
    (job,) = list_jobs([path], output, None, options)
    with Batch(workers, {job: options}, lambda text: None, length) as batch:
        return batch.finish(job)


def both_ways(bench, path, suffix, options):
    """The results of a single run and of one in parts, and how many parts were made."""
    (job,) = list_jobs([path], path.with_name(f"single{suffix}"), None, options)
    single, workers = run_file(job, options, lambda: bench.backend, None), ThreadWorkers(bench)
    whole = in_parts(workers, path, path.with_name(f"joined{suffix}"), options)
    assert (whole.frames, whole.cues, whole.warnings) == (single.frames, single.cues, single.warnings)
    assert clips.times(whole.video) == clips.times(single.video)
    assert not [name for name in clips.names(path.parent) if name.startswith(".")]
    return single, whole, len(workers.done)


def plain(path, options=GOP, seconds=18, **more):
    return clips.make(path, options, size="96x64", seconds=seconds, rate=7, **more)


def described(path):
    found = clips.probe(path)
    varying = {"bit_rate", "max_bit_rate", "size", "filename"}
    streams = [{key: value for key, value in stream.items() if key not in varying} for stream in found["streams"]]
    return streams, found["chapters"], {key: value for key, value in found["format"].items() if key not in varying}


@pytest.mark.parametrize(
    ("name", "coding", "suffix", "options"),
    [
        ("a.mp4", f"{GOP} -aspect 16:9 -color_primaries bt709 -metadata title=Tïtle", ".mp4", RunOptions()),
        ("a.ts", GOP, ".ts", RunOptions(span=Span(2.5, 16))),
        ("a.avi", "-c:v mpeg4 -g 10", ".avi", RunOptions()),
        ("a.mkv", "-c:v mpeg2video -g 12 -bf 2", ".mp4", RunOptions(encoding=Encoding("hevc", preset="ultrafast"))),
        ("a.mkv", f"{GOP} -output_ts_offset 3", ".webm", RunOptions(encoding=Encoding("vp9", preset="ultrafast"))),
    ],
)
def test_a_joined_file_is_what_a_single_run_writes(bench, tmp_path, name, coding, suffix, options):
    single, whole, parts = both_ways(bench, plain(tmp_path / name, coding, audio="aac"), suffix, options)
    assert parts > 1
    assert described(whole.video) == described(single.video)
    assert clips.packets(whole.video, "audio") == clips.packets(single.video, "audio")
    assert clips.least_psnr(clips.frames(whole.video), clips.frames(single.video)) > 33
    clips.assert_plays(whole.video)


def test_chapters_soft_subtitles_and_an_uneven_rate_survive(bench, tmp_path):
    (tmp_path / "t.srt").write_text("1\n00:00:05,000 --> 00:00:07,000\nAcross the seam\n")
    (tmp_path / "c.txt").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=4\nEND=15\ntitle=Middle\n")
    uneven = "-vf 'select=not(eq(mod(n\\,5)\\,3))' -vsync vfr -map 0 -map 1 -map_chapters 2"
    path = plain(tmp_path / "a.mkv", f"{GOP} {uneven}", inputs=[tmp_path / "t.srt", tmp_path / "c.txt"])
    single, whole, parts = both_ways(bench, path, ".mkv", LOSSLESS)
    assert parts == 3
    assert clips.same_pictures(clips.frames(whole.video), clips.frames(path))
    assert clips.times(whole.video) == clips.times(path)
    assert clips.packets(whole.video, "subtitles") == clips.packets(path, "subtitles")
    assert clips.probe(whole.video)["chapters"] == clips.probe(single.video)["chapters"] != []


def test_all_parts_are_coded_at_the_quality_fitted_to_the_file(bench, tmp_path):
    noisy = "format=yuv420p,geq=lum='128+60*sin((X+3*N)/9)':cb=128:cr=128,noise=alls=40:allf=t"
    single, whole, parts = both_ways(
        bench, plain(tmp_path / "a.mp4", f"{GOP} -crf 32", 12, pattern=noisy), ".mp4", RunOptions()
    )
    rates = [[piece[:4] for piece in result.video.read_bytes().split(b" crf=")[1:]] for result in (single, whole)]
    assert float(rates[0][0]) != 18
    assert rates[1] == rates[0] * parts
    assert (whole.codec, whole.quality, whole.fidelity) == ("h264", float(rates[0][0]), single.fidelity)
    assert single.fidelity


def test_a_recording_whose_clock_jumps_runs_as_one_part(bench, tmp_path):
    path = tmp_path / "a.ts"
    path.write_bytes(plain(tmp_path / "half.ts", seconds=12).read_bytes() * 2)
    assert both_ways(bench, path, ".mkv", RunOptions())[2] == 1


def test_a_cut_off_file_runs_in_parts_and_its_damage_is_told(bench, tmp_path):
    path = plain(tmp_path / "a.mkv")
    os.truncate(path, path.stat().st_size * 3 // 4)
    _, whole, parts = both_ways(bench, path, ".mkv", RunOptions())
    assert parts == 2 and whole.damage


def test_a_broadcast_with_lost_packets_runs_in_parts(bench, tmp_path):
    content = (path := plain(tmp_path / "a.ts", seconds=30)).read_bytes()
    lost = len(content) // 188 // 2 * 188
    path.write_bytes(content[:lost] + content[lost + 10 * 188 :])
    _, whole, parts = both_ways(bench, path, ".mkv", LOSSLESS)
    assert parts > 2 and whole.damage


def test_a_part_that_decodes_otherwise_than_promised_makes_the_file_run_whole(bench, tmp_path, monkeypatch):
    def miscounted(*arguments):
        first, second = cut(*arguments)
        return [first, replace(second, frames=second.frames + 1)]

    monkeypatch.setattr("unburn.jobs.parts.tasks.cut", miscounted)
    assert both_ways(bench, plain(tmp_path / "a.mkv", seconds=12), ".mkv", LOSSLESS)[2] == 1


def test_pictures_that_cannot_be_decoded_are_left_out_as_in_a_single_run(bench, tmp_path):
    # Packets that are well formed but hold no picture are not told by the container.
    path = plain(tmp_path / "a.mkv", "-c:v mjpeg -pix_fmt yuvj420p", 12)
    content = path.read_bytes()
    start = content.index(b"\xff\xd8\xff", len(content) * 3 // 4)
    end = content.index(b"\xff\xd9", start)
    path.write_bytes(content[:start] + bytes(end - start) + content[end:])
    assert len(cut(path, Span(), lambda seconds: 2)) == 2
    single, whole, _ = both_ways(bench, path, ".mkv", LOSSLESS)
    assert whole.frames < 12 * 7
    assert clips.same_pictures(clips.frames(whole.video), clips.frames(single.video))


def test_new_subtitles_go_on_across_a_cut_and_parts_without_one_do_not_warn(bench, tmp_path):
    (tmp_path / "new.srt").write_text("1\n00:00:04,000 --> 00:00:07,000\nHi\n")
    try:
        options = replace(LOSSLESS, replacement=load_replacement(tmp_path / "new.srt", None, None, print))
    except UsageError:
        pytest.skip("needs an installed font")
    path = plain(tmp_path / "a.mkv")
    assert 4 < cut(path, Span(), lambda seconds: 3)[1].start < 7
    single, whole, parts = both_ways(bench, path, ".mkv", options)
    assert (parts, whole.warnings) == (3, [])
    assert clips.same_pictures(clips.frames(whole.video), clips.frames(single.video))
    assert not clips.same_pictures(clips.frames(whole.video), clips.frames(path))


@pytest.fixture(scope="module")
def _interrupted(bench, tmp_path_factory):
    path = plain(tmp_path_factory.mktemp("interrupted") / "a.mp4", seconds=3)
    with pytest.raises(UnburnError, match="stopped"):
        in_parts(ThreadWorkers(bench, fails_on="part 2"), path, None, LOSSLESS, 1.5)
    return path.parent


@pytest.fixture
def interrupted(_interrupted, tmp_path):
    """A video whose first part of two is finished, and the file of that part."""
    shutil.copytree(_interrupted, tmp_path, dirs_exist_ok=True)
    assert [name for name in clips.names(tmp_path) if not name.startswith(".")] == ["a.mp4"]
    (part,) = (path for path in tmp_path.glob(".unburn-parts-*/*.zip") if "scan" not in path.name)
    return tmp_path / "a.mp4", part


def resumed(bench, path, options=LOSSLESS):
    workers = ThreadWorkers(bench)
    result = in_parts(workers, path, None, options, 1.5)
    assert clips.same_pictures(clips.frames(result.video), clips.frames(path))
    assert clips.names(path.parent) == ["a.clean.mp4", "a.clean.srt", "a.mp4"]
    return workers.scanned, workers.done


def test_an_interrupted_job_resumes_from_its_finished_parts(bench, interrupted):
    assert resumed(bench, interrupted[0], replace(LOSSLESS, overwrite=True)) == ([], ["part 2 of 2"])


def test_a_part_from_before_there_were_scans_is_used(bench, interrupted):
    path, part = interrupted
    with zipfile.ZipFile(part) as archive:
        video, record = archive.read("video"), json.loads(archive.read("part.json"))
    del record["passage"]["residue"], record["passage"]["end_time"]
    for stored in part.parent.glob("*.zip"):
        stored.unlink()
    with zipfile.ZipFile(part, "w") as archive:
        archive.writestr("video", video)
        archive.writestr("part.json", json.dumps(record))
    assert resumed(bench, path) == (["part 1 of 2", "part 2 of 2"], ["part 2 of 2"])


@pytest.mark.parametrize("change", ["input", "options", "weights", "version", "plan", "cut off", "flipped bit"])
def test_stale_or_damaged_parts_are_made_again(bench, interrupted, monkeypatch, change):
    (path, part), options = interrupted, LOSSLESS
    stored_plan = part.with_name("plan.json")
    if change == "input":
        times = path.stat()
        plain(path, f"{GOP} -vf negate", seconds=3)
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    elif change == "options":
        options = replace(options, encoding=Encoding(preset="ultrafast", lossless=True))
    elif change == "weights":
        monkeypatch.setattr(bench, "kind", "other")
    elif change == "version":
        stored_plan.write_text(json.dumps({**json.loads(stored_plan.read_text()), "version": 2}))
    elif change == "plan":
        stored_plan.write_text(stored_plan.read_text().replace('"quality": null', '"quality": 40'))
    elif change == "cut off":
        os.truncate(part, part.stat().st_size // 2)
    else:
        content = bytearray(part.read_bytes())
        content[zipfile.ZipFile(part).getinfo("video").file_size // 2] ^= 1
        part.write_bytes(content)
    both = ["part 1 of 2", "part 2 of 2"]
    assert resumed(bench, path, options) == ([] if change in ("cut off", "flipped bit") else both, both)


def test_a_workers_kind_follows_its_weights(bench, tmp_path):
    from unburn.networks.models import SHIPPED

    models = shutil.copytree(SHIPPED, tmp_path / "models")
    assert EngineChoice("cpu", models=models).workbench().kind == bench.kind
    with (models / "restorer.int8.json").open("a") as ranges:
        ranges.write("\n")
    assert EngineChoice("cpu", models=models).workbench().kind != bench.kind


def test_a_bad_file_fails_alone_and_before_any_work(bench, tmp_path):
    plain(tmp_path / "b.mp4", seconds=1)
    shutil.copy(tmp_path / "b.mp4", tmp_path / "c.mp4")
    (tmp_path / "a.mp4").write_text("no video")
    (tmp_path / "c.clean.srt").write_text("mine")
    options, workers = RunOptions(StreamOptions(clean=False)), ThreadWorkers(bench)
    bad, good, taken = jobs = list_jobs([tmp_path], None, None, options)
    with Batch(workers, dict.fromkeys(jobs, options), print) as batch:
        with pytest.raises(UsageError, match=r"a\.mp4: not a video"):
            batch.finish(bad)
        assert batch.finish(good).frames == 7
        with pytest.raises(UsageError, match="already exists"):
            batch.finish(taken)
    assert (workers.scanned, workers.done) == (["part 1 of 1"], [])
    assert clips.names(tmp_path) == ["a.mp4", "b.clean.srt", "b.mp4", "c.clean.srt", "c.mp4"]


def test_parts_obey_an_edited_plan_and_scan_nothing(bench, engine, tmp_path):
    cues = [(1, 7, "One more word"), (9, 16, "Across the seam"), (18, 23, "And on we go")]
    drawn = clips.make_subtitled(tmp_path / "drawn.mp4", cues, range(0, 3000, 125), size=(288, 160))
    clips.ffmpeg("-i", drawn, *f"{clips.X264} -crf 14 -g 4 -sc_threshold 0 -r 8".split(), path := tmp_path / "a.mp4")
    plan = unburn.scan(path, engine=engine).plan
    plan.write_text(plan.read_text().replace('"erase"', '"keep"', 1))
    workers = ThreadWorkers(bench)
    result = in_parts(workers, path, None, replace(LOSSLESS, saved=read_plan(plan)), 1.5)
    assert (workers.scanned, len(workers.done)) == ([], 2)
    assert [(cue.start * 8, cue.end * 8, cue.text) for cue in result.cues] == cues[1:]
    pairs = enumerate(zip(clips.frames(result.video), clips.frames(path), strict=True))
    assert [n for n, (new, old) in pairs if not clips.same_pictures([new], [old])] == [*range(9, 16), *range(18, 23)]


@pytest.mark.parametrize(
    ("seconds", "workers", "parts"), [(39, 8, 1), (100, 8, 5), (600, 1, 12), (600, 8, 16), (7200, 7, 147)]
)
def test_parts_keep_all_workers_busy_but_are_not_too_short(seconds, workers, parts):
    assert part_count(seconds, workers, None) == parts


def test_parts_from_a_gpus_codecs_join_as_well(gpu, tmp_path):
    path = clips.make(tmp_path / "a.mp4", f"{clips.X264} -g 4", size="256x160", seconds=0.48)
    workers = ThreadWorkers(EngineChoice("cuda").workbench())
    result = in_parts(workers, path, None, RunOptions(encoding=Encoding(quality=12)), 0.16)
    assert (len(workers.done), result.device, result.decoder) == (3, "cuda:0", "h264_nvdec")
    assert clips.times(result.video) == clips.times(path)
    assert clips.least_psnr(clips.frames(result.video), clips.frames(path)) > 38
