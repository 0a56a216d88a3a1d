"""Stopping on SIGTERM and Ctrl-C without losing work. Nothing heavy is imported, so it is in place at once."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Self


def is_main_process() -> bool:
    names = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in names)


class Interrupted(BaseException):
    """The run was saved after a signal. Not an Exception, so that no library takes it for a failure."""

    def __init__(self, number: int) -> None:
        self.number = number


class StopSignals:
    """Notes a signal for the training loop to act on. While there is nothing to save, exits at once instead."""

    owns_process = True  # the process was started for this run, and ends with it

    def __init__(self) -> None:
        self.received = 0
        self.advice = ""
        self._patient = True
        self._numbers = [signal.SIGINT, signal.SIGTERM]
        self._requeue: Callable | None = None

    def install(self) -> None:
        for number in self._numbers:
            signal.signal(number, self._handle)

    def take_over_requeue(self) -> None:
        """submitit requeues and exits on SIGUSR2. Hold that back until the run is saved."""
        handler = signal.getsignal(signal.SIGUSR2) if hasattr(signal, "SIGUSR2") else None
        if callable(handler) and handler != self._handle:
            # Under submitit, SIGTERM comes with SIGUSR2, and the job must outlive it to be requeued.
            self._requeue, self._numbers = handler, [signal.SIGINT, signal.SIGUSR2]

    def exit_at_once(self) -> None:
        self._patient = not is_main_process()
        if self.received and not self._patient:
            self.exit(self.received)

    def wait_for_step(self) -> None:
        self._patient = True

    def exit(self, number: int) -> None:
        if is_main_process():
            os.write(2, f"\nStopped. {self.advice}\n".encode())
        if self._requeue and number == signal.SIGUSR2:
            self._requeue(number, None)
        sys.stdout.flush()
        # The signal may have come in the middle of an import, where an exception could be swallowed.
        os._exit(128 + number if is_main_process() else 0)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        insists = number == self.received == signal.SIGINT
        self.received = number
        if insists or not self._patient:
            self.exit(number)


class CallersSignals(StopSignals):
    """For a run in the caller's process, such as a notebook's, which must outlive it.

    Inside the block a stop travels as `Interrupted`, since Lightning answers a KeyboardInterrupt by exiting. At its
    end, the caller's handlers come back, and Ctrl-C is raised as KeyboardInterrupt and SIGTERM as SystemExit.
    """

    owns_process = False

    def __enter__(self) -> Self:
        self._callers_handlers = {number: signal.getsignal(number) for number in self._numbers}
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        for each, handler in self._callers_handlers.items() if _may_handle_signals() else ():
            signal.signal(each, handler or signal.SIG_DFL)
        number = error.number if isinstance(error, Interrupted) else self.received if error is None else 0
        if number == signal.SIGINT or (
            isinstance(error, SystemExit) and isinstance(error.__context__, KeyboardInterrupt)
        ):
            raise KeyboardInterrupt(self.advice) from None
        if number:
            raise SystemExit(128 + number) from None

    def install(self) -> None:
        if _may_handle_signals():
            super().install()

    def exit(self, number: int) -> None:
        raise Interrupted(number)


def _may_handle_signals() -> bool:
    return threading.current_thread() is threading.main_thread()
