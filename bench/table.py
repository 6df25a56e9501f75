"""One line of the result."""

from dataclasses import dataclass

HEADING = "| Measure | Crewdock | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    measure: str
    ours: float
    theirs: float
    unit: str
    against: str
    target: float = 1
    higher_is_better: bool = False

    def __str__(self):
        ratio = self.ours / self.theirs
        met = ratio >= self.target if self.higher_is_better else ratio <= self.target
        cells = [
            self.measure,
            f"{_figure(self.ours)} {self.unit}",
            f"{_figure(self.theirs)} {self.unit}, {self.against}",
            f"{ratio:.2f}",
            f"{'at least' if self.higher_is_better else 'at most'} {self.target:g}",
            "yes" if met else "**no**",
        ]
        return f"| {' | '.join(cells)} |"


def _figure(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
