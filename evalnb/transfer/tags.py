"""Tags and notes that two people may each have changed. Datasets and prompts follow the same rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import msgspec

from evalnb.errors import InvalidInputError
from evalnb.formats.potato import Left
from evalnb.records import names


class Tag(NamedTuple):
    """Where a tag is, and how often it has left each version. That tells a later move from an earlier one."""

    number: int | None
    left: Counter[int]

    @property
    def visits(self) -> Counter[int]:
        return self.left + Counter([self.number] if self.number else [])

    def follows(self, other: Tag) -> bool:
        """Whether it has made every move that the other has."""
        return self.left >= other.left and self.visits >= other.visits


class Move(NamedTuple):
    tag: str
    number: int | None
    left: Counter[int]  # to be added


class _Tagged(Protocol):
    @property
    def tags(self) -> Sequence[str]: ...


def tags_of(versions: Sequence[_Tagged], left: Mapping[str, Mapping[int, int]] | msgspec.UnsetType) -> dict[str, Tag]:
    placed = {tag: number for number, version in enumerate(versions, 1) for tag in version.tags}
    earlier = left or {}
    return {tag: Tag(placed.get(tag), Counter(earlier.get(tag))) for tag in sorted({*placed, *earlier})}


def as_dumped(left: Mapping[str, Counter[int]]) -> Left | msgspec.UnsetType:
    return {tag: dict(sorted(left[tag].items())) for tag in sorted(left)} or msgspec.UNSET


def _pairs(ours: Mapping[str, Tag], theirs: Mapping[str, Tag], warnings: list[str]) -> Iterator[tuple[str, Tag, Tag]]:
    for tag, their in theirs.items():
        try:
            names.check_tag(tag)
        except InvalidInputError as error:
            warnings.append(f"a tag was left out. {error}")
        else:
            yield tag, ours.get(tag, Tag(None, Counter())), their


def _is_news(our: Tag, their: Tag) -> bool:
    """Whether the store has a move or a removal that was never seen here."""
    if our.number == their.number:
        return False
    return not our.follows(their) if their.number else their.follows(our)


def unseen(ours: Mapping[str, Tag], theirs: Mapping[str, Tag], held: int) -> int:
    """How many tags a dump would overwrite, other than on versions past the `held` ones."""
    return sum(_is_news(our, their) for _, our, their in _pairs(ours, theirs, []) if (their.number or 0) <= held)


def merged(
    ours: Mapping[str, Tag], theirs: Mapping[str, Tag], *, versions: int, only_new: bool
) -> tuple[list[Move], list[str]]:
    """What a load changes, and its warnings. The store has this many `versions`."""
    moves, warnings = [], list[str]()
    for tag, our, their in _pairs(ours, theirs, warnings):
        is_news, number = _is_news(our, their), our.number
        if (our.number or 0) > versions:
            if is_news and their.number:
                warnings.append(f"kept the tag {tag!r} on the newer v{number}. The store has it on v{their.number}.")
        elif is_news or (their.number and not only_new):
            number = their.number
        if our.number and number != our.number:
            move = f"from v{our.number} to v{number}" if number else f"off v{our.number}"
            warnings.append(f"moved the tag {tag!r} {move}, as in the store.")
        left = our.visits | their.visits
        left[number or 0] = max(our.left[number or 0], their.left[number or 0])  # so that it follows both
        if number != our.number or left - our.left:
            moves.append(Move(tag, number, left - our.left))
    return moves, warnings


def joined(ours: str, theirs: str) -> str:
    """A note with every line of both. It is `ours` if the store adds nothing."""
    our_lines, their_lines = ours.splitlines(), theirs.splitlines()
    if set(their_lines) <= set(our_lines):
        return ours
    return "\n".join([theirs, *(line for line in our_lines if line not in their_lines)])
