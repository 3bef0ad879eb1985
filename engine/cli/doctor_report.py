"""`unburn doctor --report`: one file that tells how the self-test and the benchmarks went on a machine."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from unburn.errors import UsageError
from unburn.jobs.staging import refuse_existing
from unburn.kernels.cache import write_whole

REPORT_VERSION = 1
STEPS = {
    "self_test": "doctor --self-test",  # Not as JSON, which a crash would lose whole.
    "speed": "bench --json",
    "host": "bench host --json",
    "latency": "bench latency --json",
}
_GPU_ONLY = "host"
_UNUSABLE = 2
_LONGEST_STEP_SECONDS = 3600
_MESSAGE_CHARACTERS = 20_000


def write_report(path: Path, device: str, overwrite: bool, say: Callable[[str], None]) -> bool:
    """Whether all steps passed. Each has a process of its own, so that one that crashes is reported like any other."""
    refuse_existing(path, overwrite)
    report: dict[str, Any] = {"version": REPORT_VERSION, "device": device, "steps": {}}
    _save(report, path)
    for name, command in STEPS.items():
        step = report["steps"][name] = _run(command, device)
        skipped = name == _GPU_ONLY and step["status"] == _UNUSABLE
        step["result"] = "skipped" if skipped else "passed" if step["status"] == 0 else "failed"
        _save(report, path)
        say(f"unburn {command}: {step['result']}")
    return all(step["result"] != "failed" for step in report["steps"].values())


def _run(command: str, device: str) -> dict[str, Any]:
    arguments = [sys.executable, "-X", "faulthandler", "-m", "unburn", *command.split(), "--device", device]
    began, status = time.perf_counter(), None
    try:
        done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_LONGEST_STEP_SECONDS)
        status, printed = done.returncode, (done.stdout, done.stderr)
    except subprocess.TimeoutExpired as hung:
        printed = hung.stdout or b"", hung.stderr or b""
    out, messages = (_without_home(text.decode(errors="replace")) for text in printed)
    output: object = out.splitlines()
    with suppress(ValueError):
        output = json.loads(out)
    return {
        "command": f"unburn {command}",
        "status": status,
        "seconds": round(time.perf_counter() - began, 1),
        "output": output,
        "messages": messages[-_MESSAGE_CHARACTERS:].splitlines(),
    }


def _without_home(text: str) -> str:
    """Its path holds the user's name."""
    home = Path.home()
    return text.replace(str(home), "~") if home.name else text


def _save(report: dict[str, Any], path: Path) -> None:
    try:
        write_whole(path, f"{json.dumps(report, indent=1)}\n".encode())
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}") from error
