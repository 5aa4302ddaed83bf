"""A workspace to and from Potato's stores."""

from evalnb.transfer.dumping import dump
from evalnb.transfer.loading import load
from evalnb.transfer.outcome import Transfer

__all__ = ["Transfer", "dump", "load"]
