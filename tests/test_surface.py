"""Everything public is listed in surface.txt. Lines may be added, by running this file, but never removed."""

import dataclasses
import inspect
import re
import tempfile
from pathlib import Path

import pytest
import typer

import evalnb
from evalnb import errors, evaluators, widgets
from evalnb.cli.app import app
from evalnb.server.app import create_app
from evalnb.server.config import Config

LIST = Path(__file__).with_name("surface.txt")
MADE_BY_USERS = ("Workspace", "Example", "Output", "Score", "Prompt", "Agent", "ChatModel", "EarlyStop")


def parameters(name, function):
    """A line per parameter, so that adding one removes no line."""
    yield f"{name}()"
    found = [
        one
        for one in inspect.signature(function).parameters.values()
        if one.name != "self" and not one.name.startswith("_")
    ]
    for position, one in enumerate(found):
        place = {one.KEYWORD_ONLY: "keyword", one.VAR_KEYWORD: "**", one.VAR_POSITIONAL: "*"}.get(one.kind, position)
        default = "" if one.default is one.empty else "=…" if len(repr(one.default)) > 40 else f"={one.default!r}"
        yield f"{name}({place}: {one.name}{default})"


def python_names():
    for module in (evalnb, evaluators, widgets, errors):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield from (
                parameters(path, value)
                if inspect.isfunction(value) or name in MADE_BY_USERS or module is widgets
                else [path]
            )
            if inspect.isclass(value):
                own = {
                    key: item
                    for base in value.__mro__
                    if base.__module__.startswith("evalnb")
                    for key, item in vars(base).items()
                }
                own |= dict.fromkeys(value.__dataclass_fields__) if dataclasses.is_dataclass(value) else {}
                for key, item in own.items():
                    if not key.startswith("_") or key in ("__len__", "__iter__", "__getitem__"):
                        yield from parameters(f"{path}.{key}", item) if inspect.isfunction(item) else [f"{path}.{key}"]


def frames_and_views(ws):
    ds = ws.create_dataset("d", [{"q": 1, "expected_output": 1, "metadata.m": 1}])
    comparison = ws.run_all(ds, {"a": lambda: 1, "b": lambda: 2}, evaluators=[evaluators.exact_match()], progress=False)
    exp = comparison.baseline
    task = ws.create_task("t", exp, schemas={"ok": ["yes", "no"]})
    task.submit(ds.read()[0].id, "a", {"ok": "yes"})
    pages = widgets.DatasetPage(ws, "d"), widgets.ExperimentPage(ws, exp), widgets.TaskPage(ws, task)
    for one in (ws, evalnb.ChatModel("m"), evalnb.Agent(str), *pages):
        yield from (
            f"attribute {type(one).__name__}.{name}"
            for name in vars(one)
            if not name.startswith("_") and name != "comm"
        )
    calls = """ws.datasets() ws.experiments() ws.models() ws.prompts() ws.traces() ws.tasks() ds.versions()
        ds.diff("v1","v1")
        ds.append([]).conflicts ds.read().to_frame() ds.read().check() ds.read().counts("q") exp.summary()
            exp.to_frame()
        exp.to_frame(details=True) cmp.to_frame() cmp.slices("m") cmp.regressions() cmp.improvements() task.progress()
        task.progress(by="annotator") task.labels() task.consensus() task.agreement()
            task.check_judge(exp,"exact_match").confusion"""
    for call in calls.split():
        yield from (
            f"frame {call}: {column}"
            for column in eval(call, {"ws": ws, "ds": ds, "exp": exp, "cmp": comparison, "task": task})
        )
    for view, column in ws.sql(
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'main'"
    ).values:
        yield f"view {view}: {column}"


def commands(command, path="evalnb"):
    for position, one in enumerate(command.params):
        yield from (f"command {path} {name if name.startswith('-') else f'{position}:{name}'}" for name in one.opts)
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def routes(ws):
    schema = create_app(ws, Config()).openapi()
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            yield (route := f"route {method.upper()} {path}")
            yield from (f"{route} ?{one['name']}" for one in operation.get("parameters", ()) if one["in"] == "query")
    for name, shape in schema["components"]["schemas"].items():
        yield from (f"json {name}: {field}" for field in shape["properties"] if "Validation" not in name)


def surface(ws):
    return {*python_names(), *frames_and_views(ws), *commands(typer.main.get_command(app)), *routes(ws)}


@pytest.mark.slow
def test_nothing_public_has_gone_and_nothing_is_unlisted(ws):
    listed, found = set(LIST.read_text(encoding="utf-8").splitlines()), surface(ws)
    made_optional = {re.sub(r"(\(\w+: \w+)=.*", r"\1)", line) for line in found}
    assert sorted(listed - found - made_optional) == [], "released programs may rely on these"
    assert sorted(found - listed) == [], "to keep these for good, run python tests/test_surface.py"


def test_every_command_has_docs():
    page = (LIST.parents[1] / "docs/cli.md").read_text()
    names = {line.removeprefix("command ").rpartition(" ")[0] for line in commands(typer.main.get_command(app))}
    assert [name for name in names if name not in page] == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lines = surface(evalnb.Workspace(folder)) | set(LIST.read_text(encoding="utf-8").splitlines())
    LIST.write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8")
