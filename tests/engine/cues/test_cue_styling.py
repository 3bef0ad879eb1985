"""The styling that subtitle files carry."""

import random

import pytest

from unburn import Box, Cue, Line, UsageError
from unburn.cues.formats import FORMATS
from unburn.cues.reading import read_styled
from unburn.cues.styled import Format, Length, Placement

TIMES = "00:00:01.000 --> 00:00:02.000"
PLAIN, ITALIC, YELLOW = Format(), Format(italic=True), Format(colour=(255, 255, 0))
EVENT = "Dialogue: {},0:00:01.00,0:00:02.00,{},,0,0,0,,{}\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "cues").write_text(text, "utf-8")
        return read_styled(tmp_path / "cues", None, print)

    return read


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        ("<i>a\nb</i> c", [[("a", ITALIC)], [("b", ITALIC), (" c", PLAIN)]]),
        ("<I> a </I>\n<i></i>", [[("a", ITALIC)]]),
        ("a</b> <i>b", [[("a ", PLAIN), ("b", ITALIC)]]),
        ("<i><b>a</i>b</b>", [[("a", Format(italic=True, bold=True)), ("b", Format(bold=True))]]),
        (r"{\i1\fs90}a{\i}b", [[("a", ITALIC), ("b", PLAIN)]]),
        (r"{\c&H00FFFF&}a", [[("a", YELLOW)]]),
        *(
            (f"<font {attributes}>a</font>", [[("a", YELLOW)]])
            for attributes in ('color="#FFFF00"', "color=ffff00", "size=\"9\" COLOR = 'Yellow'", "color=“#ff0”")
        ),
        ('<font color="sunny">a</font> < b > <john>', [[("a < b > <john>", PLAIN)]]),
    ],
)
def test_srt_tags(read, body, rows):
    assert [list(row) for row in read(f"1\n{TIMES}\n{body}\n")[0].rows] == rows


def test_vtt_classes_voices_and_style_sheets(read):
    sheet = '::cue { font-weight: bold }\n::cue(.x), ::cue(v[voice="Ann"]) {\n  font-style: italic; /* } */\n}'
    (cue,) = read(f"WEBVTT\n\nSTYLE\n{sheet}\n\n{TIMES}\n<c.yellow>a</c><c.x>b</c>{{\\i1}}<v Ann>c\n")
    bold = Format(bold=True)
    assert cue.rows == ((("a", bold | YELLOW), ("b", bold | ITALIC), (r"{\i1}", bold), ("c", bold | ITALIC)),)


@pytest.mark.parametrize(
    ("settings", "placement"),
    [
        ("line:0", Placement(down=0)),
        ("line:-1 align:center position:50%", Placement(down=1)),
        ("line:50% align:end", Placement(1, 0.5)),
        ("line:auto position:10%,line-left size:80%", Placement(0, x=0.1)),
    ],
)
def test_vtt_settings(read, settings, placement):
    assert read(f"WEBVTT\n\n{TIMES} {settings}\na\n")[0].placement == placement


def test_an_ssa_style_has_its_own_fields_colours_and_alignments(read):
    head = "[Script Info]\n[V4 Styles]\nFormat: Name, Fontname, Fontsize, PrimaryColour, BackColour, Alignment\n"
    (cue,) = read(f"{head}Style: Default,Arial,36,65535,255,6\n[Events]\n" + EVENT.format("Marked=0", "*Default", "a"))
    form = cue.rows[0][0].format
    assert (form.colour, form.outline_colour, form.line_height) == ((255, 255, 0), (255, 0, 0), Length(share=1 / 8))
    assert (cue.placement.across, cue.placement.down) == (0.5, 0)


def test_layers_become_one_line_with_the_top_ones_fill_and_the_widest_outline(read):
    layers = EVENT.format(1, "", r"{\bord0\c&H00FFFF&}a") + EVENT.format(0, "", r"{\bord3\c&HFF&}a")
    ((run,),) = read("[Events]\n" + layers)[0].rows
    assert run.format == YELLOW | Format(outline=Length(3))


def test_a_bad_style_gives_its_line(read):
    with pytest.raises(UsageError, match=r"line 3: 'white' is not a colour"):
        read("[Script Info]\n[V4+ Styles]\nStyle: Default,Arial,20,white\n")


@pytest.mark.parametrize("extension", [".srt", ".vtt", ".ass", ".json"])
def test_recognised_text_is_never_markup_and_its_italics_come_back(read, extension):
    chance = random.Random(5)
    pieces = ["a", "<i>", "</i>", "<b>", r"{\an8}", r"{\b1}", '<font color="red">', r"\fs9\c&H0000FF&", "<c.red>"]
    lines = [Line("".join(chance.choices(pieces, k=3)), Box(0, 0, 9, 9), 1, (1, 2, 3), n % 2 == 0) for n in range(99)]
    cues = read(FORMATS[extension]([Cue(n, n + 1, (line,), (640, 360)) for n, line in enumerate(lines)]))
    assert [cue.rows for cue in cues] == [(((line.text, ITALIC if line.italic else PLAIN),),) for line in lines]
    assert all(cue.placement.recorded or cue.placement == Placement() for cue in cues)
