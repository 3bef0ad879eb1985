"""The plan: its list, its timeline and its frame."""

from contextlib import ExitStack

from support.live import CUES
from support.server import forbid_analysis, picture, put_plan, server

from .steps import MARKUP, button, drag, expect, one_browser, tab_to, until, view, visiting


def kept(api, job):
    return [overlay["id"] for overlay in api("GET", f"{job}/overlays").json if overlay["verdict"] == "keep"]


def test_a_click_keeps_or_erases_and_the_cleaning_obeys(tab, engine, subtitled, tmp_path, monkeypatch):
    with server(engine, tmp_path / "data") as api:
        job = api.submit(picture(tmp_path / "a.png", subtitled), start=False)
        with visiting(tab, api.link) as page:
            page.locator("#jobs a").click()
            expect(page.locator("#mask")).to_be_visible()
            button(page, "See the plan first").click()
            expect(page.locator("#overlays li")).to_contain_text([CUES[0][2]])
            forbid_analysis(monkeypatch)
            page.locator("#outlines .erase").click()
            expect(page.locator("#tally")).to_have_text("0 to erase, 1 to keep")
            view(page, "setup")
            drag(page, (0.8, 0.1), (0.9, 0.2))
            view(page, "plan")
            button(page, "Clean by this plan").click()
            expect(page.get_by_alt_text("After")).to_have_js_property("naturalWidth", 384)
            assert api("GET", f"{job}/cues").json == [] and api.finished(job)["cleaned_with"]["erase"]

            view(page, "plan")
            page.locator("#overlays b").click()
            expect(page.locator("#overlays b")).to_have_text("Erase")
            view(page, "result")
            expect(page.locator("#disobeyed")).to_be_visible()
            view(page, "plan")
            button(page, "Clean by this plan").click()
            expect(page.get_by_label("Text", exact=True)).to_have_value(CUES[0][2])
            expect(page.locator("#disobeyed")).to_be_hidden()


@one_browser
def test_two_hours_of_overlays_by_keyboard_and_on_the_timeline(tab, engine, tiny, tmp_path):
    def shows(selector, text):  # An `expect` that has to wait describes the whole page, which takes minutes here.
        until(page, f"document.querySelector({selector!r})?.textContent.includes({text!r})")

    def place(selector):
        return page.evaluate("selector => document.querySelector(selector).getBoundingClientRect().toJSON()", selector)

    def click(selector):
        box = place(selector)
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    overlays = [(3.6 * n, 3.6 * n + 3, f"line {n + 1}", {"doubtful": n in (700, 1500)}) for n in range(2000)]
    overlays[999] = (*overlays[999][:2], MARKUP, {"kind": "logo", "verdict": "keep"})
    chosen = "#overlays [aria-selected=true]"
    with ExitStack() as running:
        api = running.enter_context(server(engine, tmp_path))
        put_plan(api, job := api.submit(tiny, start=False), tiny, overlays)
        with visiting(tab, api.link) as page:
            page.locator("#jobs a").click()
            shows(chosen, "line 701")
            assert all(place(part)["bottom"] <= 700 for part in ("#overlays", "#near", "#obey"))
            tab_to(page, page.locator("#overlays"))
            for key in ("ArrowDown", "Space", "ArrowDown", "Space", "Space", "End", "Space"):
                page.keyboard.press(key)
            shows(chosen, "1:59:56.4 · subtitleKeep")
            assert place("#overlays")["top"] < place(chosen)["top"] < place("#overlays")["bottom"]
            assert kept(api, job) == [1000, 1501, 2000]

            click("#whole .lanes > :last-child .track")
            shows(chosen, MARKUP)
            click("#near [data-id='1001']")
            page.locator("#kind").select_option("title")
            shows(chosen, "line 1001" + "1:00:00.0 · title")
            page.locator("#search").fill("LINE 199")
            click("#keep-all")
            shows("#tally", "1986 to erase, 14 to keep")
            click("#undo-ruling")
            shows("#tally", "1997 to erase, 3 to keep")

            api("PATCH", f"{job}/overlays", [{"id": 1, "verdict": "keep"}])  # As another window would.
            click("#overlays b")
            shows("#tally", "1995 to erase, 5 to keep")
            running.close()
            click("#overlays b")
            shows("#alert", "does not answer")
            shows("#overlays b", "Keep")
