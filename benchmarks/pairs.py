"""The public sets of prompts and responses, and their splits."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.tables import MissingTable
from skprior.relevance import shuffle_prompts

TEXTS = ["prompt", "response"]
KNOWN, IN_GROUP = "known prompts", "known, within a group"
# Mismatches for each response. More than one only steadies the figures.
_N_SHUFFLES = 5


class Exam(NamedTuple):
    """Matching pairs and their mismatches, weighted so that the classes count equally."""

    X: pd.DataFrame
    y: NDArray

    @classmethod
    def of(cls, rows: pd.DataFrame, sections: pd.Series | None = None) -> "Exam":
        X, y = shuffle_prompts(
            rows[TEXTS], sections=sections, n_shuffles=_N_SHUFFLES, random_state=0
        )
        # With each response's rows together, an encoder reads it once.
        order = np.arange(len(y)).reshape(-1, len(rows)).T.ravel()
        return cls(X.iloc[order], y[order])

    @property
    def weights(self) -> NDArray:
        return np.where(self.y, _N_SHUFFLES, 1)


class Corpus(NamedTuple):
    """``rows`` is the whole file."""

    rows: pd.DataFrame
    train: pd.DataFrame
    exams: dict[str, Exam]


def load(folder: Path, name: str) -> Corpus:
    """SemEval has official splits. The others hold out a quarter of their prompts."""
    file = "semeval2013_student_answers" if name == "semeval" else name
    if not (path := folder / "text" / f"{file}.csv.gz").exists():
        raise MissingTable(f"text/{path.name} is not in the data folder")
    rows = pd.read_csv(path, keep_default_na=False)
    if name != "semeval":
        is_unseen = rows.prompt.map(lambda text: zlib.crc32(text.encode()) % 4 == 0)
        return Corpus(rows, rows[~is_unseen][TEXTS], {"unseen prompts": Exam.of(rows[is_unseen])})

    train, known = (rows[rows.split == split] for split in ("train", "test-unseen-answers"))
    unseen = rows[~rows.prompt.isin(train.prompt)]
    grouped = known[known.groupby("group").prompt.transform("nunique") > 1]
    exams = {KNOWN: Exam.of(known), IN_GROUP: Exam.of(grouped, grouped.group)}
    for kind in ("questions", "domains"):
        exams[f"unseen {kind}"] = Exam.of(unseen[unseen.split == f"test-unseen-{kind}"])
    return Corpus(rows, train[TEXTS], exams)
