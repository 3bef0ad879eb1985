"""What the selector is told of a track. Lengths are in its own thicknesses or in shares of the picture, and times in
seconds, so that neither the picture's size nor its rate matters. What comes of reading is often missing."""

from __future__ import annotations

import numpy as np

from unburn.media.spans import Span

from ..plan.overlays import KINDS
from .relations import Relations

Features = dict[str, np.ndarray]

_MOST_COUNTED = 10
"""More of anything tells no more, and a long video has more of everything."""
_LONGEST_SECONDS = 40
_PACE_SECONDS = 12


def _count(degrees: np.ndarray, most: int = _MOST_COUNTED) -> np.ndarray:
    return np.log1p(np.minimum(degrees.sum(1), most))


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Towards 0 where there is little to go by."""
    return (values * weights).sum(1) / (weights.sum(1) + 0.2)


def _log_seconds(seconds: np.ndarray | float) -> np.ndarray:
    return np.log(np.clip(seconds, 0.1, _LONGEST_SECONDS))


def own_features(relations: Relations, seen: Span) -> Features:
    t = relations.own.taken(np.s_[:, 0])
    width, height, unit, seconds = t.picture_width, t.picture_height, t.thickness, t.seconds
    off_centre = abs(t.centre_x - width / 2)
    return {
        "aspect": np.log(width / height),
        "size": np.log(unit / np.minimum(width, height)),
        "size_in_width": np.log(unit / width),
        "length": np.log(t.length / unit),
        "width": (t.right - t.left) / width,
        "vertical": t.vertical,
        "off_centre": off_centre / width,
        "near_centre": np.log(0.15 + off_centre / unit),
        "height": t.centre_y / height,
        "off_middle": abs(t.centre_y / height - 0.5),
        "side_margin": np.log(0.02 + np.minimum(t.left, width - t.right) / width),
        "bottom_margin": np.log(0.02 + 1 - t.bottom / height),
        "top_margin": np.log(0.02 + t.top / height),
        "on_the_left": (t.centre_x < width / 2) * np.minimum(1, off_centre / unit),
        "seconds": _log_seconds(seconds),
        "seconds_seen": np.full_like(seconds, _log_seconds(seen.end - seen.start)),
        "share_of_seen": np.minimum(1, seconds / min(seen.end - seen.start + 1e-6, _LONGEST_SECONDS)),
        "pace": np.log(t.length / unit) - _log_seconds(seconds),
        "came_in_shot": t.came_in_shot,
        "came_on_cut": t.came_on_cut,
        "went_in_shot": t.went_in_shot,
        "went_on_cut": t.went_on_cut,
        "cuts": np.minimum(t.cuts, 2),
        "fades": t.fades,
        "changes": np.log1p(t.changes / np.maximum(seconds, 0.5)),
        "growths": np.log1p(np.minimum(t.growths, _MOST_COUNTED)),
        "recolourings": np.log1p(np.minimum(t.recolourings, _MOST_COUNTED)),
        "resemblance": t.resemblance,
        "standing_share": t.standing_share,
        "steadiness": t.steadiness,
        "travel_x": np.log1p(t.travel_x),
        "travel_y": np.log1p(t.travel_y),
        "carried": t.carried,
        "doubt": np.log(1.02 - t.confidence),
        "luma": t.luma,
        "tint": np.hypot(t.u - 0.5, t.v - 0.5),
        "contrast": t.contrast,
        "cover": t.cover,
        "against_ground": t.luma - t.ground_luma,
        "ground_texture": np.log(0.01 + t.ground_texture),
        "ground_change": t.ground_change,
        "picture_flatness": t.picture_flatness,
        "picture_change": np.log(0.003 + t.picture_change),
        "notice": t.notice,
        "role": t.role,
        "name": t.name,
        "punctuated": t.punctuated,
        "digits": t.digits,
        "letters": np.log1p(np.minimum([len(words) for words in t.words], 2 * _MOST_COUNTED)),
    }


def series_features(r: Relations) -> Features:
    """Of the lines that take turns with it, stand with it, or pass while it stays."""
    a, b = r.own, r.others
    series, others_seconds, apart = r.in_turn, _log_seconds(b.seconds), np.maximum(-r.shared_seconds, 0)
    near_in_time = np.maximum(r.in_place, series) * (apart < _PACE_SECONDS)
    longer = np.minimum(b.seconds, _LONGEST_SECONDS) > 1.8 * np.minimum(a.seconds, _LONGEST_SECONDS) + 0.3
    passing = r.concurrent * (a.seconds > 1.8 * b.seconds + 0.3) * (b.seconds > 0.3) * b.standing_share
    whole = (b.came_in_shot + b.came_on_cut) * (b.went_in_shot + b.went_on_cut)
    return {
        "in_turn": _count(series),
        "in_place": _count(r.in_place),
        "other_sentences": _count(series * r.other_length),
        "repeats": _count(r.in_place * (1 - r.other_length)),
        "other_words": _count(np.maximum(series, r.in_place) * r.other_words * (b.seconds > 0.3)),
        "same_words": _count(r.same_words * ~r.concurrent),
        "centred_series": _mean(r.centre_aligned - r.edge_aligned, series * r.other_length),
        "series_seconds": _mean(others_seconds, series * whole),
        "series_pace": _mean(np.log(b.length / b.thickness) - others_seconds, series * whole),
        "series_in_shot": _mean(b.came_in_shot + b.went_in_shot - b.came_on_cut - b.went_on_cut, series),
        "series_standing": _mean(b.standing_share, series),
        "series_resemblance": _mean(b.resemblance, series),
        "series_digits": _mean(b.digits, series),
        "series_names": _mean(b.name, series),
        "series_punctuated": _mean(b.punctuated, series),
        "by_a_role": (np.maximum(r.in_group, r.adjacent) * b.role).max(1),
        "nearest_turn": (near_in_time / (1 + apart)).max(1),
        "turns_nearby": _count(near_in_time),
        "same_style": _count(r.same_style * ~r.concurrent),
        "crowd": _count(r.concurrent * (r.shared_seconds > 0.5 * a.seconds), 3 * _MOST_COUNTED),
        "together": _count(r.together),
        "starts_together": _count(r.starts_together),
        "together_alike": _count(r.together * r.same_style),
        "block": _count(r.together * r.adjacent),
        "group_unlike": _count(r.in_group * (1 - r.same_style)),
        "group_size_ratio": _mean(r.size_ratio, r.in_group),
        "group_centred": _mean(r.centre_aligned - r.edge_aligned, r.in_group),
        "group_script": _mean(r.script_agreement, r.in_group),
        "group_length_ratio": _mean(np.log(a.length / b.length), r.in_group),
        "group_above": _mean(np.sign(r.rise), r.in_group),
        "beside_longer": _count(r.adjacent * longer),
        "longer_around": _count(r.concurrent * longer),
        "passing": _count(passing),
        "passing_beside": _count(passing * r.adjacent),
    }


def peer_features(r: Relations, chances: np.ndarray) -> Features:
    """What the first round made of the others: one member's verdict lends weight to the rest of its series, and a line
    is more likely speech where nothing else is. `chances` has a row of kinds for every track."""
    own, others = chances[r.rows], chances[r.columns]
    weight = np.minimum(r.others.seconds, 1.5)
    speech, kin = others[:, 0] * weight * r.other, np.maximum(r.in_turn, r.in_place)
    rivals = speech * (1 - np.maximum.reduce((r.same_style, kin, r.in_group)))
    features = {
        "speech_in_series": _count(kin * speech),
        "speech_in_style": _count(r.same_style * speech),
        "surest_in_series": (kin * others[:, 0]).max(1),
        "rival_speech": _count(rivals),
        "rival_speech_meanwhile": _count(rivals * r.concurrent),
        "rival_speech_in_step": _count(rivals * r.together),
        "unread_among_speech": (r.own.words[:, 0] == "") * _mean(r.others.words != "", speech),
        "size_against_speech": _mean(r.size_ratio, speech),
        "distance_from_speech": _mean(abs(r.rise), speech),
    }
    for number, kind in enumerate(KINDS):
        features[f"own_{kind}"] = np.log(own[:, number] + 0.02)
        features[f"series_{kind}"] = _mean(others[:, number], kin * weight)
        features[f"group_{kind}"] = _mean(others[:, number], r.in_group)
    return features
