"""One video has one face and one cast, so what was sure in one line settles its twin in another."""

from __future__ import annotations

import re
from collections.abc import Set
from functools import lru_cache

from .interface import Reading
from .voting import weight, weighted

_ADVANTAGE = 4.0
_NEGLIGIBLE = 0.03
"""Beside the weightiest vote."""
_WIDE = "぀-ヿ一-鿿가-힣"
_MARKS = "\u0900-\u0963\u0e31-\u0e3a\u0e47-\u0e4e"
"""Devanagari's and Thai's vowels, which `re` does not count as letters."""
_TERMS = re.compile(rf"(?=([{_WIDE}]{{2}}))|((?:[^\W\d{_WIDE}]|[{_MARKS}]){{2,}})")
"""Pairs of wide characters, and other scripts' words."""


@lru_cache(1024)
def _terms(text: str) -> frozenset[str]:
    return frozenset(pair or word for pair, word in _TERMS.findall(text))


def undisputed(voters: tuple[Reading, ...]) -> frozenset[str]:
    """The terms that all the votes on a line have."""
    least = _NEGLIGIBLE * max(map(weight, voters))
    return frozenset.intersection(*(_terms(voter.text) for voter in voters if weight(voter) >= least))


def settled(voters: tuple[Reading, ...], familiar: Set[str]) -> tuple[Reading, ...]:
    """With more weight for those that have more `familiar` terms than the leader, and less for those with fewer."""
    leading = len(_terms(max(voters, key=weight).text) & familiar)
    leads = (max(-1, min(1, len(_terms(voter.text) & familiar) - leading)) for voter in voters)
    return tuple(weighted(voter, _ADVANTAGE**lead, voter.text) for voter, lead in zip(voters, leads, strict=True))
