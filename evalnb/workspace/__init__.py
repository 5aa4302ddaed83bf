"""The entry point. Its methods are grouped by subject, and hand their work to the layers beneath."""

from evalnb.store.locking import waiting
from evalnb.workspace.workspace import Workspace

__all__ = ["Workspace", "waiting"]
