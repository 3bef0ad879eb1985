"""Random lines of text, with fonts that can draw them."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from random import Random

from unburn.errors import UsageError

from .pack import VERTICAL_FORMS, Face, Pack
from .scripts import UNREAD_SCRIPTS

SHARES = {"en": 11, "zh": 18, "zt": 7, "ja": 8, "ko": 8, "ru": 3.5, "vi": 4, "es": 1, "de": 1, "fr": 1, "pt": 1}
SHARES |= {"tr": 1.2, "el": 1.2, "ar": 7, "fa": 4, "he": 3, "th": 7, "hi": 7}
"""How often each language is drawn; any other counts 0.4. `zt` is traditional Chinese."""
SHAPED = ("ar", "fa", "ur", "he", "th", "hi", "mr", *UNREAD_SCRIPTS)
UNSPACED = ("zh", "zt", "ja")
WIDE = (*UNSPACED, "ko")
_NUMBERS = (
    *("{0}", "{0}", "{0}", "{1}", "{1}", "{0}:{2:02}", "{0}%", "${1}", "{0}.{2}", "{0}°", "{0}€", "£{0}", "{0}/{1}"),
    *("{0}+{2}", "{0}×{2}", "-{0}", "(-{0})", "{0}cm", "{0}kg", "{0}~{2}", "{0},{2:03}"),
)
_ROMAN_NUMERALS = ("I", "II", "II", "III", "III", "IV", "VI", "VII", "VIII", "IX", "XI", "XII", "XIII", "XIV")
_BRACKETS = ('""', '""', "''", "“”", "()", "[]", "«»", "¿?", "¡!", "♪♪", "♫♫")
_WIDE_BRACKETS = ("“”", "《》", "「」", "（）", "【】", "『』")
_STOPS = (*",,,,,,.....??!!:;-…", "...", "...", " -", " —")
_WIDE_STOPS = "，，，，。。！？？、：；…·～~      "
_OWN_STOPS = dict.fromkeys(("ar", "fa", "ur"), "،،،..؟؟!؛") | dict.fromkeys(("hi", "mr"), ",,।।?!")
_ZEROS = {"ar": "٠", "fa": "۰", "hi": "०", "mr": "०", "th": "๐"}
_SENTENCE_SHARE = 0.5
_VERTICAL_SHARE = 0.15
"""The reader gets a vertical line's characters side by side, but some have other forms there."""
_KATAKANA = re.compile("[\u30a1-\u30fc]{2,}")
"""Names and brands are written in it, and weighting by rarity would leave little but kanji."""
_SYMBOLS = "".join(chr(code) for code in range(33, 127) if chr(code) != "\\")


@dataclass(frozen=True)
class Voice:
    """A language, or one of the scripts that the reader does not know, in one font."""

    language: str
    face: Face

    @property
    def readable(self) -> bool:
        return self.language not in UNREAD_SCRIPTS

    @property
    def shaped(self) -> bool:
        """Its letters join or stack, so they cannot be spaced out, and reach beyond the usual box."""
        return self.language in SHAPED


class Phrases:
    def __init__(self, pack: Pack) -> None:
        self._words, self._sentences = pack.words, pack.sentences
        self._by_rank = {code: _rank_weights(words) for code, words in pack.words.items()}
        self._by_rarity = {code: _rarity_weights(words) for code, words in pack.words.items()}
        samples = {code: "".join(words[:500]) for code, words in pack.words.items()}
        samples |= {name: script.characters for name, script in UNREAD_SCRIPTS.items()}
        faces = {code: [face for face in pack.faces if _covers(face, sample)] for code, sample in samples.items()}
        self._faces = {code: found for code, found in faces.items() if found}
        self._read = {code: SHARES.get(code, 0.4) for code in self._faces if code not in UNREAD_SCRIPTS}
        self._unread = {name: script.share for name, script in UNREAD_SCRIPTS.items() if name in self._faces}
        if not self._read:
            raise UsageError(f"No font in {pack.folder} covers any of its languages; prepare it with other fonts")
        self._loanwords = [word for word in pack.words.get("ja", ()) if _KATAKANA.fullmatch(word)]
        self._wide_letters = sorted(
            {letter for face in pack.faces for letter in face.advances if "\u3000" < letter < "\ufe00"}
        )

    def voice(self, random: Random, unread_share: float, on_sign: bool = False) -> Voice:
        """On signs, Latin letters and kana vary most, and any font is as likely as the common ones."""
        shares = self._unread if self._unread and random.random() < unread_share else self._read
        language = random.choices(list(shares), list(shares.values()))[0]
        if on_sign and random.random() < 0.3 and (branded := random.choice(("en", "ja"))) in shares:
            language = branded
        faces = self._faces[language]
        return Voice(language, random.choices(faces, [1 if on_sign else face.weight for face in faces])[0])

    def line(self, random: Random, voice: Voice, width: float, spacing: float, capitals: bool) -> str:
        """At least one character, and as many as fit `width` ems with `spacing` ems added after each."""
        advances, text = voice.face.advances, ""
        capitals = capitals or _lacks_small_letters(voice.face)
        if voice.language in self._sentences and random.random() < _SENTENCE_SHARE:
            pieces = self._running_text(random, voice, width / (1 + 0.25 * capitals), spacing)
        else:
            pieces = self._pieces(random, voice)
        if voice.language in UNSPACED and random.random() < _VERTICAL_SHARE:
            forms = {ord(letter): form for letter, form in VERTICAL_FORMS.items() if form in advances}
            pieces = (piece.translate(forms) for piece in pieces)
        for piece in pieces:
            for letter in _in_capitals(piece, voice.language) if capitals else piece:
                if letter not in advances or (letter == " " and text[-1:] in ("", " ")):
                    continue
                width -= advances[letter] + spacing
                if width < 0 and text:
                    return text.strip()
                text += letter
        return text.strip() or self.line(random, voice, width, spacing, capitals)

    def _running_text(self, random: Random, voice: Voice, width: float, spacing: float) -> Iterator[str]:
        """Real sentences: from the start of one, or so that the line closes with the end of one."""
        gap = " " * (voice.language not in UNSPACED or random.random() < 0.4)
        sentences = random.choices(self._sentences[voice.language], k=8)
        text = "".join(sentence.rstrip("。") + gap if gap else sentence for sentence in sentences)
        if voice.language in UNSPACED and random.random() < 0.5:  # Subtitles have spaces for their commas.
            text = re.sub("[，、]", " ", text)
        if random.random() < 0.15:  # Speech trails off, and sentences that were collected for reading do not.
            text = re.sub("[.,，。]", lambda stop: random.choice((stop[0], "...")), text)
        if random.random() < 0.5:
            widths = accumulate(voice.face.advances.get(letter, 0) + spacing for letter in reversed(text))
            text = text[-1 - sum(used < width for used in widths) :]
            while text and unicodedata.category(text[0]) in ("Mn", "Mc", "Cf"):
                text = text[1:]
        yield text
        yield from self._pieces(random, voice) if not text.strip() else ()

    def _pieces(self, random: Random, voice: Voice) -> Iterator[str]:
        language = voice.language
        unspaced = language in UNSPACED
        style = random.random()
        starts_sentence = random.random() < 0.7
        if voice.readable and random.random() < 0.06:
            yield random.choice(("- ", "- ", "-", "— ", "♪ ", "♫ "))
        for _ in range(200):
            if not voice.readable:
                yield UNREAD_SCRIPTS[language].word(random) + random.choice((" ", " ", " ", " ", " ", ", ", ". "))
            elif style < 0.06 and language in WIDE and self._wide_letters:
                yield random.choice(self._wide_letters)
            elif style < 0.04:
                yield "".join(random.choices(_SYMBOLS, k=random.randint(1, 7))) + " "
            elif style > 0.72 and language == "ja" and self._loanwords and random.random() < 0.85:
                yield random.choice(self._loanwords)
            elif style > 0.975:  # A table, or a score.
                yield _number(random) + " "
            else:
                rare = style > (0.55 if language in WIDE else 0.75) and random.random() < 0.8
                weights = (self._by_rarity if rare else self._by_rank)[language]
                word = random.choices(self._words[language], cum_weights=weights)[0]
                word = self._dressed(random, word, voice, starts_sentence)
                stops = _WIDE_STOPS if unspaced else _OWN_STOPS.get(language, _STOPS)
                stop = random.choice(stops) if random.random() < 0.2 else ""
                starts_sentence = stop in (".", "?", "!")
                runs_on = unspaced or stop == "-" or (language == "th" and not stop and random.random() < 0.8)
                yield word + stop + ("" if runs_on else " ")

    def _dressed(self, random: Random, word: str, voice: Voice, starts_sentence: bool) -> str:
        unspaced = voice.language in UNSPACED
        if random.random() < 0.035:
            word = _number(random)
            if voice.language in _ZEROS and random.random() < 0.6:
                word = word.translate({ord(str(digit)): ord(_ZEROS[voice.language]) + digit for digit in range(10)})
        elif random.random() < 0.012:
            word = random.choice(_ROMAN_NUMERALS)
        elif (voice.language in WIDE or voice.shaped) and "en" in self._words and random.random() < 0.025:
            word = random.choice((str.title, str.upper, str))(random.choice(self._words["en"][:3000])[:7])
        if starts_sentence or word.partition("'")[0] == "i" or random.random() < 0.07:
            word = _in_capitals(word[:1], voice.language) + word[1:]
        if random.random() < 0.025:
            pair = random.choice(_WIDE_BRACKETS if unspaced else _BRACKETS)
            word = pair[0] + word + pair[1]
        return word


def _number(random: Random) -> str:
    return random.choice(_NUMBERS).format(random.randrange(100), random.randrange(3000), random.randrange(100))


def _in_capitals(text: str, language: str) -> str:
    if language == "el":  # Greek drops its accents.
        return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text.upper()).replace("\u0301", ""))
    return (text.replace("i", "İ") if language == "tr" else text).upper()


def _lacks_small_letters(face: Face) -> bool:
    return "E" in face.advances and "e" not in face.advances


def _covers(face: Face, sample: str) -> bool:
    sample = sample.upper() if _lacks_small_letters(face) else sample
    return sum(letter in face.advances for letter in sample) >= 0.96 * len(sample)


def _rank_weights(words: list[str]) -> list[float]:
    """Dialogue has far more contractions than the writing that word lists come from."""
    return list(accumulate((rank + 8) ** -0.8 * (6 if "'" in word else 1) for rank, word in enumerate(words)))


def _rarity_weights(words: list[str]) -> list[float]:
    """Weights under which every character comes up about as often, still inside real words."""
    counts = Counter("".join(words))
    return list(accumulate(1 / (min(counts[letter] for letter in word) + 1) for word in words))
