"""Evaluate prompts, models and agents inside Jupyter."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalnb import errors, evaluators
    from evalnb.annotation import JudgeCheck, Task
    from evalnb.candidates import Agent, Prompt, candidate
    from evalnb.comparison import Comparison, Gate, Ranking, compare, rank
    from evalnb.datasets import Dataset, Preview, Snapshot
    from evalnb.evaluators import evaluator
    from evalnb.experiments import EarlyStop, Estimate, Experiment, Progress, Usage
    from evalnb.images import image
    from evalnb.models import ChatModel
    from evalnb.optimizing import Optimization
    from evalnb.records import Change, Example, Export, Output, Score, Trace, Version
    from evalnb.sample import sample_file
    from evalnb.traces import Ingestion
    from evalnb.transfer import Transfer
    from evalnb.workspace import Workspace

__version__ = "0.2.0"
__all__ = [
    "Agent",
    "Change",
    "ChatModel",
    "Comparison",
    "Dataset",
    "EarlyStop",
    "Estimate",
    "Example",
    "Experiment",
    "Export",
    "Gate",
    "Ingestion",
    "JudgeCheck",
    "Optimization",
    "Output",
    "Preview",
    "Progress",
    "Prompt",
    "Ranking",
    "Score",
    "Snapshot",
    "Task",
    "Trace",
    "Transfer",
    "Usage",
    "Version",
    "Workspace",
    "candidate",
    "compare",
    "errors",
    "evaluator",
    "evaluators",
    "image",
    "rank",
    "sample_file",
]

# Searched in order, lightest first. Loading on first use keeps pandas and DuckDB out of `evalnb --help`.
_HOMES = (
    "sample",
    "images",
    "records",
    "models",
    "candidates",
    "evaluators",
    "datasets",
    "experiments",
    "comparison",
    "transfer",
    "traces",
    "annotation",
    "optimizing",
    "workspace",
)


def __getattr__(name: str) -> Any:
    if name in ("errors", "evaluators", "widgets"):
        return importlib.import_module(f"evalnb.{name}")
    if name in __all__:
        modules = (importlib.import_module(f"evalnb.{home}") for home in _HOMES)
        globals()[name] = found = next(getattr(module, name) for module in modules if name in module.__all__)
        return found
    raise AttributeError(f"module 'evalnb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
