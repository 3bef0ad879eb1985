"""Scores of found text objects against the true ones, by object and by pixel."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from unburn.text.found import Kind, Stay

from .text_scores import edit_distance, flat, share
from .viper_files import Annotation, TextObject
from .volumes import covered, stretches, volume

_MOSTLY = 0.5
_ON_IGNORED = 1 / 3
"""Of a found box. One that would just match its truth, at a dice of 0.5, has this much on it."""


@dataclass(frozen=True)
class Rules:
    tolerance: float = 0.5
    kind: Kind | None = None
    readability: int = 2

    def is_of_kind(self, appearance: Annotation) -> bool:
        return None in (self.kind, appearance.kind) or appearance.kind == self.kind

    def scores(self, true: Annotation) -> bool:
        readable = true.readability is None or true.readability >= self.readability
        return readable and self.is_of_kind(true) and not true.dont_care

    def passes(self, dice: float) -> bool:
        return dice > 0 and 1 - dice <= self.tolerance + 1e-9


@dataclass(frozen=True)
class DetectionScores:
    """A figure is `None` where there was nothing to measure it on."""

    objects: int
    true_objects: int
    ignored: int
    """True objects that the filters left out."""
    precision: float | None
    recall: float | None
    splits: int
    """True objects that were matched by several found ones."""
    merges: int
    dice: float | None
    contents_cer: float | None
    """Over the matches whose truth has contents, if the result has any."""
    pixel_precision: float | None
    pixel_recall: float | None
    matched_pixels: int
    missed_pixels: int
    false_pixels: int


@dataclass(eq=False)
class _Thing:
    """The part of an object that is scored."""

    contents: str
    true: bool
    stays: list[Stay] = field(default_factory=list)
    volume: int = 0
    excused: int = 0
    """Of a found one: the volume that lay on text which is not scored."""
    shared: Counter[_Thing] = field(default_factory=Counter)


@dataclass
class _Match:
    members: list[_Thing]
    dice: float

    def side(self, true: bool) -> list[_Thing]:
        return [thing for thing in self.members if thing.true == true]


def score_detections(
    sources: Iterable[tuple[Sequence[TextObject], Sequence[TextObject]]], rules: Rules
) -> DetectionScores:
    """Each source file is its true objects and its found ones. Counts are pooled over them."""
    counts: Counter[str] = Counter()
    dices = []
    for truth, found in sources:
        things = _things(truth, found, rules, counts)
        matches = _matches([thing for thing in things if thing.volume], rules)
        matched = {thing for match in matches for thing in match.members}
        for thing in things:
            if thing.true:
                counts.update(true=thing.volume > 0, ignored=not thing.volume, recalled=thing in matched)
            else:
                counts.update(found=thing in matched or thing.volume > thing.excused, right=thing in matched)
        reads = any(each.contents for each in found)
        for match in matches:
            true, given = match.side(True), match.side(False)
            counts.update(splits=len(given) > 1, merges=len(true) > 1)
            dices.append(match.dice)
            if reads and all(thing.contents for thing in true):
                wanted = _contents(true)
                counts.update(errors=edit_distance(wanted, _contents(given)), characters=len(wanted))
    hit, missed, false = (counts[name] for name in ("matched_pixels", "missed_pixels", "false_pixels"))
    return DetectionScores(
        objects=int(counts["found"]),
        true_objects=int(counts["true"]),
        ignored=int(counts["ignored"]),
        precision=share(counts["right"], counts["found"]),
        recall=share(counts["recalled"], counts["true"]),
        splits=int(counts["splits"]),
        merges=int(counts["merges"]),
        dice=share(sum(dices), len(dices)),
        contents_cer=share(counts["errors"], counts["characters"]),
        pixel_precision=share(hit, hit + false),
        pixel_recall=share(hit, hit + missed),
        matched_pixels=hit,
        missed_pixels=missed,
        false_pixels=false,
    )


def _things(
    truth: Sequence[TextObject], found: Sequence[TextObject], rules: Rules, pixels: Counter[str]
) -> list[_Thing]:
    """One pass over the frames, which measures the objects and their overlaps, and adds to the counts of `pixels`."""
    things, stays, owners, roles = [], [], [], []
    for true, objects in ((True, truth), (False, found)):
        for each in objects:
            things.append(_Thing(each.contents, true))
            for appearance in each.appearances:
                if true or rules.is_of_kind(appearance):
                    stays.append(appearance.stay)
                    owners.append(things[-1])
                    roles.append("found" if not true else "true" if rules.scores(appearance) else "ignored")
    for first, last, showing in stretches(stays):
        frames, cast = last - first + 1, defaultdict(list)
        for index in showing:
            cast[roles[index]].append((owners[index], stays[index].box))
        wanted, ignored, given = ([box for _, box in cast[role]] for role in ("true", "ignored", "found"))
        hit = covered(wanted) + covered(given) - covered(wanted + given)
        false = covered(wanted + ignored + given) - covered(wanted + ignored)
        pixels.update(
            matched_pixels=frames * hit, missed_pixels=frames * (covered(wanted) - hit), false_pixels=frames * false
        )
        scored = list(cast["true"])
        for thing, box in cast["found"]:
            area = covered([box])
            overlaps = [
                (true, area + covered([b]) - covered([box, b])) for true, b in cast["true"] if box.shared_area(b)
            ]
            near = [other for other in ignored if box.shared_area(other)]
            excused = area + covered(near) - covered([box, *near]) if near else 0
            if excused >= _ON_IGNORED * area and excused > sum(shared for _, shared in overlaps):
                thing.excused += frames * area
                continue
            scored.append((thing, box))
            for true_thing, shared in overlaps:
                thing.shared[true_thing] += frames * shared
                true_thing.shared[thing] += frames * shared
        for thing, box in scored:
            thing.stays.append(Stay(first, last, box))
            thing.volume += frames * covered([box])
    return things


def _matches(things: list[_Thing], rules: Rules) -> list[_Match]:
    """The best pairs first. Then each object takes in the spare ones that lie mostly inside it, if that fits better."""
    pairs = (
        _Match([true, found], 2 * shared / (true.volume + found.volume))
        for true in things
        if true.true
        for found, shared in true.shared.items()
        if shared
    )
    matches: dict[_Thing, _Match] = {}
    for pair in sorted(pairs, key=lambda pair: -pair.dice):
        if rules.passes(pair.dice) and not any(thing in matches for thing in pair.members):
            matches.update(dict.fromkeys(pair.members, pair))
    for thing in sorted(things, key=lambda thing: -thing.volume):
        parts = [
            part
            for part, shared in thing.shared.most_common()
            if part not in matches and shared >= _MOSTLY * part.volume > 0
        ]
        if parts:
            match = _grown(matches.get(thing) or _Match([thing], 0), parts)
            if rules.passes(match.dice):
                matches.update(dict.fromkeys(match.members, match))
    return list({id(match): match for match in matches.values()}.values())


def _grown(match: _Match, parts: list[_Thing]) -> _Match:
    """With those `parts`, all of one side, that make it fit better. A repeat of a member does not."""
    whole = _stays_of(match.side(not parts[0].true))
    held = _stays_of(match.side(parts[0].true))
    sizes = volume(whole), volume(held)
    size, union, members = sum(sizes), volume(whole + held), list(match.members)
    dice = 2 * (size - union) / size
    for part in parts:
        first, last = part.stays[0].first, part.stays[-1].last
        beside, over = (_during(stays, first, last) for stays in (held, whole))
        new_size = size + volume(beside + part.stays) - volume(beside)
        new_union = union + volume(over + beside + part.stays) - volume(over + beside)
        if (new_dice := 2 * (new_size - new_union) / new_size) > dice:
            size, union, dice = new_size, new_union, new_dice
            held += part.stays
            members.append(part)
    return _Match(members, dice)


def _stays_of(things: list[_Thing]) -> list[Stay]:
    return [stay for thing in things for stay in thing.stays]


def _during(stays: list[Stay], first: int, last: int) -> list[Stay]:
    return [stay for stay in stays if stay.first <= last and stay.last >= first]


def _contents(things: list[_Thing]) -> str:
    """Row by row. Parts that follow one another in time say the same again, and count once."""
    ruler = things[0].stays[0].box

    def place(thing: _Thing) -> tuple[int, float]:
        along, across = ruler.own(thing.stays[0].box.centre).tolist()
        return round(across / max(1, ruler.height)), along

    kept: list[_Thing] = []
    for _, repeats in groupby(sorted(things, key=place), lambda thing: thing.contents):
        first, *others = repeats
        kept += [
            first,
            *(other for other in others if _during(other.stays, first.stays[0].first, first.stays[-1].last)),
        ]
    return flat(thing.contents for thing in kept)
