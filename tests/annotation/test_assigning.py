"""Who gets which instance, against the rule written out with sets. All labels here are made up."""

import random
from collections import defaultdict

import pandas as pd
import pytest

from evalnb.store import assigning

SCHEMAS = {"tone": ["polite", "rude"], "stars": range(1, 6)}
PEOPLE = ["ann", "bo", "cy", "di"]


class Rule:
    def __init__(self, count, quota, expires):
        self.count, self.quota, self.expires = count, quota, expires
        self.labelled, self.holding, self.skipped = defaultdict(set), defaultdict(set), defaultdict(set)

    def has_room(self, n, who):
        others = (self.labelled[n] | (set() if self.expires else self.holding[n])) - {who}
        return len(others) < self.quota and who not in self.labelled[n] | self.skipped[n]

    def next(self, who, resume):
        free = [n for n in range(self.count) if self.has_room(n, who)]
        left_open = [n for n in free if resume and who in self.holding[n]]
        for n in left_open or [n for n in free if who not in self.holding[n]]:
            self.holding[n].add(who)
            return str(n)
        return None


def rows(start, stop):
    return [{"id": str(n), "text": f"Text {n}"} for n in range(start, stop)]


@pytest.mark.slow
@pytest.mark.parametrize(("quota", "expires"), [(1, False), (2, False), (2, True), (3, True)])
def test_next_follows_the_rule_through_labels_skips_and_new_instances(ws, monkeypatch, quota, expires):
    monkeypatch.setattr(assigning, "BOOKMARK_STEP", 1)
    lasts = 1e-6 if expires else 3600
    task = ws.create_task("t", rows(0, 6), schemas=SCHEMAS, annotators_per_instance=quota, expire_after=lasts)
    rule, rng = Rule(6, quota, expires), random.Random(quota + expires)
    for turn in range(1, 61):
        who, resume = rng.choice(PEOPLE), rng.random() < 0.5
        given = task.next(who, resume=resume)
        assert (given and given.id) == rule.next(who, resume)
        n, luck = int(given.id) if given and rng.random() < 0.8 else rng.randrange(rule.count), rng.random()
        if luck < 0.5:
            task.submit(str(n), who, {"tone": "rude", "stars": 2})
            rule.labelled[n].add(who)
        elif luck < 0.65:
            task.skip(str(n), who)
            rule.skipped[n].add(who)
            rule.holding[n].discard(who)
        if turn % 20 == 0:
            rule.count += task.add(rows(rule.count, rule.count + 4))


def test_an_instance_left_open_is_resumed_however_much_was_labelled_after_it(ws):
    count = 3 * assigning.BOOKMARK_STEP
    task = ws.create_task("t", rows(0, count), schemas=SCHEMAS)
    done = [n for n in range(count - 1) if n != assigning.BOOKMARK_STEP + 5]
    task.import_labels(pd.DataFrame({"instance_id": done, "annotator": "bo", "schema": "tone", "label": "rude"}))
    left_open = task.next("ann")
    assert task.next("ann").id == str(count - 1)
    assert task.next("ann", resume=True).id == left_open.id == str(assigning.BOOKMARK_STEP + 5)

    ws.delete_task("t")
    assert ws.create_task("t", rows(0, count), schemas=SCHEMAS).next("ann").id == "0"
