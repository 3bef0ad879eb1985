"""From a file to its result, in the formats that people have."""

from support import clips
from support.live import CUES
from support.server import TOKEN, picture, server

from .steps import (
    MARKUP,
    VIDEOS,
    button,
    drop,
    expect,
    one_browser,
    press,
    tab_to,
    until,
    visiting,
)


def test_from_file_to_translated_video_by_keyboard_alone(tab, engine, subtitled, tmp_path):
    with server(engine, tmp_path, TOKEN) as api, visiting(tab, api.url) as page:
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


@one_browser
def test_a_bad_file_an_image_and_a_loaded_translation(tab, engine, subtitled, tmp_path):
    (cues := tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHallo\n")
    with server(engine, tmp_path / "data") as api, visiting(tab, api.link) as page:
        drop(page, cues, "notes.mp4")
        expect(page.get_by_role("alert")).to_contain_text("notes.mp4: ")
        drop(page, picture(tmp_path / "a.png", subtitled), "a.png")
        expect(page.locator("#mask")).to_be_visible()
        button(page, "Remove the subtitles").click()
        expect(page.get_by_alt_text("After")).to_have_js_property("naturalWidth", 384)
        expect(page.get_by_label("Text", exact=True)).to_have_value(CUES[0][2])
        page.locator("#cue-file").set_input_files(cues)
        expect(page.get_by_label("Text", exact=True)).to_have_value("Hallo")


def test_sound_that_browsers_do_not_play_is_heard_in_a_copy(tab, engine, tmp_path):
    with server(engine, tmp_path / "data") as api:
        api.finished(api.submit(clips.make(tmp_path / "a.mkv", size="64x48", seconds=0.2, audio="ac3")))
        with visiting(tab, api.link) as page:
            page.locator("#jobs a").click()
            until(
                page,
                f"{VIDEOS}.some(video => !video.muted && (video.mozHasAudio || video.webkitAudioDecodedByteCount))",
            )
