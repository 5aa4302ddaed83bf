"""A try is an ordinary experiment, marked in its metadata so that it can be found again."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np

from evalnb.candidates import Prompt
from evalnb.datasets.selection import Selection
from evalnb.errors import InvalidInputError
from evalnb.experiments import Experiment
from evalnb.experiments.experiment import prepare, start
from evalnb.models import ChatModel
from evalnb.results.scores import selection_for
from evalnb.runner import Plan
from evalnb.specs import PromptSpec, RunSpec
from evalnb.store import experiments, results
from evalnb.store.journal import Result, Scored

MARK = "playground"
_NOT_PARAMETERS = ("name", "model", "base_url", "api_key", "api_key_env", "prices")


@dataclass(frozen=True)
class Variant:
    """What a column's head holds. The prompt's model is a saved one's name, and `params` go over that model's own."""

    prompt: Prompt
    params: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.params, Mapping):
            raise InvalidInputError('Parameters must be a JSON object, such as {"temperature": 0}.')
        if taken := [name for name in _NOT_PARAMETERS if name in self.params]:
            raise InvalidInputError(f"{taken[0]} belongs to the saved model, so it cannot be a parameter.")

    @property
    def model(self) -> str:
        return str(self.prompt.model)

    def over(self, saved: ChatModel) -> ChatModel:
        """The model that is called."""
        if not self.params:
            return saved
        own = {"base_url": saved.base_url, "api_key_env": saved.api_key_env, "prices": saved.prices}
        return ChatModel(saved.name, **own, **{**saved.params, **self.params})


class Mark(msgspec.Struct, frozen=True, kw_only=True):
    column: str
    columns: list[str]  # all that there were, the baseline first
    model: str
    params: dict[str, Any]


class Answer(NamedTuple):
    result: Result
    scores: Sequence[Scored]


@dataclass(eq=False, kw_only=True)
class Try:
    """`answers`, by example, are kept in memory as they arrive. Those of a stored try are read by `load`."""

    experiment: Experiment
    spec: RunSpec
    mark: Mark
    variant: Variant
    version: int
    size: int
    answers: dict[str, Answer] = field(default_factory=dict)
    graded: set[str] = field(default_factory=set)  # the metrics that gave a score other than 0 or 1
    is_running: bool = False

    @classmethod
    def prepare(cls, plan: Plan, variant: Variant, arrived: Callable[[str], object]) -> Try:
        answers, graded = dict[str, Answer](), set[str]()

        def keep(result: Result, scores: list[Scored]) -> None:
            graded.update(_graded(scores))
            answers[result.example_id] = Answer(result, scores)
            arrived(result.example_id)

        return cls(
            experiment=prepare(plan, keep),
            spec=plan.spec,
            mark=msgspec.convert(plan.spec.metadata[MARK], Mark),
            variant=variant,
            version=plan.selection.number,
            size=plan.total,
            answers=answers,
            graded=graded,
            is_running=True,
        )

    def start(self) -> None:
        start(self.experiment)

    @property
    def is_whole(self) -> bool:
        """Whether running it again could add nothing."""
        answers = list(self.answers.values())
        has_errors = any(one.result.error or any(score.error for score in one.scores) for one in answers)
        return len(answers) == self.size and not has_errors

    def load(self) -> Try:
        if not self.answers and not self.is_running:
            with experiments.current(self.experiment._store) as db:
                found, scores = results.results(db, self.experiment._key), results.scores(db, self.experiment._key)
            self.graded.update(_graded(scores))
            by_position: dict[int, list[Scored]] = {}
            for score in scores:
                by_position.setdefault(score.position, []).append(score)
            for result in found:
                own = by_position.get(result.position, [])
                if result.output is None or {score.evaluator for score in own} >= {
                    one.name for one in self.spec.scorers
                }:
                    self.answers[result.example_id] = Answer(result, own)
        return self


def _graded(scores: Sequence[Scored]) -> set[str]:
    return {score.metric for score in scores if score.value not in (None, 0, 1)}


def rows_in_other_versions(whole: Selection) -> list[Selection]:
    """What tries and searches ran on, archived ones too, as one selection for each version."""
    by_version: dict[int, list[Selection]] = {}
    with whole.store.read() as db:
        for record in experiments.listed(db, whole.dataset):
            metadata = record.spec.metadata
            if record.version != whole.number and MARK in metadata and "confirms" not in metadata:
                by_version.setdefault(record.version, []).append(selection_for(whole.store, db, record))
    return [ran[0].only(np.unique(np.concatenate([one.positions for one in ran]))) for ran in by_version.values()]


def stored(selection: Selection) -> list[Try]:
    """The dataset's tries, oldest first. Those that were archived are left out."""
    with experiments.current(selection.store) as db:
        records = experiments.listed(db, selection.dataset)
    found = []
    for record in records:
        spec, prompt = record.spec, record.spec.candidate
        is_derived = "confirms" in spec.metadata or spec.rescored_from
        if record.archived or is_derived or not isinstance(prompt, PromptSpec):
            continue
        try:
            mark = msgspec.convert(spec.metadata.get(MARK), Mark)
        except msgspec.ValidationError:
            continue
        parts = {name: getattr(prompt, name).shown for name in ("system", "values", "schema", "tools")}
        found.append(
            Try(
                experiment=Experiment(selection.store, record),
                spec=spec,
                mark=mark,
                variant=Variant(Prompt(prompt.template.shown, model=mark.model, **parts), mark.params),
                version=record.version,
                size=record.example_count,
            )
        )
    return found
