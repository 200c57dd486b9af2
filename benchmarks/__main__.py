"""Run the trials that are not done yet, and print the results as a Markdown table."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from benchmarks import decisions, growth, methods, plans, quality, relevance, sizes, speech, speed
from benchmarks.journal import Figures, Journal, Trial, describe_machine
from benchmarks.methods_report import markdown_tables
from benchmarks.report import markdown_table
from benchmarks.tables import MissingTable, Tables

_ON_TABLES = vars(decisions) | vars(methods) | vars(quality) | vars(relevance) | vars(speech)


def run(trials: list[Trial], tables: Tables, journal: Journal) -> dict[Trial, Figures]:
    """The figures of every trial whose table can be had."""
    for count, trial in enumerate(trials, start=1):
        if trial in journal:
            continue
        print(f"[{count}/{len(trials)}] {trial}", file=sys.stderr)
        on_tables = _ON_TABLES.get(trial.kind)
        measure = partial(on_tables, tables) if on_tables else _on_synthetic_data(trial.kind)
        try:
            journal[trial] = measure(*trial.arguments)
        except MissingTable as reason:
            print(f"    skipped: {reason}", file=sys.stderr)
    return {trial: journal[trial] for trial in trials if trial in journal}


def _on_synthetic_data(kind: str) -> Callable[..., Figures]:
    return next(getattr(own, kind) for own in (speed, sizes, growth) if hasattr(own, kind))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="small tables only: a few minutes")
    mode.add_argument("--methods", action="store_true", help="our methods against one another")
    mode.add_argument("--decisions", action="store_true", help="the Deferrer and the metrics")
    mode.add_argument("--relevance", action="store_true", help="prompts and responses")
    mode.add_argument("--speech", action="store_true", help="word confidence and grading")
    mode.add_argument("--sizes", action="store_true", help="every call, on small and large inputs")
    parser.add_argument(
        "--data", type=Path, default="build/data", help="folder of tables (default: %(default)s)"
    )
    parser.add_argument(
        "--journal",
        type=Path,
        default="build/bench",
        help="folder of finished trials; delete it to start afresh (default: %(default)s)",
    )
    options = parser.parse_args()

    trials = next((own for name, own in plans.MODES.items() if getattr(options, name)), plans.FULL)
    with threadpool_limits(torch.get_num_threads()):
        results = run(trials, Tables(options.data), Journal(options.journal, options.data))
    print(f"{len(results)} of {len(trials)} trials, on {describe_machine()}.\n")
    is_against_boosters = trials in (plans.FULL, plans.QUICK)
    print(markdown_table(results) if is_against_boosters else markdown_tables(results))


if __name__ == "__main__":
    main()
