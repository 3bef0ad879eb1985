"""Subtitle files, read back by other people's parsers."""

import html
import io
import json
import random

import av
import pysubs2
import pytest
import srt

from unburn import Box, Cue, Line, Result
from unburn.cues.formats import FORMATS

MARKUP = [
    "-->",
    "<i>",
    "</i>",
    "<font color=red>",
    r"{\b1}",
    r"{\an8}",
    "{y:i}",
    r"\N",
    r"\h",
    "\\",
    "&amp;",
    "<",
    "{",
    "}",
]
MARKUP += ["00:00:09,000 --> 00:00:10,000", "7", "WEBVTT", "NOTE", "a, b", "字幕", " ", "- Hi"]


def cue(*texts, start=1.0, end=2.0, left=100, colour=(255, 255, 255)):
    lines = (
        Line(text, Box(left, 300 + 24 * row, left + 200, 322 + 24 * row), 0.9, colour) for row, text in enumerate(texts)
    )
    return Cue(start, end, tuple(lines), (640, 360))


def as_a_player_shows(extension, text):
    """FFmpeg turns every format into ASS; tags that are left would change the look, so they are kept here to fail."""
    with av.open(io.BytesIO(text.encode()), format={".srt": "srt", ".vtt": "webvtt"}[extension]) as container:
        events = [event for packet in container.demux() if packet.size for event in packet.decode()]
    return [unescaped(event.ass.decode().split(",", 8)[8]) for event in events]


def unescaped(ass):
    return ass.replace(r"\N", "\n").replace(r"\{{}", "{").replace(r"\{", "{").replace(r"\}", "}").replace("\u2060", "")


@pytest.mark.parametrize("seed", range(5))
def test_recognised_text_stays_text(seed):
    pick = random.Random(seed)
    texts = [["".join(pick.choices(MARKUP, k=3)).strip() or "x" for _ in range(pick.randint(1, 2))] for _ in range(40)]
    texts += [[piece] for piece in MARKUP if piece.strip()]
    cues = [cue(*lines, start=20 + index, end=20.5 + index) for index, lines in enumerate(texts)]
    wanted = ["\n".join(lines) for lines in texts]

    assert [found.content.replace("\u2060", "") for found in srt.parse(FORMATS[".srt"](cues))] == wanted
    assert as_a_player_shows(".srt", FORMATS[".srt"](cues)) == wanted
    blocks = FORMATS[".vtt"](cues).strip().split("\n\n")[1:]
    assert [html.unescape(block.split("\n", 1)[1]) for block in blocks] == wanted
    assert as_a_player_shows(".vtt", FORMATS[".vtt"](cues)) == wanted
    style = r"{\fs22\c&HFFFFFF&}"
    events = [
        event.text.split(style, 1)[1].replace(style, "") for event in pysubs2.SSAFile.from_string(FORMATS[".ass"](cues))
    ]
    assert [unescaped(event) for event in events] == wanted
    assert all(event.count("{") == event.count(r"\{") for event in events)
    assert [entry["text"] for entry in json.loads(FORMATS[".json"](cues))["cues"]] == wanted
    assert FORMATS[".txt"](cues).strip().split("\n\n") == wanted


def test_ordinary_text_is_written_untouched_and_blank_lines_end_no_cue():
    text = FORMATS[".srt"]([cue("- 3 < 4 & 5 > 2 {really}", " ", "- Yes.\n\nC:\\Temp")])
    assert text == "1\n00:00:01,000 --> 00:00:02,000\n- 3 < 4 & 5 > 2 {really}\n- Yes.\nC:\\Temp\n\n"


@pytest.mark.parametrize(
    ("extension", "times"),
    [(".srt", (3_600_066, 3_600_166)), (".vtt", (3_600_066, 3_600_166)), (".ass", (3_600_060, 3_600_160))],
)
def test_times_round_down_so_that_no_cue_misses_its_first_frame(extension, times):
    (event,) = pysubs2.SSAFile.from_string(FORMATS[extension]([cue("Hi", start=3600 + 2 / 30, end=3600 + 5 / 30)]))
    assert (event.start, event.end) == times


def test_ass_keeps_position_size_and_colour():
    stacked = cue("One", "Two", colour=(255, 200, 0))
    apart = Cue(3, 4, (Line("Top", Box(20, 10, 120, 40), 1, (1, 2, 3)), *cue("Bottom").lines), (640, 360))
    script = pysubs2.SSAFile.from_string(FORMATS[".ass"]([stacked, apart]))
    assert (script.info["PlayResX"], script.info["PlayResY"]) == ("640", "360")
    assert [event.text for event in script] == [
        r"{\an8\pos(200,300)}{\fs22\c&H00C8FF&}One\N{\fs22\c&H00C8FF&}Two",
        r"{\an8\pos(70,10)}{\fs30\c&H030201&}Top",
        r"{\an8\pos(200,300)}{\fs22\c&HFFFFFF&}Bottom",
    ]


def test_unread_lines_keep_their_cues_with_a_marker(tmp_path):
    cues = (cue("", start=61, end=62.5), cue("", "Read", start=70, end=71), cue("All read", start=80, end=81))
    for extension in (".srt", ".vtt", ".ass"):
        assert [event.plaintext for event in pysubs2.SSAFile.from_string(FORMATS[extension](cues))] == [
            "[unread]",
            "[unread]\nRead",
            "All read",
        ]
    document = json.loads(FORMATS[".json"](cues))
    assert document["version"] == 1
    assert document["cues"][0]["lines"] == [
        {
            "text": None,
            "box": {"x": 100, "y": 300, "width": 200, "height": 22},
            "confidence": 0.9,
            "colour": "#ffffff",
            "italic": False,
        }
    ]
    (warning,) = Result(tmp_path, tmp_path, (), 1, cues, 1, "cpu", "h264", "libx264", (), ()).warnings
    assert "2 cues was erased but not read" in warning and warning.endswith("1:01.0-1:02.5, 1:10.0-1:11.0")
