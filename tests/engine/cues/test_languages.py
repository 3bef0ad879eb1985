"""Which language's file each line goes to."""

from random import Random

import numpy as np
import pytest

from unburn import Box, Cue, Line
from unburn.cues.characters import grams, load_model, save_models
from unburn.cues.languages import LANGUAGES, split_languages
from unburn.live.cue_file import LanguageFiles
from unburn.training.languages import count_model

SPEECH = {
    "en": ["Where did you leave the keys?", "No.", "I saw them on the table, José."],
    "es": ["¿Dónde dejaste las llaves?", "No.", "Las he visto encima de la mesa."],
    "pt": ["Onde você deixou as chaves?", "Não.", "Eu as vi em cima da mesa."],
    "fr": ["Où as-tu laissé les clés ?", "Non.", "Je les ai vues sur la table."],
    "de": ["WO HAST DU DIE SCHLÜSSEL GELASSEN?", "NEIN.", "SIE LAGEN AUF DEM TISCH."],
    "vi": ["Anh để chìa khóa ở đâu?", "Không.", "Em thấy chúng ở trên bàn."],
    "tr": ["Anahtarları nereye bıraktın?", "Hayır.", "Onları masanın üstünde gördüm."],
    "ru": ["Где ты оставил ключи?", "Нет.", "Я видел их на столе."],
    "uk": ["Де ти залишив ключі?", "Ні.", "Я бачив їх на столі."],
    "el": ["Πού άφησες τα κλειδιά;", "Όχι.", "Τα είδα στο τραπέζι."],
}


def cues_of(lines):
    return [
        Cue(start, start + 1, tuple(Line(text, Box(0, 0, 200, 22), 0.9, (255,) * 3) for text in texts), (640, 360))
        for start, texts in enumerate(lines)
    ]


def split(lines):
    return {language: [cue.text for cue in cues] for language, cues in split_languages(cues_of(lines)).items()}


@pytest.mark.parametrize("language", SPEECH)
def test_a_file_is_named_after_its_language(language):
    assert split([text] for text in SPEECH[language]) == {language: SPEECH[language]}


@pytest.mark.parametrize("pair", [("en", "es"), ("vi", "en"), ("fr", "tr"), ("ru", "en")])
def test_two_languages_part_even_in_one_script(pair):
    wanted = {language: 2 * SPEECH[language] for language in pair}
    assert split(zip(*wanted.values(), strict=True)) == wanted


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        (
            [["我的iPhone呢", "Where is my iPhone"], ["1984", "1984 it is"]],
            {"zh": ["我的iPhone呢"], "en": ["Where is my iPhone", "1984\n1984 it is"]},
        ),
        ([["ありがとう", "Thanks"], ["了解", "Roger"]], {"ja": ["ありがとう", "了解"], "en": ["Thanks", "Roger"]}),
        (
            [["ありがとう", "谢谢"], ["鍵はどこに置いたの", "你把钥匙放在哪里了"], ["机の上だよ", "就在桌子上"]],
            {
                "ja": ["ありがとう", "鍵はどこに置いたの", "机の上だよ"],
                "zh": ["谢谢", "你把钥匙放在哪里了", "就在桌子上"],
            },
        ),
        ([["안녕", "Привет, Max"], ["…"]], {"ko": ["안녕", "…"], "ru": ["Привет, Max"]}),
        ([["", "从大地跃起"]], {"und": [""], "zh": ["从大地跃起"]}),
    ],
)
def test_borrowed_words_and_lines_without_letters(lines, wanted):
    assert split(lines) == wanted


@pytest.mark.parametrize("seed", range(20))
def test_every_line_goes_to_exactly_one_file(seed):
    chance, pieces = Random(seed), ["", "7", " ", "'", "😀", "𠮷", "\u0301", "ー", "த", "مرحبا", *SPEECH["vi"], "Нет."]
    cues = cues_of(["".join(chance.choices(pieces, k=2)) for _ in range(chance.randint(1, 3))] for _ in range(seed))
    parts = split_languages(cues)
    assert set(parts) <= set(LANGUAGES)
    found = [(cue.start, line.text) for part in parts.values() for cue in part for line in cue.lines]
    assert sorted(found) == sorted((cue.start, line.text) for cue in cues for line in cue.lines)


def test_a_stream_waits_until_it_knows_the_language(tmp_path):
    texts, files = ["No.", *SPEECH["es"], "Vale."], LanguageFiles(tmp_path / "out.txt")
    for cue in cues_of([text] for text in texts):
        files.add(cue)
    assert [path.name for path in tmp_path.iterdir()] == ["out.es.txt"]
    assert (tmp_path / "out.es.txt").read_text("utf-8") == "\n\n".join(texts) + "\n"


def test_a_counted_models_chances_sum_to_one(tmp_path):
    save_models(tmp_path / "models.npz", {"xx": count_model(["abba cab", "a cabbage", "bag a cab"] * 3 + ["gab"])})
    model = load_model("xx", tmp_path / "models.npz")
    for before in ("ca", "b ", "gg", "ga"):
        chances = np.exp([model.scores(grams(before + letter))[-1] for letter in "abceg "])
        assert chances.sum() == pytest.approx(1, abs=0.1)
    assert model.scores(grams("cab"))[-1] > model.scores(grams("cag"))[-1] + 2
