"""How well a character follows others in a language: by its character model, its script, and its use of capitals."""

from __future__ import annotations

import math
import re
import unicodedata
from functools import cache, lru_cache

from unburn.cues.characters import load_model, spelled
from unburn.cues.languages import SCRIPTS
from unburn.cues.scripts import OTHER_SIZE, TWINS, script_of

CONTEXT = 5
"""Characters, of which stops and spaces may take some."""
_STRENGTH = 0.55
"""The power to which the model's chances are raised."""
_USUAL_SURPRISE = 0.85
"""Of a character, as a share of what it is out of context. It is given back, so that short texts have no advantage."""
_WORST_FIT = -7.0
"""A name may have any letters."""
_LEAST_NATIVE = -10.5
_LENT_BY_NATIVE = 0.2
"""Of a letter's chance, to its twins. A letter that the language lacks lends them all of it."""
_LENT_TO_OTHER_SIZE = 0.03
_GUEST = "en"
"""The model for Latin words in other scripts."""
_UNSPACED = ("CJK", "THAI", "HANGUL")
"""A Latin word or a number may touch these."""

# In nats.
_GUEST_WORD, _FOREIGN_LETTER, _MIXED_WORD, _DIGIT_IN_WORD = 2.0, 3.0, 6.0, 2.0
_CAPITAL_IN_WORD, _SMALL_AFTER_CAPITALS, _CAPITAL_IN_SENTENCE, _SMALL_START = 4.0, 3.0, 1.5, 0.7
_SHOUTED_START = 2.0
"""A sentence's first capital is no sign of a word in capitals."""
_SIGN, _ODD_SPACING = 0.5, 4.0
_ODD_END = re.compile(r"""(^|\ )["'(¡¿] $ | [^\W\d] \.\. $""", re.VERBOSE)
"""A quotation mark that stands alone, or two dots."""


class Orthography:
    def __init__(self, language: str) -> None:
        self._language, self._script = language, SCRIPTS[language]
        self.right_to_left = self._script in ("ARABIC", "HEBREW")
        self.weight = lru_cache(1 << 14)(self._weight)
        self._is_native = cache(lambda letter: _score(language, "", self._small(letter)) > _LEAST_NATIVE)

    def with_twins(self, step: dict[str, float]) -> dict[str, float]:
        """The reader has to guess among look-alikes, so each lends its chance to those that can stand here."""
        lent = dict(step)
        for letter, chance in step.items():
            for twin in TWINS.get(letter, ""):
                if script_of(twin) in (self._script, "LATIN", ""):
                    share = _LENT_BY_NATIVE if self._is_native(letter) else 1
                    lent[twin] = min(1, lent.get(twin, 0) + share * chance)
            if other := OTHER_SIZE.get(letter):
                lent[other] = max(lent.get(other, 0), _LENT_TO_OTHER_SIZE * chance)
        if "I" in step and "l" in step:  # The reader tells these by their context, which is not to count twice.
            weaker, stronger = sorted("Il", key=step.__getitem__)
            lent[weaker] *= step[weaker] / step[stronger]
        return lent

    def _weight(self, before: str, character: str) -> float:
        return math.exp(_STRENGTH * self._fit(before, character) - self._cost(before, character[0]))

    def _fit(self, before: str, character: str) -> float:
        """Zero for a character that is as likely as usual."""
        script = script_of(character[0]) or script_of(before[-1:] or " ")
        is_guest = script == "LATIN" and not self.right_to_left
        if script != self._script and not is_guest:
            return 0.0
        language = self._language if script == self._script else _GUEST
        context = " " + spelled(self._small(before) + "x")[:-2]
        context = context[len(before) == CONTEXT and context[1:] != "" :]
        usual = _USUAL_SURPRISE * _surprise(language)
        return max(_WORST_FIT, _score(language, context, spelled(self._small(character))[:-1] or " ") + usual)

    def _small(self, text: str) -> str:
        return text.replace("I", "ı") if self._language == "tr" else text

    def _cost(self, before: str, character: str) -> float:
        last = before[-1:] or " "
        script, last_script = script_of(character), script_of(last)
        is_joined = not {script, last_script} & set(_UNSPACED)
        if not script:
            in_word = character.isdigit() and bool(last_script) and is_joined
            return _DIGIT_IN_WORD * in_word if character.isalnum() else _sign_cost(before, character)
        cost = _case_cost(before, character) + _DIGIT_IN_WORD * (last.isdigit() and is_joined)
        is_stray_mark = last_script != script and unicodedata.category(character)[0] == "M"
        if is_stray_mark or (last_script and last_script != script and is_joined):
            cost += _MIXED_WORD
        if script != self._script:
            cost += _GUEST_WORD * (last_script != script) if script == "LATIN" else _FOREIGN_LETTER
        return cost


orthography_of = cache(Orthography)


def _score(language: str, context: str, letters: str) -> float:
    model, letters = load_model(language), spelled(letters)[:-1] or letters
    return sum(model.score(context + letters[: end + 1]) for end in range(len(letters)))


@cache
def _surprise(language: str) -> float:
    return load_model(language).entropy


def _sign_cost(before: str, sign: str) -> float:
    """A slanted or a roomy face seems to have a space beside its stops and quotation marks."""
    if sign == " ":
        return _ODD_SPACING * bool(_ODD_END.search(before))
    return _SIGN + _ODD_SPACING * (sign in ",)" and before.endswith(" "))


def _case_cost(before: str, letter: str) -> float:
    last, second_last = before[-1:], before[-2:-1]
    if letter.isupper() and last.isupper():
        return _SHOUTED_START * _starts_sentence(before[:-1])
    if letter.isupper():
        return _CAPITAL_IN_WORD if last.islower() else _CAPITAL_IN_SENTENCE * before.rstrip()[-1:].islower()
    if letter.islower() and last.isupper():
        return _SMALL_AFTER_CAPITALS * second_last.isupper()
    return _SMALL_START * (letter.islower() and _starts_sentence(before))


def _starts_sentence(before: str) -> bool:
    return before.rstrip()[-1:] in ("", ".", "?", "!", "-")
