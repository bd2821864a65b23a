"""The rows that every benchmark yields, printed as a Markdown table."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    target: str = ""
    met: bool | None = None  # None where there is no target


def main(*benchmarks: Callable[[bool], Iterator[Row]]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true", help="smaller samples, for a first look")
    quick = parser.parse_args().quick
    print("| Work | Measured | Target | Met |\n|---|---|---|---|")
    for measure in benchmarks:
        for row in measure(quick):
            met = {True: "yes", False: "**no**", None: ""}[row.met]
            print(f"| {row.work} | {row.measured} | {row.target} | {met} |", flush=True)
