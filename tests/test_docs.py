"""The code in the manual and the examples runs."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/guide.md", "docs/tables.md", "docs/backbones.md"]
)
def test_code_in_the_manual_runs(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_demo_reports_good_figures_and_saves_its_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["demo.py", str(tmp_path / "plot.png")])
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    report = capsys.readouterr().out

    def figure(name):
        return float(re.search(rf"{name}.*: +([\d.]+)", report)[1])

    assert figure("accuracy") > 95
    assert figure("AUROC") > 0.9
    assert 80 < figure("coverage") < 97
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
