"""The handle on one annotation task."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd

from evalnb import markup
from evalnb.annotation import agreement, following, instances, judging, label_import, scoring, vote_checking, voting
from evalnb.annotation.annotators import Annotators, spelling_in
from evalnb.annotation.consensus import Consensus
from evalnb.annotation.lookups import find_schema, stored_position
from evalnb.annotation.settling import Disagreement, Votes
from evalnb.comparison import Comparison
from evalnb.display import frames
from evalnb.errors import InvalidInputError, check_choice, warn
from evalnb.experiments import Experiment
from evalnb.experiments.experiment import scores_of
from evalnb.experiments.labelling import HumanScores
from evalnb.formats.fields import Fields
from evalnb.formats.sources import ReadOptions, Source
from evalnb.records import Example, Row, names, values
from evalnb.records.schemas import Schema
from evalnb.store import Db, Store, assigning, tasks
from evalnb.store import labels as stored_labels
from evalnb.store.labels import LabelRow
from evalnb.store.tasks import TaskRecord


class Task:
    """Instances for people to label. An instance is an Example, with any output in `metadata["outputs"]`.

    In a vote between two experiments, their outputs are the inputs `first` and `second`.
    """

    def __init__(self, store: Store, record: TaskRecord) -> None:
        self._store, self._record, self._key = store, record, record.key

    @property
    def name(self) -> str:
        return self._record.name

    @property
    def schemas(self) -> dict[str, dict[str, Any]]:
        return {name: schema.to_dict() for name, schema in self._record.schemas.items()}

    @property
    def annotators_per_instance(self) -> int:
        return self._record.quota

    @property
    def show_reference(self) -> bool:
        """Whether the panel shows annotators an instance's expected output."""
        return self._record.shows_reference

    @property
    def paused(self) -> bool:
        with self._store.read() as db:
            return tasks.get(db, self._key).paused

    def add(
        self,
        source: Any,
        *,
        columns: Mapping[str, str | None] | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        sheet: str | None = None,
        header: bool = True,
        rows: str | None = None,
    ) -> int:
        """Add instances from anything that `create_task` takes, such as `ws.traces()`. Returns how many are new."""
        voting.refuse(self._record, "it takes no more instances", "Create a new task.")
        options = ReadOptions(
            columns=columns, encoding=encoding, delimiter=delimiter, sheet=sheet, header=header, rows=rows
        )
        incoming = instances.read(source, options)
        with self._up_to_date() as (db, task):
            added = instances.add(db, task, incoming)
            incoming.images.save(self._store.folder, incoming.rows)
            return added

    def next(self, annotator: str, *, resume: bool = False) -> Example | None:
        """Assign an instance that this annotator has not had. None when the task is paused or has none left for them.

        With `resume`, an instance that they were given and have neither labelled nor skipped comes first.
        """
        with self._taking_labels() as (db, task):
            annotator = spelling_in(db, task.key, annotator)
            position = None if task.paused else assigning.assign(db, task, annotator, resume)
            return None if position is None else tasks.instances(db, task.key, position)[0].example()

    def skip(self, instance_id: str | Example, annotator: str) -> None:
        """Give an assignment back, for others to take."""
        with self._up_to_date() as (db, task):
            position = stored_position(db, task, instance_id)
            tasks.set_assignment(db, task.key, position, spelling_in(db, task.key, annotator), None)

    def submit(self, instance_id: str | Example, annotator: str, labels: Mapping[str, Any]) -> None:
        """Store an annotator's labels, by schema, in place of any they gave before. It needs no assignment."""
        checked = self._checked(labels)
        with self._taking_labels() as (db, task):
            stored_labels.put(db, task.key, _label_rows(db, task, instance_id, annotator, checked), whole=True)

    def settle(self, instance_id: str | Example, annotator: str, labels: Mapping[str, Any]) -> None:
        """Decide an instance's labels, by schema, whatever the votes. The votes and the agreement stay as they are."""
        voting.refuse(self._record, "every vote counts and there is nothing to settle")
        checked = self._checked(labels)
        with self._up_to_date() as (db, task):
            stored_labels.settle(db, task.key, _label_rows(db, task, instance_id, annotator, checked))

    def import_labels(
        self,
        source: Source,
        *,
        columns: Mapping[str, str | None] | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        sheet: str | None = None,
        header: bool = True,
        rows: str | None = None,
    ) -> int:
        """Store labels from a frame or file of `instance_id, annotator, schema, label`, all or none.

        Returns how many. The options are those of `Dataset.append`.
        """
        with self._up_to_date() as (db, task):
            positions, people = tasks.positions(db, task.key), Annotators(stored_labels.annotators(db, task.key))
        options = ReadOptions(
            columns=columns, encoding=encoding, delimiter=delimiter, sheet=sheet, header=header, rows=rows
        )
        fields = Fields(source, options, label_import.COLUMNS)
        found = label_import.read_labels(fields, task, positions, people)
        if found:
            with self._taking_labels() as (db, task):
                stored_labels.put(db, task.key, found, whole=False)
        warn(*fields.table.warnings)
        return len(found)

    def pause(self) -> None:
        """Stop new assignments. Labels can still be submitted."""
        with self._up_to_date() as (db, task):
            tasks.update(db, task.key, "paused", True)

    def resume(self) -> None:
        with self._up_to_date() as (db, task):
            tasks.update(db, task.key, "paused", False)

    def progress(self, *, by: str = "instance") -> pd.DataFrame:
        """Frame: `instance_id, source, ingested, num_annotators, saturated`; by `annotator`, `annotator, labelled,
        assigned`."""
        check_choice("by", by, ("instance", "annotator"))
        with following.current(self._store, lambda one: one.key == self._key) as db:
            task = tasks.get(db, self._key)
            return (tasks.instance_progress if by == "instance" else tasks.annotator_progress)(db, task).to_pandas()

    def labels(self) -> pd.DataFrame:
        """Every label, in the frame that `import_labels` takes."""
        frame = self._votes().given
        return frame.assign(label=frames.column([values.decode(text) for text in frame["label"].tolist()]))

    def consensus(self, method: str = "majority") -> pd.DataFrame:
        """Frame: `instance_id, schema, label, votes, total, tied`. A tie has no label. `method` may be
        `dawid_skene`. A settled label counts under either."""
        found = self._votes().answers(self._record.schemas.values(), method)
        return frames.from_rows(found, list(Consensus._fields))

    def disagreements(self) -> pd.DataFrame:
        """Frame, ties first: `instance_id, schema, labels, label, tied, settled_by`. `labels` is by annotator."""
        return frames.from_rows(self._votes().disagreements(self._record.schemas.values()), list(Disagreement._fields))

    def agreement(self) -> pd.DataFrame:
        """Frame of Krippendorff's alpha: `schema, alpha`. Ratings count as intervals, and free text has none."""
        given = self._votes().given
        rows = ((name, agreement.alpha(given, schema)) for name, schema in self._record.schemas.items())
        return frames.from_rows(rows, ["schema", "alpha"])

    def check_judge(
        self, experiment: Experiment | Comparison, metric: str, *, schema: str | None = None, positive: Any = None
    ) -> judging.JudgeCheck:
        """Set a judge's scores against the majority labels. `positive` is the label, or labels, that mean a pass.

        For a vote, give the Comparison and the name of the judge's preference. The means are then win rates.
        """
        names.check_text("metric", metric)
        if self._record.is_vote and isinstance(experiment, Comparison):
            find_schema(self._record, schema or next(iter(self._record.schemas)))
            if positive is not None:
                voting.refuse(self._record, "no label is a pass", "Remove positive=.")
            with self._store.read() as db:
                task = tasks.get(db, self._key)
            checked = vote_checking.check(self._store, task, experiment, metric)
        else:
            voting.refuse(self._record, "check_judge needs their Comparison", "Give what ws.judge_pairs returned.")
            checked = self._check_scores(experiment, metric, schema, positive)
        warn(*checked.warnings)
        return checked

    def _check_scores(self, experiment: object, metric: str, schema: str | None, positive: Any) -> judging.JudgeCheck:
        if not isinstance(experiment, Experiment):
            raise InvalidInputError(f"check_judge needs the Experiment that the judge scored, not {experiment!r:.60}.")
        question, rows, agreed = self._majority(schema)
        return judging.check(
            scores_of(experiment),
            metric,
            schema=question,
            positive=positive,
            instances=rows,
            labels=agreed,
            in_random_order=self._record.sampled_experiment is not None,
        )

    def _human_scores(self, schema: str | None, positive: Any) -> HumanScores:
        voting.refuse(self._record, "its votes are a metric already", "Compare the experiments to read it.")
        question, rows, agreed = self._majority(schema)
        return scoring.of_outputs(question, positive, rows, agreed)

    def _majority(self, schema: str | None) -> tuple[Schema, list[Row], dict[str, Any]]:
        """The question, the instances, and each labelled one's answer by its id."""
        question = find_schema(self._record, schema or next(iter(self._record.schemas)))
        agreed = {one.instance_id: one.label for one in self._votes().answers([question], "majority")}
        with self._store.read() as db:
            return question, tasks.instances(db, self._key), agreed

    @contextmanager
    def _taking_labels(self) -> Iterator[tuple[Db, TaskRecord]]:
        with self._up_to_date() as (db, task):
            if task.is_vote:
                voting.experiments_of(db, task)  # a vote that would count for nothing is refused
            yield db, task

    @contextmanager
    def _up_to_date(self) -> Iterator[tuple[Db, TaskRecord]]:
        with self._store.write() as db:
            task = tasks.get(db, self._key)
            following.follow(db, task)
            yield db, task

    def _checked(self, labels: Mapping[str, Any]) -> dict[str, str]:
        """Each label as JSON, under its schema's own spelling."""
        checked: dict[str, str] = {}
        for name, label in labels.items() if isinstance(labels, Mapping) else ():
            if label is not None:
                schema = find_schema(self._record, name)
                checked[schema.name] = values.canonical(schema.label(label))
        if not checked:
            raise InvalidInputError(f"Give at least one label, by schema: {markup.shorten(str(self.schemas), 200)}.")
        return checked

    def _votes(self) -> Votes:
        with self._store.read() as db:
            return Votes.load(db, tasks.get(db, self._key).key)

    def __repr__(self) -> str:
        return f"<Task {self.name!r}, {markup.count(len(self._record.schemas), 'schema')}>"

    def _repr_html_(self) -> str:
        progress = self.progress()
        done = f"{int(progress['saturated'].sum()):,} of {markup.count(len(progress), 'instance')} fully labelled"
        schemas = {name: ", ".join(map(str, one.options)) or "free text" for name, one in self._record.schemas.items()}
        return markup.card(
            self.name, markup.muted(done + " · paused" * self.paused), markup.facts(schemas), kind="Task"
        )


def _label_rows(
    db: Db, task: TaskRecord, instance: str | Example, annotator: str, labels: dict[str, str]
) -> list[LabelRow]:
    annotator = spelling_in(db, task.key, annotator)
    position = stored_position(db, task, instance)
    return [LabelRow(position=position, annotator=annotator, schema=name, label=text) for name, text in labels.items()]
