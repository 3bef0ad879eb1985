"""A plan as one HTML page that needs no other file."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from html import escape

from unburn.media.spans import clock

from .overlays import Overlay, Plan, Tally

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; --erase: #d6336c; --keep: #2b8a3e }
body { margin: 2em auto; max-width: 70em; padding: 0 1em }
h1, td { overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid #8884; padding: .5em; text-align: left; vertical-align: top }
td:not(:last-child) { white-space: nowrap }
figure { margin: 0; position: relative; width: fit-content; line-height: 0 }
figure span { position: absolute; outline: 2px solid var(--verdict); outline-offset: 2px }
b { color: var(--verdict) }
q { display: block; font-weight: 600; white-space: pre-line; unicode-bidi: plaintext; quotes: none }
.erase { --verdict: var(--erase) }
.keep { --verdict: var(--keep) }
.doubtful { background: #fab00522 }
"""
_COLUMNS = "Id", "Picture", "Times", "Kind", "Verdict", "Text and reason"


def as_html(plan: Plan, video: str, plan_file: str, pictures: Sequence[bytes]) -> str:
    """`pictures` has a JPEG of a frame for each overlay."""
    numbered = list(enumerate(zip(plan.overlays, pictures, strict=True), 1))
    doubts = ", ".join(f'<a href="#{number}">{number}</a>' for number, (overlay, _) in numbered if overlay.doubtful)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Plan for {escape(video)}</title>
<style>{_STYLE}</style>
<h1>Plan for {escape(video)}</h1>
<p>{Tally.of(plan.overlays).told("To erase:", "to keep:")}. {f"Doubtful: {doubts}." if doubts else ""}</p>
<p>To change a verdict, find its id in <code>{escape(plan_file)}</code>, write <code>erase</code> or <code>keep</code>,
and pass that file to <code>unburn run --plan</code>.</p>
<table>
<tr>{"".join(f"<th>{column}</th>" for column in _COLUMNS)}</tr>
{"".join(_row(number, *entry) for number, entry in numbered)}</table>
</html>
"""


def _row(number: int, overlay: Overlay, picture: bytes) -> str:
    (width, height), box = overlay.picture_size, overlay.box
    shares = box.left / width, box.top / height, box.width / width, box.height / height
    place = "left:{:.1%};top:{:.1%};width:{:.1%};height:{:.1%}".format(*shares)
    image = (
        f'<img alt="A frame with overlay {number}" src="data:image/jpeg;base64,{base64.b64encode(picture).decode()}">'
    )
    cells = (
        number,
        f'<figure>{image}<span style="{place}"></span></figure>',
        f"{clock(overlay.span.start)}<br>{clock(overlay.span.end)}",
        overlay.kind,
        f"<b>{overlay.verdict}</b>{'<br>doubtful' * overlay.doubtful}",
        f"<q>{escape(overlay.text)}</q>{escape(overlay.reason)}",
    )
    classes = overlay.verdict + " doubtful" * overlay.doubtful
    return f'<tr id="{number}" class="{classes}">{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>\n'
