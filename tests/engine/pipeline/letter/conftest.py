import subprocess
from pathlib import Path

import pytest
from support import burning


@pytest.fixture(scope="session")
def dejavu():
    burning.needs_font("DejaVu Sans")
    return Path(subprocess.check_output(["fc-match", "-f", "%{file}", "DejaVu Sans:style=Book"], text=True))
