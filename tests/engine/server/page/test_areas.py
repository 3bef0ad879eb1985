"""The areas that correct what is erased."""

import pytest
from support import clips
from support.live import CUES
from support.server import hold_jobs, picture, server

import unburn

from .steps import (
    MARKUP,
    VIDEOS,
    button,
    drag,
    drop,
    expect,
    job_with_cues,
    one_browser,
    until,
    view,
    visiting,
)


@one_browser
def test_drawing_cancelling_and_a_format_that_browsers_cannot_play(tab, engine, subtitled, tmp_path, monkeypatch):
    clips.ffmpeg("-i", subtitled, "-c:v", "mpeg4", "-q:v", "2", "-r", "10", old := tmp_path / "old.avi")
    go_on = hold_jobs(monkeypatch)
    with server(engine, tmp_path / "data") as api, visiting(tab, api.link) as page:
        drop(page, old, f"{MARKUP}.avi")
        expect(page.get_by_role("heading", name=f"{MARKUP}.avi")).to_be_visible()
        expect(page.locator("#mask")).to_be_visible()
        page.get_by_label("Look only here").check()
        drag(page, (0.9, 0.5), (0.1, 0.1))
        expect(page.locator("#verdict")).to_contain_text("No subtitles")
        sides = [float(side.input_value()) for side in page.locator("#areas input").all()]
        assert sides == pytest.approx([10, 10, 80, 40], abs=0.7)
        button(page, "Remove").click()

        button(page, "Remove the subtitles").click()
        expect(page.locator("#percent")).to_contain_text("%")
        button(page, "Cancel").click()
        expect(page.locator("#jobs")).to_contain_text("Cancelled")
        go_on.set()
        button(page, "Remove the subtitles").click()
        until(page, f"{VIDEOS}.filter(video => video.videoWidth === 384).length === 2")
        expect(page.locator("#copy-note")).to_contain_text("This is a preview")
        page.locator("#compare").click(position={"x": 1, "y": 100})
        expect(page.locator("#compare")).to_have_css("--divider", "0%")
        button(page, "Delete").click()
        expect(page.locator("#welcome")).to_be_visible()
        assert api("GET", "/jobs").json == []


@one_browser
def test_an_area_keeps_its_times_when_the_page_cleans_again(tab, engine, subtitled, tmp_path):
    area = "10%,10%,20%,20%@0.1-0.3"
    with server(engine, tmp_path / "data") as api:
        api.finished(job := api.submit(subtitled, erase=area))
        with visiting(tab, api.link) as page:
            page.locator("#jobs a").click()
            view(page, "setup")
            with page.expect_response("**/clean"):
                button(page, "Remove the subtitles").click()
        assert api.finished(job)["options"]["erase"] == [area]


@one_browser
def test_a_burn_uses_the_areas_of_the_result_and_tells_of_later_edits(tab, engine, subtitled, tmp_path, monkeypatch):
    (go_on := hold_jobs(monkeypatch)).set()
    with server(engine, tmp_path / "data") as api:
        job = job_with_cues(api, picture(tmp_path / "a.png", subtitled), "a.png", "Hallo")
        with visiting(tab, api.link) as page:
            page.locator("#jobs a").click()
            view(page, "setup")
            page.get_by_label("Look only here").check()
            drag(page, (0.1, 0.1), (0.5, 0.4))
            go_on.clear()
            button(page, "Remove the subtitles").click()
            expect(button(page, "Add an area")).to_be_disabled()
            drag(page, (0.6, 0.1), (0.9, 0.4))
            expect(page.locator("#areas li")).to_have_count(1)
            button(page, "Cancel").click()
            expect(page.locator("#jobs")).to_contain_text("Cancelled")
            go_on.set()
            button(page, "Burn them in").click()
            expect(page.get_by_label("With the new cues")).to_be_checked()
            (burned := tmp_path / "burned.png").write_bytes(api("GET", f"{job}/files/replaced").content)
            assert [line.text for line in unburn.read_text(burned, engine=engine).lines] == ["Hallo"]

            expect(page.locator("#outdated")).to_be_hidden()
            page.get_by_label("Text", exact=True).fill("Hello")
            expect(page.locator("#outdated")).to_be_visible()
            expect(page.locator("#saved")).to_have_text("Saved")
            page.reload()
            expect(page.get_by_label("With the new cues")).to_be_checked()
            expect(page.locator("#outdated")).to_be_visible()
            button(page, "Burn them in").click()
            expect(page.locator("#outdated")).to_be_hidden()


def test_a_dragged_area_goes_with_the_subtitles_and_outlasts_a_reload(tab, engine, subtitled, tmp_path):
    with server(engine, tmp_path / "data") as api, visiting(tab, api.link) as page:
        drop(page, picture(tmp_path / "a.jpg", subtitled), "a.jfif")
        expect(page.locator("#mask")).to_be_visible()
        drag(page, (0.8, 0.1), (0.9, 0.2))
        page.reload()
        expect(page.locator("#areas strong")).to_have_text("Always erase")
        button(page, "Remove the subtitles").click()
        expect(page.get_by_label("Text", exact=True)).to_have_value(CUES[0][2])
        expect(page.get_by_alt_text("After")).to_have_js_property("naturalWidth", 384)
        assert len(api("GET", "/jobs").json[0]["cleaned_with"]["erase"]) == 1
