"""End every process that a loop started. They are known by a variable, never by a name."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from graphlib import TopologicalSorter

import psutil

GRACE_SECONDS = 2.0
_KILL_SECONDS = 3.0


def new_marker() -> str:
    """The name of a variable, unique to one loop. A loop inside a loop carries both markers."""
    return f"RALPH_LOOP_{os.urandom(12).hex().upper()}"


def end_marked(marker: str, grace: float = GRACE_SECONDS) -> int:
    """End all that carry the marker and all below them, and say how many there were."""
    found = _family(marker, ())
    if not found:
        return 0
    _each(_parents_first(found), psutil.Process.terminate)
    deadline = time.monotonic() + grace
    while any(map(_is_alive, found)) and time.monotonic() < deadline:
        time.sleep(0.005)
    deadline = time.monotonic() + _KILL_SECONDS
    left = found
    while (left := _family(marker, left)) and time.monotonic() < deadline:
        # The eldest go last: they adopt whatever is forked meanwhile, and, stopped, fork none.
        pids = {process.pid for process in left}
        younger = [process for process, parent in left.items() if parent in pids]
        _each(left, psutil.Process.suspend)
        _each(younger or left, psutil.Process.kill)
        time.sleep(0.005)
    _each(left, psutil.Process.kill)
    return len(found)


def _family(marker: str, known: Iterable[psutil.Process]) -> dict[psutil.Process, int]:
    """Each living member, with its parent's id."""
    parents = {}
    children = defaultdict(list)
    waiting = [process for process in known if _is_alive(process)]
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            with process.oneshot():
                if process.status() == psutil.STATUS_ZOMBIE:
                    continue
                parents[pid] = process.ppid()
            children[parents[pid]].append(process)
            if marker in process.environ():
                waiting.append(process)
    family = {}
    while waiting:
        process = waiting.pop()
        if process not in family and process.pid in parents:
            family[process] = parents[process.pid]
            waiting += children[process.pid]
    return family


def _parents_first(family: dict[psutil.Process, int]) -> list[psutil.Process]:
    """A parent that saw its child end first would go on to its next step."""
    members = {process.pid: process for process in family}
    order = TopologicalSorter({process.pid: [parent] for process, parent in family.items()})
    return [members[pid] for pid in order.static_order() if pid in members]


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _each(processes: Iterable[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    """psutil sends no signal to an id that has passed to another process."""
    for process in processes:
        with suppress(psutil.Error):
            send(process)
