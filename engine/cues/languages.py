"""Which language each line of a video is in."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from unburn.errors import UsageError

from .characters import grams, load_model, spelled
from .cue import Cue
from .scripts import main_script

UNDETERMINED = "und"
"""For lines that were not read, and for a video in none of the scripts below."""
_BY_SCRIPT = {
    "LATIN": """en:eng es:spa pt:por fr:fre de:ger it:ita id:ind vi:vie tr:tur nl:dut pl:pol ro:rum cs:cze hu:hun
        sv:swe da:dan no:nor fi:fin sk:slo hr:hrv sl:slv ca:cat lt:lit lv:lav et:est tl:tgl sw:swa""",
    "CYRILLIC": "ru:rus uk:ukr bg:bul sr:srp kk:kaz be:bel mk:mac mn:mon",
    "CJK": "zh:chi ja:jpn",
    "ARABIC": "ar:ara fa:per ur:urd",
    "DEVANAGARI": "hi:hin mr:mar",
    "HANGUL": "ko:kor",
    "GREEK": "el:gre",
    "HEBREW": "he:heb",
    "THAI": "th:tha",
}
"""By ISO 639-1 and 639-2. Those that are subtitled most come first, and win where there is little to go by."""
_CANDIDATES = {script: [pair[:2] for pair in pairs.split()] for script, pairs in _BY_SCRIPT.items()}
THREE_LETTER_CODES = {pair[:2]: pair[3:] for pairs in _BY_SCRIPT.values() for pair in pairs.split()}
LANGUAGES = (*THREE_LETTER_CODES, UNDETERMINED)
SCRIPTS = {code: script for script, codes in _CANDIDATES.items() for code in codes}

# In nats, as the models' scores are.
_COST_OF_RANK = 4.0
_COST_OF_LANGUAGE, _COST_OF_LINE = 25.0, 8.0
"""A second language of one script must explain its lines better by so much, which a foreign name does not."""
_CLEAR_LEAD = 12.0


def language_named(name: str) -> str:
    """From a code of two or three letters, with or without a region."""
    code = re.split("[-_]", name.strip().lower())[0]
    code = {three: two for two, three in THREE_LETTER_CODES.items()}.get(code, code)
    if code not in SCRIPTS:
        raise UsageError(f"--lang does not know {name!r}: leave it out, or choose among {', '.join(sorted(SCRIPTS))}")
    return code


def _scores(texts: Sequence[str], candidates: Sequence[str]) -> np.ndarray:
    """(candidates, texts)."""
    if len(candidates) == 1:
        return np.zeros((1, len(texts)))
    words = list(map(spelled, texts))
    found, starts = grams("".join(words)), np.cumsum([0, *map(len, words[:-1])])
    return np.array([np.add.reduceat(load_model(code).scores(found), starts) for code in candidates])


def _present(scores: np.ndarray, cost: float) -> tuple[list[int], float]:
    """The candidates that the lines are in, and by how much the first beats the best of those left out."""
    rank_costs = _COST_OF_RANK * np.log1p(np.arange(len(scores)))
    totals = scores.sum(1) - rank_costs
    chosen = [int(totals.argmax())]
    while True:
        gains = (scores - scores[chosen].max(0) - _COST_OF_LINE).clip(0).sum(1) - rank_costs
        if gains.max() < cost:
            break
        chosen.append(int(gains.argmax()))
    # The best over all may be a compromise between two others, so each is chosen again for its own lines.
    owners = scores[chosen].argmax(0)
    own = [scores[:, owners == owner].sum(1) - rank_costs for owner in np.unique(owners)]
    leads = [np.diff(np.sort(each)[-2:]).sum() if len(each) > 1 else np.inf for each in own]
    return sorted({int(each.argmax()) for each in own}), float(min(leads))


def identified(
    texts: Sequence[str], rows: Sequence[int], among: Collection[str] = (), cost: float = _COST_OF_LANGUAGE
) -> tuple[dict[int, str], float]:
    """The language of each text that has letters, by its number; and the least lead over another language. `rows` are
    their places in their cues. A script that has languages `among` those given is taken to be in one of them.
    `cost` is that of each further language in a script."""
    by_script: dict[str, list[int]] = {}
    for number, text in enumerate(texts):
        by_script.setdefault(main_script(text), []).append(number)
    languages: dict[int, str] = {}
    least_lead = np.inf
    for script, places in by_script.items():
        if script not in _CANDIDATES:
            continue
        candidates = [code for code in _CANDIDATES[script] if code in among] or _CANDIDATES[script]
        scores = _scores([texts[number] for number in places], candidates)
        present, lead = _present(scores, cost)
        # A short line could be in either language, but each language has its row.
        own_rows = np.array([rows[number] for number in places])
        usual = np.ones((len(present), own_rows.max() + 1))
        is_telling = np.ptp(scores[present], axis=0) > _COST_OF_LINE
        np.add.at(usual, (scores[present].argmax(0), own_rows), is_telling)
        best = (scores[present] + _COST_OF_RANK * np.log(usual[:, own_rows])).argmax(0)
        languages |= {place: candidates[present[index]] for place, index in zip(places, best, strict=True)}
        least_lead = min(least_lead, lead)
    return languages, least_lead


def _identified(cues: Sequence[Cue], among: Collection[str]) -> tuple[dict[tuple[int, int], str], float]:
    """By the number of the cue and of the line."""
    places = [(number, row) for number, cue in enumerate(cues) for row in range(len(cue.lines))]
    found, lead = identified([line.text for cue in cues for line in cue.lines], [row for _, row in places], among)
    return {places[number]: language for number, language in found.items()}, lead


def is_language_clear(cues: Sequence[Cue], among: Collection[str] = ()) -> bool:
    """Whether more lines are unlikely to change what these are taken to be in."""
    return _identified(cues, among)[1] > _CLEAR_LEAD


def languages_of(cues: Sequence[Cue], among: Collection[str] = ()) -> list[list[str]]:
    """For each line of each cue. One with no letters goes with the one before it, or with the main language."""
    found, _ = _identified(cues, among)
    counts = Counter(found.values())
    main, every = max(counts, key=counts.__getitem__, default=UNDETERMINED), []
    for number, cue in enumerate(cues):
        own = [found.get((number, row)) for row in range(len(cue.lines))]
        current = next(filter(None, own), main)
        given = [current := language or current for language in own]
        every.append([language if line.text else UNDETERMINED for line, language in zip(cue.lines, given, strict=True)])
    return every


def parted(cue: Cue, languages: Sequence[str]) -> dict[str, Cue]:
    pairs = list(zip(cue.lines, languages, strict=True))
    return {code: replace(cue, lines=tuple(line for line, own in pairs if own == code)) for code in languages}


def split_languages(cues: Sequence[Cue], among: Collection[str] = ()) -> dict[str, list[Cue]]:
    split: dict[str, list[Cue]] = {}
    for cue, languages in zip(cues, languages_of(cues, among), strict=True):
        for language, part in parted(cue, languages).items():
            split.setdefault(language, []).append(part)
    return split
