"""The examples run, and show what they say."""

import re
import runpy
import sys
from functools import partial
from pathlib import Path

import pytest

import skprior
from tests.support import ESTIMATORS, quick

FOLDER = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(FOLDER / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def small_models(monkeypatch):
    for cls in ESTIMATORS:
        monkeypatch.setattr(skprior, cls.__name__, partial(quick, cls, max_epochs=30))


def figure(name, report):
    return float(re.search(rf"{name}.*?:? +([\d.]+)", report)[1])


def is_picture(path):
    return path.read_bytes().startswith(b"\x89PNG")


def test_the_demo_reports_good_figures_and_saves_its_plot(run, tmp_path):
    report = run("demo.py", tmp_path / "plot.png")
    assert figure("accuracy.*:", report) > 95
    assert figure("AUROC.*:", report) > 0.9
    assert 80 < figure("coverage.*:", report) < 97
    assert is_picture(tmp_path / "plot.png")


def test_tuning_prefers_more_components(run):
    report = run("tuning.py")
    assert report.splitlines()[1].split()[0] == "6"
    assert 0.8 < figure("\ncoverage", report) < 0.97


def test_the_review_queue_holds_the_mistyped_rows_and_the_errors(run):
    report = run("review_queue.py")
    assert all("unfamiliar" in line for line in report.splitlines()[1:4])
    assert figure("caught:", report) == 3
    assert figure("Wrong in the queue:", report) > 5 * figure("among the rest:", report)


@pytest.mark.usefixtures("small_models")
def test_active_learning_improves_with_labels(run, tmp_path):
    report = run("active_learning.py", tmp_path / "plot.png", "--rounds", 7, "--repeats", 1)
    curves = [re.findall(r"([\d.]+)%", line) for line in report.splitlines()[1:]]
    assert len(curves) == 3
    assert all(float(curve[-1]) < float(curve[0]) for curve in curves)
    assert is_picture(tmp_path / "plot.png")


@pytest.mark.usefixtures("small_models")
def test_the_gallery_draws_the_manuals_pictures(run, tmp_path):
    run("gallery.py", tmp_path)
    assert is_picture(tmp_path / "map.png")
    assert is_picture(tmp_path / "gallery.png")


@pytest.mark.xdist_group("speech")
def test_the_spoken_exam_sends_three_odd_responses_to_an_examiner(run):
    _, _, *ordinary, silent, off_topic, odd = run("spoken_exam.py").splitlines()
    assert sum(row.endswith("False") for row in ordinary) >= 4
    for row, reason in [(silent, "-  +silent"), (off_topic, "off topic"), (odd, "uncertain")]:
        assert re.search(f"{reason} +True", row)
