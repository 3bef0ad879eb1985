"""What a source or a sink is, from how the user wrote it. Only `shown` may be printed: the rest can hold a key."""

from __future__ import annotations

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from unburn.errors import UsageError

LOOPBACK = "127.0.0.1"
PLAYLIST = "index.m3u8"
Kind = Literal["rtmp", "rtsp", "udp", "tcp", "http", "hls", "device", "pipe", "file"]

_SCHEME = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]+):")
_SINK_SCHEMES: dict[str, Kind] = {
    "rtmp": "rtmp",
    "rtmps": "rtmp",
    "rtsp": "rtsp",
    "rtsps": "rtsp",
    "udp": "udp",
    "tcp": "tcp",
}
_SOURCE_SCHEMES: dict[str, Kind] = _SINK_SCHEMES | {"http": "http", "https": "http"}
_NETWORK_MUXERS = {"rtmp": "flv", "rtsp": "rtsp", "udp": "mpegts", "tcp": "mpegts"}
_FILE_MUXERS = {".ts": "mpegts", ".mkv": "matroska", ".mp4": "mp4", ".flv": "flv"}
_DATAGRAM_BYTES = 7 * 188


@dataclass(frozen=True)
class Address:
    kind: Kind
    shown: str
    url: str = field(repr=False)
    """As FFmpeg takes it."""
    format: str | None = None
    host: str = ""
    port: int | None = None
    listens: bool = False

    @property
    def path(self) -> Path | None:
        return Path(self.url) if self.kind in ("file", "hls") else None


def source_address(text: str | os.PathLike[str], listen: bool = False) -> Address:
    address = _source(text)
    if not listen:
        return address
    if not address.url.startswith(("rtmp:", "tcp:")):
        raise UsageError(f"{address.shown}: --listen needs an rtmp:// or tcp:// source")
    return Address(address.kind, address.shown, address.url, address.format, address.host, address.port, listens=True)


def sink_address(text: str | os.PathLike[str]) -> Address:
    if text == "-":
        return Address("pipe", "standard output", "pipe:1", "mpegts")
    if isinstance(text, str) and _is_url(text):
        return _network(text, _SINK_SCHEMES, "sink")
    path = Path(text).absolute()
    suffix = path.suffix.lower()
    is_folder = path.is_dir() or not suffix or os.fspath(text).endswith(("/", os.sep))
    if suffix == ".m3u8" or (is_folder and os.fspath(text)):
        if placeholder := re.search("%[0-9]*[dv]", str(path)):
            raise UsageError(f"An HLS folder's path cannot hold {placeholder[0]}, which FFmpeg would replace")
        return Address("hls", str(text), str(path if suffix == ".m3u8" else path / PLAYLIST), "hls")
    if suffix not in _FILE_MUXERS:
        raise UsageError(f"The sink is not a URL, a folder, or a file ending in {', '.join(_FILE_MUXERS)} or .m3u8")
    return Address("file", str(text), str(path), _FILE_MUXERS[suffix])


def is_multicast(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_multicast
    except ValueError:
        return False


def _source(text: str | os.PathLike[str]) -> Address:
    name = os.fspath(text)
    if text == "-":
        return Address("pipe", "standard input", "pipe:0")
    if name.startswith("/dev/video"):
        return Address("device", name, name, "v4l2")
    if name.startswith("device:"):
        _, _, rest = name.partition(":")
        driver, _, device = rest.partition(":")
        if not (driver and device):
            raise UsageError("Write a capture device as device:DRIVER:NAME, as in device:avfoundation:0")
        return Address("device", f"device:{driver}:***" if "://" in device else name, device, driver)
    if isinstance(text, str) and _is_url(text):
        return _network(text, _SOURCE_SCHEMES, "source")
    path = Path(name).absolute()
    path = path / PLAYLIST if path.is_dir() else path
    if path.suffix.lower() == ".m3u8":
        return Address("hls", name, str(path))
    if not path.exists():  # It may be a URL without its scheme, so it is not repeated.
        raise UsageError("The source is neither a URL nor a file that exists; a URL starts like rtmp://")
    return Address("file" if path.is_file() else "pipe", name, str(path))


def _is_url(text: str) -> bool:
    return "://" in text or (bool(_SCHEME.match(text)) and not os.path.lexists(text))


def _network(text: str, schemes: dict[str, Kind], role: str) -> Address:
    try:
        parts = urlsplit(text.strip(), allow_fragments=False)
        port = parts.port
    except ValueError:
        raise UsageError(f"The {role}'s host or port is malformed; percent-encode any / ? @ in a password") from None
    if parts.scheme not in schemes or not parts.netloc:
        raise UsageError(f"The {role}'s URL must start with one of {', '.join(name + '://' for name in schemes)}")
    kind, host = schemes[parts.scheme], parts.hostname or LOOPBACK
    if kind in ("udp", "tcp") and not port:
        raise UsageError(f"The {role} needs a port, as in {kind}://{LOOPBACK}:5000")
    place = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    credentials = parts.netloc.rpartition("@")[0]
    query = parts.query
    if kind == "udp" and role == "sink" and "pkt_size=" not in query:
        query = "&".join(filter(None, (query, f"pkt_size={_DATAGRAM_BYTES}")))
    url = parts._replace(netloc=f"{credentials}@{place}" if credentials else place, query=query).geturl()
    if "@" in parts.path + parts.query:  # What was taken for the host may be the start of a password.
        place = "***"
    shown = f"{parts.scheme}://{place}" + ("/***" if parts.path.strip("/") else "")
    return Address(kind, shown, url, _NETWORK_MUXERS[kind] if role == "sink" else None, host, port)
