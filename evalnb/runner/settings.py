"""How a run is carried out, as opposed to what it runs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evalnb.errors import InvalidInputError, check_number, listing
from evalnb.models.cache import Cache
from evalnb.records.values import plain
from evalnb.results.progress import Progress
from evalnb.specs import Limits
from evalnb.specs.runs import DEFAULT_RETRIES
from evalnb.store import Store

DEFAULT_CONCURRENCY = 8
MOST_CONCURRENT = 10_000

ProgressOption = bool | Callable[[Progress], None]


def check_cache(cache: object) -> None:
    if not isinstance(cache, bool | None):
        raise InvalidInputError(f"cache must be True or False, not {cache!r:.60}.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    concurrency: int | None = None
    rate_limit: float | None = None
    timeout: float | None = None
    retries: int = DEFAULT_RETRIES
    max_cost: float | None = None
    cache: bool | None = None  # None leaves it to the workspace
    executor: Any = None
    background: bool = False
    progress: ProgressOption = True

    def __post_init__(self) -> None:
        check_number("retries", self.retries, whole=True)
        if self.concurrency is not None:
            check_number("concurrency", self.concurrency, least=1, whole=True)
            if self.concurrency > MOST_CONCURRENT:
                raise InvalidInputError(f"concurrency is limited to {MOST_CONCURRENT:,}.")
        for name in ("rate_limit", "timeout", "max_cost"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), above=True)
        check_cache(self.cache)
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise InvalidInputError(
                f"executor must be a Dask client or a concurrent.futures executor, not {self.executor!r:.60}."
            )

    @classmethod
    def of(cls, options: dict[str, Any]) -> Settings:
        if unknown := set(options) - set(cls.__dataclass_fields__):
            raise InvalidInputError(
                f"There is no option {listing(sorted(unknown))}.", f"Choose from {listing(cls.__dataclass_fields__)}."
            )
        return cls(**options)

    def cache_in(self, store: Store) -> Cache | None:
        is_wanted = store.caches if self.cache is None else self.cache
        return Cache(store.folder) if is_wanted and not store.read_only else None

    def limits(self) -> Limits:
        return Limits(**{name: plain(getattr(self, name), lenient=True) for name in Limits.__struct_fields__})
