"""What a user does on the page."""

import base64
import os
import re
from contextlib import contextmanager

import pytest
from support.live import PATIENCE

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=PATIENCE * 1000)

# For tests of the page's own logic, which are slow in Firefox.
one_browser = pytest.mark.parametrize(
    "browser", ["chromium", "firefox"] if os.environ.get("ALL_BROWSERS") else ["chromium"], indirect=True
)

MARKUP = "<img src=x onerror=alert(1)>"
VIDEOS = "[...document.querySelectorAll('video')]"


def job_with_cues(api, video, name, *texts):
    api.finished(job := api.submit(video, name=name))
    api("PUT", f"{job}/cues", [{"start": n, "end": n + 1, "text": text} for n, text in enumerate(texts)])
    return job


def stored(api, job):
    return [cue["text"] for cue in api("GET", f"{job}/cues").json]


@contextmanager
def visiting(page, url):
    faults, own = [], url.partition("#")[0]
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda note: re.search("Content.Security", note.text) and faults.append(note.text),
        "request": lambda sent: sent.url.startswith((own, "data:", "about:")) or faults.append(sent.url),
    }
    for event in listeners.items():
        page.on(*event)
    try:
        page.goto(url)
        yield page
    finally:
        page.goto("about:blank")
        for event in listeners.items():
            page.remove_listener(*event)
    assert not faults


def view(page, name):
    page.locator(f"#views [value={name}]").check()


def is_focused(target):
    return target.evaluate("element => element === document.activeElement")


def warns_of_leaving(page):
    return not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def until(page, condition):
    page.wait_for_function(f"() => {condition}", polling=100)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab_to(page, target):
    expect(target).to_be_enabled()
    # Past the page's end, Firefox would go into its own toolbar.
    is_ahead = target.evaluate("to => document.activeElement.compareDocumentPosition(to) & 4")
    for _ in range(60):
        if is_focused(target):
            return
        page.keyboard.press("Tab" if is_ahead else "Shift+Tab")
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
