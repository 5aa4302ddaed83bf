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
_ROUNDS_BEFORE_FULL = 20  # a full collection stops every thread for a tenth of a second or more
_lock = threading.Lock()
_wanted: list[tuple[int, ...]] = []  # the user's first and last thresholds, and then those of each run that is going on


@contextmanager
def room_for(calls: int) -> Iterator[None]:
    """The threshold is the whole process's, so the last run to end puts the user's back."""
    own = (min(calls * _OBJECTS_PER_CALL, _MOST_OBJECTS), gc.get_count()[2] + _ROUNDS_BEFORE_FULL)
    with _lock:
        _wanted.extend([own] if _wanted else [gc.get_threshold()[::2], own])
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
    young, full = map(max, zip(*_wanted, strict=True))
    gc.set_threshold(_wanted[0][0] and young, gc.get_threshold()[1], full)  # zero turns collection off
