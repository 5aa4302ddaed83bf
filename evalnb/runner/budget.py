"""A run's rate limit and cap, which model calls meet on whichever thread or loop they are made."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from evalnb.models import Request
from evalnb.results.progress import money
from evalnb.runner.settings import Settings
from evalnb.specs.stops import CapReached, Stop


@dataclass(frozen=True)
class Ending:
    stop: Stop
    error: BaseException | None = None  # raised to whoever waits for the run
    at_once: bool = False  # calls in flight get a moment, not all the time they need


class Budget:
    def __init__(
        self,
        settings: Settings,
        spent: float | None,
        halt: Callable[[Ending], None],
        ending: Callable[[], Ending | None],
    ) -> None:
        self.cost, self.cap, self._halt, self._ending = spent, settings.max_cost, halt, ending
        self._gap = 1 / settings.rate_limit if settings.rate_limit else 0.0
        self._next_turn, self._lock = 0.0, threading.Lock()
        self.in_flight = defaultdict[object, int](int)  # calls, by their step
        self._dearest: dict[object, float] = {}  # call of each step so far
        self._check()

    def has_room_for(self, step: object) -> bool:
        """Whether the calls in flight are likely to leave some of the cap. A step's first goes alone, to price it."""
        if not self.cap:
            return True
        if self.in_flight[step] and step not in self._dearest:
            return False
        foreseen = sum(calls * self._dearest.get(one, 0) for one, calls in self.in_flight.items())
        return not foreseen or (self.cost or 0) + foreseen < self.cap * (1 - 1e-9)

    def learn_price(self, step: object, cost: float) -> None:
        self._dearest[step] = max(cost, self._dearest.get(step, 0))

    def reserve(self, request: Request | None = None) -> float:
        if not self._gap:
            return 0.0
        with self._lock:
            now = time.monotonic()
            turn = max(self._next_turn, now)
            self._next_turn = turn + self._gap
        return turn - now

    def refusal(self, is_first: bool) -> str | None:
        """A row that has begun to pay may finish after an early stop, but not past the cap or a cancel."""
        ending = self._ending()
        if ending and (is_first or ending.at_once or isinstance(ending.stop, CapReached)):
            return f"The run ended before this row was finished. {ending.stop.message}"
        return None

    def pay(self, cost: float) -> None:
        with self._lock:
            self.cost = (self.cost or 0) + cost
        self._check()

    def pay_unknown(self, payer: str) -> None:
        if self.cap:
            advice = "Its endpoint must report tokens, and its model may need prices."
            self._halt(
                Ending(CapReached(f"max_cost cannot be kept, because the price of {payer} is unknown. {advice}"))
            )

    def _check(self) -> None:
        if self.cap and (self.cost or 0) >= self.cap * (1 - 1e-9):
            self._halt(Ending(CapReached(f"max_cost of {money(self.cap)} was reached: {money(self.cost)} spent.")))
