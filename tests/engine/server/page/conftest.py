import shutil

import pytest
from support.live import PATIENCE

FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,  # It would call its makers.
    "browser.download.alwaysOpenPanel": False,  # It would take the keyboard.
    # One process for all tests' pages, in place of three new ones for each.
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.keepProcessesAlive.web": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    "layout.frame_rate": 20,  # Painting is most of its work.
}
# The system's own browsers. Under this channel, Playwright drives a stock Firefox through WebDriver BiDi.
BROWSERS = {
    "chromium": (
        ("chromium-headless-shell", "chromium", "chromium-browser"),
        {"args": ["--disable-gpu", "--disable-quic"]},
    ),
    "firefox": (("firefox-esr", "firefox"), {"channel": "moz-firefox", "firefox_user_prefs": FIREFOX_PREFERENCES}),
}


@pytest.fixture(scope="package", params=BROWSERS)
def browser(request):
    names, options = BROWSERS[request.param]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs the {request.param} program")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        launched = getattr(driver, request.param).launch(executable_path=program, **options)
        context = launched.new_context(viewport={"width": 1024, "height": 700})
        context.set_default_timeout(PATIENCE * 1000)
        context.on("dialog", lambda dialog: dialog.accept())
        yield context


@pytest.fixture
def tab(browser):
    """It is used again, as a window takes seconds to open. Each server has a port, and so an origin, of its own."""
    return browser.pages[0] if browser.pages else browser.new_page()
