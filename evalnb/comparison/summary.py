"""The sentences, the table and the warnings together: as HTML, as plain text and as Markdown."""

from __future__ import annotations

from collections import Counter

from markupsafe import Markup

from evalnb import markup
from evalnb.comparison import frame, sentences, warnings
from evalnb.comparison.findings import CandidateFindings, Findings
from evalnb.display import verdicts
from evalnb.display.numbers import SYMBOLS
from evalnb.errors import listing

_METRICS_IN_A_SENTENCE = 3


def html(findings: Findings) -> Markup:
    return headlines_html(findings) + verdicts.table(frame.for_display(findings.rows)) + warnings_html(findings)


def headlines_html(findings: Findings) -> Markup:
    headlines = sentences.headlines(findings)
    if not findings.is_crowded or len(findings.metrics) <= _METRICS_IN_A_SENTENCE:
        return verdicts.headlines(headlines)
    return Markup().join(map(_folded_headline, findings.candidates, headlines))


def _folded_headline(candidate: CandidateFindings, headline: verdicts.Headline) -> Markup:
    symbol = markup.tag("span", SYMBOLS[headline.verdict], css=f"enb-{headline.verdict}")
    return markup.folded(symbol + " " + sentences.tally(candidate), markup.tag("p", headline.text))


def warnings_html(findings: Findings) -> Markup:
    leanings = Markup().join(map(markup.muted, sentences.about_verdicts(findings)))
    return leanings + markup.notes(warnings.general(findings)) + markup.notes(warnings.worse_slices(findings), "error")


def text(findings: Findings) -> str:
    headlines = "\n".join(headline.text for headline in sentences.headlines(findings))
    table = verdicts.plain_table(frame.for_display(findings.rows))
    notes = "\n".join(f"Note: {warning}" for warning in warnings.every(findings))
    return "\n\n".join(filter(None, [headlines, table, "\n".join(sentences.about_verdicts(findings)), notes])).strip()


def markdown(findings: Findings) -> str:
    headlines = [verdicts.markdown_text(headline.text) for headline in sentences.headlines(findings)]
    table = verdicts.markdown_table(frame.for_display(findings.rows))
    notes = "\n".join(f"- {verdicts.markdown_text(warning)}" for warning in warnings.every(findings))
    leanings = map(verdicts.markdown_text, sentences.about_verdicts(findings))
    return "\n\n".join([*headlines, table, *leanings, notes]).strip() + "\n"


def one_line(findings: Findings) -> str:
    baseline, *candidates = findings.labels
    counts = Counter(row.verdict for row in findings.rows)
    tally = ", ".join(f"{number} {verdict}" for verdict, number in counts.items())
    return f"{markup.shorten(listing(candidates, 3), 90)} with {baseline[:40]!r}: {tally}"
