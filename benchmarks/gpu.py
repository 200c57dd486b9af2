"""Time training on a CUDA device, and print the results as a Markdown table.

Every call that is timed ends by reading its result on the host, so none returns early.
"""

import sys
from collections.abc import Iterator
from functools import partial

import torch
from sklearn.base import is_classifier

import skprior
from benchmarks import same_work
from benchmarks.rows import Target
from benchmarks.timing import best_times, make_rows

_LEAST_SPEED = Target(low=20)


def against_skorch(device: str, n_epochs: int) -> str:
    """The same work as a loop of skorch nets, on the same device."""
    X, y = make_rows(same_work.N_ROWS)
    ways = (same_work.ensemble, same_work.skorch_loop)
    calls = {way: partial(way, X, y, n_epochs, device) for way in ways}
    ours, loop = best_times(calls, rounds=2).values()
    speed = f"{loop / ours:.1f} ({_LEAST_SPEED.judge(loop / ours)})"
    return f"| same work, {n_epochs} epochs | {ours:.2f} | skorch loop {loop:.2f} | {speed} |"


def against_the_cpu(device: str, n_rows: int) -> Iterator[str]:
    """Default fits, from the raw table to the calibrated model."""
    for name in skprior.estimators.__all__:
        models = [getattr(skprior, name)(device=on, random_state=0) for on in (device, "cpu")]
        rows = make_rows(n_rows, has_classes=is_classifier(models[0]))
        calls = {model: partial(model.fit, *rows) for model in models}
        ours, cpu = best_times(calls, rounds=2 if n_rows < 10_000 else 1).values()
        yield f"| `{name}`, {n_rows:,} rows | {ours:.2f} | CPU {cpu:.2f} | {cpu / ours:.1f} |"


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a CUDA device, and torch finds none.")
    threads = torch.get_num_threads()
    print(f"{torch.cuda.get_device_name()}, {threads} CPU threads, torch {torch.__version__}.\n")
    print("| fit | GPU (s) | other (s) | speed over the other |\n| --- | --- | --- | --- |")
    for n_epochs in (5, 20):
        print(against_skorch("cuda", n_epochs), flush=True)
    for n_rows in (1_000, 30_000):
        for line in against_the_cpu("cuda", n_rows):
            print(line, flush=True)


if __name__ == "__main__":
    main()
