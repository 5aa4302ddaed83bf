"""The figures at the top of a column."""

from __future__ import annotations

from typing import Any

from evalnb import markup
from evalnb.comparison.finding import Finding
from evalnb.display.numbers import SYMBOLS, Scale
from evalnb.playground.bench import Bench
from evalnb.playground.standings import Standing
from evalnb.results.progress import money

_OUTDATED = {
    "dataset": "The dataset has changed since this ran",
    "variant": "Changed since this ran",
    "scoring": "The scoring has changed since this ran",
}

_NO_REFERENCES = "These rows have no expected output. Choose a judge under “Scoring and limits”."


def head(bench: Bench, label: str, outdated: str | None) -> dict[str, Any]:
    """From memory alone, since it is asked for with every result."""
    tried, is_baseline = bench.shown(label), label == bench.columns[0]
    standing = bench.standings.get(tried) if tried and not tried.is_running else None
    lines = [markup.tag("div", _OUTDATED[outdated], css="enb-caution")] if outdated in _OUTDATED else []
    if not tried:
        lines = lines or [markup.tag("div", "Not run yet", css="enb-muted")]
    elif not standing:
        done = len(tried.answers)
        bar = markup.Markup('<progress max="{}" value="{}"></progress>').format(tried.size, done)
        lines = [markup.tag("div", f"{done:,} of {tried.size:,} done", css="enb-muted"), bar, *lines]
    else:
        is_paired = standing.baseline is bench.baseline_for(label)
        finding = standing.finding if is_paired else None
        against = _against(finding) if finding else _why_no_delta(bench, is_baseline, standing)
        doubts = [_doubt(finding)] if finding and finding.doubted_attempts else []
        doubts += [markup.tag("div", _NO_REFERENCES, css="enb-caution")] * _lacks_references(bench, standing)
        lines = [
            markup.tag("div", _score(standing), against, css="enb-standing"),
            _usage(standing, finding, bench),
            *doubts,
            *lines,
        ]
    title = markup.tag("span", label, css="enb-letter")
    return {
        "html": str(title + markup.tag("div", *lines)),
        "outdated": outdated in _OUTDATED,
        "running": bool(tried and tried.is_running),
    }


def _lacks_references(bench: Bench, standing: Standing) -> bool:
    is_unscored = not standing.summary and not standing.overview.progress.errors
    return is_unscored and not any(one.reference_outputs for one in bench.examples.values())


def _score(standing: Standing) -> markup.Markup:
    summary = standing.summary
    shown = Scale(summary.metric, summary.bounds).mean(summary.mean) if summary and summary.mean is not None else "–"
    return markup.tag("span", shown, css="enb-mean")


def _why_no_delta(bench: Bench, is_baseline: bool, standing: Standing) -> markup.Markup:
    why = "baseline" if is_baseline else f"not compared with {bench.columns[0]}" if standing.summary else "no score"
    return markup.tag("span", why, css="enb-muted")


def _against(finding: Finding) -> markup.Markup:
    if finding.mismatch or not finding.n:
        return markup.tag("span", "cannot be compared", css="enb-muted")
    scale = Scale(finding.metric, finding.bounds)
    kind = "inconclusive" if finding.doubted_attempts else finding.verdict
    delta = markup.tag("b", f"{SYMBOLS[finding.verdict]} {scale.delta(finding.delta)}", css=f"enb-{kind}")
    interval = markup.tag("span", f" ({scale.interval(finding.low, finding.high)})", css="enb-muted")
    about = f"{finding.verdict.capitalize()} against the baseline, on {markup.count(finding.n, 'row')}"
    return markup.Markup('<span title="{}">{}{}</span>').format(about, delta, interval)


def _doubt(finding: Finding) -> markup.Markup:
    return markup.tag("div", f"After {finding.doubted_attempts:,} attempts this could be luck", css="enb-caution")


def _usage(standing: Standing, finding: Finding | None, bench: Bench) -> markup.Markup:
    usage, progress = standing.overview.usage, standing.overview.progress
    facts = [
        finding and finding.verdict,
        progress.done < bench.size and f"{progress.done:,} of {bench.size:,} rows",
        progress.done > bench.size and f"on {progress.done:,} rows",
        finding and finding.n < progress.done - progress.errors and f"{finding.n:,} paired",
        progress.errors and markup.count(progress.errors, "error"),
        "cost unknown" if usage.cost is None else money(usage.cost),
        usage.cached and f"{usage.cached:,} cached",  # or a cached column would look cheaper
        usage.mean_duration is not None and f"{usage.mean_duration:.2f} s a row",
    ]
    spans = (markup.tag("span", fact) for fact in facts if fact)
    return markup.tag("div", markup.Markup(" · ").join(spans), css="enb-muted enb-usage")
