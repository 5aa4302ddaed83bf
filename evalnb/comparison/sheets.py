"""A comparison as the sheets of a workbook."""

from __future__ import annotations

from contextlib import suppress

import pandas as pd

from evalnb.comparison import changes, frame, warnings
from evalnb.comparison.findings import Findings
from evalnb.errors import InvalidInputError
from evalnb.formats.sheets import notes_frame
from evalnb.results.failures import check_per_example
from evalnb.results.sheets import described


def frames(findings: Findings) -> dict[str, pd.DataFrame]:
    notes = [
        ("baseline", described(findings.baseline.record)),
        *(("candidate", described(matchup.candidate.record)) for matchup in findings.matchups),
        ("alpha", findings.options.alpha),
        *(("warning", warning) for warning in warnings.every(findings)),
    ]
    return {
        "Verdicts": frame.overall(findings),
        "Notes": notes_frame(notes),
        "Regressions": _changed(findings, better=False),
        "Improvements": _changed(findings, better=True),
    }


def _per_example(findings: Findings) -> list[str]:
    found = []
    for metric in findings.metrics:
        with suppress(InvalidInputError):  # such as a macro-F1
            check_per_example(findings.baseline.grid(metric))
            found.append(metric)
    return found


def _changed(findings: Findings, *, better: bool) -> pd.DataFrame:
    wanted = [
        changes.find(matchup, metric, better=better, limit=None)
        for metric in _per_example(findings)
        for matchup in findings.matchups
    ]
    parts = []
    for found, listed in zip(wanted, changes.listed(wanted), strict=True):
        # As objects, or joining the parts would turn a column's whole numbers into floats.
        part = listed.astype(object).rename(columns={"metric": "inputs.metric"})
        part.insert(0, "metric", found.metric)
        parts.append(part)
    filled = [part for part in parts if len(part)] or parts[:1]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=["metric", "example_id"])
