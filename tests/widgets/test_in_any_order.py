"""Clicking and typing anywhere in the panel, in any order, while a program changes the workspace."""

import os

import pytest
from support.driving import User
from support.wandering import Wanderer

from evalnb import widgets

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("EVALNB_TEST_WALKS", "1")))  # more, for a longer hunt
STEPS = 40


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("start", ["Examples", "Import", "Annotate", "Labelling", "Experiments", "Compare"])
def test_no_text_is_lost_and_every_message_is_true(ws, tmp_path, caplog, start, seed):
    caplog.set_level("DEBUG", "evalnb")
    wanderer = Wanderer(ws, tmp_path, start, seed)
    for _ in range(STEPS):
        faults = wanderer.step()
        walk = "\n".join(wanderer.trail)
        # ipywidgets logs what a callback raises as a warning.
        unexpected = [one for one in caplog.records if "unexpected" in one.message or one.levelname == "WARNING"]
        assert not unexpected, walk
        assert not faults.lost, walk
        assert not faults.untrue, walk
        assert not faults.in_python, walk


def test_an_evaluator_that_is_chosen_again_has_what_was_typed_for_it(ws, numbers):
    numbers()
    user = User(widgets.RunForm(ws))
    user.fill("Evaluator", "contains")
    user.fill("Substring", "refund")
    user.fill("Evaluator", "exact_match")
    user.fill("Evaluator", "contains")
    assert user.field("Substring").value == "refund"
