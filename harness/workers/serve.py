"""A worker process: it runs the tasks that arrive on its standard input, one at a time."""

import gc
import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from queue import SimpleQueue
from typing import Any, BinaryIO

from harness.core.errors import InputError
from harness.workers.task import Fault


def main() -> None:
    # The pipes are moved aside, so that a plugin can print without corrupting them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # If a plugin's forked child held the pipe open, the parent would not notice a crash here.
    os.register_at_fork(after_in_child=lambda: os.dup2(0, replies.fileno()))
    # PyTorch would repeat in every worker what the run has already said of an old driver.
    warnings.filterwarnings("ignore", "CUDA initialization")
    inbox: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    while True:
        replies.write(_answer(inbox.get()))
        sys.stdout.flush()
        replies.flush()


def _listen(requests: BinaryIO, inbox: "SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent dies. The worker then kills itself and its children."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os.killpg(0, signal.SIGKILL)


def _answer(request: bytes) -> bytes:
    reply: Any
    try:
        function, argument, place = pickle.loads(request)
        answer = pickle.dumps(function(argument, place))
        _release_gpu()
        return answer
    except InputError as error:
        reply = Fault(str(error), traceback.format_exc(), error)
    except (Exception, SystemExit) as error:
        reply = Fault(f"{type(error).__name__}: {error}", traceback.format_exc())
    return pickle.dumps(reply)


def _release_gpu() -> None:
    """Free the GPU's memory for other workers, and raise any CUDA error that is still pending."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()
        gc.collect()
        torch.cuda.empty_cache()
