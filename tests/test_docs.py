"""The code in the manual runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize(
    "page",
    [path for path, text in PAGES.items() if "```python" in text],
    ids=lambda path: path.name,
)
def test_code_in_the_manual_runs(page):
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)), {})


def test_linked_files_exist():
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"\]\(([\w./]+)[#)]", PAGES[page])
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


@pytest.mark.parametrize(
    "name", ["README", "guide", "tables", "backbones", "judging", "deferral", "relevance", "speech"]
)
def test_the_pages_that_teach_have_code_to_run(name):
    assert any(path.stem == name and "```python\n" in text for path, text in PAGES.items())
