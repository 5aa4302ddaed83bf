"""The Potato store that the server keeps current."""

import logging
import threading
from pathlib import Path

from evalnb.errors import EvalnbError
from evalnb.formats import potato, prompt_files
from evalnb.server.config import Config
from evalnb.workspace import Workspace


class Mirror:
    """Keeps a Potato store a copy of the workspace, if the config asks for one."""

    def __init__(self, ws: Workspace, config: Config) -> None:
        self._ws, self._storage = ws, config.storage if config.datasets else None
        self._folder, self._writing = config.store_path or ws.path / "eval_store", threading.Lock()
        self._seen: set[tuple[Path, int, int]] = set()
        self._load()  # a store that cannot be loaded stops the start
        self.update()

    def _files(self) -> set[tuple[Path, int, int]]:
        patterns = (potato.SQLITE_NAME, "datasets/*/*", "experiments/*", *prompt_files.FILES)
        paths = (path for pattern in patterns for path in self._folder.glob(pattern))
        return {(path, (stat := path.stat()).st_mtime_ns, stat.st_size) for path in paths}

    def _load(self) -> None:
        """Take in what someone else has put there, which a rewrite would erase."""
        if self._storage and (files := self._files()) != self._seen:
            if self._storage in potato.storages_in(self._folder):
                self._ws.load(self._folder, storage=self._storage, only_new=True)
            elif prompt_files.are_in(self._folder):
                self._ws.load(self._folder, only_new=True)
            self._seen = files

    def update(self) -> None:
        if self._storage:
            try:
                with self._writing:
                    self._load()
                    self._ws.dump(self._folder, storage=self._storage)
                    self._seen = self._files()
            except (EvalnbError, OSError) as error:  # the change itself is saved, so the request has not failed
                self._seen = set()
                logging.getLogger("uvicorn.error").error("The copy in %s is behind: %s", self._folder, error)
