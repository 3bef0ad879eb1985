"""The cue editor loses no work."""

from contextlib import ExitStack

from support.server import put_plan, server

from .steps import (
    VIDEOS,
    button,
    drop,
    expect,
    job_with_cues,
    one_browser,
    stored,
    until,
    visiting,
)


@one_browser
def test_an_edit_outlasts_a_stopped_server_and_stays_with_its_job(tab, engine, tiny, tmp_path):
    with ExitStack() as running:
        api = running.enter_context(server(engine, tmp_path))
        one, other = (job_with_cues(api, tiny, f"{name}.mp4", name) for name in ("one", "other"))
        api.submit(tiny, name="new.mp4", start=False)
        with visiting(tab, api.link) as page:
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


@one_browser
def test_two_windows_keep_each_others_edits(tab, engine, tiny, tmp_path):
    def edit(page, index, text):
        page.locator("#cues textarea").nth(index).fill(text)
        expect(page.locator("#saved")).to_have_text("Saved")
        assert page.evaluate("document.activeElement.value") == text

    with server(engine, tmp_path) as api, ExitStack() as windows:
        job = job_with_cues(api, tiny, "a.mp4", "one", "two")
        # Both are closed afterwards, as Firefox never gives the focus back to the first.
        both = [windows.enter_context(page) for page in (tab, tab.context.new_page())]
        left, right = (windows.enter_context(visiting(page, api.link)) for page in both)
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


@one_browser
def test_removing_and_loading_cues_can_be_undone_and_errors_stay(tab, engine, tiny, tmp_path):
    (wrong := tmp_path / "a.srt").write_text("00:00:00,000 --> 00:00:01,000\nMusimy iść, oni są już.\n", "iso-8859-2")
    (empty := tmp_path / "b.srt").write_text("00:00:01,000 --> 00:00:01,000\nNever shown\n")
    with server(engine, tmp_path / "data") as api, visiting(tab, api.link) as page:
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

        page.get_by_label("Start, in seconds").first.press("Control+A")
        page.keyboard.type("9")
        with page.expect_response("**/jobs"), page.expect_response("**/cues"):
            texts.first.fill("typed")
        expect(page.locator("#saved")).to_have_text("A cue must end after it starts")
        api("PUT", f"{job}/subtitles", wrong.read_text("iso-8859-2").encode("cp852"), encoding="cp852")
        assert stored(api, job) == ["Musimy iść, oni są już."]


def test_doubtful_cues_come_first_and_unread_ones_show_their_picture(tab, engine, tiny, tmp_path):
    with server(engine, tmp_path) as api:
        job = api.submit(tiny, start=False)
        lines = [(0, 0.08, "sure", {}), (0.08, 0.12, "unsure", {"confidence": 0.5}), (0.12, 0.2, None, {})]
        put_plan(api, job, tiny, lines)
        api("POST", f"{job}/clean", {"plan": True})
        api.finished(job)
        with visiting(tab, api.link) as page:
            page.locator("#jobs a").click()
            rows, shown = page.locator("#cues li"), "texts => texts.map(text => text.value)"
            expect(rows.locator(".doubt")).to_have_text(["Not read", "Unsure", ""])
            until(page, "document.querySelector('#cues li img').naturalWidth >= 32")
            rows.locator("textarea").first.fill("typed")
            expect(page.locator("#saved")).to_have_text("Saved")
            expect(rows.locator(".doubt")).to_have_text(["", "Unsure", ""])
            assert rows.locator("textarea").evaluate_all(shown) == ["typed", "unsure", "sure"]
            page.get_by_label("2 to check first").uncheck()
            assert rows.locator("textarea").evaluate_all(shown) == stored(api, job) == ["sure", "unsure", "typed"]
            expect(rows.last.get_by_alt_text("Not read")).to_be_visible()
