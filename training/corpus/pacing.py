"""When people speak, for how long, and how much they say."""

from __future__ import annotations

from dataclasses import dataclass

from .pens import spread
from .stage import Period, Stage, overlap


@dataclass(frozen=True)
class Utterance:
    period: Period
    ems: float
    """The length of its words in Latin letters."""
    variety: str = ""
    """Set where it is unlike the rest of its series."""


def utterances(stage: Stage, usual_ems: float, most_ems: float, pace: float, unbroken: float = 0.35) -> list[Utterance]:
    """At least one that can be seen, if interludes leave room. `pace` is in ems a second."""
    for _ in range(10):
        if said := _conversation(stage, usual_ems, most_ems, pace, unbroken):
            return said
    return []


def with_long_cue(stage: Stage, said: list[Utterance]) -> list[Utterance]:
    """One stays on through a silence, in place of those that followed it."""
    early = [each for each in said if each.period[0] < stage.seconds - 13]
    if not early:
        return said
    held = stage.random.choice(early)
    start = held.period[0]
    period = start, start + stage.random.uniform(10, min(40, stage.seconds - start - 3))
    rest = [each for each in said if not overlap(each.period, period)]
    if len(rest) < 2 or any(overlap(period, interlude) for interlude in stage.interludes):
        return said
    return sorted([*rest, Utterance(period, held.ems, "long")], key=lambda each: each.period)


def with_flashes(stage: Stage, said: list[Utterance]) -> list[Utterance]:
    """A few last only a frame or two."""
    said = list(said)
    for number in stage.random.sample(range(len(said)), min(len(said) // 3, stage.random.randint(1, 3))):
        start = stage.between_frames(said[number].period[0] + 1 / stage.rate)
        said[number] = Utterance((start, start + stage.random.randint(1, 2) / stage.rate), said[number].ems, "flash")
    return said


def _conversation(stage: Stage, usual_ems: float, most_ems: float, pace: float, unbroken: float) -> list[Utterance]:
    random = stage.random
    pause_share = 0.0 if stage.chance(unbroken) else random.choice((0.2, 0.4, 0.6, 0.9))
    silence_share = random.choice((0, 0.05, 0.15, 0.35)) * bool(pause_share)
    gap, snaps = random.choice((0, 0, 0, 0.04, 0.08, 0.12, 0.2)), stage.chance(0.35)
    time = random.uniform(-2.5, 0.8) if stage.chance(0.75) else random.uniform(0, 0.6 * stage.seconds)
    finish = stage.seconds if stage.chance(0.85) else stage.seconds * random.uniform(0.4, 0.9)
    said = []
    while time < finish:
        ems = min(most_ems, max(1.5, usual_ems * random.lognormvariate(-0.1, 0.5)))
        end = time + min(7.5, (min(0.55, usual_ems / 22) + ems / pace) * spread(random, 0.65, 1.55))
        if snaps:
            end = next((cut for cut in stage.cuts if abs(cut - end) < 0.6 and cut > time + 0.5), end)
        if end > 0.2 and time < stage.seconds - 0.2 and not any(overlap((time, end), i) for i in stage.interludes):
            said.append(Utterance((time, end), ems))
        time = end + gap
        if stage.chance(silence_share):
            time += spread(random, 2, 16)
        elif stage.chance(pause_share):
            time += spread(random, 0.12, 2.2)
    return said
