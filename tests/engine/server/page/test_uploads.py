"""Files on their way to the server and into its queue."""

import shutil
import time

import pytest
from support import live
from support.server import full_disk, hold_jobs, server

from .steps import button, expect, job_with_cues, one_browser, stored, visiting, warns_of_leaving


def padded(video, path, size):
    """A sparse MP4 of this size."""
    with path.open("wb") as file:
        start = file.write(video.read_bytes())
        file.write((size - start).to_bytes(4, "big") + b"free")
        file.seek(size - 3)
        file.write(b"end")
    return path


@one_browser
def test_uploads_disturb_no_typing_and_each_error_is_in_view(tab, engine, tiny, tmp_path):
    bad = [{"name": name, "mimeType": "video/mp4", "buffer": b"junk"} for name in ("bad.mp4", "worse.mp4")]
    with server(engine, tmp_path) as api:
        job_with_cues(api, tiny, "a.mp4", "one")
        with visiting(tab, api.link) as page:
            page.locator("#jobs a").click()
            held, text = [], page.get_by_label("Text", exact=True)
            page.route("**/jobs?name=bad.mp4*", lambda route: held.append(route))
            page.locator("#file").set_input_files([*bad, bad[0] | {"name": "good.mp4", "buffer": tiny.read_bytes()}])
            assert warns_of_leaving(page)
            text.fill("typing")
            expect(page.locator("#saved")).to_have_text("Saved")
            held[0].continue_()
            expect(page.get_by_title("good.mp4")).to_be_visible()
            expect(page.locator("#uploading")).to_be_hidden()
            expect(text).to_be_focused()
            expect(page.get_by_role("alert")).to_contain_text(["bad.mp4: ", "worse.mp4: "])
            page.evaluate("scrollTo(0, document.body.scrollHeight)")
            expect(page.locator("#alert")).to_be_in_viewport(ratio=1)
            page.unroute_all()


def test_several_files_all_start_though_the_queue_is_full(tab, engine, tiny, tmp_path, monkeypatch):
    def states():
        return [job["state"] for job in api("GET", "/jobs").json[::-1]]

    go_on = hold_jobs(monkeypatch)
    files = [{"name": f"{n}.mp4", "mimeType": "video/mp4", "buffer": tiny.read_bytes()} for n in range(4)]
    with server(engine, tmp_path, queue=1) as api, visiting(tab, api.link) as page:
        held = []
        page.route("**/jobs?name=3.mp4*", lambda route: held.append(route))
        expect(page.locator("#limit")).to_contain_text("Up to")
        page.locator("#file").set_input_files(files)
        expect(page.locator("#upload-name")).to_contain_text("3.mp4")
        button(page, "Start all 4").click()
        expect(page.locator("#held")).to_contain_text("1 more")
        held[0].continue_()
        page.unroute_all()
        expect(page.locator("#held")).to_contain_text("2 more")
        assert states() == ["running", "queued", "uploaded", "uploaded"] and warns_of_leaving(page)

        page.get_by_title("3.mp4").click()
        expect(page.locator("#name")).to_have_text("3.mp4")
        button(page, "Remove the subtitles").click()
        expect(page.locator("#alert")).to_contain_text("the queue is full")
        go_on.set()
        expect(page.locator("#jobs small")).to_have_text(["Done"] * 4)
        assert not warns_of_leaving(page)


@one_browser
def test_a_full_disk_is_named_and_nothing_is_lost(tab, engine, tiny, tmp_path):
    large = padded(tiny, tmp_path / "large.mp4", 3_000_000)
    with server(engine, data := tmp_path / "data", most_bytes=10**7) as api, visiting(tab, api.link) as page:
        job = job_with_cues(api, tiny, "a.mp4", "one")
        page.reload()
        page.locator("#jobs a").click()
        with full_disk(room=0):
            page.get_by_label("Text", exact=True).fill("typed")
            page.locator("#file").set_input_files(large)
            for subject in ("a.mp4: the cues are not saved", "large.mp4"):
                expect(page.locator("#alert")).to_contain_text(f"{subject}: the server cannot use its disk")
        page.get_by_label("Text", exact=True).press_sequentially("!")
        expect(page.locator("#saved")).to_have_text("Saved")
        assert stored(api, job) == ["typed!"] and not [*data.glob(".scratch/*")]
        page.locator("#file").set_input_files(large)
        expect(page.get_by_title("large.mp4")).to_be_visible()
        expect(page.locator("#alert")).to_be_hidden()


@one_browser
def test_a_file_of_over_two_gigabytes_arrives_whole(tab, engine, tiny, tmp_path):
    if shutil.disk_usage(tmp_path).free < 2 * (size := 2**31 + 1000):
        pytest.skip("needs room for the upload")
    large = padded(tiny, tmp_path / "large.mp4", size)
    try:
        with server(engine, tmp_path / "data", most_bytes=size) as api, visiting(tab, api.link) as page:
            expect(page.locator("#limit")).to_contain_text("2,147.5 MB")
            page.locator("#file").set_input_files(large)
            (job,) = live.until(lambda: time.sleep(0.3) or api("GET", "/jobs").json)
            expect(page.locator("#name")).to_have_text("large.mp4")
            end = api("GET", f"/jobs/{job['id']}/files/input", headers={"Range": f"bytes={size - 3}-"}).content
            assert (job["files"]["input"]["bytes"], end) == (size, b"end")
    finally:
        shutil.rmtree(tmp_path / "data")
