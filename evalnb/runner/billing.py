"""Putting what a step's model calls consumed onto its entries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from evalnb.models import metering
from evalnb.models.metering import Meter
from evalnb.records.values import encode
from evalnb.runner.steps import Step
from evalnb.store.journal import Calls, Entry, Result

_FIGURES = ("input_tokens", "output_tokens", "cost")


class Bill(NamedTuple):
    """What the entries add to the run's spending."""

    paid: float | None = None
    is_unpriced: bool = False
    cached: int = 0
    priced_as: str | None = None


NOTHING = Bill()


def bill(step: Step, entries: Sequence[Entry], meter: Meter | None) -> Bill:
    """Changes the entries, so it comes before they are journalled."""
    if meter and (meter.calls or meter.wasted):
        return _metered(step, entries, meter)
    if meter and meter.pauses and isinstance(entries[0], Result):
        _time(step, entries[0], meter)
    if len(entries) == 1 and entries[0].cost is None and entries[0].input_tokens is None:
        return NOTHING
    stated = [entry.cost for entry in entries if entry.cost is not None or entry.input_tokens is not None]
    return Bill(_sum(*stated), is_unpriced=None in stated) if stated else NOTHING


def _sum(*values: Any) -> Any:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _most(*values: Any) -> Any:
    return max((value for value in values if value is not None), default=None)


def _metered(step: Step, entries: Sequence[Entry], meter: Meter) -> Bill:
    """A function may report the very calls that were metered, or more. So the larger figure counts, not their sum."""
    sent, cached = meter.sent, tuple(call for call in meter.calls if call.kept)
    latest, all_sent, saved = (vars(metering.total(calls)) for calls in (meter.calls, sent, cached))
    stated = {name: _sum(*(getattr(entry, name) for entry in entries)) for name in _FIGURES}
    whole = {name: _most(stated[name], latest[name], all_sent[name]) for name in _FIGURES}
    paid = {name: _most(_beyond(stated[name], saved[name], bool(cached)), all_sent[name]) for name in _FIGURES}
    if not sent:
        paid = {name: value or 0 for name, value in paid.items()}

    def lacks_price(calls: tuple[metering.Call, ...]) -> bool:
        usages = (call.reply.usage for call in calls if call.charges or call.reply.usage.input_tokens is not None)
        return stated["cost"] is None and any(usage.cost is None for usage in usages)

    is_unpriced = lacks_price(sent)
    if is_unpriced or lacks_price(cached):
        whole["cost"] = None
    priced_as = next((call.reply.priced_as for call in meter.calls if call.reply.priced_as), None)
    holder = next((entry for entry in entries if entry.cost is not None or entry.input_tokens is not None), entries[0])
    for entry in entries:
        for name in _FIGURES:
            setattr(entry, name, whole[name] if entry is holder else None)
    if cached or is_unpriced or priced_as:
        calls = Calls(
            sent=len(sent),
            cached=len(cached),
            is_unpriced=is_unpriced,
            priced_as=priced_as,
            paid_input_tokens=paid["input_tokens"],
            paid_output_tokens=paid["output_tokens"],
            paid_cost=paid["cost"],
        )
        holder.calls = encode(calls).decode()
    if isinstance(holder, Result):
        _time(step, holder, meter)
    return Bill(paid["cost"], is_unpriced=is_unpriced, cached=len(cached), priced_as=priced_as)


def _beyond(stated: Any, saved: Any, is_any_cached: bool) -> Any:
    """What a function reports over and above its cached calls."""
    if stated is None or (is_any_cached and saved is None):
        return None
    return max(round(stated - (saved or 0), 12), 0)


def _time(step: Step, result: Result, meter: Meter) -> None:
    last = meter.calls[-1].reply if meter.calls else None
    result.finish_reason = last.finish_reason if last else None
    if step.is_service and last and last.seconds:
        result.duration = last.seconds
    elif result.duration is not None:
        result.duration = meter.duration(result.duration)
