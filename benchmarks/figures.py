"""Printing tables and saving plots for the docs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def new_plot(xlabel: str, ylabel: str) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(7, 3.6), layout="constrained").add_subplot(xlabel=xlabel, ylabel=ylabel)


def save_plot(axes: Any, name: str) -> None:
    axes.legend()
    axes.figure.savefig(ROOT / "docs/images" / f"{name}.png", dpi=110, metadata={"Software": None})
