"""What a reader must know before trusting the verdicts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from evalnb.comparison import bias, provenance, sentences
from evalnb.comparison.finding import Finding, ScaleMismatch, Slice
from evalnb.comparison.findings import Findings, left_behind
from evalnb.comparison.matchup import Matchup
from evalnb.errors import Advice, Remedy, listing, prefixed
from evalnb.markup import count, shorten
from evalnb.results.scores import RunScores
from evalnb.stats import paired

FEW_GRADED = 100
_FEW_GRADED_CAVEAT = f"with under {FEW_GRADED} examples, a graded metric's interval can miss rare large changes."
_SLICES_NAMED = 10
_RESUME = Remedy("resume_run", "Use resume.")


def every(findings: Findings) -> list[str]:
    """Hints come last, since they are only guesses."""
    return [*_facts(findings), *worse_slices(findings), *findings.hints]


def general(findings: Findings) -> list[str]:
    return [*_facts(findings), *findings.hints]


def _facts(findings: Findings) -> list[str]:
    found = list(findings.notes)
    for candidate in findings.candidates:
        found += about_candidate(candidate.matchup, candidate.rows)
    if findings.is_crowded and (few := [row.metric for row in findings.rows if _has_few_graded(row)]):
        # Said for each finding, it would bury the warnings that are about one of them.
        found = [text for text in found if not text.endswith(_FEW_GRADED_CAVEAT)]
        found.append(f"{', '.join(dict.fromkeys(few))}: {_FEW_GRADED_CAVEAT}")
    if left_out := findings.metrics_left_out:
        cause = f"Not compared, because not every experiment has them: {listing(left_out)}."
        hint = left_behind(findings.runs)
        found.append(f"{cause} {hint}" if hint else Advice(cause, Remedy("rescore_to_add", "Use rescore.")))
    if left_out := findings.preferences_left_out:
        found.append(f"Not compared, because only some candidates have verdicts on them: {listing(left_out)}.")
    if hidden := findings.preferences_hidden:
        found.append(f"The verdicts under {listing(hidden)} are not compared, because a score has taken that name.")
    return list(dict.fromkeys(found))


def worse_slices(findings: Findings) -> list[str]:
    worse = sorted((row for row in findings.scanned_slices if row.verdict == "worse"), key=lambda row: row.p_value)
    found = [
        f"{row.candidate} is worse on {row.metric} where {_condition(row.slice)}: {sentences.figures(row)}."
        for row in worse[:_SLICES_NAMED]
        if row.slice
    ]
    if unnamed := len(worse) - len(found):
        found.append(Advice(f"{unnamed:,} more slices are worse.", Remedy("slice_by", "See slices().")))
    return found


def about_candidate(matchup: Matchup, rows: Sequence[Finding]) -> Iterator[str]:
    yield from _about_pairing(matchup)
    for run in (matchup.baseline, matchup.candidate):
        yield from _about_run(run, rows)
    failures = {finding.metric: _about_failures(matchup, finding) for finding in rows}
    for finding in rows:
        for text in _about_metric(matchup, finding, failures[finding.metric]):
            # What a run lacks, it lacks on every metric, so that is said once for all that it bears on alike.
            *others, last = [name for name, own in failures.items() if own == text] or [finding.metric]
            if not others or finding.metric == others[0]:
                metrics = f"{', '.join(others)} and {last}" if others else last
                yield prefixed(f"{matchup.label}, {metrics}: ", text)


def about_scales(mismatch: ScaleMismatch) -> str:
    remedy = Remedy("rescore_alike", "Use rescore on one of them, with the other's evaluator.")
    return Advice(f"{sentences.different_scales(mismatch)}.", remedy)


def _condition(part: Slice) -> str:
    return f"{part.column} is {shorten(part.value, 80) if part.value else 'empty'}"


def _about_pairing(matchup: Matchup) -> Iterator[str]:
    name = matchup.label
    old, new = sorted((matchup.baseline.record, matchup.candidate.record), key=lambda record: record.version)
    between = f"between v{old.version} and v{new.version}"
    if changed := int(matchup.pairs.other_reference.sum()):
        code = f"ws.experiment({old.id!r}).rescore(evaluators, as_of='v{new.version}')"
        yield Advice(
            f"{name}: left out {count(changed, 'example')} whose reference changed {between}.",
            Remedy("rescore_as_of", f"To include them at no model call, use {code}."),
        )
    if changed := int(matchup.pairs.other_inputs.sum()):
        yield f"{name}: left out {count(changed, 'example')} whose inputs changed {between}. Run both on one version."
    if not matchup.shared:
        yield f"{name} and the baseline have no shared examples, so nothing was compared. Run both on the same rows."
    elif matchup.unshared:
        yield f"{name}: left out {count(matchup.unshared, 'example')} that only one of the two experiments ran."
    if matchup.unreached:
        yield f"{name}: one log ended before {count(matchup.unreached, 'example')} of the other, so no verdict is safe."
    clusters = 0 if matchup.clusters is None else len(set(matchup.clusters[matchup.comparable]))
    if 0 < clusters < paired.FEW_CLUSTERS:
        yield f"{name}: {count(clusters, 'cluster')} can settle little, and more examples help only in new clusters."


def _about_run(run: RunScores, rows: Sequence[Finding]) -> Iterator[str]:
    name = f"{run.record.name} ({run.record.id})"
    if provenance.is_forced_mixture(run):
        yield Advice(
            f"{name} took earlier results after a change, so they are a mixture.",
            Remedy("was_forced", "That was done with force=True."),
        )
    if (looks := provenance.early_looks(run)) and looks.stopped:
        lead = "So"
        if any("sequence" in finding.method for finding in rows):
            lead = f"The interval for {looks.metric} is the confidence sequence's, which allows for that;"
        yield (
            f"{name} stopped early, after {int(run.counted.sum()):,} of {run.shape[0]:,} examples. {lead} "
            "the delta tends to overstate the gap, and other intervals are approximate."
        )


def _about_failures(matchup: Matchup, finding: Finding) -> str | None:
    if not finding.failures:
        return None
    if finding.is_preference:
        return _about_failed_pairs(matchup, finding)
    own = int(matchup.scores(finding.metric).candidate.missing[matchup.comparable].sum())
    counts = f"{count(own, 'result')} failed or unfinished, and {finding.failures - own:,} of the baseline's."
    return prefixed(f"{counts} ", _effect_of_failures(matchup, finding))


def _about_failed_pairs(matchup: Matchup, finding: Finding) -> str:
    preference, grid = matchup.preferences[finding.metric], matchup.scores(finding.metric).candidate
    errors = preference.rows["error"].dropna()
    first = f" The first: {shorten(errors.iloc[0], 200).rstrip('.')}." if len(errors) else ""
    effect = "They are left out, and could not change the verdict."
    if matchup.errors == "worst":
        effect = "Each counts as a loss for the candidate, unless it is the baseline that has no output."
        if (sampled := int(grid.fillable[matchup.comparable].sum())) < finding.failures:
            effect = f"The verdicts are on a sample, which is given its share of them: {sampled:,}. {effect}"
    elif finding.verdict == "incomplete":
        again = "judge the pairs again" if preference.verdicts.judges else "get verdicts on those pairs"
        effect = f"They could change the verdict. Finish the runs, and {again}."
    return f"an output or a verdict is failed or missing for {count(finding.failures, 'pair')}.{first} {effect}"


def _about_preference(matchup: Matchup, finding: Finding, failures: str | None) -> Iterator[str]:
    if failures:
        yield failures
    if not finding.n:
        yield "no example has a verdict, so nothing was compared."
    yield from bias.warnings(matchup.preferences[finding.metric], matchup.bias(finding.metric))


def _about_metric(matchup: Matchup, finding: Finding, failures: str | None) -> Iterator[str]:
    if finding.doubted_attempts:
        luck = (
            f"{finding.doubted_attempts:,} attempts were made on these examples, and the best of so many often wins by "
            "luck. This win would not survive allowing for them."
        )
        yield Advice(luck, Remedy("confirm", "Use confirm(data) on unseen rows, or attempts='all'."))
    if finding.is_preference:
        yield from _about_preference(matchup, finding, failures)
        return
    if finding.mismatch:
        yield about_scales(finding.mismatch)
    elif cause := next(
        filter(None, (_difference_in_scoring(matchup, one) for one in _read_by(matchup, finding))), None
    ):
        yield Advice(
            f"{cause} between the runs, so the delta may be its doing.",
            Remedy("rescore_alike", "Use rescore on one of them."),
        )
    if failures:
        yield failures
    yield from _about_unscored(matchup, finding.metric)
    if not finding.n and matchup.shared:
        yield "no example has a score on both sides, so nothing was compared."
    elif finding.n and not finding.has_rows and math.isnan(finding.low) and not finding.mismatch:
        yield "leaving examples out does not show how much the difference varies, so it has no interval."
    elif _has_few_graded(finding):
        yield _FEW_GRADED_CAVEAT


def _has_few_graded(finding: Finding) -> bool:
    return finding.graded and not finding.is_pooled and 0 < finding.n < FEW_GRADED and not finding.mismatch


def _read_by(matchup: Matchup, finding: Finding) -> list[str]:
    """A user's function may read any metric."""
    shared = [name for name in matchup.baseline.metrics if name in matchup.candidate.metrics]
    return [finding.metric] if finding.has_rows else shared


def _difference_in_scoring(matchup: Matchup, metric: str) -> str | None:
    change = provenance.evaluator_change(matchup.baseline, matchup.candidate, metric)
    if change.differs:
        return "the evaluator differs"
    if change.changed_values:
        return f"what the evaluator uses ({listing(change.changed_values)}) differs"
    if change.reads_metadata and (edited := int((matchup.pairs.other_metadata & matchup.comparable).sum())):
        return f"the evaluator reads metadata, and that of {count(edited, 'example')} differs"
    return None


def _effect_of_failures(matchup: Matchup, finding: Finding) -> str:
    if finding.mismatch:
        return "They are left out of the means."
    if not finding.has_rows:
        return Advice("The function cannot score them, so they could hide any difference.", _RESUME)
    if not finding.bounds:
        return Advice("The metric has no bounds, so they could hide any difference.", _RESUME)
    if matchup.errors == "worst":
        return "They were given the worst score."
    if finding.verdict == "incomplete":
        return Advice("They could change the verdict.", Remedy("resume_run", "Use resume, or errors='worst'."))
    return "They are left out, and could not change the verdict."


def _about_unscored(matchup: Matchup, metric: str) -> Iterator[str]:
    scores = matchup.scores(metric)
    before, after = scores.baseline.unscored[matchup.comparable], scores.candidate.unscored[matchup.comparable]
    none_before, none_after = before.all(axis=1), after.all(axis=1)
    if one_sided := int((none_before != none_after).sum()):
        yield f"left out {count(one_sided, 'example')} that only one side has a score for."
    if partly := int(((before.any(axis=1) | after.any(axis=1)) & ~none_before & ~none_after).sum()):
        yield f"some repetitions of {count(partly, 'example')} have no score, so the means are of the rest."
