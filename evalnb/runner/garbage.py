"""Fewer garbage collections while many calls are in flight.

Each would walk through every call's objects, free none of them, and hold up all the replies that arrive meanwhile.
"""

from __future__ import annotations

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_PER_CALL = 300
_MOST_OBJECTS = 100_000
_lock = threading.Lock()
_wanted: list[int] = []  # the user's threshold, and then that of each run that is going on


@contextmanager
def room_for(calls: int) -> Iterator[None]:
    """The threshold is the whole process's, so the last run to end puts the user's back."""
    own = min(calls * _OBJECTS_PER_CALL, _MOST_OBJECTS)
    with _lock:
        _wanted.extend([own] if _wanted else [gc.get_threshold()[0], own])
        _apply()
    try:
        yield
    finally:
        with _lock:
            del _wanted[_wanted.index(own, 1)]
            _apply()
            if len(_wanted) == 1:
                _wanted.clear()


def _apply() -> None:
    gc.set_threshold(_wanted[0] and max(_wanted))  # zero turns collection off
