"""`unburn.LiveStream`: one source to one sink, on five threads: receive, decode, clean, encode and send."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from unburn.api.engine import Engine
from unburn.cues.formats import FORMATS
from unburn.cues.languages import LANGUAGES
from unburn.errors import UnburnError, UsageError
from unburn.jobs.staging import Staging, refuse_existing
from unburn.media.devices import Codecs
from unburn.media.threads import consuming, producing
from unburn.networks.warm_up import warm_up
from unburn.pipeline.options import effort_for, stream_options
from unburn.urls import refuse_urls

from .addresses import sink_address, source_address
from .cleaning import Cleaning
from .cue_events import CueEvent
from .cue_file import CueFile, LanguageFiles, in_language
from .decoding import Began, Decoded, Decoding
from .encoding import LiveEncoder
from .hls import files_of
from .options import LiveOptions
from .receiver import Receiver
from .retry import PEER_ERRORS, cause
from .sender import Sender
from .stats import FrameTimes, Journal, LiveStats

PathLike = str | os.PathLike[str]

_FRAME_QUEUE = 4
_FILE_QUEUE = 32
_NETWORK_QUEUE = 20_000
"""Packets. It takes up what is encoded while a server is being called; a file or a pipe pushes back instead."""
_POLL_SECONDS = 0.1


class LiveStream:
    """Cleans `source` into `sink` until the source ends for good, or `stop` is called.

    Keywords beyond those named are fields of `LiveOptions`. `engine` may be a call that gives one: the source is then
    read while it loads. `on_cue` and `on_frame` run on the stream's threads, and hold it up while they do.
    """

    def __init__(
        self,
        source: PathLike,
        sink: PathLike,
        subtitles: PathLike | None = None,
        *,
        options: LiveOptions | None = None,
        engine: Engine | Callable[[], Engine] = Engine,
        name: str | None = None,
        on_cue: Callable[[CueEvent], None] | None = None,
        on_frame: Callable[[FrameTimes], None] | None = None,
        **changes: Any,
    ) -> None:
        refuse_urls(subtitles, *(end for end in (source, sink) if not isinstance(end, str)))
        self.name, self.stats = name, LiveStats()
        self.error: Exception | None = None
        self._options = options = replace(options or LiveOptions(), **changes)
        refuse_urls(options.erase)
        self.source, self.sink = source_address(source, options.listen), sink_address(sink)
        self.subtitles = None if subtitles is None else Path(subtitles).absolute()
        # Lines are read even if no one takes the cues: their words tell a notice from speech.
        self._work = replace(
            stream_options(
                options.regions,
                options.erase,
                options.keep,
                options.remove,
                read=options.read,
                languages=options.languages,
                stabilize=options.stabilize,
            ),
            delay=options.delay,
            effort=effort_for(options.effort, options.delay),
            prompt=True,
        )
        self._engine, self._on_cue, self._on_frame = engine, on_cue, on_frame
        self._journal = Journal(name)
        self._receiver = Receiver(self.source, options, self.stats, self._journal)
        self._cue_file: CueFile | LanguageFiles | None = None
        self._thread = threading.Thread(target=self._run, name="unburn-clean", daemon=True)
        self._over = threading.Event()
        self._check_outputs()

    def __enter__(self) -> LiveStream:
        self.start()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.stop()
        self._join()
        if error_type is None:
            self.wait()

    @property
    def running(self) -> bool:
        return self._thread.ident is not None and not self._over.is_set()

    @property
    def outputs(self) -> list[Path]:
        """The files that it may write; of an HLS folder, the playlist."""
        paths = [self.subtitles]
        if self.subtitles and self._options.split_languages:
            paths = [in_language(self.subtitles, language) for language in LANGUAGES]
        return [path for path in (self.sink.path, *paths) if path]

    def start(self) -> None:
        self._receiver.start()
        self._thread.start()

    def stop(self) -> None:
        """Ask it to finish what it has received and close its outputs. Safe from any thread, or a signal handler."""
        self._receiver.stop()

    def wait(self) -> LiveStats:
        """Until it has ended. Raises what made it fail, if anything did."""
        self._join()
        if self.error:
            raise self.error
        return self.stats

    def run(self) -> LiveStats:
        """`start` and `wait`. The outputs are closed properly on Ctrl-C too."""
        with self:
            return self.wait()

    def _join(self) -> None:
        while self.running:
            self._over.wait(_POLL_SECONDS)

    def _check_outputs(self) -> None:
        if self.subtitles and not self._options.read:
            raise UsageError("--subtitles and --no-subtitles exclude each other")
        if self.subtitles and self.subtitles.suffix.lower() not in FORMATS:
            raise UsageError(f"The subtitle file's name must end in one of {', '.join(FORMATS)}")
        if self._options.split_languages and not self.subtitles:
            raise UsageError("--split-languages needs a subtitle file; name one with -s")
        is_folder = self.sink.kind == "hls"
        for path in self.outputs:
            if (read := self.source.path) and read.exists() and path.exists() and path.samefile(read):
                raise UsageError(f"{path}: is the source; name another output")
            is_playlist = is_folder and path == self.sink.path
            for taken in files_of(path) if is_playlist else [path]:
                refuse_existing(taken, self._options.overwrite)
            # One new folder is made for HLS, and the subtitle file may be in it.
            is_new = is_folder and not path.parent.exists() and path.parent == Path(self.sink.url).parent
            if is_new and not path.parent.parent.is_dir():  # It may be a URL without its scheme, so it is not repeated.
                raise UsageError("The sink is neither a URL nor in a folder that exists; a URL starts like rtmp://")
            with Staging(overwrite=False) as trial:
                trial.draft(path.parent if is_new else path)

    def _run(self) -> None:
        try:
            self._work_through(self._engine() if callable(self._engine) else self._engine)
            self.error = self._receiver.error
        except PEER_ERRORS as error:
            self.error = UnburnError(f"{self.source.shown}: the stream failed: {cause(error)}")
        except Exception as error:
            self.error = error
        finally:
            self._receiver.close()
            self._over.set()

    def _work_through(self, engine: Engine) -> None:
        options, stats, journal, codecs = self._options, self.stats, self._journal, Codecs(engine.backend)
        warm_up(engine.backend)  # Now, or the first subtitle would wait for it.
        decoded = Decoding(codecs, self.sink.format or "", options, stats, journal).run(self._receiver.items())
        sender = Sender(self.sink, options, stats, journal, self._receiver.stopped)
        with (
            closing(decoded),
            engine.stream(self._work) as stream,
            consuming("unburn-send", sender.run, _NETWORK_QUEUE if sender.is_network else _FILE_QUEUE) as send,
            consuming(
                "unburn-encode", LiveEncoder(codecs, options, stats, send, self._on_frame).run, _FRAME_QUEUE
            ) as write,
            producing("unburn-decode", decoded, _FRAME_QUEUE) as items,
        ):
            cleaning = Cleaning(stream, options.max_latency, self.name, stats, journal)
            try:
                cleaning.run(self._begun(items), write, self._tell)
            finally:
                if isinstance(self._cue_file, LanguageFiles):
                    self._cue_file.flush()

    def _begun(self, items: Iterator[Decoded]) -> Iterator[Decoded]:
        """No file is touched until the source has proved usable."""
        for item in items:
            if isinstance(item, Began) and self.subtitles:
                self.subtitles.parent.mkdir(exist_ok=True)
                split, among = self._options.split_languages, self._work.wishes.languages
                self._cue_file = LanguageFiles(self.subtitles, among) if split else CueFile(self.subtitles)
            yield item

    def _tell(self, event: CueEvent) -> None:
        if event.kind == "end":
            if self._cue_file:
                self._cue_file.add(event.cue)
            self.stats.cues += 1
            if event.cue.is_unread:
                self._journal.warning("reading", "a line was erased but not read; for other scripts there is --reader")
        if self._on_cue:
            self._on_cue(event)
