"""Which kinds of text come together in one video."""

from __future__ import annotations

from collections.abc import Callable

from . import broadcast, logos, screens, titles
from .ground import Scenery, flat_colour
from .speech import Speech, random_variety
from .stage import Panel, Stage

SPEECH_SHARE = 0.72
_TAGGED_SHARE = 0.1
_SHARES = {  # How often each is drawn, with speech and without.
    "slides": (7, 8),
    "screen": (5, 6),
    "cards": (7, 11),
    "roll": (2, 5),
    "ticker": (4, 4),
    "banner": (6, 8),
    "headline": (3, 0),
    "titles": (10, 14),
    "callouts": (5, 0),
    "byline": (2, 0),
    "opening": (3, 4),
    "lower_thirds": (8, 9),
    "places": (6, 6),
    "panels": (2, 4),
    "counter": (3, 5),
    "logo": (19, 12),
    "watermark": (9, 7),
    "notice": (5, 6),
    "signs": (14, 14),
}
_AFTER_SPEECH: dict[str, Callable[[Stage], None]] = {
    "headline": titles.add_headline,
    "byline": titles.add_byline,
    "callouts": titles.add_callouts,
    "logo": logos.add_logo,
    "notice": logos.add_notice,
    "counter": broadcast.add_counter,
    "panels": broadcast.add_panel_labels,
    "titles": titles.add_titles,
    "lower_thirds": broadcast.add_lower_thirds,
    "opening": titles.add_opening_credits,
    "places": broadcast.add_place_labels,
    "watermark": logos.add_watermark,
}
_MARKS = {"logo", "watermark", "notice", "signs"}
_SUNG = ("lyrics", "verses")
_WHOLE_PICTURE = ("slides", "screen", "cards", "roll")


def compose(stage: Stage) -> Scenery:
    """Fill the stage with text. What subtitles give way to comes first, and what gives way to them after."""
    speaks = stage.is_strip or stage.chance(SPEECH_SHARE)
    variety = random_variety(stage) if speaks else ""
    chosen = _choose(stage, variety)
    if not chosen & {*_WHOLE_PICTURE, "signs"} and stage.chance(0.15 if variety in _SUNG else 0.04):
        stage.panels.append(Panel(stage.always, stage.whole, flat_colour(stage)))
    if "slides" in chosen:
        screens.add_slides(stage, speaks)
    if "screen" in chosen:
        screens.add_screen(stage, speaks)
    if "cards" in chosen:
        titles.add_cards(stage, alone=not speaks)
    if "roll" in chosen:
        titles.add_credit_roll(stage, alone=not speaks)
    if "ticker" in chosen:
        broadcast.add_ticker(stage)
    if "banner" in chosen:
        broadcast.add_banner(stage)
    if speaks:
        speech = Speech(stage, variety)
        speech.add()
        if variety in ("plain", "boxed") and stage.chance(_TAGGED_SHARE):
            titles.add_speaker_tags(stage, speech.cues)
    if sum(showing.kind == "subtitle" for showing in stage.showings) < 2:
        chosen -= {"headline", "byline", "callouts"}  # Without speech that changes, they would be captions.
    for name, add in _AFTER_SPEECH.items():
        if name in chosen:
            add(stage)
    return Scenery(stage, sign_share=max(0.5, 1 / (1 + len(stage.cuts))) * ("signs" in chosen))


def _choose(stage: Stage, variety: str) -> set[str]:
    if stage.is_strip:
        return set()
    random = stage.random
    count = random.choices(range(4), (21, 36, 28, 15) if variety else (0, 40, 38, 22))[0]
    shares = {name: both[not variety] for name, both in _SHARES.items()}
    chosen = set(random.choices(list(shares), list(shares.values()), k=count))
    if variety and stage.is_portrait and stage.chance(0.55 if stage.picture != stage.whole else 0.15):
        chosen.add("headline")
    if variety and stage.is_portrait and stage.chance(0.15):
        chosen.add("callouts")
    if variety in _SUNG:
        chosen |= {name for name in ("headline", "byline") if stage.chance(0.4)}
    if variety == "caption":
        return chosen & _MARKS
    if "banner" in chosen:
        chosen |= {name for name in ("ticker", "logo") if stage.chance(0.35)}
    if whole := [name for name in _WHOLE_PICTURE if name in chosen]:
        chosen -= {*whole, "ticker", "banner", "panels", "opening"}
        chosen.add(random.choice(whole))
    return chosen
