"""Dataclasses to plain values for JSON, and back."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, get_type_hints

import numpy as np

if TYPE_CHECKING:
    from cattrs import Converter


@cache
def converter() -> Converter:
    from cattrs.cols import is_namedtuple
    from cattrs.preconf.json import make_converter

    made = make_converter(detailed_validation=False)
    made.register_unstructure_hook(np.ndarray, lambda array: (array.tolist(), array.dtype.str))
    made.register_structure_hook(np.ndarray, lambda pair, _: np.array(*pair))

    # The library's own hooks for named tuples cannot resolve postponed annotations.
    def unstructuring(kind: type) -> Callable[[Any], list[Any]]:
        hooks = list(map(made.get_unstructure_hook, get_type_hints(kind).values()))
        return lambda values: [hook(value) for hook, value in zip(hooks, values, strict=True)]

    def structuring(kind: type) -> Callable[[Any, Any], Any]:
        hints = get_type_hints(kind).values()
        return lambda values, _: kind(*map(made.structure, values, hints))

    made.register_unstructure_hook_factory(is_namedtuple, unstructuring)
    made.register_structure_hook_factory(is_namedtuple, structuring)
    return made
