"""The page, in Chromium. Any script error, refused resource or request to another host fails a test."""

import base64
import functools
import http.server
import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest
from support import clips
from support.live import CUES, PATIENCE
from support.server import TOKEN, film, hold_jobs, picture, server

import unburn

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=PATIENCE * 1000)

MARKUP = "<img src=x onerror=alert(1)>"
VIDEOS = "[...document.querySelectorAll('video')]"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs the chromium program")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def subtitled(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "film.mp4")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return clips.make(tmp_path_factory.mktemp("tiny") / "tiny.mp4", size="64x48", seconds=0.2)


def job_with_cues(api, video, name, *texts):
    api.finished(job := api.submit(video, name=name))
    api("PUT", f"{job}/cues", [{"start": n, "end": n + 1, "text": text} for n, text in enumerate(texts)])
    return job


def stored(api, job):
    return [cue["text"] for cue in api("GET", f"{job}/cues").json]


@contextmanager
def visiting(browser, url):
    faults, own = [], url.partition("#")[0]
    with browser.new_context(viewport={"width": 1000, "height": 600}) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda note: "Content Security" in note.text and faults.append(note.text))
        page.on("request", lambda sent: sent.url.startswith((own, "data:")) or faults.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        yield page
    assert not faults


def until(page, condition):
    page.wait_for_function(f"() => {condition}", polling=100)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab_to(page, target):
    expect(target).to_be_enabled()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard does not reach {target}")


def press(page, name):
    tab_to(page, button(page, name))
    page.keyboard.press("Enter")


def drop(page, path, name):
    expect(page.locator("#limit")).to_contain_text("Up to")
    files = page.evaluate_handle(
        """([content, name]) => {
            const files = new DataTransfer();
            files.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt())], name));
            return files;
        }""",
        [base64.b64encode(path.read_bytes()).decode(), name],
    )
    page.dispatch_event("body", "drop", {"dataTransfer": files})


def drag(page, start, end):
    """Places are shares of the picture's sides."""
    page.locator("#canvas").scroll_into_view_if_needed()
    box = page.locator("#canvas").bounding_box()
    for (x, y), then in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        then()


def test_from_file_to_translated_video_by_keyboard_alone(browser, engine, subtitled, tmp_path):
    with server(engine, tmp_path, TOKEN) as api, visiting(browser, api.url) as page:
        expect(page.get_by_label("Token", exact=True)).to_be_focused()
        page.keyboard.type(f"{TOKEN}\n")
        expect(page.locator("#limit")).to_contain_text("1 MB")
        with page.expect_file_chooser() as chooser:
            press(page, "Choose a file")
        chooser.value.set_files(subtitled)
        expect(page.locator("#mask")).to_be_visible()
        tab_to(page, page.get_by_label("Always erase"))
        page.keyboard.press("ArrowRight")
        press(page, "Add an area")
        page.keyboard.press("Tab")
        page.keyboard.type("60")
        page.keyboard.press("Tab")
        page.keyboard.press("Tab")
        page.keyboard.type("40")
        press(page, "Remove the subtitles")
        texts = page.get_by_label("Text", exact=True)
        expect(texts.last).to_have_value(CUES[1][2])
        assert api("GET", "/jobs").json[0]["options"]["region"] == ["0%,60%,100%,40%"]

        press(page, "Jump to 0:01.4")
        until(page, f"{VIDEOS}.every(video => video.readyState > 1 && Math.abs(video.currentTime - 1.4) < 0.02)")
        expect(page.locator(".showing textarea")).to_have_value(CUES[1][2])
        tab_to(page, texts.last)
        page.keyboard.press("Control+A")
        page.keyboard.insert_text(MARKUP)
        tab_to(page, page.get_by_label("Subtitle format"))
        page.keyboard.press("ArrowDown")
        with page.expect_download() as download:
            press(page, "Download cues")
        assert download.value.suggested_filename == "film.clean.vtt"
        assert "&lt;img src=x" in download.value.path().read_text()

        press(page, "Burn them in")
        expect(page.get_by_label("With the new cues")).to_be_checked()
        expect(page.locator("#download")).to_have_attribute("href", page.locator("#after video").get_attribute("src"))
        tab_to(page, page.get_by_label("Divider"))
        page.keyboard.press("End")
        expect(page.locator("#compare")).to_have_css("--divider", "100%")
        press(page, "Play")
        until(page, f"{VIDEOS}.every(video => video.currentTime > 2.5)")
        page.reload()
        expect(texts.last).to_have_value(MARKUP)
        assert page.locator("img[src=x]").count() == 0


def test_drawing_cancelling_and_a_format_that_browsers_cannot_play(browser, engine, subtitled, tmp_path, monkeypatch):
    clips.ffmpeg("-i", subtitled, "-c:v", "mpeg4", "-q:v", "2", "-r", "10", old := tmp_path / "old.avi")
    go_on = hold_jobs(monkeypatch)
    with server(engine, tmp_path / "data") as api, visiting(browser, api.link) as page:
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


def test_a_bad_file_an_image_and_a_loaded_translation(browser, engine, subtitled, tmp_path):
    (cues := tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHallo\n")
    with server(engine, tmp_path / "data") as api, visiting(browser, api.link) as page:
        drop(page, cues, "notes.mp4")
        expect(page.get_by_role("alert")).to_contain_text("notes.mp4: ")
        drop(page, picture(tmp_path / "a.png", subtitled), "a.png")
        expect(page.locator("#mask")).to_be_visible()
        button(page, "Remove the subtitles").click()
        expect(page.get_by_alt_text("After")).to_have_js_property("naturalWidth", 384)
        expect(page.get_by_label("Text", exact=True)).to_have_value(CUES[0][2])
        page.locator("#cue-file").set_input_files(cues)
        expect(page.get_by_label("Text", exact=True)).to_have_value("Hallo")


def test_an_area_keeps_its_times_when_the_page_cleans_again(browser, engine, subtitled, tmp_path):
    area = "10%,10%,20%,20%@0.1-0.3"
    with server(engine, tmp_path / "data") as api:
        api.finished(job := api.submit(subtitled, erase=area))
        with visiting(browser, api.link) as page:
            page.locator("#jobs a").click()
            page.locator("#adjust").click()
            with page.expect_response("**/clean"):
                button(page, "Remove the subtitles").click()
        assert api.finished(job)["options"]["erase"] == [area]


def test_an_edit_outlasts_a_stopped_server_and_stays_with_its_job(browser, engine, tiny, tmp_path):
    with ExitStack() as running:
        api = running.enter_context(server(engine, tmp_path))
        one, other = (job_with_cues(api, tiny, f"{name}.mp4", name) for name in ("one", "other"))
        api.submit(tiny, name="new.mp4", start=False)
        with visiting(browser, api.link) as page:
            text = page.get_by_label("Text", exact=True)
            page.get_by_title("one.mp4").click()
            expect(text).to_have_value("one")
            running.close()
            text.fill("edited")
            expect(page.locator("#saved")).to_have_text("Not saved")
            page.get_by_title("new.mp4").click()
            expect(page.locator("#verdict")).to_contain_text("does not answer")
            page.get_by_title("other.mp4").click()
            expect(page.locator("#name")).to_have_text("other.mp4")
            assert text.count() == 0

            with server(engine, tmp_path, port=int(api.url.rpartition(":")[2])) as api:
                with page.expect_response(lambda answer: answer.request.method == "PATCH" and answer.ok):
                    page.goto(api.link)
                expect(text).to_have_value("other")
                until(page, f"{VIDEOS}.filter(video => video.videoWidth).length === 2")
                for notice in ("#alert", "#sign-in", "#saved", "#copy-note"):
                    expect(page.locator(notice)).to_be_hidden()
                text.fill("edited too")
                expect(page.locator("#saved")).to_have_text("Saved")
                assert (stored(api, one), stored(api, other)) == (["edited"], ["edited too"])
                page.get_by_title("new.mp4").click()
                expect(page.locator("#verdict")).to_contain_text("No subtitles")


def test_two_windows_keep_each_others_edits(browser, engine, tiny, tmp_path):
    def edit(page, index, text):
        page.locator("#cues textarea").nth(index).fill(text)
        expect(page.locator("#saved")).to_have_text("Saved")
        expect(page.locator("#cues textarea:focus")).to_have_value(text)

    with server(engine, tmp_path) as api, ExitStack() as windows:
        job = job_with_cues(api, tiny, "a.mp4", "one", "two")
        left, right = (windows.enter_context(visiting(browser, api.link)) for _ in range(2))
        for page in (left, right):
            page.locator("#jobs a").click()
            expect(page.locator("#cues textarea")).to_have_count(2)
        edit(left, 0, "left")
        edit(right, 1, "right")
        assert stored(api, job) == ["left", "right"]
        expect(right.locator("#cues textarea").first).to_have_value("left")
        expect(right.locator("#alert")).to_be_hidden()

        edit(left, 1, "the same cue")
        expect(left.locator("#alert")).to_contain_text("another window")
        expect(left.locator("#cues textarea")).to_have_count(3)
        assert stored(api, job) == ["left", "right", "the same cue"]


def test_a_burn_uses_the_areas_of_the_result_and_tells_of_later_edits(
    browser, engine, subtitled, tmp_path, monkeypatch
):
    (go_on := hold_jobs(monkeypatch)).set()
    with server(engine, tmp_path / "data") as api:
        job = job_with_cues(api, picture(tmp_path / "a.png", subtitled), "a.png", "Hallo")
        with visiting(browser, api.link) as page:
            page.locator("#jobs a").click()
            button(page, "Adjust areas").click()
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


def test_a_dragged_area_goes_with_the_subtitles_and_outlasts_a_reload(browser, engine, subtitled, tmp_path):
    with server(engine, tmp_path / "data") as api, visiting(browser, api.link) as page:
        drop(page, picture(tmp_path / "a.jpg", subtitled), "a.jfif")
        expect(page.locator("#mask")).to_be_visible()
        drag(page, (0.8, 0.1), (0.9, 0.2))
        page.reload()
        expect(page.locator("#areas strong")).to_have_text("Always erase")
        button(page, "Remove the subtitles").click()
        expect(page.get_by_label("Text", exact=True)).to_have_value(CUES[0][2])
        expect(page.get_by_alt_text("After")).to_have_js_property("naturalWidth", 384)
        assert len(api("GET", "/jobs").json[0]["cleaned_with"]["erase"]) == 1


def test_removing_and_loading_cues_can_be_undone_and_errors_stay(browser, engine, tiny, tmp_path):
    (wrong := tmp_path / "a.srt").write_text("00:00:00,000 --> 00:00:01,000\nMusimy iść, oni są już.\n", "iso-8859-2")
    (empty := tmp_path / "b.srt").write_text("00:00:01,000 --> 00:00:01,000\nNever shown\n")
    with server(engine, tmp_path / "data") as api, visiting(browser, api.link) as page:
        job = job_with_cues(api, tiny, "a.mp4", "one", "two")
        api.submit(tiny, name="other.mp4", start=False)
        page.reload()
        page.get_by_title("a.mp4").click()
        texts = page.get_by_label("Text", exact=True)
        button(page, "Remove this cue").first.click()
        drop(page, empty, "b.srt")
        expect(page.locator("#alert")).to_contain_text("0 cues")
        page.get_by_title("other.mp4").click()
        expect(page.locator("#alert")).to_be_hidden()
        page.get_by_title("a.mp4").click()
        expect(page.locator("#alert")).to_be_visible()
        drop(page, wrong, "a.srt")
        expect(texts).to_have_value("Musimy iść, oni są już.")
        expect(page.locator("#alert")).to_be_hidden()
        for expected in (["two"], ["one", "two"]):
            button(page, "Undo").click()
            expect(page.locator("#saved")).to_have_text("Saved")
            assert stored(api, job) == expected

        page.get_by_label("Start, in seconds").first.fill("9")
        with page.expect_response("**/jobs"), page.expect_response("**/cues"):
            texts.first.fill("typed")
        expect(page.locator("#saved")).to_have_text("A cue must end after it starts")
        api("PUT", f"{job}/subtitles", wrong.read_text("iso-8859-2").encode("cp852"), encoding="cp852")
        assert stored(api, job) == ["Musimy iść, oni są już."]


def test_uploads_disturb_no_typing_and_each_error_is_in_view(browser, engine, tiny, tmp_path):
    bad = [{"name": name, "mimeType": "video/mp4", "buffer": b"junk"} for name in ("bad.mp4", "worse.mp4")]
    with server(engine, tmp_path) as api:
        job_with_cues(api, tiny, "a.mp4", "one")
        with visiting(browser, api.link) as page:
            page.locator("#jobs a").click()
            held, text = [], page.get_by_label("Text", exact=True)
            page.route("**/jobs?name=bad.mp4*", lambda route: held.append(route))
            page.locator("#file").set_input_files([*bad, bad[0] | {"name": "good.mp4", "buffer": tiny.read_bytes()}])
            assert not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")
            text.fill("typing")
            expect(page.locator("#saved")).to_have_text("Saved")
            held[0].continue_()
            expect(page.get_by_title("good.mp4")).to_be_visible()
            expect(page.locator("#uploading")).to_be_hidden()
            expect(text).to_be_focused()
            expect(page.get_by_role("alert")).to_contain_text(["bad.mp4: ", "worse.mp4: "])
            page.evaluate("scrollTo(0, document.body.scrollHeight)")
            expect(page.locator("#alert")).to_be_in_viewport(ratio=1)


def test_sound_that_browsers_do_not_play_is_heard_in_a_copy(browser, engine, tmp_path):
    with server(engine, tmp_path / "data") as api:
        api.finished(api.submit(clips.make(tmp_path / "a.mkv", size="64x48", seconds=0.2, audio="ac3")))
        with visiting(browser, api.link) as page:
            page.locator("#jobs a").click()
            until(page, "document.querySelector('#before video')?.webkitAudioDecodedByteCount > 0")


def test_another_site_can_link_to_the_page_and_do_nothing_else(browser, engine, subtitled, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        server(engine, tmp_path / "data") as api,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site,
        browser.new_page() as page,
    ):
        job = api.submit(subtitled, start=False)
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        try:
            page.goto(api.link)
            expect(page.locator("#jobs")).to_contain_text("film.mp4")
            assert "token" not in page.url
            page.goto(f"http://127.0.0.1:{site.server_port}")
            page.evaluate(
                "url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})", f"{api.url}/api{job}/clean"
            )
            assert api("GET", job).json["state"] == "uploaded"
            page.evaluate("url => { location = url }", api.url)
            expect(page.locator("#jobs")).to_contain_text("film.mp4")
            for path in ("/", "/api/jobs"):
                sent = page.goto(f"http://127.0.0.1:{site.server_port}{path}").request
                assert "cookie" not in sent.all_headers()
        finally:
            site.shutdown()
