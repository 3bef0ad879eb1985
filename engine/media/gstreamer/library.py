"""GStreamer, imported on demand."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from types import SimpleNamespace

from ..nvidia.library import Unavailable


@cache
def gstreamer() -> SimpleNamespace:
    """The modules `GLib`, `Gst` and `GstApp`."""
    try:
        gi = import_module("gi")
        gi.require_versions(dict.fromkeys(("Gst", "GstApp"), "1.0"))
        names = "GLib", "Gst", "GstApp"
        modules = SimpleNamespace(**{name: import_module(f"gi.repository.{name}") for name in names})
    except (ImportError, ValueError) as error:
        raise Unavailable(f"GStreamer's Python bindings do not load: {error}") from error
    modules.Gst.init([])
    return modules
