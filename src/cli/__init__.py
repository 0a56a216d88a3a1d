"""The `nearkin` command. Heavy imports happen inside each command, so that help comes at once."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
import traceback
from types import FrameType
from typing import NoReturn

from ..errors import InputError, RunError
from .terminal import set_up_terminal

log = logging.getLogger("nearkin")

_OBJECTS_A_COLLECTION = 200_000
# oneDNN and torch's wrapper of it each keep the CPU kernels of 1,024 shapes, which over a corpus come to 0.9 GB.
# Only training meets a shape again often enough to repay that.
_FEW_KERNELS = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "64"}


def main(argv: list[str] | None = None) -> NoReturn:
    """Run a command, and exit with the status that docs/configuration.md lists."""
    arguments = sys.argv[1:] if argv is None else argv
    if argv is None:  # the process is the command's own
        # Importing torch makes a million objects that all stay. Searching them for cycles is a quarter of its time.
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        atexit.register(gc.freeze)
        if arguments[:1] != ["train"]:
            os.environ.update(_FEW_KERNELS | os.environ)
    set_up_terminal()
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except (InputError, RunError) as error:
        log.error("%s", error)
        status = 2 if isinstance(error, InputError) else 3
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except OSError as error:
        log.error("%s. Check the folder's permissions and free space.", error)
        status = 3
    except KeyboardInterrupt:
        status = 130
    except Exception:
        traceback.print_exc()
        status = 3
    sys.exit(status)


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["train"] and not {"-h", "--help"} & set(arguments):
        from .train import run_training

        return run_training(arguments[1:])
    from .app import app

    if threading.current_thread() is threading.main_thread():  # no other may handle signals
        signal.signal(signal.SIGTERM, _stop)
    try:
        app(arguments, prog_name="nearkin")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # the parser turns this into status 1
            raise stop.__context__ from None
        raise
    return 0


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    """Unwind, so that a partial file is removed and an open transaction is rolled back."""
    sys.exit(128 + number)
