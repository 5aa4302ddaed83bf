"""The workspace itself."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from evalnb import markup, transfer
from evalnb.display import frames
from evalnb.errors import check_number
from evalnb.formats.files import as_path
from evalnb.runner.settings import check_cache
from evalnb.store import Store, compacting, queries
from evalnb.store.database import FILE_NAME
from evalnb.workspace.curation import CurationMethods
from evalnb.workspace.datasets import DatasetMethods
from evalnb.workspace.experiments import ExperimentMethods
from evalnb.workspace.library import LibraryMethods
from evalnb.workspace.optimizing import OptimizingMethods
from evalnb.workspace.preferences import PreferenceMethods


def _folder(path: str | os.PathLike[str] | None) -> Path:
    return as_path(path or os.environ.get("EVALNB_WORKSPACE") or "evalnb-data").resolve()


def exists(path: str | os.PathLike[str] | None) -> bool:
    """Whether opening it would find a workspace, and not make one."""
    return (_folder(path) / FILE_NAME).is_file()


class Workspace(
    DatasetMethods, ExperimentMethods, PreferenceMethods, OptimizingMethods, LibraryMethods, CurationMethods
):
    """A folder of datasets and experiments, created if need be. Any number of kernels and programs may share it.

    `path` defaults to `$EVALNB_WORKSPACE`, else `./evalnb-data`. An operation waits up to `timeout` seconds for its
    turn. With `cache`, runs do not send a model request again that was answered before. With `read_only`,
    nothing in the folder is written, so a backup or a folder without write permission opens too.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        timeout: float = 60,
        cache: bool = False,
        read_only: bool = False,
    ) -> None:
        check_number("timeout", timeout)
        check_cache(cache)
        self.path = _folder(path)
        self._store = Store(self.path, timeout, caches=bool(cache), read_only=bool(read_only))

    @property
    def read_only(self) -> bool:
        """Whether it was opened only to be looked at."""
        return self._store.read_only

    def panel(
        self,
        *,
        dataset: str | None = None,
        version: str | None = None,
        candidates: Mapping[str, Any] | Iterable[Any] | None = None,
        evaluators: Iterable[Callable[..., Any]] | None = None,
        max_upload_mb: float = 50,
    ) -> Any:
        """The whole workflow as one widget, opened on `dataset` if given. It offers your `candidates` and
        `evaluators`."""
        from evalnb.widgets import Panel

        return Panel(
            self,
            dataset=dataset,
            version=version,
            candidates=candidates,
            evaluators=evaluators,
            max_upload_mb=max_upload_mb,
        )

    def sql(self, query: str) -> pd.DataFrame:
        """Run one SELECT over the views that docs/workspace.md lists."""
        return queries.select(self._store, query).to_pandas(integer_object_nulls=True)

    def backup(self, path: str | os.PathLike[str]) -> Path:
        """Copy the whole workspace to a new folder, which opens as a workspace. Others may write meanwhile."""
        queries.backup(self._store, folder := as_path(path))
        return folder

    def compact(self) -> int:
        """Give the space of what was deleted back to the disk. Returns the number of bytes freed.

        It needs room for a second copy of what is left, and others wait meanwhile.
        """
        return compacting.compact(self._store)

    def dump(self, path: str | os.PathLike[str], *, storage: str = "file", force: bool = False) -> transfer.Transfer:
        """Make a folder a copy of the datasets, experiments and prompts, as Potato's `file` or `sqlite` store.

        Without `force`, it refuses to overwrite anything that this workspace never had.
        """
        return transfer.dump(self._store, as_path(path), storage, force)

    def load(
        self, path: str | os.PathLike[str], *, storage: str | None = None, only_new: bool = False
    ) -> transfer.Transfer:
        """Add what a dump or a Potato store has and this workspace lacks, such as the results of a resumed run.

        With `only_new`, what was deleted here stays deleted, and no tag goes back to a version that it left.
        """
        return transfer.load(self._store, as_path(path), storage, only_new)

    def __repr__(self) -> str:
        return f"<Workspace {str(self.path)!r}>"

    def _repr_html_(self) -> str:
        datasets = self.datasets()
        counts = f"{markup.count(len(datasets), 'dataset')}, {markup.count(len(self.experiments()), 'experiment')}"
        body = (
            frames.html(datasets) if len(datasets) else markup.muted("Add one with ws.panel() or ws.create_dataset().")
        )
        return markup.card(self.path.name, markup.muted(counts), body, kind="Workspace")
