"""evalnb compare and evalnb rank"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated

import typer

import evalnb
from evalnb.cli import logs
from evalnb.cli.common import AsJson, Folder, gate_code, say, show
from evalnb.errors import InvalidInputError, explain, warn


def _worded(
    text: str, warnings: Iterable[str], wordings: Mapping[str, str], written: Callable[[str], str] = str
) -> str:
    """`text` with its warnings' remedies in the command line's terms. `written` is how it holds a warning."""
    for warning in warnings:
        text = text.replace(written(warning), written(explain(warning, wordings)))
    return text


def compare(
    context: typer.Context,
    experiments: Annotated[list[str], typer.Argument(help="Ids, names or other tools' logs, the baseline first.")],
    metrics: Annotated[list[str] | None, typer.Option("--metric", help="Default: all that they share.")] = None,
    cluster: Annotated[str | None, typer.Option(help="A column whose equal values mark related examples.")] = None,
    errors: Annotated[str, typer.Option(help="exclude or worst.")] = "exclude",
    alpha: float = 0.05,
    attempts: Annotated[str | None, typer.Option(help="Allow for this many tries, or for all that are stored.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write the report here: HTML, or a workbook if .xlsx.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Write a summary for a pull request here.")] = None,
    gates: Annotated[
        list[str] | None,
        typer.Option(
            "--gate", help="A metric to gate on; may be repeated. The worst exits 0 for pass, 1 for fail, else 3."
        ),
    ] = None,
    margin: Annotated[float, typer.Option(help="The loss that the gate allows, such as 0.02.")] = 0,
    max_errors: Annotated[int, typer.Option(help="The failed results that the gate allows.")] = 0,
    max_losses: Annotated[
        int | None, typer.Option(help="Gate with no statistics: how many examples may get worse.")
    ] = None,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Compare experiments with a baseline. Bad usage exits 2."""
    from evalnb.display.verdicts import markdown_text
    from evalnb.formats.files import write_text

    if not gates and (margin or max_errors or max_losses is not None):
        raise InvalidInputError(
            "--margin, --max-errors and --max-losses belong to a gate.", "Name its metric with --gate."
        )
    logs.check_not_overwritten("--report", report)
    logs.check_not_overwritten("--markdown", markdown)
    chosen = context.with_resource(logs.chosen(experiments, workspace))
    tries = int(attempts) if attempts and attempts.isdecimal() else attempts
    comparison = evalnb.compare(
        *chosen.experiments, metrics=metrics or None, cluster=cluster, errors=errors, alpha=alpha, attempts=tries
    )
    decided = {
        metric: comparison.gate(metric, margin=margin, max_errors=max_errors, max_losses=max_losses)
        for metric in gates or ()
    }
    if report:
        comparison.export(report)
    if markdown:
        headlines = (f"**Gate on {markdown_text(metric)}: {gate.status}**" for metric, gate in decided.items())
        write_text(
            markdown,
            "\n\n".join(
                [*headlines, _worded(comparison.to_markdown(), comparison.warnings, chosen.wordings, markdown_text)]
            ),
        )
    if as_json:
        show(comparison.to_frame(), True)
        warn(*(explain(warning, chosen.wordings) for warning in comparison.warnings))
    else:
        if chosen.are_logs:  # whose runs were not named on the command line
            say(f"The baseline is {comparison.baseline.name}.")
        say(_worded("\n\n".join(map(str, [comparison, *decided.values()])), comparison.warnings, chosen.wordings))
    raise typer.Exit(gate_code(gate.status for gate in decided.values()))


def rank(
    context: typer.Context,
    experiments: Annotated[list[str], typer.Argument(help="Two or more ids, names or other tools' logs.")],
    metric: Annotated[str | None, typer.Option(help="Default: the first that they share.")] = None,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Order experiments on one metric, and say which are tied for best."""
    from evalnb.comparison import leaderboard_of
    from evalnb.display import leaderboard

    chosen = context.with_resource(logs.chosen(experiments, workspace))
    if len(chosen.experiments) < 2:
        raise InvalidInputError("A ranking takes two or more experiments.", "See evalnb experiments list.")
    ranking = evalnb.rank(*chosen.experiments, metric=metric)
    if as_json:
        show(ranking.to_frame(), True)
    else:
        say(leaderboard.text(leaderboard_of(ranking)))
    warn(*(explain(warning, chosen.wordings) for warning in ranking.warnings))
