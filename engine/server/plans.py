"""A job's plan. Its masks make it large, so the overlays are also listed in a small file, which takes the edits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from pydantic import TypeAdapter

from unburn.errors import UsageError
from unburn.jobs.thumbnails import clearest
from unburn.kernels.cache import write_whole
from unburn.pipeline.plan.file import Subject, as_json, read_plan
from unburn.pipeline.plan.overlays import Overlay, Plan

from .schema import ListedOverlay, Place, PlanState, Ruling

_PLAN, _LIST = "plan.json", "overlays.json"
_Listed = TypeAdapter(list[ListedOverlay])


def write_plan(folder: Path, plan: Plan, subject: Subject) -> tuple[PlanState, list[Path]]:
    """Gives the files too."""
    listed = [_listed(number, overlay) for number, overlay in enumerate(plan.overlays, 1)]
    (folder / _PLAN).write_bytes(as_json(plan, subject).encode())
    (folder / _LIST).write_bytes(_Listed.dump_json(listed))
    state = PlanState(made=datetime.now(timezone.utc), doubtful=sum(overlay.doubtful for overlay in listed))
    return state, [folder / _PLAN, folder / _LIST]


def overlays_in(folder: Path) -> list[ListedOverlay]:
    return _Listed.validate_json((folder / _LIST).read_bytes())


def save_overlays(folder: Path, overlays: list[ListedOverlay]) -> None:
    write_whole(folder / _LIST, _Listed.dump_json(overlays))


def ruled(overlays: Sequence[ListedOverlay], rulings: Sequence[Ruling]) -> list[ListedOverlay]:
    by_id = {overlay.id: overlay for overlay in overlays}
    for ruling in rulings:
        if ruling.id not in by_id:
            raise UsageError(f"the plan has no overlay {ruling.id}")
        by_id[ruling.id] = by_id[ruling.id].model_copy(update=ruling.model_dump(exclude_none=True))
    return list(by_id.values())


def edited_plan(folder: Path) -> bytes:
    """As `unburn run --plan` takes it."""
    _, plan, subject = read_plan(folder / _PLAN)
    pairs = zip(plan.overlays, overlays_in(folder), strict=True)
    overlays = tuple(replace(overlay, verdict=listed.verdict, kind=listed.kind) for overlay, listed in pairs)
    return as_json(replace(plan, overlays=overlays), subject).encode()


def _listed(number: int, overlay: Overlay) -> ListedOverlay:
    (width, height), box = overlay.picture_size, overlay.box
    shares = box.left / width, box.top / height, box.width / width, box.height / height
    return ListedOverlay(
        id=number,
        verdict=overlay.verdict,
        kind=overlay.kind,
        start=overlay.span.start,
        end=overlay.span.end,
        clearest=max(0, clearest(overlay)),
        text=overlay.text,
        reason=overlay.reason.encode(errors="replace").decode(),
        doubtful=overlay.doubtful,
        place=Place(**{side: round(100 * share, 2) for side, share in zip(Place.model_fields, shares, strict=True)}),
    )
