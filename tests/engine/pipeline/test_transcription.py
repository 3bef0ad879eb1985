"""From what the reader gives for each step to a line's text."""

import itertools
import random
import re

import numpy as np
import pytest

from unburn.errors import UsageError
from unburn.pipeline.options import stream_options
from unburn.pipeline.read.beam import candidates
from unburn.pipeline.read.bidi import as_written
from unburn.pipeline.read.interface import Reading
from unburn.pipeline.read.lattice import Lattice
from unburn.pipeline.read.orthography import Orthography
from unburn.pipeline.read.transcription import Transcription


def reading(seen, lead=0.6):
    """`[ab]` is a glyph that is an a with the chance `lead`, or else a b. An underscore in it is no glyph."""
    steps = [(pair or one + "_", lead if pair else 0.9999) for pair, one in re.findall(r"\[(..)\]|(.)", seen)]
    rows = [row for step in steps for row in (step, ("__", 1))]
    characters = np.array([[letter.strip("_") for letter in pair] for pair, _ in rows])
    lattice = Lattice(characters, np.array([(chance, 1 - chance) for _, chance in rows]))
    return Reading(as_written("".join(characters[:, 0])), np.mean([chance for _, chance in steps]), lattice)


def transcripts(*lines, languages=(), lead=0.6):
    readings = [[reading(line, lead)] for line in lines]
    transcription = Transcription(readings, languages)
    return [transcription.of(own) for own in readings]


def texts(*lines, **options):
    return [transcript.text for transcript in transcripts(*lines, **options)]


@pytest.mark.parametrize(
    ("seen", "meant"),
    [
        ("Где CMEX и слёзы", "Где СМЕХ и слёзы"),
        ("EVERУTHING IS FINE", "EVERYTHING IS FINE"),
        ("Είσαι σί[yγ]oυpoς;", "Είσαι σίγουρος;"),
        ("ー个加エ厂的门ロ", "一个加工厂的门口"),
        ("方便透露月收[人入]吗", "方便透露月收入吗"),
        ("学校で会いまし[よょ]う", "学校で会いましょう"),
        ("[lI]t's WITH me, [lI] think, so [Ww]hat", "It's WITH me, I think, so what"),
        ("Ştiu că ţara îşi aşteaptă băieţii", "Știu că țara își așteaptă băieții"),
        ("Şimdi değil, yarın konușuruz", "Şimdi değil, yarın konuşuruz"),
        ("Tôi không hi[êể]u anh đang nói gì", "Tôi không hiểu anh đang nói gì"),
        ("Room 1[O0]5 is [0o]ver there", "Room 105 is over there"),
        ('He said "no![ _]"', 'He said "no!"'),
        ("Then I will…", "Then I will..."),
        ("؟یتفگن نم هب ار تقيقح ارچ", "چرا حقیقت را به من نگفتی؟"),
    ],
)
def test_the_language_settles_what_the_pixels_leave_open(seen, meant):
    assert texts(seen) == [meant]


@pytest.mark.parametrize(
    "text",
    [
        "Это Windows, а не iPhone",
        "OK 好",
        "Пётр I дал 5 кВА",
        "TNFα on eth0",
        "llama l'eau, we'll add 5 l of HCl",
        "Ask Björk or Xzqw about RX-78b",
        "夕方のコーヒー",
        "இன்று வானிலை",
    ],
)
def test_names_numbers_and_codes_stay_as_shown(text):
    assert texts(text) == [text]


def test_a_line_of_look_alikes_takes_the_videos_language():
    assert texts("Πρέπει να φτάσουμε στη λίμνη.", "ОXI, ПОТЕ!")[1] == "ΟΧΙ, ΠΟΤΕ!"
    assert texts("Я же говорил, что всё будет хорошо!", "HET")[1] == "НЕТ"
    assert texts("Wat heb je gisteren gedaan?", "НЕТ")[1] == "HET"


def test_a_given_language_is_believed():
    assert [texts("aş", languages=(code,))[0] for code in ("tr", "ro")] == ["aş", "aș"]


def test_a_name_that_was_sure_once_settles_its_twin():
    for name in ("Branik", "Bramik"):
        assert texts(f"{name} is here.", "Ask Mr Bra[nm]ik")[1] == f"Ask Mr {name}"


def test_confidence_falls_with_one_open_character():
    sure, unsure = transcripts("The train leaves at 15 past.", "The train leaves at 1[68] past.")
    assert unsure.confidence < 0.75 < sure.confidence < 1


class Indifferent(Orthography):
    def __init__(self):
        self.right_to_left, self.weight, self.with_twins = False, lambda *_: 1, dict


@pytest.mark.parametrize("seed", range(10))
def test_the_search_sums_all_the_paths_of_a_text(seed):
    chance = random.Random(seed)
    characters = np.array([chance.sample(["a", "b", ""], 2) for _ in range(3)])
    chances = np.array([(lead := chance.uniform(0.5, 0.9), 1 - lead) for _ in characters])
    expected = {}
    for ranks in itertools.product((0, 1), repeat=3):
        text = "".join(letter for letter, _ in itertools.groupby(characters[range(3), ranks]))
        expected[text] = expected.get(text, 0) + chances[range(3), ranks].prod()
    found = candidates(Lattice(characters, chances), Indifferent())
    assert {text: np.exp(score) for text, score in found} == pytest.approx(expected)


def test_languages_are_taken_as_people_type_them():
    assert stream_options(languages=["EN, zh-TW", "ger+pt_BR", "en"]).wishes.languages == ("en", "zh", "de", "pt")
    with pytest.raises(UsageError, match="--lang does not know 'klingon'"):
        stream_options(languages="klingon")
