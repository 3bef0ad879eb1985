"""Reaching a Ray cluster, or starting one that nothing outside this machine can reach or hears of."""

from __future__ import annotations

import logging
import os
import re
import secrets
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import psutil

from unburn.errors import UsageError

_LOOPBACK = "127.0.0.1"
_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[0-9A-Fa-f:]+)\]|(?P<host>[\w.-]+)):(?P<port>[0-9]{1,5})")
_CONNECT_SECONDS = 5
_OBJECT_STORE_BYTES = 100_000_000
"""Little more than Ray's least: video goes through files."""
_LOCAL_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # `_loopback_address`, for the node's own processes on any system.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_AUTH_MODE": "token",
}


@contextmanager
def connected(address: str) -> Iterator[None]:
    """`address` is `local`, or the `HOST:PORT` of a running cluster's head."""
    if not find_spec("ray"):
        raise UsageError("--cluster needs Ray: in unburn's folder, pip install '.[cluster]'")
    with ExitStack() as stack:
        if address == "local":
            stack.enter_context(local_settings())
            address = stack.enter_context(loopback_node()).gcs_address
        host = _reach(address)

        import ray

        if host in (_LOOPBACK, "localhost", "::1"):
            stack.enter_context(_loopback_address())
        # Ray prints its news of lost nodes on standard output, which belongs to --json, whatever `log_to_driver` says.
        stack.enter_context(patch("ray._private.worker.print_to_stdstream", lambda *_, **__: None))
        on_terminate = signal.getsignal(signal.SIGTERM)
        stack.callback(ray.shutdown)
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise UsageError(f"--cluster {address}: {cause}\nRun unburn on one of the cluster's nodes.") from error
        finally:
            signal.signal(signal.SIGTERM, on_terminate)  # Ray puts in a handler that would skip our message.
        yield


def local_settings() -> Any:
    """The environment for nodes on loopback and for their clients. Its token keeps the machine's other users out."""
    return patch.dict(os.environ, _LOCAL_SETTINGS, RAY_AUTH_TOKEN=secrets.token_hex(32))


@contextmanager
def loopback_node(head: str | None = None, **resources: Any) -> Iterator[Any]:
    """A Ray node whose ports are all on loopback; with the address of a `head`, a further one. See `local_settings`."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    # Not the user's folder for temporary files: on macOS its name is too long for the sockets that go in it.
    with tempfile.TemporaryDirectory(prefix="unburn-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        parameters = RayParams(
            node_ip_address=_LOOPBACK,
            gcs_address=head,
            temp_dir=folder,
            resources={"TPU": 0},  # Or a node with TPUs would ask Google's metadata service about them.
            object_store_memory=_OBJECT_STORE_BYTES,
            min_worker_port=0,
            max_worker_port=0,
            include_dashboard=False,
            no_monitor=True,
            **resources,
        )
        parameters.update(include_log_monitor=False)
        # Ray starts this process even with the dashboard and the usage statistics off, and it then asks the metadata
        # services of three clouds where it runs. No public option prevents that.
        with patch.object(Node, "start_api_server"), _loopback_address():
            node = Node(parameters, head=head is None, shutdown_at_exit=False)
        # Left to themselves, the raylet's children take a minute to follow it.
        raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
        children = raylet.children(recursive=True)
        try:
            yield node
        finally:
            with suppress(psutil.NoSuchProcess):
                children += raylet.children(recursive=True)
            node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()


def _loopback_address() -> Any:
    """Otherwise Ray swaps loopback for the outward address, found by connecting a UDP socket to a public DNS server."""
    return patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)


def _reach(address: str) -> str:
    """The host, once it has answered: Ray would keep trying a wrong address for minutes."""
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match["port"]) < 65536:
        raise UsageError("--cluster: write local, or the head node's HOST:PORT, as in 10.0.0.5:6379")
    host = match["ipv6"] or match["host"]
    try:
        socket.create_connection((host, int(match["port"])), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"--cluster {address}: no Ray cluster answers there ({error})") from error
    return host
