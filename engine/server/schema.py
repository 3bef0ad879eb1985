"""What the API takes and gives. `Job` is also what is stored, so a change to it may need a new `store.VERSION`."""

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from unburn.media.codec import Codec, Preset
from unburn.pipeline.erase.interface import Effort
from unburn.pipeline.plan.overlays import Kind, Verdict

MOST_CUES = 50_000

State = Literal["uploaded", "queued", "running", "done", "failed", "cancelled"]
Task = Literal["clean", "scan", "replace", "playable"]
Role = Literal["input", "clean", "replaced", "input-playable", "clean-playable", "replaced-playable"]
SubtitleFormat = Literal["srt", "vtt", "ass", "json", "txt"]
Rectangle = Annotated[str, Field(max_length=80, examples=["0,80%,100%,20%"])]
Kinds = Annotated[str, Field(max_length=80, examples=["subtitles,logos"])]
Seconds = Annotated[float, Field(ge=0, le=1e7, allow_inf_nan=False)]


class Selection(BaseModel):
    """What is erased. Rectangles are X,Y,W,H in the upright picture, in pixels or percent."""

    model_config = ConfigDict(extra="forbid")

    region: list[Rectangle] = Field(default=[], max_length=16, description="Look only here for subtitles.")
    erase: list[Rectangle] = Field(default=[], max_length=16, description="Also fill these fixed areas.")
    keep: list[Rectangle] = Field(default=[], max_length=16, description="Erase nothing in these areas.")
    remove: list[Kinds] = Field(
        default=[],
        max_length=16,
        description="What to erase, among subtitles, titles, logos, screens and signs. Default: subtitles.",
    )


class Options(Selection):
    """As those of `unburn run`."""

    plan: bool = Field(
        default=False,
        description="Obey the job's plan, in place of an analysis by `remove` and `region`. Edits to the cues stay.",
    )
    video: bool = Field(default=True, description="Whether to make the clean video or image.")
    subtitles: bool = Field(default=True, description="Whether to read the subtitles.")
    languages: list[Annotated[str, Field(max_length=64)]] = Field(
        default=[], max_length=16, description="Of the subtitles, as ISO 639-1 codes. Default: told from their lines."
    )
    effort: Effort = Field(
        default="standard",
        description="`fast` restores from earlier frames only, `standard` from the whole shot; `best` takes several "
        "times as long.",
    )
    container: Literal["mp4", "mkv", "mov", "mxf", "webm", "ts"] | None = Field(
        default=None, description="Default: the input's."
    )
    codec: Codec | None = None
    quality: float | None = Field(default=None, ge=0, le=100, description="The encoder's CRF or CQ number.")
    preset: Preset = "veryfast"
    lossless: bool = False
    subtitle_track: bool = Field(default=False, description="Also put the cues into the clean video as a soft track.")


class Submission(Options):
    name: str = Field(min_length=1, max_length=255, description="The file's name. Downloads are named after it.")
    start: bool = Field(default=True, description="If false, only keep the file, to preview it and start it later.")


class Lettering(BaseModel):
    model_config = ConfigDict(extra="forbid")

    style: list[Annotated[str, Field(max_length=400, examples=["colour=yellow,size=5%"])]] = Field(
        default=[], max_length=16, description="As `--style`. Default: the look of the old subtitles."
    )


class Media(BaseModel):
    kind: Literal["video", "image"]
    width: int = Field(description="As shown: upright and with square pixels.")
    height: int
    duration: float | None = Field(description="In seconds, if the file tells.")
    sound: str | None = Field(default=None, description="The codec of the first sound track.")


class File(BaseModel):
    extension: str = Field(pattern=r"^(\.[a-z0-9]+)?$")
    bytes: int
    made: datetime

    @classmethod
    def at(cls, path: Path) -> File:
        return cls(extension=path.suffix, bytes=path.stat().st_size, made=datetime.now(timezone.utc))


class Summary(BaseModel):
    frames: int
    seconds: float
    fps: float
    device: str
    codec: str | None = None
    quality: float | None = Field(default=None, description="The CRF or CQ number, where the codec has one.")
    fidelity: float | None = Field(default=None, description="Luma PSNR in dB, where trials chose the quality.")
    finished: datetime


class PlanState(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    made: datetime
    doubtful: int = Field(description="How many overlays are.")
    edits: int = Field(default=0, description="How often it was changed. One that was put starts at 1.")
    obeyed: bool = Field(default=False, description="Whether the last finished cleaning went by it as it is now.")


class Job(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    id: str
    name: str
    created: datetime
    media: Media
    files: dict[Role, File] = Field(description="Those that can be fetched.")
    options: Options = Field(default=Options(), description="Of the last cleaning or scan that was asked for.")
    task: Task = Field(
        default="clean", description="The last one asked for. `state`, `progress` and `error` are about it."
    )
    state: State = "uploaded"
    progress: float | None = Field(default=None, description="From 0 to 1, if known.")
    error: str | None = None
    warnings: list[str] = Field(default=[], description="Of the last cleaning or replacing that finished.")
    summary: Summary | None = Field(default=None, description="Of the last cleaning that finished.")
    cleaned_with: Options | None = Field(default=None, description="Of that cleaning. Replacing uses them too.")
    cue_edits: int = Field(default=0, description="How often the cues were changed.")
    burned_edits: int = Field(default=0, description="What `cue_edits` was when `replaced` was made.")
    plan: PlanState | None = Field(default=None, description="From the last analysis that finished, or as it was put.")
    lettering: Lettering = Field(default=Lettering(), description="Of the last replacing that was asked for.")
    crashes: int = Field(default=0, description="How often the server ended abruptly during the task.")

    @model_validator(mode="after")
    def _with_defaults(self) -> Job:
        if self.summary and not self.cleaned_with:  # Stored before there was this field.
            self.cleaned_with = self.options
        return self

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")


class TimedText(BaseModel):
    start: Seconds
    end: Seconds
    text: str = Field(max_length=2000, description="Plain text. Empty if it was found but could not be read.")

    @model_validator(mode="after")
    def _in_order(self) -> TimedText:
        if self.end <= self.start:
            raise ValueError("a cue must end after it starts")
        return self


class CueChanges(BaseModel):
    """An edit takes the old cue out and puts the new one in."""

    model_config = ConfigDict(extra="forbid")

    remove: list[TimedText] = Field(default=[], description="Those that the job does not have are passed over.")
    add: list[TimedText] = Field(default=[], description="Those that the job has already are passed over.")


class Doubt(BaseModel):
    """A cue as it was found, which is worth checking."""

    start: float
    end: float
    text: str
    confidence: float = Field(description="The chance that all of its text is right; 0 if a line was not read.")
    pictures: list[int] = Field(description="The numbers, under `unread`, of the pictures of what was not read.")


class Place(BaseModel):
    """In percent of the picture as it is shown."""

    x: float
    y: float
    width: float
    height: float


class ListedOverlay(BaseModel):
    """As in the plan, without its lines and masks."""

    id: int
    verdict: Verdict
    kind: Kind
    start: float
    end: float
    clearest: float = Field(description="A time at which it shows well, in its `place`.")
    text: str
    reason: str
    doubtful: bool
    place: Place


class Ruling(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: int
    verdict: Verdict | None = None
    kind: Kind | None = Field(default=None, description="An erased `subtitle` becomes a cue.")


class PreviewFrame(BaseModel):
    """The pictures are `data:` URLs."""

    time: float
    before: str
    after: str
    mask: str | None = Field(description="Transparent but for what is erased; null if nothing is.")


class TurnedBox(BaseModel):
    x: float = Field(description="Of the centre.")
    y: float
    width: float
    height: float
    angle: float = Field(description="Degrees, clockwise.")


class TextLine(BaseModel):
    id: int
    text: str | None = Field(description="Null if it could not be read.")
    confidence: float
    kind: Literal["overlay", "scene"]
    tone: Literal["light", "dark"]
    box: TurnedBox
    corners: list[tuple[float, float]]


class TextBlock(BaseModel):
    text: str
    lines: list[TextLine]


class ImageText(BaseModel):
    """As `unburn text` writes it for an image. The blocks are in reading order."""

    version: int
    width: int
    height: int
    blocks: list[TextBlock]


class About(BaseModel):
    version: str
    device: str = Field(description="What the engine runs on, and why.")
    max_upload_bytes: int
    queue: int = Field(description="How many jobs may wait.")


class Problem(BaseModel):
    detail: str
