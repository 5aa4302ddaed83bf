"""Making annotators' consensus the reference of the rows that they labelled."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

from evalnb.annotation.consensus import Consensus
from evalnb.annotation.settling import Votes
from evalnb.datasets.curating import Labels, OutputsShown, SourceRows
from evalnb.errors import Advice, InvalidInputError, Remedy, listing, not_found, remedy_of
from evalnb.markup import count
from evalnb.records import Example, names
from evalnb.records.columns import REFERENCE
from evalnb.records.hashing import alike, match_key
from evalnb.store import Db, tasks
from evalnb.store.tasks import TaskRecord

_CHOOSE_QUESTIONS = Remedy("choose_questions", "Name the questions that are the reference with schemas=.")
_SETTLE_TIES = Remedy("settle_ties", "See task.disagreements(), and decide with task.settle().")

References = dict[str, dict[str, Any]]  # by row id, then by schema


class Labelling(NamedTuple):
    unchosen: References  # the labels of the questions that are not the reference
    outputs_shown: OutputsShown
    warnings: list[str]


def set_references(db: Db, rows: SourceRows, from_tasks: list[TaskRecord], labels: Labels) -> Labelling:
    """Give `rows` the consensus of each chosen question as their reference."""
    chosen = _chosen(from_tasks, labels.schemas)
    by_id = {row["id"]: row for row in rows}
    references: References = {}
    unchosen: References = {}
    ties = []
    outdated: dict[str, None] = {}  # the traces that were labelled when they had another input
    outputs_shown: OutputsShown = {}
    for task in from_tasks:
        traced = tasks.ingested(db, task.key)
        shown = _shown_in(db, task, by_id, traced)
        for agreed in Votes.load(db, task.key).answers(task.schemas.values(), labels.method):
            if agreed.instance_id not in shown:
                if agreed.instance_id in by_id and agreed.instance_id in traced:
                    outdated[agreed.instance_id] = None
                continue
            is_chosen = agreed.schema in chosen
            reference = (references if is_chosen else unchosen).setdefault(agreed.instance_id, {})
            tasks_disagree = reference.setdefault(agreed.schema, agreed.label) != agreed.label
            if is_chosen and (agreed.tied or tasks_disagree):
                ties.append(agreed)
            output = shown[agreed.instance_id].metadata.get("outputs")
            if is_chosen and (output is not None or agreed.instance_id in traced):  # else it is a label of the input
                outputs_shown.setdefault(agreed.instance_id, {}).setdefault(agreed.schema, []).append(output)
    for tie in ties:
        references[tie.instance_id][tie.schema] = None  # clears this schema's earlier label, and nothing else
    for instance_id, row in by_id.items():
        row.pop("reference_outputs", None)
        row |= {f"{REFERENCE}.{schema}": label for schema, label in references.get(instance_id, {}).items()}
    _put_labelled_first(rows, references)
    warnings = _about_free_text(from_tasks, references) if labels.schemas is None else []
    if left_out := [key for key in outdated if key not in references]:
        warnings.append(f"Left out labels of {listing(left_out)}, which were given on an earlier input.")
    unlabelled = len(by_id.keys() - references.keys() - outdated.keys())
    return Labelling(unchosen=unchosen, outputs_shown=outputs_shown, warnings=_about_gaps(ties, unlabelled) + warnings)


def _chosen(from_tasks: list[TaskRecord], wanted: list[str] | None) -> Collection[str]:
    known = dict.fromkeys(name for task in from_tasks for name in task.schemas)
    if wanted is None:
        return known
    if not wanted:
        raise InvalidInputError("No question was chosen as the reference.", _CHOOSE_QUESTIONS)
    if unknown := [name for name in wanted if names.find(name, known) is None]:
        where = f"task {from_tasks[0].name!r}" if len(from_tasks) == 1 else ""
        missing = not_found("schema", unknown[0], known, where)
        raise InvalidInputError(missing.cause, remedy_of(missing))
    return {str(names.find(name, known)) for name in wanted}


def _about_free_text(from_tasks: list[TaskRecord], references: References) -> list[str]:
    texts = {name for task in from_tasks for name, schema in task.schemas.items() if schema.kind == "text"}
    used = {name for reference in references.values() for name, label in reference.items() if label is not None}
    if len(used) < 2 or not used & texts:
        return []
    cause = (
        f"The free text of {listing(sorted(used & texts))} joins other labels in the reference, so an output with "
        "just the right label will not match it."
    )
    return [Advice(cause, _CHOOSE_QUESTIONS)]


def _about_gaps(ties: list[Consensus], unlabelled: int) -> list[str]:
    warnings: list[str] = []
    if ties:
        which = listing(f"{tie.schema} of {tie.instance_id}" for tie in ties)
        warnings.append(Advice(f"{count(len(ties), 'label')} tied and gave no reference: {which}.", _SETTLE_TIES))
    if unlabelled:
        warnings.append(f"{count(unlabelled, 'row')} had no labels, and so gave no reference.")
    return warnings


def _shown_in(
    db: Db, task: TaskRecord, by_id: dict[str, dict[str, Any]], traced: Collection[str]
) -> dict[str, Example]:
    """The rows that the task's annotators saw, as they saw them: not another text under the same id."""

    def is_same(instance: Example, row: dict[str, Any]) -> bool:
        output = instance.metadata.get("outputs")
        same_output = output is None or alike(output, row["metadata"].get("outputs"))
        return same_output and match_key(instance.inputs) == match_key(row["inputs"])

    def has_only_grown(instance: Example, row: dict[str, Any]) -> bool:
        """A late span may change a trace's input. A plain record has no spans, so only fields may come or go."""
        fewer, more = sorted((instance.inputs, row["inputs"]), key=len)
        shared = {name: more.get(name) for name in fewer}
        return row["metadata"].get("source") != "webhook" or match_key(fewer) == match_key(shared)

    held = ((str(one.id), one.example()) for one in tasks.instances(db, task.key) if one.id in by_id)
    return {key: one for key, one in held if (has_only_grown if key in traced else is_same)(one, by_id[key])}


def _put_labelled_first(rows: SourceRows, labelled: Collection[str]) -> None:
    """Of rows with equal inputs only the first is imported, so a labelled one takes that place."""
    firsts: dict[bytes | None, int] = {}
    for index, row in enumerate(rows):
        first = firsts.setdefault(match_key(row["inputs"]), index)
        if row["id"] in labelled and rows[first]["id"] not in labelled:
            rows[first], rows[index] = row, rows[first]
