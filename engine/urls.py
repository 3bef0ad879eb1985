"""Keeping URLs from where a file is wanted: a message about a file repeats its name, and a URL can hold a password."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from unburn.errors import UsageError

_URL = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]+:)/")
"""With one slash, as `Path` makes one of two."""


def refuse_urls(*names: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None) -> None:
    for name in names:
        if not isinstance(name, str | os.PathLike | None):
            refuse_urls(*name)
            continue
        match = _URL.match(os.fspath(name or ""))
        if match and not os.path.lexists(match[1]):
            raise UsageError(f"{match[1]}//***: a URL can only be the SOURCE or the SINK of `unburn live`")
