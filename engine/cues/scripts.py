"""Which script a letter is in, and which letters look alike."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from itertools import permutations

KANA = re.compile("[ぁ-ヺ]")
_ACROSS_SCRIPTS = """AАΑ BВΒ CС EЕΕ HНΗ IІΙ JЈ KКΚ MМΜ NΝ OОΟ PРΡ SЅ TТΤ XХΧ YУΥҮ ZΖ ГΓ ПΠ ФΦ ËЁ ÏЇΪ
    aа cс eе iі jј oоο pрρ sѕ vν xх yу hһ кκ óό ëё ïї"""
_WITHIN_SCRIPTS = """şș ŞȘ ţț ŢȚ ÐĐ يی ىی كک هہ هھ ٠۰ ١۱ ٢۲ ٣۳ ٧۷ ٨۸ ٩۹
    エ工 ロ口 タ夕 ニ二 ー一 カ力 ト卜 ハ八 へヘ べベ ぺペ"""
SHARED = frozenset("".join(_ACROSS_SCRIPTS.split()))
"""Letters that do not tell their script."""
_SMALL_KANA, _LARGE_KANA = "ゃゅょっャュョッ", "やゆよつヤユヨツ"
OTHER_SIZE = dict(zip(_SMALL_KANA + _LARGE_KANA, _LARGE_KANA + _SMALL_KANA, strict=True))
_PAIRS = [pair for group in (_ACROSS_SCRIPTS + " " + _WITHIN_SCRIPTS).split() for pair in permutations(group, 2)]
TWINS = {letter: "".join(twin for own, twin in _PAIRS if own == letter) for letter, _ in _PAIRS}
"""Most faces draw these alike, at least in some places in a word."""


@cache
def script_of(character: str) -> str:
    """By its Unicode name; empty for digits and signs, and for accents, which belong to no script."""
    name = unicodedata.name(character, "").partition(" ")[0]
    if unicodedata.category(character)[0] not in "LM" or name == "COMBINING":
        return ""
    return "CJK" if name.startswith(("HIRAGANA", "KATAKANA", "IDEOGRAPHIC")) else name


@lru_cache(1024)
def main_script(text: str) -> str:
    """Empty if no letter tells. Look-alikes count only where all are of one script."""
    counts = Counter(script_of(letter) for letter in text if letter not in SHARED)
    del counts[""]
    # All borrow Latin words, these most freely, and Korean borrows Chinese characters; the reverse is a misreading.
    if 8 * (counts["HANGUL"] + counts["CJK"]) > sum(bool(script_of(letter)) for letter in text):
        return "HANGUL" if 2 * counts["HANGUL"] > counts["CJK"] else "CJK"
    scripts = set(map(script_of, text)) - {""}
    only = scripts.pop() if len(scripts) == 1 else ""
    return max(counts, key=lambda script: counts[script] * (0.4 if script == "LATIN" else 1), default=only)
