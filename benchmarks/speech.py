"""Confidence in recognised words, and grading, on speechocean762."""

import tarfile
import time
import zipfile
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

import skprior
from benchmarks.journal import Figures
from benchmarks.speech_peers import arc_by_arc, isotonic, neighbours_network
from benchmarks.tables import MissingTable, Tables
from benchmarks.timing import best_times
from skprior.confidence import Lattice, label_words, read_ctm, read_slf
from skprior.confidence._arcs import Arcs
from skprior.confidence._lattice_rnn import LatticeRNN, Levels
from skprior.confidence._pieces import Part, Pieces
from skprior.grading import GradeScale, SpeechFeatures, grading_report
from skprior.metrics import normalized_cross_entropy

# Fluency is marked out of 10.
SCALE = GradeScale({"poor": 0, "weak": 4, "fair": 6, "good": 8})
_MODELS = {
    "calibrated": {"model": "calibration"},
    "RNN": {"model": "rnn"},
    "lattice": {"model": "lattice"},
    "graphemes": {"graphemes": True},
}
_RANKINGS = {
    "total variance": "total",
    "mean variance": "data",
    "variance of the mean": lambda own: own.uncertainty("variance").knowledge,
    "EPKL": lambda own: own.uncertainty("epkl").knowledge,
}


def word_confidence(tables: Tables, recogniser: str) -> Figures:
    """The talk's table, with two peers."""
    train, test = _split(_utterances(tables, recogniser))
    labels = np.concatenate(list(map(label_words, test.words, test.transcript)))
    figures = {}

    def judge(name: str, chances: np.ndarray, **more: float) -> None:
        nce = normalized_cross_entropy(labels, chances.clip(1e-4, 1 - 1e-4))
        figures[name] = {"NCE": nce, "AUROC": roc_auc_score(labels, chances), **more}

    judge("raw", np.concatenate([own.best_path().confidence for own in test.words]))
    for name, parameters in _MODELS.items():
        if name != "lattice" or not train.words.iloc[0].is_linear:
            model, start = (
                skprior.WordConfidenceEstimator(random_state=0, **parameters),
                time.perf_counter(),
            )
            model.fit(train.words, train.transcript)
            seconds = time.perf_counter() - start
            judge(name, model.predict_proba(test.words)[:, 1], fit=seconds)
    for name, peer in [("isotonic", isotonic), ("neighbours", neighbours_network)]:
        judge(name, peer(train.words, train.transcript, test.words))
    return figures


def lattice_speed(tables: Tables, n_lattices: int) -> Figures:
    """Seconds for one member's recurrent layer to read some lattices."""
    lattices = _utterances(tables, "pocketsphinx_lattices").words[:n_lattices]
    arcs = [Arcs.of(own, reads_rivals=True) for own in lattices if own.text]
    pieces = Pieces.joined([Part.of(own, own.posteriors, own.figures[:, :0]) for own in arcs])
    x, priors = (
        torch.from_numpy(pieces.figures).nan_to_num(),
        torch.from_numpy(pieces.log_posteriors),
    )
    network = LatticeRNN(x.shape[1], 12, torch.Generator().manual_seed(0))

    def by_levels() -> torch.Tensor:
        levels = Levels.of(pieces.nodes, pieces.steps, "cpu")
        return network(x, priors, levels, torch.from_numpy(pieces.best))

    calls = {"by levels": by_levels, "arc by arc": partial(arc_by_arc, network, x, priors, pieces)}
    with torch.inference_mode():
        torch.testing.assert_close(*(call() for call in calls.values()), atol=1e-4, rtol=0)
        return {name: {"s": seconds} for name, seconds in best_times(calls, rounds=2).items()}


def grading(tables: Tables, recogniser: str) -> Figures:
    """Thesis tables 7.2 and 7.3, for each utterance's fluency."""
    rows = _utterances(tables, recogniser)
    (X, X_test), (train, test) = _split(rows, _features(tables, recogniser)[0]), _split(rows)
    models = {
        "ensemble": skprior.DeepEnsembleRegressor(),
        "multi-task": skprior.DeepEnsembleRegressor(ood_weight=1),
        "one network": skprior.DeepEnsembleRegressor(n_members=1),
        "MC dropout": skprior.MCDropoutRegressor(),
        "NIW": skprior.NIWPriorNetworkRegressor(),
        "distilled": skprior.DistilledEnsembleRegressor(),
        "GP": skprior.GPRegressor(),
    }
    figures = {}
    for name, model in models.items():
        model.set_params(random_state=0).fit(X, train.fluency)
        report = partial(grading_report, model, X_test, test.fluency, SCALE)
        figures[name] = {key: value for key, value in report().items() if key != "rejection_ratio"}
        is_sure = (doubt := model.predict_uncertainty(X_test).total) <= np.quantile(doubt, 0.95)
        is_in_range = (test.fluency >= train.fluency.min()).to_numpy()
        for title, kept in [
            ("the surest 95%", is_sure),
            ("scores that training reached", is_in_range),
        ]:
            part = grading_report(model, X_test[kept], test.fluency[kept], SCALE)
            figures[name][f"correlation on {title}"] = part.correlation
        for title, ranking in list(_RANKINGS.items())[: 2 if name == "one network" else None]:
            figures[name][f"rejection ratio: {title}"] = report(uncertainty=ranking).rejection_ratio
    return figures


def feature_speed(tables: Tables, recogniser: str) -> Figures:
    """Seconds of audio that are read and described in each second."""
    seconds = _utterances(tables, recogniser).duration.sum()
    return {"SpeechFeatures": {"speed": seconds / _features(tables, recogniser)[1]}}


def _split(rows: pd.DataFrame, values: pd.DataFrame | None = None) -> list[pd.DataFrame]:
    return [(rows if values is None else values)[rows.split == own] for own in ("train", "test")]


@cache
def _utterances(tables: Tables, recogniser: str) -> pd.DataFrame:
    """With a column of each one's recognised ``words``."""
    if not (path := tables.folder / "speech" / "speechocean762.csv").exists():
        raise MissingTable(f"speech/{path.name} is not in the data folder")
    rows = pd.read_csv(path, dtype={"utterance": str, "speaker": str})
    if recogniser.endswith("lattices"):
        with (
            tarfile.open(path.with_name(f"{recogniser}.tar.xz")) as file,
            TemporaryDirectory() as folder,
        ):
            file.extractall(folder, filter="data")
            heard = {own.stem: read_slf(own) for own in Path(folder).glob("*.slf")}
    else:
        heard = read_ctm(path.with_name(f"{recogniser}.ctm"), verbatim="whisper" not in recogniser)
    return rows.assign(words=[heard.get(own, Lattice.from_words([])) for own in rows.utterance])


@cache
def _features(tables: Tables, recogniser: str) -> tuple[pd.DataFrame, float]:
    """With the seconds that they took, once the libraries are loaded."""
    rows, features = _utterances(tables, recogniser), SpeechFeatures(n_jobs=-1)
    with (
        zipfile.ZipFile(tables.folder / "speech" / "speechocean762_opus.zip") as file,
        TemporaryDirectory() as folder,
    ):
        file.extractall(folder)
        X = rows[["words"]].assign(audio=[Path(folder, f"{own}.opus") for own in rows.utterance])
        features.set_output(transform="pandas").transform(X[:1])
        start = time.perf_counter()
        return features.transform(X), time.perf_counter() - start
