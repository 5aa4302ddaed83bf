"""One dataset: a header with its version, above sections that work on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import traitlets

from evalnb import markup
from evalnb.datasets import Snapshot
from evalnb.widgets import kit
from evalnb.widgets.datasets.downloading import Exports
from evalnb.widgets.datasets.examples import Examples
from evalnb.widgets.datasets.filters import Filters
from evalnb.widgets.datasets.importing import Import
from evalnb.widgets.datasets.listing import version_menu
from evalnb.widgets.datasets.staging import Staged
from evalnb.widgets.datasets.tools import Checks, Splits
from evalnb.widgets.datasets.versions import Versions
from evalnb.widgets.part import Part, Source, call
from evalnb.widgets.spotlight import Spotlight
from evalnb.widgets.tabs import Tabs
from evalnb.widgets.transfer import DEFAULT_UPLOAD_MB
from evalnb.workspace import Workspace


class DatasetPage(Part):
    """`dataset` is the Dataset, and `snapshot` the rows on show: the chosen version under the search and filters."""

    snapshot = traitlets.Instance(Snapshot, allow_none=True)

    def __init__(
        self,
        ws: Workspace,
        dataset: str,
        *,
        version: str | None = None,
        max_upload_mb: float = DEFAULT_UPLOAD_MB,
        _parent: Part | None = None,
    ) -> None:
        super().__init__(ws, _parent)
        self.dataset = ws.dataset(dataset)
        self._whole = self.dataset.read(version or "latest")
        self._is_latest, self._staged = True, Staged()
        self._deleted: Callable[[], object] = lambda: self._lay_out(kit.Html(markup.muted("Deleted.")))
        self._title, self._version = kit.Html(css="grow"), kit.select("Version")
        self._watch(lambda: self._go_to(self._version.value), self._version)
        self._filters = Filters(self, self._refilter)
        self._sections = Tabs(
            {
                "Examples": lambda: Examples(self),
                "Import": lambda: Import(self, max_upload_mb),
                "Versions": lambda: Versions(self),
                "Splits": lambda: Splits(self),
                "Checks": lambda: Checks(self),
                "Download": lambda: Exports(self),
            },
            before=self._notice.guard(self._catch_up),
        )
        self._spotlight = Spotlight()
        self._lay_out(kit.row(self._title, self._version, self._spotlight, css="lit"), self._notice, self._sections)
        self._show_version()
        self._sections.go_to("Examples")

    @property
    def version(self) -> str | None:
        """The label of the version on show."""
        return self._whole.version.label if self._whole.version else None

    @property
    def _is_editable(self) -> bool:
        """Edits that are saved together are all made on one version."""
        return self.version == self._staged.base if self._staged else self._is_latest

    @property
    def _has_edits(self) -> bool:
        return bool(self._sections.page("Examples").has_edits)

    @property
    def _holds_work(self) -> bool:
        return any(section.holds_work for section in self._sections._pages.values())

    def _load(self) -> None:
        self._go_to("latest" if self._is_latest and not self._has_edits else self.version or "latest")

    def _catch_up(self) -> bool:
        """Show the versions and tags that were made elsewhere. True if there is a new version."""
        seen = self._labels
        if version_menu(self.dataset) != seen:
            self._load()
        return len(self._labels) != len(seen)

    def _changed_meanwhile(self) -> str:
        latest = next(iter(self._labels.values()))
        return (
            f"Someone made {latest} meanwhile. Nothing is saved yet; look at what this would do now, and press again."
        )

    def _go_to(self, as_of: str = "latest") -> None:
        self._notice.say()
        self._whole = self.dataset.read(as_of)
        self._show_version()
        self._sections.go_to(self._sections.current)

    def _show_version(self) -> None:
        self._show_header()
        self._filters.offer(self._whole)
        self._narrow()

    def _narrow(self) -> None:
        options = self._filters.options()
        is_filtered = self.version and any(options.values())
        self.snapshot = self.dataset.read(self.version or "latest", **options) if is_filtered else self._whole

    def _read_call(self) -> Source:
        """The code for the rows on show."""
        return call("ds.read", self.version or "latest", **self._filters.options())

    def _refilter(self) -> None:
        self._narrow()
        self._sections.page(self._sections.current)._refilter()
        self._did("ds = " + call("ws.dataset", self.dataset.name), self._read_call() + ".to_frame()")

    def _greet(self, outcome: str, warnings: Sequence[str]) -> None:
        """For a page that takes the place of a long form, which has been scrolled to its end."""
        self._sections.page("Examples")._notice.say(outcome, warnings)
        self._spotlight.light()

    def _show_rows(self, ids: Sequence[str]) -> None:
        self._sections.go_to("Examples")
        self._filters.reset(ids)

    def _show_header(self) -> None:
        self._labels = labels = version_menu(self.dataset)
        kit.offer(kit.show(self._version, labels), labels, self.version)
        self._is_latest = self.version == next(iter(labels.values()), None)
        about = [markup.count(len(self._whole), "example"), self.dataset.description]
        older = "" if self._is_latest else markup.badge("older version" + ", read-only" * (not self._is_editable))
        name = markup.tag("div", markup.tag("span", self.dataset.name + " ", css="enb-h1"), older)
        self._title.set(name, markup.tag("div", " · ".join(filter(None, about)), css="enb-muted"))
