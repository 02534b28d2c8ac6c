# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a scenario found, and its forms as text and as Markdown."""

import math
import operator
from dataclasses import dataclass, field
from typing import Sequence

Cell = str | int | float | None

COMPARISONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge}


def show(cell: Cell) -> str:
    """Three significant digits, but never an exponent."""
    if cell is None:
        return "-"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int) or cell == 0 or not math.isfinite(cell):
        return f"{cell:,.0f}"
    return f"{cell:,.{max(0, 2 - math.floor(math.log10(abs(cell))))}f}"


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]] = field(default_factory=list)

    def add(self, *cells: Cell) -> None:
        if len(cells) != len(self.columns):
            raise ValueError(f"{self.title}: {len(cells)} cells in a row")
        self.rows.append(list(cells))

    def markdown(self) -> str:
        """Padded, so that it reads as well in a terminal."""
        lines = [self.columns] + [[show(c) for c in r] for r in self.rows]
        rule = []
        for i in range(len(self.columns)):
            width = max(3, *(len(line[i]) for line in lines))
            text = any(isinstance(row[i], str) for row in self.rows)
            rule.append("-" * (width - 1) + ("-" if text else ":"))

        def pad(cell: str, dashes: str) -> str:
            align = str.rjust if dashes.endswith(":") else str.ljust
            return align(cell, len(dashes))

        lines.insert(1, rule)
        return self.title + "\n\n" + "".join(
            f"| {' | '.join(map(pad, line, rule))} |\n" for line in lines)


@dataclass
class Target:
    name: str
    value: float
    comparison: str
    limit: float
    met: bool


@dataclass
class Result:
    tables: list[Table] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)

    def table(self, title: str, columns: Sequence[str]) -> Table:
        self.tables.append(Table(title, list(columns)))
        return self.tables[-1]

    def target(self, name: str, value: float, comparison: str,
               limit: float) -> None:
        met = COMPARISONS[comparison](value, limit)
        self.targets.append(Target(name, value, comparison, limit, met))

    def markdown(self) -> str:
        verdicts = Table("Targets", ["Figure", "Measured", "Target", "Met"])
        for t in self.targets:
            verdicts.add(t.name, t.value, f"{t.comparison} {t.limit:g}",
                         "yes" if t.met else "**no**")
        return "\n".join(table.markdown()
                         for table in self.tables + [verdicts] if table.rows)
