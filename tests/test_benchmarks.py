"""The benchmark's own logic: its tables, its journal, its peers and its verdicts."""

from functools import partial
from inspect import isfunction
from itertools import chain
from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import skprior
from benchmarks import (
    decisions,
    growth,
    methods,
    pairs,
    peers,
    plans,
    quality,
    relevance,
    sizes,
    speech,
    speed,
    tables,
)
from benchmarks.__main__ import run
from benchmarks.journal import Journal, Trial
from benchmarks.methods_report import markdown_tables
from benchmarks.report import markdown_table
from benchmarks.shapes import Shape
from benchmarks.tables import MissingTable, Tables
from benchmarks.timing import least_time
from skprior import WordConfidenceEstimator
from skprior.datasets import make_prompt_responses
from skprior.grading import SpeechFeatures
from tests.confidence.support import recognise
from tests.relevance import support as survey
from tests.support import ESTIMATORS, quick

pytestmark = pytest.mark.filterwarnings("ignore:::(ngboost|lifelines|catboost)")


@pytest.fixture
def folder(tmp_path):
    """A small table of each kind."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = 3 * X[:, 0] + rng.normal(size=400)
    labels = np.arange(400) % 3
    bars = np.eye(3)[labels[:60], :, None] + rng.normal(0, 0.1, (60, 3, 4))
    for name, arrays in {
        "images/bars": {
            "X_train": bars[:30],
            "X_test": bars[30:],
            "y_train": labels[:30],
            "y_test": labels[30:60],
        },
        "images/blanks": {"X": 0 * bars},
        "regression/line": {"X": X, "y": y},
        "regression/pair": {"X": X, "y": np.column_stack([y, y + rng.normal(0, 0.2, 400)])},
        "classification/blobs": {"X": X + 6 * np.eye(3)[labels], "y": labels},
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.savez(tmp_path / name, **arrays)
    (tmp_path / "frames").mkdir()
    text = pd.DataFrame({"size": X[:, 0], "kind": np.array(["a", "b", "?"])[labels]})
    text.assign(SalePrice=y + 9 * labels).to_csv(
        tmp_path / "frames/house_prices.csv.gz", index=False
    )
    species = np.array(["x", "y", "z"])[labels]
    text.assign(species=species).to_csv(tmp_path / "frames/penguins.csv.gz", index=False)
    return tmp_path


@pytest.fixture
def small_models(monkeypatch):
    for name in ("our_regressors", "our_classifiers"):
        classes = {label: type(model) for label, model in getattr(quality, name)().items()}

        def models(classes=classes):
            return {label: quick(cls, max_epochs=30) for label, cls in classes.items()}

        monkeypatch.setattr(quality, name, models)
        monkeypatch.setattr(speed, name, models)


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path / "journal", tmp_path)


@pytest.mark.usefixtures("small_models")
def test_every_model_is_read_correctly_on_tables_with_known_answers(folder, journal):
    trials = [
        Trial("regression", ("line", 0)),
        Trial("joint_regression", ("pair", 0)),
        Trial("classification", ("blobs",)),
        Trial("novelty", ("blobs", 2)),
        Trial("frame", ("house_prices", 0)),
        Trial("frame", ("penguins", 0)),
    ]
    results = run(trials, Tables(folder), journal)
    line, pair, blobs, withheld, prices, species = results.values()

    assert_allclose([figures["RMSE"] for figures in line.values()], 1, atol=0.4)
    for model in ("ensemble", "NIW", "NGBoost", "CatBoost"):  # the true NLL is 1.42
        assert line[model]["NLL"] == pytest.approx(1.42, abs=0.5)
    assert pair["NIW"]["NLL"] < pair["NIW for each"]["NLL"] - 0.5
    assert min(figures["accuracy"] for figures in blobs.values()) > 0.95
    assert min(figures["AUROC"] for figures in withheld.values()) > 0.95
    assert max(figures["CRPS"] for figures in prices.values()) < 1.5  # 4 without the labels
    assert max(figures["log loss"] for figures in species.values()) < 0.2
    assert len({line.count("|") for line in markdown_table(results).splitlines()}) == 1


@pytest.mark.usefixtures("small_models")
def test_the_speed_trials_report_on_every_model(folder, journal, monkeypatch):
    monkeypatch.setattr(speed, "_TRAINING_ROWS", 200)
    trials = [Trial("same_work", (1,)), Trial("prediction", (50,)), Trial("growth", (30,))]
    table = markdown_table(run(trials, Tables(folder), journal))
    for model in ("skorch loop", "MLPRegressor loop", "NGBoost", "CatBoost classifier"):
        assert f"{model} " in table
    assert "30 to 300 rows" in table


@pytest.mark.usefixtures("small_models")
def test_only_the_rule_with_no_guarantee_often_breaks_its_promise(folder, journal, monkeypatch):
    X = np.random.default_rng(0).normal(size=(5000, 2))
    np.savez(folder / "classification/blurred", X=X[:, :1], y=(3 * X[:, 0] > X[:, 1]).astype(int))
    misses = {"max_risk": 0.05, "risk": "miss_rate", "pos_label": 1}
    promises = {"blurred": {"max_risk": 0.04}, "blurred misses": misses}
    monkeypatch.setattr(decisions, "PROMISES", promises)
    monkeypatch.setattr(decisions, "N_REPEATS", 25)
    monkeypatch.setattr(decisions, "our_classifiers", quality.our_classifiers)
    trials = [
        *(Trial("max_risk", (task, 600)) for task in promises),
        Trial("rate", ("blurred", 600)),
        Trial("metric_times", (100,)),
    ]
    results = run(trials, Tables(folder), journal)
    *risks, rate, _ = results.values()

    for figures in risks:
        assert figures.pop("no guarantee")["broken"] > 0.3
        assert all(own["broken"] < 0.25 and 0.5 < own["kept"] < 0.95 for own in figures.values())
    assert rate["auto"]["mean"] == pytest.approx(0.1, abs=0.02)
    assert markdown_tables(results).count("###") == 3


@pytest.mark.usefixtures("small_models")
def test_every_method_is_read_correctly_on_tables_with_known_answers(folder, journal, monkeypatch):
    small = {cls.__name__: partial(quick, cls, max_epochs=12) for cls in ESTIMATORS}
    monkeypatch.setattr(methods, "skprior", SimpleNamespace(**small))
    monkeypatch.setattr(methods, "_PREDICTED_ROWS", 50)
    for name in ("our_regressors", "our_classifiers"):
        monkeypatch.setattr(methods, name, getattr(quality, name))
    trials = [
        *(Trial(kind, ("line", 0)) for kind in ("regressors", "distilled_regressor")),
        Trial("gaussian_process", ("line", 100)),
        *(Trial(kind, ("blobs", 2)) for kind in ("classifiers", "distilled_classifier")),
        Trial("images", ("bars", "blanks")),
    ]
    results = run(trials, Tables(folder), journal)
    *densities, classifiers, distilled, bars = results.values()

    assert [len(figures) for figures in results.values()] == [6, 2, 2, 5, 2, 1]
    assert_allclose(
        [own["NLL"] for figures in densities for own in figures.values()], 1.42, atol=0.5
    )
    assert min(own["AUROC"] for own in classifiers.values()) > 0.95
    assert distilled["distilled"]["log loss"] < 0.1
    assert bars["Dirichlet"]["error"] == 0
    assert markdown_tables(results).count("###") == len(trials)


def test_relevance_models_are_read_correctly_on_the_survey(folder, journal, monkeypatch):
    rows = survey.as_frame(make_prompt_responses(300, random_state=0))
    rows["group"] = rows.prompt.str.len() % 2
    rows["split"] = np.where(rows.index % 4, "train", "test-unseen-answers")
    numbers = rows.groupby("prompt").ngroup()
    rows.loc[numbers < 4, "split"] = "test-unseen-domains"
    rows.loc[(numbers < 2) | (rows.index < 20), "split"] = "test-unseen-questions"
    (folder / "text").mkdir()
    rows.to_csv(folder / "text/semeval2013_student_answers.csv.gz", index=False)
    monkeypatch.setattr(relevance, "ENCODER", survey.save_tiny_encoder(folder / "encoder"))
    small = {cls.__name__: partial(survey.quick, cls) for cls in survey.CLASSES}
    monkeypatch.setattr(relevance, "skprior", SimpleNamespace(**small))

    results = run(plans.RELEVANCE, Tables(folder), journal)
    detection, doubt, _ = results.values()
    corpus = pairs.load(folder, "semeval")
    assert not corpus.exams["unseen questions"].X.prompt.isin(corpus.train.prompt).any()
    assert min(detection[model]["known prompts"] for model in ("KNN", "naive Bayes")) > 0.9
    assert 0.5 < detection["TF-IDF cosine"]["known prompts"] < 0.7  # few share a word
    assert doubt["attention"]["echoes passed: the prompt"] == 0
    assert markdown_tables(results).count("###") == 3


@pytest.mark.xdist_group("speech")
def test_speech_models_are_read_correctly_on_an_imaginary_recogniser(folder, journal, monkeypatch):
    lattices, transcripts = recognise(80, seed=0)
    rows = pd.DataFrame(
        {"words": lattices, "transcript": transcripts, "split": ["train", "test"] * 40}
    )
    rows["duration"] = [own.end.max() for own in lattices]
    features = SpeechFeatures().set_output(transform="pandas").transform(rows.assign(audio=None))
    monkeypatch.setattr(
        speech, "_utterances", lambda *_: rows.assign(fluency=2 * features.word_frequency)
    )
    monkeypatch.setattr(speech, "_features", lambda *_: (features[["word_frequency"]], 0.5))
    small = {cls.__name__: partial(quick, cls, max_epochs=30) for cls in ESTIMATORS}
    small["WordConfidenceEstimator"] = partial(WordConfidenceEstimator, n_members=1, max_epochs=1)
    monkeypatch.setattr(speech, "skprior", SimpleNamespace(**small))

    results = run(plans.SPEECH[2:], Tables(folder), journal)
    confidence, _, grades, pace = results.values()  # the batching's trial checks its own answers
    assert confidence["raw"]["NCE"] < confidence["isotonic"]["NCE"]
    assert confidence["raw"]["AUROC"] == confidence["calibrated"]["AUROC"]
    assert min(own["correlation"] for own in grades.values()) > 0.9
    assert pace["SpeechFeatures"]["speed"] == pytest.approx(2 * rows.duration.sum())
    assert markdown_tables(results).count("###") == 4


@pytest.mark.usefixtures("small_models")
def test_the_sizes_table_has_every_estimator_and_call(folder, journal, monkeypatch):
    small = {cls.__name__: partial(quick, cls, max_epochs=1) for cls in ESTIMATORS}
    monkeypatch.setattr(sizes, "skprior", SimpleNamespace(**vars(skprior) | small))
    for name in ("our_regressors", "our_classifiers"):
        monkeypatch.setattr(sizes, name, getattr(quality, name))
    shapes = {sizes.USUAL: Shape(80, 4), "odd": Shape(80, 4, 3, 2, is_messy=True)}
    monkeypatch.setattr(sizes, "SHAPES", shapes)
    monkeypatch.setattr(sizes, "ROWS", (1, 2, 200))
    monkeypatch.setattr(sizes, "least_time", partial(least_time, budget=1e-9))
    monkeypatch.setattr(peers, "_HURRIED_SECONDS", 0)
    trials = [Trial("regressor_sizes", (sizes.USUAL,)), Trial("classifier_sizes", ("odd",))]
    results = run(trials, Tables(folder), journal)

    assert sum(map(len, results.values())) == len(ESTIMATORS) + 2
    table = markdown_tables(results)
    for call in ("predict_interval", "mutual information", "the slowest call"):
        assert f"| {call} (µs a row) |" in table


@pytest.mark.parametrize(
    ("family", "module"), [("metrics", skprior.metrics), ("readers", skprior.confidence)]
)
def test_every_plain_function_is_timed(family, module, folder, journal, monkeypatch):
    monkeypatch.setattr(growth, "least_time", partial(least_time, budget=1e-9))
    results = run([trial := Trial("growth_of", (family, 300))], Tables(folder), journal)
    functions = {name for name in module.__all__ if isfunction(getattr(module, name))}
    assert functions - {*results[trial]} <= {"uncertainty_report", "make_uncertainty_scorer"}
    assert "| 300 " in markdown_tables(results)


def test_every_planned_trial_has_a_function():
    modules = speed, quality, methods, decisions, relevance, speech, sizes, growth
    for trial in chain(plans.FULL, *plans.MODES.values()):
        assert sum(hasattr(module, trial.kind) for module in modules) == 1


def test_an_interrupted_run_resumes_after_its_finished_trials(folder, journal, monkeypatch):
    calls = []

    def measure(number):
        calls.append(number)
        if calls == [0, 1]:
            raise KeyboardInterrupt
        return {"ensemble": {"fit": np.float32(number)}}

    monkeypatch.setattr(speed, "same_work", measure)
    trials = [Trial("same_work", (number,)) for number in range(3)]
    with pytest.raises(KeyboardInterrupt):
        run(trials, Tables(folder), journal)
    results = run(trials, Tables(folder), Journal(folder / "journal", folder))

    assert calls == [0, 1, 1, 2]
    assert [figures["ensemble"]["fit"] for figures in results.values()] == [0, 1, 2]
    assert trials[0] not in Journal(folder / "journal", folder / "other data")


def test_the_table_averages_splits_and_marks_a_miss():
    def trial(number, ours, theirs):
        nll = {"NIW": {"NLL": ours}, "NIW for each": {"NLL": theirs}}
        return {Trial("joint_regression", number): nll}

    table = markdown_table(trial(("a", 0), 1, 2) | trial(("a", 1), 4, 2) | trial(("b", 0), 1, 2))
    assert "| a |  | 2.50 (≤ 2: **missed**) | NIW for each 2.00 |" in table
    assert "| b |  | 1.00 (≤ 2: met) |" in table


def test_splits_are_nine_to_one_and_withheld_classes_stay_out(folder):
    first, second = (Tables(folder).regression("line", number) for number in range(2))
    assert (len(first.y_train), len(first.y_test)) == (360, 40)
    assert not np.isin(first.y_test, first.y_train).any()
    assert not np.array_equal(first.y_test, second.y_test)

    split, withheld = Tables(folder).classification("blobs", (1,))
    assert set(split.y_train) == set(split.y_test) == {0, 2}
    assert len(withheld) == 133


def test_a_table_is_fetched_once_and_its_labels_become_codes(tmp_path, monkeypatch):
    answers = {54: (np.ones((846, 2)), np.array(["van", "bus"] * 423, dtype=object))}
    monkeypatch.setattr(tables, "fetch_openml", lambda data_id, **_: answers.pop(data_id))
    for _ in range(2):
        split, _ = Tables(tmp_path).classification("vehicle")
        assert_array_equal(np.unique(split.y_train), [0, 1])


def test_a_table_that_cannot_be_had_is_skipped_with_the_reason(
    tmp_path, journal, monkeypatch, capsys
):
    def offline(**_):
        raise URLError("no route")

    monkeypatch.setattr(tables, "fetch_openml", offline)
    trials = [Trial("regression", (name, 0)) for name in ("wine", "power")]
    assert run(trials, Tables(tmp_path), journal) == {}
    message = capsys.readouterr().err
    assert "no route" in message
    assert "no known OpenML id" in message


def test_a_fetched_table_of_the_wrong_size_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "fetch_openml", lambda **_: (np.ones((5, 2)), np.ones(5)))
    with pytest.raises(MissingTable, match="5 rows"):
        Tables(tmp_path).regression("wine", 0)
