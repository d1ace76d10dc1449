"""Print the gate's error rates as Markdown tables."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import tables
from .trials import held_out_failed, pairs_failed, read_trials

TABLES = {
    table.__name__: table
    for table in (
        tables.alarms,
        tables.power,
        tables.sizes,
        tables.fixed,
        tables.rounds,
        tables.thin,
        tables.shards,
        tables.claims,
        tables.choices,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-gate ARGS=", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; all by default")
    parser.add_argument("--effort", type=float, default=1.0, help="multiplies every number of trials")
    parser.add_argument("--trials", type=Path, metavar="CSV", help="gate these real trials instead")
    options = parser.parse_args()
    if unknown := [name for name in options.tables if name not in TABLES]:
        parser.error(f"there is no table {unknown[0]}. There are: {', '.join(TABLES)}")
    if not options.effort > 0:
        parser.error("--effort is a number above 0")
    if options.trials:
        agents = read_trials(options.trials)
        for title, study in (("one other trial", pairs_failed), ("all other trials", held_out_failed)):
            verdicts = list(study(agents))
            print(f"With {title} as the baseline, {sum(verdicts)} of {len(verdicts)} failed.")
        return
    for name in options.tables or TABLES:
        print(f"{TABLES[name].__doc__}\n")
        for index, row in enumerate(TABLES[name](options.effort)):
            print("|", " | ".join(row), "|", flush=True)
            if index == 0:
                print("|---" * len(row) + "|")
        print()


main()
