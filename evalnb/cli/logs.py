"""Other tools' logs in place of experiments."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import evalnb
from evalnb.cli.common import existing
from evalnb.cli.remedies import WORDINGS
from evalnb.errors import InvalidInputError

_RUN_AGAIN = "Run both on the same samples."
# The workspace is gone when the command ends, so no remedy may point into it.
_LOG_WORDINGS = WORDINGS | {
    "rescore_as_of": _RUN_AGAIN,
    "rescore_alike": "Score both in the same way.",
    "rescore_to_add": "",
    "resume_run": "Finish that run in its own tool.",
    "slice_by": "",
}


@dataclass(frozen=True)
class Chosen:
    experiments: list[evalnb.Experiment]
    wordings: dict[str, str]
    are_logs: bool = False


@contextmanager
def chosen(arguments: list[str], folder: Path | None) -> Iterator[Chosen]:
    """Experiments of the workspace; or the runs in logs, which are read into a temporary one."""
    if not (logs := _paths_among(arguments, folder)):
        yield Chosen(list(map(existing(folder).experiment, arguments)), WORDINGS)
        return
    if others := [one for one in arguments if one not in logs and not os.path.splitext(one)[1]]:
        raise InvalidInputError(
            f"{logs[0]} is a file or folder, but {others[0]} is not.",
            "To compare a log with an experiment, first take it in with evalnb experiments import.",
        )
    from evalnb.workspace.experiments import import_to_compare

    with tempfile.TemporaryDirectory(prefix="evalnb-logs-") as temporary:
        yield Chosen(import_to_compare(evalnb.Workspace(temporary), arguments), _LOG_WORDINGS, are_logs=True)


def check_not_overwritten(option: str, target: Path | None) -> None:
    """In `--report logs/*.eval`, the first log would be taken for the report's name."""
    from evalnb.formats.logs import may_be_log

    if target and os.path.isfile(target) and os.access(target, os.R_OK) and may_be_log(target):
        raise InvalidInputError(f"{option} would overwrite the log {target}.", f"Put another name after {option}.")


def _paths_among(arguments: list[str], folder: Path | None) -> list[str]:
    """An experiment may be named like a file, and then the name means the experiment."""
    from evalnb.formats.logs import SUFFIXES
    from evalnb.workspace.workspace import exists

    paths = [one for one in arguments if os.path.exists(one) or one.endswith(SUFFIXES)]
    if paths and exists(folder):
        listing = existing(folder).experiments(archived=True)
        return [one for one in paths if one not in {*listing["id"], *listing["name"]}]
    return paths
