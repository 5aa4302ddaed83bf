"""What a dump or a load did."""

from __future__ import annotations

from dataclasses import dataclass, field

from evalnb import markup


@dataclass(repr=False)
class Transfer:
    """How much a dump holds, or a load added. `continued` counts the experiments that gained further results."""

    datasets: int = 0
    versions: int = 0
    experiments: int = 0
    warnings: list[str] = field(default_factory=list)
    verdicts: int = 0  # of preferences
    prompt_versions: int = 0
    continued: int = 0

    def __str__(self) -> str:
        counts = {"dataset": self.datasets, "version": self.versions, "experiment": self.experiments}
        counts |= {"verdict": self.verdicts} if self.verdicts else {}
        counts |= {"prompt version": self.prompt_versions} if self.prompt_versions else {}
        further = [f"further results of {markup.count(self.continued, 'experiment')}"] if self.continued else []
        return ", ".join([*(markup.count(number, noun) for noun, number in counts.items()), *further])

    def __repr__(self) -> str:
        return f"<Transfer of {self}>"

    def _repr_html_(self) -> str:
        return markup.card(str(self), markup.notes(self.warnings), kind="Transfer")
