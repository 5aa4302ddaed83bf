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


class _Thresholds:
    """They are the whole process's, so the last run to end puts the user's back."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.wanted: list[tuple[int, int, int]] = []  # by each run that is going on
        self._users = self._applied = list(gc.get_threshold())

    def apply(self) -> None:
        # Whatever is not as it was left here, the user has set since.
        compared = zip(self._users, self._applied, gc.get_threshold(), strict=True)
        self._users = [own if now == applied else now for own, applied, now in compared]
        young, middle, full = map(max, zip(self._users, *self.wanted, strict=True))
        gc.set_threshold(self._users[0] and young, middle, full)  # zero turns collection off
        self._applied = list(gc.get_threshold())


_thresholds = _Thresholds()


@contextmanager
def room_for(calls: int) -> Iterator[None]:
    own = (min(calls * _OBJECTS_PER_CALL, _MOST_OBJECTS), 0, gc.get_count()[2] + _ROUNDS_BEFORE_FULL)
    with _thresholds.lock:
        _thresholds.wanted.append(own)
        _thresholds.apply()
    try:
        yield
    finally:
        with _thresholds.lock:
            _thresholds.wanted.remove(own)
            _thresholds.apply()
