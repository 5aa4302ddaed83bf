"""All SQL, locking and migrations, and the journals of runs.

The modules here are functions of an open `Db`, so that a caller composes one transaction from several.
"""

from evalnb.store.connection import Db
from evalnb.store.database import Store

__all__ = ["Db", "Store"]
