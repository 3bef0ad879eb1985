"""Fitting the selector's two rounds to whole videos, to excerpts, and to what a stream knows as a line comes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random

import numpy as np
import torch
from torch.nn import functional

from unburn.kernels.picture import Box
from unburn.media.spans import Span
from unburn.pipeline.analyse.evidence import Track
from unburn.pipeline.decide.features import Features, peer_features
from unburn.pipeline.decide.relations import Relations, all_relations
from unburn.pipeline.decide.selector import Round, Selector, first_features
from unburn.pipeline.plan.overlays import KINDS

from .examples import Example, excerpt
from .restaging import Cast, mixed, restaged

_MEMBERS, _WIDTH, _BATCH = 6, 80, 256
_FOLDS, _MIXTURES, _EXCERPTS, _MOMENTS = 3, 3, 4, 7
_FEATURE_NOISE, _FEATURE_LOSS, _DROPOUT, _WEIGHT_DECAY = 0.25, 0.12, 0.1, 0.05
"""Heavy, as the corpus only imitates real videos."""


@dataclass(frozen=True)
class _View:
    stretches: list[Relations]
    features: list[Features]
    kinds: np.ndarray
    weights: np.ndarray


def fit(examples: Sequence[Example], steps: int, seed: int, report: Callable[[str], None]) -> Selector:
    random = Random(seed)
    torch.manual_seed(seed)
    folds = [list(_all_views(examples[fold::_FOLDS], random)) for fold in range(_FOLDS)]
    views = [view for fold in folds for view in fold]
    report(f"{len(examples)} videos, {sum(len(example.kinds) for example in examples)} tracks")
    first, with_peers = _fitted(views, steps, report), []
    for fold in folds:
        # On what it was fitted to, the first round is never wrong, and the second would learn to believe it.
        rest = [view for other in folds if other is not fold for view in other]
        stranger = _fitted(rest, steps // 2, report, members=1)
        for view in fold:
            chances = np.concatenate(list(map(stranger, view.features)))
            features = [own | peer_features(r, chances) for own, r in zip(view.features, view.stretches, strict=True)]
            with_peers.append(replace(view, features=features))
    return Selector(first, _fitted(with_peers, steps, report))


def _all_views(examples: Sequence[Example], random: Random) -> Iterator[_View]:
    by_size: dict[Box, list[Example]] = defaultdict(list)
    for example in examples:
        for track in example.evidence.tracks[:1]:
            by_size[track.main.picture].append(example)
    for alike in by_size.values():
        for example in alike:
            for cast, weight, only_showing in _casts(example, alike, random):
                if len(cast.kinds):
                    yield _view(cast, weight, only_showing)


def _casts(example: Example, alike: Sequence[Example], random: Random) -> Iterator[tuple[Cast, float, bool]]:
    def part(source: Example, span: Span, without: Sequence[int] = ()) -> Cast:
        return Cast.of(_varied(excerpt(source, span, without), random))

    whole, step = example.evidence.span, 1 / example.rate
    frames = round(whole.end * example.rate)
    yield Cast.of(example), 2, False
    for other in random.choices(alike, k=_MIXTURES):
        span = Span(0, min(whole.end, other.evidence.span.end))
        yield restaged(mixed(part(example, span), part(other, span)), random), 1, False
    for _ in range(_EXCERPTS):
        first = random.randrange(max(1, frames - 10))
        span = Span(first * step, random.randint(min(frames, first + 10), frames) * step)
        dropped = random.choice((None, None, *KINDS[:3]))
        without = [owner for owner, kind in zip(example.owners, example.kinds, strict=True) if kind == dropped]
        yield restaged(part(example, span, without), random), 1, False
    for track in random.choices(example.evidence.tracks, k=_MOMENTS):
        now = min(whole.end, track.span.start + step * random.choice((1, 1, 2, 3, 5, 10, 20)))
        since = random.choice((0, 0, 0, max(0, track.span.start - random.randint(1, 10) * step), now - step))
        yield restaged(part(example, Span(since, now)), random), 0.7, True


def _varied(example: Example, random: Random) -> Example:
    """Without the readings, at times: a stream does not wait for them, and some scripts give none."""
    if random.random() < 0.65:
        return example
    tracks = (Track(tuple(replace(seen, readings=()) for seen in track.sightings)) for track in example.evidence.tracks)
    return replace(example, evidence=replace(example.evidence, tracks=tuple(tracks)))


def _view(cast: Cast, weight: float, only_showing: bool) -> _View:
    traits, kinds = cast.traits, cast.kinds
    counted = traits.end >= cast.seen.end - 1e-6 if only_showing else np.ones(len(kinds), bool)
    # A page's hundred lines teach little more than its first few.
    alike = np.bincount(kinds[counted], minlength=len(KINDS))[kinds]
    weights = weight * counted / np.sqrt(np.maximum(1, alike / 4))
    weights *= 1 if only_showing else traits.seconds.clip(0.3, 4) ** 0.5
    stretches = list(all_relations(traits))
    return _View(stretches, [first_features(r, cast.seen) for r in stretches], kinds, weights)


def _fitted(views: Sequence[_View], steps: int, report: Callable[[str], None], members: int = _MEMBERS) -> Round:
    kinds, weights = np.concatenate([view.kinds for view in views]), np.concatenate([view.weights for view in views])
    features = [part for view in views for part in view.features]
    names, used = list(features[0]), weights > 0
    table = np.stack([np.concatenate([part[name] for part in features]) for name in names], 1)[used]
    low, high = np.quantile(table, (0.001, 0.999), 0)
    table = table.clip(low, high)
    scaling = np.stack((low, high, table.mean(0), table.std(0) + 1e-3))
    inputs, truth = torch.tensor((table - scaling[2]) / scaling[3], dtype=torch.float32), torch.tensor(kinds[used])
    sizes = len(names), _WIDTH, _WIDTH, len(KINDS)
    layers = [(torch.randn(members, a, b) / a**0.5, torch.zeros(members, 1, b)) for a, b in pairwise(sizes)]
    optimiser = torch.optim.AdamW(
        [part.requires_grad_() for layer in layers for part in layer], weight_decay=_WEIGHT_DECAY
    )
    order = torch.multinomial(torch.tensor(weights[used]), steps * members * _BATCH, replacement=True)
    losses = []
    for step, chosen in enumerate(order.view(steps, members, _BATCH)):
        optimiser.param_groups[0]["lr"] = 5e-3 * min((step + 1) / 50, 1 - step / steps)
        values = inputs[chosen] + _FEATURE_NOISE * torch.randn(members, _BATCH, len(names))
        values *= torch.rand_like(values) > _FEATURE_LOSS
        for number, (weight, bias) in enumerate(layers):
            values = (functional.dropout(values.relu(), _DROPOUT) if number else values) @ weight + bias
        logits, wanted = values.flatten(0, 1), truth[chosen].flatten()
        # Above all, speech must be told from the rest.
        speech = functional.binary_cross_entropy_with_logits(
            logits[:, 0] - logits[:, 1:].logsumexp(1), (wanted == 0).float()
        )
        loss = speech + 0.5 * functional.cross_entropy(logits, wanted)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    report(f"{len(names)} features: loss {np.mean(losses[-100:]):.4f}")
    return Round(
        np.array(names), scaling, [(weight.detach().numpy(), bias.detach().numpy()) for weight, bias in layers]
    )
