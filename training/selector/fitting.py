"""Fitting the selector's two rounds to whole videos, to excerpts, and to what a stream knows as a line comes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random

import numpy as np
import torch
from torch.nn import functional

from unburn.media.spans import Span
from unburn.pipeline.analyse.evidence import Track
from unburn.pipeline.decide.features import Features, peer_features
from unburn.pipeline.decide.relations import Relations, all_relations
from unburn.pipeline.decide.selector import Round, Selector, first_features
from unburn.pipeline.decide.traits import Traits
from unburn.pipeline.plan.overlays import KINDS

from .examples import Example, excerpt

_MEMBERS, _WIDTH, _BATCH = 4, 80, 256
_FOLDS, _EXCERPTS, _MOMENTS = 3, 5, 8
_FEATURE_NOISE, _DROPOUT, _WEIGHT_DECAY = 0.25, 0.1, 0.05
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
    folds = [
        [view for example in examples[fold::_FOLDS] for view in _views(example, random) if view]
        for fold in range(_FOLDS)
    ]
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


def _views(example: Example, random: Random) -> Iterator[_View | None]:
    whole, step = example.evidence.span, 1 / example.rate
    frames = round(whole.end * example.rate)
    yield _view(example, 2)
    yield _view(example, 1, random)
    for _ in range(_EXCERPTS):
        first = random.randrange(max(1, frames - 10))
        span = Span(first * step, random.randint(min(frames, first + 10), frames) * step)
        dropped = random.choice((None, None, *KINDS[:3]))
        without = [owner for owner, kind in zip(example.owners, example.kinds, strict=True) if kind == dropped]
        yield _view(_varied(excerpt(example, span, without), random), 1, random)
    for track in random.choices(example.evidence.tracks, k=_MOMENTS) if example.evidence.tracks else ():
        now = min(whole.end, track.span.start + step * random.choice((1, 1, 2, 3, 5, 10, 20)))
        since = random.choice((0, 0, 0, max(0, track.span.start - random.randint(1, 10) * step), now - step))
        yield _view(_varied(excerpt(example, Span(since, now)), random), 0.7, random, only_showing=True)


def _varied(example: Example, random: Random) -> Example:
    """Without the readings, at times: a stream does not wait for them, and some scripts give none."""
    if random.random() < 0.7:
        return example
    tracks = (Track(tuple(replace(seen, readings=()) for seen in track.sightings)) for track in example.evidence.tracks)
    return replace(example, evidence=replace(example.evidence, tracks=tuple(tracks)))


def _restaged(traits: Traits, seen: Span, speech: np.ndarray, random: Random) -> tuple[Traits, Span]:
    """As another editor might have made the video: so that pace, fades and place stay weak evidence."""
    pace = 2 ** random.uniform(-0.5, 0.8)
    traits = traits._replace(start=pace * traits.start, end=pace * traits.end)
    if random.random() < 0.15:
        edges = traits.came_in_shot + traits.went_in_shot
        traits = traits._replace(fades=np.where(speech, edges, traits.fades))
    if speech.any() and random.random() < 0.2:
        shift = speech * (traits.picture_height * random.uniform(0.35, 0.7) - np.median(traits.centre_y[speech]))
        moved = traits._replace(top=traits.top + shift, bottom=traits.bottom + shift)
        traits = moved if (moved.top >= 0).all() and (moved.bottom <= moved.picture_height).all() else traits
    return traits, Span(pace * seen.start, pace * seen.end)


def _view(example: Example, weight: float, random: Random | None = None, only_showing: bool = False) -> _View | None:
    if not example.kinds:
        return None
    seen, traits = example.evidence.span, Traits.of(example.evidence)
    kinds = np.array([KINDS.index(kind) for kind in example.kinds])
    counted = traits.end >= seen.end - 1e-6 if only_showing else np.ones(len(kinds), bool)
    if random:
        traits, seen = _restaged(traits, seen, kinds == 0, random)
    stretches = list(all_relations(traits))
    # A page's hundred lines teach little more than its first few.
    alike = np.bincount(kinds[counted], minlength=len(KINDS))[kinds]
    weights = (
        weight
        * counted
        / np.sqrt(np.maximum(1, alike / 4))
        * (1 if only_showing else traits.seconds.clip(0.2, 4) ** 0.5)
    )
    return _View(stretches, [first_features(r, seen) for r in stretches], kinds, weights)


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
