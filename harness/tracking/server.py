"""A small MLflow server on this machine, for looking at a database."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil

from harness.core.errors import InputError
from harness.tracking.settings import QUIET, VARIABLE, Tracking

HOST = "127.0.0.1"
START_SECONDS = 180


def free_port(wanted: int) -> int:
    """This port or the next free one. 0 lets the system choose."""
    for port in range(wanted, min(wanted + 100, 65536)):
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"No port from {wanted} to {port} can be opened. Give another --port.")


@contextmanager
def serving(tracking: Tracking, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Yields once the server answers, and ends all its processes on leaving."""
    environment = {name: value for name, value in os.environ.items() if name != VARIABLE}
    environment = (QUIET | environment) | {
        # Not an argument, where every user of the machine could read its credentials.
        "MLFLOW_BACKEND_STORE_URI": tracking.tracking_uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    options = ["--host", HOST, "--port", str(port), "--workers", "1"]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "mlflow", "server", *options],
            cwd=tracking.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        processes: set[psutil.Process] = set()
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _answers(port):
                processes |= _process_tree(process)
                if process.poll() is not None or time.monotonic() > deadline:
                    output = tracking.redact(Path(log.name).read_text(errors="replace"))
                    last = "".join(output.strip().splitlines()[-1:])
                    raise InputError(f"MLflow could not serve {tracking.shown}: {last}")
                time.sleep(0.1)
            processes |= _process_tree(process)
            yield process
        finally:
            _stop(processes | _process_tree(process))
            process.wait()


def _answers(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=2)) as server:
        server.request("GET", "/health")
        return server.getresponse().status == 200
    return False


def _process_tree(process: subprocess.Popen[bytes]) -> set[psutil.Process]:
    if process.returncode is None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.pid)
            return {parent, *parent.children(recursive=True)}
    return set()


def _stop(processes: set[psutil.Process]) -> None:
    for stop in psutil.Process.terminate, psutil.Process.kill:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                stop(process)
        processes = set(psutil.wait_procs(processes, timeout=3)[1])
