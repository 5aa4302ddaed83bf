"""Operations in any order keep the five rules.

Nothing paid for disappears, every view tells the same story, an action changes only what it names, spending is counted
and capped, and what cannot be read is an error and not a score.

To add an operation, write a `@rule` in one of the classes below, or in a new one among the bases of `FiveRules`. One
that may call a model goes through `start` or `perform`. After any other, every experiment must be as it was.
"""

from contextlib import suppress
from functools import partial

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule
from support import logs
from support.five_rules.knowledge import Known, KnownCache
from support.five_rules.machine import Machine
from support.five_rules.service import ROUTES, ROWS, Crash, Trouble, rows, troubles

import evalnb
from evalnb.errors import ConflictError, InvalidInputError
from evalnb.experiments import foreseeing

picks = st.integers(0, 100)
caps = st.none() | st.integers(2, 12)
routes = st.sampled_from(ROUTES)
caching = st.sampled_from([True, True, False])
repeats = st.integers(1, 2)
winners = st.sampled_from(["first", "second", "tie"])


class Running(Machine):
    @initialize(route=routes, trouble=troubles, cap=caps)
    def first_run(self, route, trouble, cap):
        self.start(Known(route, cap), trouble, cache=True)

    @rule(route=routes, trouble=troubles, cap=caps, repetitions=repeats, cache=caching)
    def run(self, route, trouble, cap, repetitions, cache):
        self.start(Known(route, cap), trouble, cache=cache, repetitions=repetitions)

    @rule(number=picks, trouble=troubles, cap=caps, cache=caching)
    def reuse(self, number, trouble, cap, cache):
        earlier, source = self.pick(number)
        first = earlier.to_frame().query("repetition == 0").dropna(subset="output")
        now = self.ws.dataset("d").read().to_frame()
        same_inputs = first[first["n"].isin(now["n"])]
        same_rows = same_inputs[same_inputs["expected_output"].isin(now["expected_output"])].dropna(subset="llm_judge")
        known = Known(source.route, cap, outputs=set(same_inputs["output"]), judged=set(same_rows["output"]))
        self.start(known, trouble, cache=cache, reuse=earlier)

    @rule(number=picks, trouble=troubles, cache=caching)
    def resume(self, number, trouble, cache):
        exp, known = self.pick(number)
        if "max_cost" in (exp.stop_reason or ""):
            known.cap = None
        candidate = None if known.is_rescore else self.service.candidate(known.route)
        self.perform(exp.name, known, trouble, lambda **common: exp.resume(candidate, **common), cache=cache)

    @rule(number=picks, trouble=troubles, cap=caps, cache=caching)
    def rescore(self, number, trouble, cap, cache):
        earlier, source = self.pick(number)
        if not source.outputs:
            return
        name, known = self.fresh("run"), Known(source.route, cap, is_rescore=True, outputs=set(source.outputs))
        self.perform(
            name, known, trouble, lambda **common: earlier.rescore(name=name, max_cost=cap, **common), cache=cache
        )
        assert self.service.answered == []


class Caching(Machine):
    @rule(repetitions=repeats, cache=caching)
    def run_as_estimated(self, repetitions, cache):
        service, known = self.service, Known("prompt", cap=None)
        service.begin(Trouble())
        options = {"evaluators": service.evaluators("prompt"), "repetitions": repetitions, "cache": cache}
        estimate = self.ws.estimate(self.ws.dataset("d"), service.candidate("prompt"), **options)
        assert service.bill == 0, "an estimate made a call"
        self.start(known, Trouble(), cache=cache, repetitions=repetitions)
        assert estimate.calls == known.paid + known.saved == 2 * ROWS * repetitions
        if not self.cache.is_damaged:
            assert estimate.cached == known.saved
            assert estimate.cost == known.paid

    @precondition(lambda self: self.cache.kept)
    @rule()
    def clear_the_cache(self):
        self.ws.clear_cache()
        self.cache = KnownCache()
        self.run_as_estimated(repetitions=1, cache=True)

    @precondition(lambda self: self.cache.kept)
    @rule(damage=st.sampled_from(["other answers", "other verdicts", "cut short", "overwritten"]))
    def damage_the_cache(self, damage):
        path = self.ws.path / "cache.sqlite"
        content = path.read_bytes()
        damaged = {
            "other answers": content.replace(b" #", b" !"),
            "other verdicts": content.replace(b": true", b":false"),
            "cut short": content[: len(content) // 2],
            "overwritten": b"no database" * 100,
        }
        path.write_bytes(damaged[damage])
        self.cache.is_damaged = True
        self.run_as_estimated(repetitions=1, cache=True)


class Curating(Machine):
    @rule(row=rows, column=st.sampled_from(["n", "expected_output"]))
    def edit_the_dataset(self, row, column):
        self.ws.dataset("d").update({f"n{row}": {column: 100 + next(self.serial)}})

    @rule(number=picks, row=rows, cap=caps)
    def correct_a_reference_as_foreseen(self, number, row, cap):
        earlier, source = self.pick(number)
        frame, dataset = earlier.to_frame(), self.ws.dataset("d")
        if not source.outputs or not frame["n"].isin(dataset.read().to_frame()["n"]).all():
            return
        self.service.begin(Trouble())
        outlook = foreseeing.of_rescoring([earlier], [self.service.evaluators(source.route)], correcting=f"n{row}")
        assert self.service.bill == 0, "a forecast made a call"
        dataset.update({f"n{row}": {"expected_output": 100 + next(self.serial)}})
        kept = frame[frame["expected_output"].isin(dataset.read().to_frame()["expected_output"])]
        judged, name = set(kept.dropna(subset="llm_judge")["output"]), self.fresh("run")
        known = Known(source.route, cap, is_rescore=True, outputs=set(source.outputs), judged=judged)
        self.perform(
            name, known, Trouble(), partial(earlier.rescore, as_of="latest", name=name, max_cost=cap), cache=False
        )
        if source.route != "function":
            assert known.paid == min(outlook.estimate.calls, cap or outlook.estimate.calls)


class Preferring(Machine):
    @precondition(lambda self: len(self.known) > 1)
    @rule(number=picks, trouble=troubles, cap=caps)
    def judge_pairs(self, number, trouble, cap):
        pair, service = [self.pick(number + step)[0] for step in (0, 1)], self.service
        service.begin(trouble)
        with suppress(KeyboardInterrupt, Crash, InvalidInputError):  # they may share no output
            self.ws.judge_pairs(*pair, judge=evalnb.evaluator(version=1)(service.prefer), max_cost=cap, progress=False)
        asked = {(frozenset(one.name for one in pair), *outputs) for outputs in service.preferred}
        assert len(asked) == len(service.preferred)
        assert not asked & self.preferred, "a pair was paid for twice"
        assert service.bill <= (cap or service.bill), "the cap was passed"
        self.preferred |= asked
        self.paid_for_pairs += service.bill

    @precondition(lambda self: len(self.known) > 1)
    @rule(number=picks, row=rows, winner=winners)
    def record_a_preference(self, number, row, winner):
        first, second = (self.pick(number + step)[0].id for step in (0, 1))
        name, verdict = self.fresh("given"), {"example_id": f"n{row}", "first": first, "second": second}
        with pytest.raises(InvalidInputError):
            self.ws.record_preferences([verdict | {"winner": winner}, verdict | {"winner": "neither"}], name="refused")
        for said in ("tie", winner):
            self.ws.record_preferences([verdict | {"winner": said}], name=name)
        self.given[name] = winner

    @precondition(lambda self: len(self.known) > 1)
    @rule(number=picks, winner=winners)
    def vote(self, number, winner):
        pair, name = [self.pick(number + step)[0] for step in (0, 1)], self.fresh("votes")
        self.service.begin(Trouble())
        with suppress(InvalidInputError):  # they may share no output
            self.ws.create_task(name, pair)
        if name in set(self.ws.tasks()["name"]):
            task = self.ws.task(name)
            task.submit(task.next("tester"), "tester", {"winner": winner})
            self.given[name] = winner
            assert evalnb.compare(*pair, metrics=name).preferences(name)["winner"].tolist() == [winner]
        assert self.service.bill == 0, "a vote made a call"

    @invariant()
    def no_verdict_is_lost(self):
        if self.given:
            held = self.ws.sql("SELECT name, winner FROM preferences WHERE name != 'preference'")
            assert sorted(zip(held["name"], held["winner"], strict=True)) == sorted(self.given.items())
        if self.paid_for_pairs:
            paid, given = self.ws.sql("SELECT sum(cost), count(winner) FILTER (cost > 0) FROM preferences").iloc[0]
            assert paid == self.paid_for_pairs
            assert given == len(self.preferred)


class Labelling(Machine):
    @rule(number=picks)
    def make_labels_a_metric(self, number):
        earlier, source = self.pick(number)
        if not source.outputs:
            return
        name, schema = self.fresh("run"), self.fresh("label")
        task = self.ws.create_task(name, earlier, schemas={schema: ["good", "bad"]})
        task.submit(task.next("tester"), "tester", {schema: "good"})
        self.service.begin(Trouble())
        labelled = earlier.with_labels(task, schema=schema, positive="good", name=name)
        assert self.service.bill == 0, "adding labels made a call"
        assert (labelled.status == "completed") == (earlier.status == "completed")
        assert labelled.to_frame()[schema].dropna().tolist() == [1]
        outputs, judged = set(source.outputs), set(source.judged)
        self.known[name] = Known(source.route, source.cap, is_rescore=True, outputs=outputs, judged=judged)


class Confirming(Machine):
    @precondition(lambda self: len(self.known) > 1)
    @rule(number=picks, cap=caps)
    def confirm(self, number, cap):
        """Its experiments are of another dataset, and are deleted once their accounts are checked."""
        (old, first), (new, second) = (self.pick(number + step) for step in (0, 1))
        if first.route != second.route:
            return
        service, compared = self.service, evalnb.compare(old, new, metrics="contains")
        service.begin(Trouble())
        with pytest.raises(InvalidInputError, match="are among those"):
            compared.confirm(self.ws.dataset("d"))
        unseen = self.ws.create_dataset("unseen", [{"n": 1000 + n, "expected_output": "#"} for n in range(2)])
        confirmed = compared.confirm(
            unseen,
            candidates=dict.fromkeys((old.id, new.id), service.candidate(first.route)),
            evaluators=service.evaluators(first.route),
            max_cost=cap,
            concurrency=1,
            cache=False,
            progress=False,
        )
        costs = [one.usage().cost for one in confirmed.experiments]
        assert sum(costs) == service.bill
        assert max(costs) <= (cap or service.bill), "the cap was passed"
        self.ws.delete_dataset("unseen", cascade=True)


class Optimizing(Machine):
    @rule(cap=st.none() | st.integers(5, 8), most=st.integers(5, 7))
    def optimize(self, cap, most):
        """Its experiments are of other datasets, and are deleted once their accounts are checked."""
        service, parts = self.service, {"searched": 1000, "held out": 2000}
        service.begin(Trouble())
        seen, unseen = (self.ws.create_dataset(name, [{"n": n, "expected_output": "#"}]) for name, n in parts.items())

        def propose(messages):
            service.bill += 1
            return evalnb.Output(f"Take {service.bill}.", cost=1)

        def serial(output):
            return int(output.split("#")[1])

        prompt = evalnb.Prompt("{{n}}", model=lambda messages: service.answer(int(messages[-1]["content"])))
        limits = {"max_cost": cap, "max_calls": most, "progress": False}
        self.ws.optimize(prompt, seen, confirm_on=unseen, evaluators=[serial], model=propose, **limits)
        assert sum(self.ws.experiments(name, archived=True)["cost"].sum() for name in parts) == service.bill
        assert service.bill <= min(cap or most, most), "the cap was passed"
        for name in parts:
            self.ws.delete_dataset(name, cascade=True)


class Importing(Machine):
    @rule(row=rows)
    def import_a_log(self, row):
        """Its samples have the ids of the dataset's rows, and it is deleted once its accounts are checked."""
        samples = [logs.inspect_sample(f"n{n}", error={"message": "down"} if n == row else None) for n in range(ROWS)]
        path, versions = (
            logs.write_inspect(self.folder / "log.eval", samples, task="d"),
            self.ws.dataset("d").versions(),
        )
        with pytest.raises(ConflictError):
            self.ws.import_log(path, dataset="d")
        (exp,), (again,) = self.ws.import_log(path), self.ws.import_log(path)
        assert again.id == exp.id
        assert exp.summary()[["mean", "errors"]].values.tolist() == [[1, 1]]
        assert self.ws.experiments(exp.dataset)["errors"].tolist() == [1]
        assert self.ws.dataset("d").versions().equals(versions)
        self.ws.delete_dataset(exp.dataset, cascade=True)


class Storing(Machine):
    @precondition(lambda self: self.known)
    @rule(storage=st.sampled_from(["file", "sqlite"]), elsewhere=st.booleans())
    def dump_and_load(self, storage, elsewhere):
        self.ws.dump(dump := self.folder / self.fresh("dump"), storage=storage)
        if elsewhere:
            self.ws, self.cache = evalnb.Workspace(self.folder / self.fresh("workspace")), KnownCache()
        assert self.ws.load(dump).experiments == (len(self.known) if elsewhere else 0)

    @rule(storage=st.sampled_from(["file", "sqlite"]), tag=st.sampled_from([None, "prod"]))
    def share_a_prompt(self, storage, tag):
        """A colleague adds a version to ours, and neither side's is lost."""
        ours, theirs = (f"{self.fresh('Take')}\n{{{{n}}}}" for _ in range(2))
        self.ws.save_prompt("p", ours, tag=tag, note="ours")
        self.ws.dump(dump := self.folder / self.fresh("dump"), storage=storage)
        (colleague := evalnb.Workspace(self.folder / self.fresh("colleague"))).load(dump)
        colleague.save_prompt("p", theirs, note="theirs")
        colleague.dump(dump, storage=storage)
        with pytest.raises(ConflictError, match="holds 1 prompt version that"):
            self.ws.dump(dump, storage=storage)
        assert self.ws.load(dump).prompt_versions == 1
        if tag:
            self.tagged_prompt = ours
        self.prompts += [[ours, "ours"], [theirs, "theirs"]]

    @invariant()
    def no_prompt_is_lost(self):
        if self.prompts:
            held = self.ws.prompts()
            assert held[["template", "note"]].values.tolist() == self.prompts
            assert held["template"][held["tags"].map(bool)].tolist() == list(filter(None, [self.tagged_prompt]))

    @rule()
    def reopen(self):
        self.ws = evalnb.Workspace(self.ws.path)

    @rule()
    def compact(self):
        self.ws.compact()

    @rule()
    def look_read_only(self):
        seen = evalnb.Workspace(self.ws.path, read_only=True).experiments()
        assert seen.equals(self.ws.experiments())

    @rule()
    def go_on_from_a_backup(self):
        self.ws, self.cache = evalnb.Workspace(self.ws.backup(self.folder / self.fresh("backup"))), KnownCache()


class Reading(Machine):
    @rule(number=picks)
    def look_into(self, number):
        exp, _ = self.pick(number)
        frame, summary = exp.to_frame(details=True), exp.summary().set_index("metric")
        by_row = exp.slices("id", metric="llm_judge")
        assert by_row[["n", "errors"]].sum().tolist() == summary.loc["llm_judge", ["n", "errors"]].tolist()
        assert len(exp.failures("llm_judge")) == summary.loc["llm_judge", "errors"]
        assert exp.confusion()["count"].sum() == frame["accuracy"].count()
        is_whole = summary.loc["llm_judge", ["errors", "unscored"]].sum() == 0
        assert bool(exp.gate("llm_judge", at_least=0.1)) == is_whole


class FiveRules(Running, Confirming, Optimizing, Caching, Curating, Preferring, Labelling, Importing, Storing, Reading):
    pass


FiveRules.TestCase.settings = settings(max_examples=5, stateful_step_count=10)
TestFiveRules = FiveRules.TestCase
