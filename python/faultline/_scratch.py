"""A private temporary folder for the user's images, which does not outlast its process for long.

The process holds a lock on a file in the folder. The system lifts that however the process ends,
so a folder whose lock is free has been abandoned.
"""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

PREFIX = "faultline-"

# The process that made each folder. A forked child inherits this, and must leave them alone.
owners: dict[Path, int] = {}


def lock_file(folder: Path) -> Path:
    """It is named for the machine, since another that shares the disk may not see the lock."""
    return folder / f".lock-{socket.gethostname()}"


def remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        # A folder without the file is not ours, and one whose lock is held is in use.
        with contextlib.suppress(OSError):
            if folder.is_symlink() or folder.stat().st_uid != os.getuid():
                continue
            with lock_file(folder).open("r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)


def remove_own_and_die(number: int, _frame: object) -> None:
    for folder, owner in list(owners.items()):
        if owner == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # A container's first process survives the signal.


@contextlib.contextmanager
def removal_on_signals() -> Iterator[None]:
    """Only for signals that would end the process without any cleaning up."""
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if is_main and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in fatal:
        signal.signal(number, remove_own_and_die)
    try:
        yield
    finally:
        for number in fatal:
            if signal.getsignal(number) is remove_own_and_die:
                signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    remove_abandoned()
    with removal_on_signals(), contextlib.ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX))
        owners[folder] = os.getpid()
        cleanup.callback(owners.pop, folder)
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        lock = cleanup.enter_context((folder / ".new-lock").open("wb"))
        # The file gets its name only once it is locked, and never on a disk that has no locks.
        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.rename(lock.name, lock_file(folder))
        yield folder
