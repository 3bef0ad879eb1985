"""Subtitles that change while they show: typed on, rolled up, or with the spoken word marked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from .burning import BLOCKS, Event, ScriptedOverlay
from .pens import STILL, Animation, accent, ass_colour, hue
from .stage import TOP, Paragraph, Period, Row, Stage

_HIDDEN = r"{\alpha&HFF&}"


def marked(pieces: Sequence[str], index: int, mark: str, unmark: str) -> str:
    word = pieces[index]
    space, after = " " * word.startswith(" "), pieces[index % len(pieces) + 1 :]
    return f"{''.join(pieces[:index])}{space}{{{mark}}}{word.lstrip()}{{{unmark}}}{''.join(after)}"


def highlight(stage: Stage, cues: Sequence[tuple[Paragraph, Period]]) -> None:
    random, with_block = stage.random, stage.chance(0.45)
    colour = ass_colour(hue(random, (0.7, 1), (0.6, 0.95)) if with_block else accent(random))
    keeps_colour, padding = stage.chance(0.2), random.uniform(0.05, 0.18)
    for block, period in cues:
        pen, plain = block.rows[0][0], [text for _, text in block.rows]
        rows = [stage.pieces(pen, text) for text in plain]
        places = [(row, index) for row, pieces in enumerate(rows) for index in range(len(pieces))]
        events = block.events(period) if with_block else []
        for (row, index), while_said in zip(places, _turns([rows[r][i] for r, i in places], period), strict=True):
            texts = list(plain)
            if with_block:
                texts[row] = marked(rows[row], index, r"\3a&H00&", r"\3a&HFF&")
                tags = rf"\alpha&HFF&\3c{colour}\bord{padding * pen.em:.1f}\shad0\blur0"
                events.append(replace(block.events(while_said, STILL, tags, texts)[row], boxed=True, layer=BLOCKS))
                continue
            mark, unmark = rf"\1c{colour}", rf"\1c{ass_colour(pen.fill)}"
            texts[row] = marked(rows[row], index, mark, unmark)
            if keeps_colour:
                texts[: row + 1] = [f"{{{mark}}}{text}" for text in texts[: row + 1]]
            events += block.events(while_said, texts=texts)
        stage.showings.append(ScriptedOverlay("subtitle", "highlighted", block.text, events))
        stage.take(block.box, period)


def type_on(stage: Stage, cues: Sequence[tuple[Paragraph, Period]]) -> None:
    by_letter, share, recentres = stage.chance(0.55), stage.random.uniform(0.35, 0.85), stage.chance(0.3)
    for block, (start, end) in cues:
        events = typed(stage, block, (start, start + share * (end - start)), end, by_letter, recentres)
        stage.showings.append(ScriptedOverlay("subtitle", "typed", block.text, events))
        stage.take(block.box, (start, end))


def typed(stage: Stage, block: Paragraph, typing: Period, end: float, by_letter: bool, recentres: bool) -> list[Event]:
    """Unless it `recentres`, each letter appears where it will stay."""
    events = []
    turns = _turns([text for _, text in block.rows], typing)
    for number, ((pen, text), turn) in enumerate(zip(block.rows, turns, strict=True)):
        pieces = list(text) if by_letter and not pen.voice.shaped else stage.pieces(pen, text)
        head = block.events(turn, texts=[""] * len(block.rows))[number]
        periods = _turns(pieces, turn)
        periods[-1] = periods[-1][0], end
        for shown, (start, stop) in zip(accumulate(pieces), periods, strict=True):
            rest = "" if recentres else _HIDDEN + text[len(shown) :]
            events.append(replace(head, start=start, end=stop, text=head.text + shown + rest))
    return events


def roll(stage: Stage, anchor: Paragraph, lines: Sequence[tuple[Row, Period]]) -> None:
    """Each line is written on the lowest row, and pushed up by the next ones until it leaves or a silence clears it."""
    random = stage.random
    depth, glide = random.choice((2, 2, 2, 3)), random.choice((0, random.uniform(0.15, 0.4)))
    by_letter, at_once = stage.chance(0.25), stage.chance(0.2)
    for number, (row, (start, end)) in enumerate(lines):
        pitch = row[0].height * anchor.leading
        block = replace(anchor, rows=[row], y=anchor.y + pitch * (depth - 1) * (anchor.hang == TOP))
        pushes, cleared = [], end + 1.5
        for _, (next_start, next_end) in lines[number + 1 : number + 1 + depth]:
            if next_start > cleared:
                break
            pushes.append(next_start)
            cleared = next_end + 1.5
        times = [*pushes, cleared][:depth]
        # A new line waits for the one before it to get out of its way.
        start += min(glide, (end - start) / 2)
        if at_once:
            events = block.events((start, times[0]))
        else:
            events = typed(stage, block, (start, end), times[0], by_letter, recentres=True)
        for height, period in enumerate(pairwise(times), 1):
            motion = Animation(come_from=(0, pitch), settle=glide) if glide else STILL
            events += replace(block, y=block.y - height * pitch).events(period, motion)
        stage.showings.append(ScriptedOverlay("subtitle", "rolled", row[1], events))
        stage.take(block.box._replace(top=round(block.box.top - (depth - 1) * pitch)), (start, times[-1]))


def _turns(pieces: Sequence[str], period: Period) -> list[Period]:
    """The period shared out by length."""
    ends = [0, *accumulate(len(piece) + 1 for piece in pieces)]
    return list(pairwise(period[0] + (period[1] - period[0]) * end / ends[-1] for end in ends))
