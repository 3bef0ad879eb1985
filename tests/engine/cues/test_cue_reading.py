"""Subtitle files as people save them."""

import json
import random

import pytest

from unburn import Box, Cue, Line, UsageError, evaluate
from unburn.cues.formats import FORMATS
from unburn.cues.reading import read_cues

SRT = "1\n00:00:01,000 --> 00:00:02,500\nCount to\n3\n\n2\n00:00:03,000 --> 00:00:04,000\n1984\n\n"
SRT += "3\n01:00:05,000 --> 01:00:06,000\nBye\n"
TIMED = [(1.0, 2.5, "Count to\n3"), (3.0, 4.0, "1984"), (3605.0, 3606.0, "Bye")]


@pytest.fixture
def read(tmp_path):
    def read(text, name="cues.srt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return [(cue.start, cue.end, cue.text) for cue in read_cues(tmp_path / name)]

    return read


@pytest.mark.parametrize(
    "saved",
    [
        SRT,
        SRT.replace("\n", "\r\n"),
        SRT.replace("\n", "\r"),
        SRT.replace("\n", "\r\r\n"),
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n\n", "\n\n \n\n"),
        SRT.replace("\n", "\n\n"),
        SRT.replace(",", "."),
        SRT.replace(" --> ", "->"),
        SRT.replace(" --> ", " → "),
        SRT.replace("500\n", "5 X1:10 X2:20 Y1:1 Y2:2\n"),
        SRT.replace("\n2\n", "\n1\n"),
        SRT.replace("\n2\n", "\n\ufeff2\n"),
        SRT[2:].replace("\n\n2\n", "\n\n").replace("\n\n3\n", "\n\n"),
        "\n\n".join(reversed(SRT.split("\n\n"))),
        SRT.replace("Bye", '{\\an8}<font color="red"><I>Bye</I></font>'),
        SRT + "\n4\n02:00:00,000 --> 02:00:01,000\n\n5\n02:00:02,000 --> 02:00:03,000\n",
    ],
)
def test_untidy_srt_reads_as_the_tidy_one(read, saved):
    assert read(saved) == TIMED


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", "Déjà vu ♪"),
        ("utf-8-sig", "Déjà vu"),
        ("utf-16", "Déjà vu"),
        ("cp1252", "Où est le café ? Ça m’étonne, répondit la sœur."),
        ("cp1251", "Привет, как дела? Всё хорошо."),
        ("cp1256", "مرحبا كيف حالك اليوم"),
        ("gbk", "你好，今天天气很好"),
        ("big5", "你好，今天天氣很好"),
        ("shift_jis", "こんにちは、元気ですか"),
        ("euc_kr", "안녕하세요 반갑습니다"),
    ],
)
def test_encodings(read, encoding, text):
    assert read(SRT.replace("Bye", text), encoding=encoding)[-1][2] == text


POLISH = ["Musimy iść, oni są już blisko.", "Która godzina?", "Nie wiem, proszę się pośpieszyć.", "Źle się czuję."]
CZECH = ["Už musíme jít, jsou blízko.", "Ještě chvíli počkej.", "To je šťastná náhoda.", "Žádný strach, příteli."]


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        *((encoding, texts) for encoding in ("iso-8859-2", "cp1250") for texts in (POLISH, CZECH)),
        *((encoding, ["Άσε με, Άννα.", "Καλημέρα σας, τι κάνετε;"]) for encoding in ("iso-8859-7", "cp1253")),
        *((encoding, ["Привет, как дела?", "Всё хорошо."]) for encoding in ("iso-8859-5", "koi8-r", "cp1251")),
        ("cp1254", ["Nasılsın?", "Çok teşekkür ederim, iyi değilim."]),
        ("cp1252", ["Where are we going?", "My fiancée is at the café… It’s £5."]),
    ],
)
def test_encodings_that_differ_in_a_few_letters_are_told_apart(tmp_path, encoding, texts):
    texts, said = texts * (300 // len(texts)), []
    blocks = (f"{n}\n00:{n // 60:02}:{n % 60:02},000 --> 00:10:00,000\n{text}\n\n" for n, text in enumerate(texts))
    (path := tmp_path / "a.srt").write_text("".join(blocks), encoding)
    assert [cue.text for cue in read_cues(path, warn=said.append)] == texts
    assert len(said) == 1 and "--encoding" in said[0]


@pytest.mark.parametrize(
    ("text", "saved", "named"),
    [("Bye", "ascii", None), ("Dzień", "utf-8", None), ("Dzień", "utf-16", None), ("Dzień", "cp852", "cp852")],
)
def test_unicode_and_a_named_encoding_leave_no_doubt(tmp_path, text, saved, named):
    (path := tmp_path / "a.srt").write_text(SRT.replace("Bye", text), saved)
    assert read_cues(path, named, warn=pytest.fail)[-1].text == text


@pytest.mark.parametrize(("named", "message"), [("utf-8", "is not text in utf-8"), ("polish", "'polish' is not known")])
def test_a_wrong_encoding_is_refused(tmp_path, named, message):
    (path := tmp_path / "a.srt").write_text(SRT.replace("Bye", "Dzień"), "cp1250")
    with pytest.raises(UsageError, match=message):
        read_cues(path, named)


def test_the_truths_encoding_can_be_named(tmp_path):
    for name in ("utf-8", "cp852"):
        (tmp_path / f"{name}.srt").write_text(SRT.replace("Bye", POLISH[0]), name)
    assert evaluate(tmp_path / "utf-8.srt", tmp_path / "cp852.srt", encoding="cp852").cer == 0


def test_vtt_names_remarks_and_markup_are_not_text(read):
    text = (
        "WEBVTT - a film\n\nSTYLE\n::cue { color: red }\n\nintro\n00:01.000 --> 00:02.000 line:0\n"
        "<v Ann>A &lt;b&gt; <00:01.500><c.x>&amp; B</c>\n\nNOTE check\nthis\n\nsecond\n00:01.500 --> 00:03.000\n"
        "<ruby>漢<rt>kan</rt></ruby>\n"
    )
    assert read(text, "cues.vtt") == [(1.0, 2.0, "A <b> & B"), (1.5, 3.0, "漢")]


def test_ass_comments_drawings_and_layers_are_not_text(read):
    rest = "0:00:01.00,0:00:02.50,Default,,0,0,0,,"
    events = [f"Comment: 0,{rest}no", rf"Dialogue: 0,{rest}{{\p1}}m 0 0 l 9 9"]
    events += [rf"Dialogue: {layer},{rest}{{\bord{layer}}}Well,{{note}} yes\NNo" for layer in (0, 1)]
    assert read("[Script Info]\n[Events]\n" + "\n".join(events), "cues.ass") == [(1.0, 2.5, "Well, yes\nNo")]


@pytest.mark.parametrize("extension", [".srt", ".vtt", ".ass", ".json"])
def test_what_is_written_reads_back(read, extension):
    chance = random.Random(5)
    pieces = ["a", "12", " b", "<i>", "-->", "{\\b1}", "\\N", "&amp;", "&", "{", "}", "<", ",", "字", "10:30", "\\"]
    texts = ["".join(chance.choices(pieces, k=chance.randint(1, 5))).strip() for _ in range(300)]
    cues = [Cue(n, n + 0.5, (Line(t, Box(0, 0, 9, 9), 1, (1, 2, 3)),), (64, 36)) for n, t in enumerate(texts)]
    assert read(FORMATS[extension](cues), "cues" + extension) == [(cue.start, cue.end, cue.text) for cue in cues]
    assert read(FORMATS[extension]([]), "none" + extension) == []


def test_json_keeps_its_boxes_until_its_text_is_edited(tmp_path):
    cue = Cue(1.0, 2.0, (Line("Hi", Box(1, 2, 30, 14), 0.5, (255, 200, 0)),), (64, 36))
    path = tmp_path / "cues.json"
    path.write_text(FORMATS[".json"]([cue]))
    assert read_cues(path) == [cue]
    document = json.loads(path.read_text())
    document["cues"][0]["text"] = "Salut\ntoi"
    path.write_text(json.dumps(document))
    assert read_cues(path)[0].text == "Salut\ntoi"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.srt", SRT.replace("00:00:04,000", "00:00:O4,000"), "line 7: .* not a pair of times"),
        ("a.srt", SRT.replace("03,000 -->", "03,000"), "line 7: .* not a pair of times"),
        ("a.srt", SRT.replace("00:00:04", "00:00:02"), "line 7: the cue ends at 2 s, before"),
        ("a.srt", SRT.replace("00:00:04", "00:00:74"), "line 7: .* up to 59"),
        ("a.txt", "Only words\n", "line 1: no cue times"),
        ("a.ass", "[Events]\n\nDialogue: 0,soon,0:00:02.00,D,,0,0,0,,Hi", "line 3: .*soon"),
        ("a.ass", "[Events]\nDialogue: 0,0:00:01.00,Hi", "line 2: .*ten fields"),
        ("a.json", '{"cues": [\n{"start": 1,}]}', "line 2: not JSON"),
        ("a.json", '{"version": 2, "cues": []}', "line 1: version 2"),
        ("a.json", '{"cues": [{"start": 1, "text": "Hi"}]}', "cue 1: 'end' is missing"),
        ("a.json", '{"cues": [{"start": 1, "end": 2, "text": 5}]}', "cue 1: .*wrong kind"),
    ],
)
def test_a_bad_file_gives_its_place_and_the_cause(read, name, text, message):
    with pytest.raises(UsageError, match=f"{name}: {message}"):
        read(text, name)
