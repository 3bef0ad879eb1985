"""What a line's words give away of its kind."""

from __future__ import annotations

import re
from typing import NamedTuple

from unburn.cues.scripts import KANA, main_script

_NOTICE = re.compile(
    r"copyright|\(c\)|©|rights reserved|版权|版權|www\.|https?:|://|\.html?\b|\w\.(com|net|org|tv)\b|^\W*@ ?\w+$"
    r"|^\W*(tik ?tok|capcut|youtube|bilibili|抖音|快手|剪映)\W*$",
    re.IGNORECASE,
)
_ROLE = re.compile(
    r"""((executive|associate|assistant|co|line|art|sound|music|animation|character)[ -])?
      (producers?|directors?|editors?|writers?|composers?|designers?|starring|screenplay|cinematography)
    | (\w+\ and\ )? (directed|produced|written|created|edited|composed|music|story|casting) \ by (\ .+)?
    | (总|總|副|执行|執行|联合|作画|音響)? (导演|導演|编剧|編劇|制片人?|製片人?|监制|監製|主演|出品人?|摄影|剪辑
      |作词|作曲|監督|脚本|原作|プロデューサー|감독|연출|각본|극본) (\ ?[:：/].*)?
    | режисс[её]р | продюсеры? | в\ ролях | dirección | direção | réalisation | regie | regia""",
    re.IGNORECASE | re.VERBOSE,
)
_STOPS = re.compile(r"[^\W\d_]{2}([.?!…]+\W*$|[,?!] |[，。？！])")
_DIGITS = re.compile(r"\d")


class Wording(NamedTuple):
    """All is false or empty for a line that was not read."""

    notice: bool
    """A copyright line, an address, a handle or a platform's name."""
    role: bool
    """Nothing but a job on a film, as in its credits."""
    name: bool
    """A few words, each with a capital."""
    punctuated: bool
    """It has the stops of a sentence."""
    digits: float
    """Their share of its characters."""
    script: str
    words: str
    """Its letters."""

    @classmethod
    def of(cls, text: str) -> Wording:
        letters, parts = "".join(filter(str.isalpha, text)).lower(), text.split()
        is_japanese = len(KANA.findall(letters)) > 1
        return cls(
            bool(_NOTICE.search(text)),
            bool(_ROLE.fullmatch(text)),
            1 < len(parts) < 5 and all(part[0].isupper() for part in parts) and not text.isupper(),
            bool(_STOPS.search(text)),
            len(_DIGITS.findall(text)) / max(1, len(text)),
            "JAPANESE" if is_japanese else main_script(letters),
            letters,
        )
