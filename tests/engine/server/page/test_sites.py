"""What another site can do to the server through a browser."""

import functools
import http.server
import threading

from support.server import server

from .steps import expect


def test_another_site_can_link_to_the_page_and_do_nothing_else(tab, engine, subtitled, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        server(engine, tmp_path / "data") as api,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site,
    ):
        job = api.submit(subtitled, start=False)
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        try:
            tab.goto(api.link)
            expect(tab.locator("#jobs")).to_contain_text("film.mp4")
            assert "token" not in tab.url
            tab.goto(f"http://127.0.0.1:{site.server_port}")
            tab.evaluate(
                "url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})", f"{api.url}/api{job}/clean"
            )
            assert api("GET", job).json["state"] == "uploaded"
            tab.evaluate("url => { location = url }", api.url)
            expect(tab.locator("#jobs")).to_contain_text("film.mp4")
            for path in ("/", "/api/jobs"):
                sent = tab.goto(f"http://127.0.0.1:{site.server_port}{path}").request
                assert "cookie" not in sent.all_headers()
        finally:
            site.shutdown()
