"""Sphinx's settings. `make docs` builds the README, this folder and the docstrings as one site."""

from pathlib import Path
from typing import Any

import skprior

project, release = "skprior", skprior.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]

# The sources start at the repository's root, so that the pages' links work there and here.
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = ["docs/templates"]
templates_path = [str(Path(__file__).with_name("templates"))]
myst_heading_anchors = 3

html_theme, html_title = "furo", "skprior"
html_show_copyright = False

# Every name in single backticks must lead somewhere.
default_role, nitpicky = "py:obj", True
autosummary_ignore_module_all = False
autodoc_typehints = "none"
numpydoc_show_class_members = False
# A missing docstring, an unknown or misplaced section, or parameters that differ from the code's.
numpydoc_validation_checks = {"GL06", "GL07", "GL08", "PR02", "PR10"}


def _skip(app: Any, what: str, name: str, member: Any, skip: bool, options: Any) -> bool | None:
    """scikit-learn documents what every estimator inherits from it."""
    owner = getattr(member, "__module__", None) or "skprior"
    return True if name != "__call__" and not owner.startswith("skprior") else None


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", _skip)
