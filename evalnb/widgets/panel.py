"""The whole workflow as one widget."""

from __future__ import annotations

from evalnb import markup
from evalnb.comparison import Comparison
from evalnb.datasets import Snapshot
from evalnb.errors import InvalidInputError, check_number
from evalnb.widgets import kit
from evalnb.widgets.annotate.tab import AnnotateTab
from evalnb.widgets.compare.view import CompareView
from evalnb.widgets.datasets.tab import DatasetsTab
from evalnb.widgets.experiments.tab import ExperimentsTab
from evalnb.widgets.experiments.toolbox import Candidates, OwnEvaluators, Toolbox
from evalnb.widgets.part import Part
from evalnb.widgets.playground.tab import PlaygroundTab
from evalnb.widgets.tabs import Tabs
from evalnb.widgets.transfer import DEFAULT_UPLOAD_MB
from evalnb.workspace import Workspace

_READ_ONLY = "This workspace is read-only. You can look, compare and download, but not save or run."


class Panel(Part):
    """Five tabs: Datasets, Playground, Experiments, Compare and Annotate. Made by `ws.panel()`."""

    def __init__(
        self,
        ws: Workspace,
        *,
        dataset: str | None = None,
        version: str | None = None,
        candidates: Candidates = None,
        evaluators: OwnEvaluators = None,
        max_upload_mb: float = DEFAULT_UPLOAD_MB,
    ) -> None:
        check_number("max_upload_mb", max_upload_mb, above=True)
        if version is not None and dataset is None:
            raise InvalidInputError("Name the dataset that this version belongs to, with dataset=.")
        super().__init__(ws)
        toolbox = Toolbox(candidates, evaluators)
        own = list(toolbox.evaluators.values())
        pages = {
            "Datasets": lambda: DatasetsTab(self, max_upload_mb),
            "Playground": lambda: PlaygroundTab(self, toolbox, getattr(self.snapshot, "dataset", None)),
            "Experiments": lambda: ExperimentsTab(
                self, {"candidates": toolbox.candidates, "evaluators": own}, self._compare, max_upload_mb
            ),
            "Compare": lambda: CompareView(ws, evaluators=own, _parent=self),
            "Annotate": lambda: AnnotateTab(self, max_upload_mb, self._blind),
        }
        self._tabs = Tabs(pages, css="panel")
        self._lay_out(kit.Html(ws.read_only and markup.notes([_READ_ONLY])), self._tabs)
        datasets = self._tabs.go_to("Datasets")
        if dataset is not None:
            datasets.show_dataset(getattr(dataset, "name", dataset), version)

    @property
    def snapshot(self) -> Snapshot | None:
        """The rows on show on the Datasets tab."""
        return getattr(self._tabs.page("Datasets").part, "snapshot", None)

    @property
    def comparison(self) -> Comparison | None:
        """The comparison on show on the Compare tab."""
        return self._tabs.page("Compare").comparison

    def _load(self) -> None:
        self._tabs.go_to(self._tabs.current)

    def _blind(self, is_blind: bool) -> None:
        self._tabs.keep_alone("Annotate" if is_blind else "")

    @property
    def _can_show_runs(self) -> bool:
        return True

    def _show_runs(self, experiment_ids: list[str]) -> None:
        if len(experiment_ids) > 1:
            self._compare(experiment_ids)
        else:
            self._tabs.go_to("Experiments").show_experiment(self._ws.experiment(experiment_ids[0]))

    def _compare(self, ids: list[str]) -> None:
        self._tabs.page("Compare")._compare(ids)
        self._tabs.go_to("Compare")
