"""Folders that the machine's other users cannot look into."""

from __future__ import annotations

import logging
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_log = logging.getLogger(__name__)


def make_private(folder: Path) -> None:
    """Makes the folder, or closes one that is there, with all that it holds."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not _close(folder):  # Some disks have no permissions, and the jobs on them must still open.
        _log.warning("%s: cannot be closed to other users of this machine; name another folder with --data", folder)


def _close(folder: Path) -> bool:
    if sys.platform == "win32":
        icacls = Path(os.environ["SYSTEMROOT"], "System32", "icacls.exe")
        # The owner, the system and administrators, as with mode 700 elsewhere.
        grants = [f"*{who}:(OI)(CI)F" for who in ("S-1-3-4", "S-1-5-18", "S-1-5-32-544")]
        command = [str(icacls), str(folder), "/inheritance:r", "/grant:r", *grants]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    else:
        with suppress(OSError):
            folder.chmod(0o700)
        status = folder.stat()
        return status.st_uid == os.geteuid() and not status.st_mode & 0o077
