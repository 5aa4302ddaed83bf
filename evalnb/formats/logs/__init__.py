"""The logs of other evaluation tools, read as data: nothing in one is run or fetched."""

from evalnb.formats.logs.log import Grade, Log, LoggedMetric, LoggedRun, Outcome
from evalnb.formats.logs.reading import SUFFIXES, is_log, may_be_log, read

__all__ = ["SUFFIXES", "Grade", "Log", "LoggedMetric", "LoggedRun", "Outcome", "is_log", "may_be_log", "read"]
