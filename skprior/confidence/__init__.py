"""Is this recognised word right? A recogniser's output as lattices, and confidence in its words."""

from skprior.confidence._ctm import read_ctm, write_ctm
from skprior.confidence._estimator import WordConfidenceEstimator
from skprior.confidence._labels import label_arcs, label_words
from skprior.confidence._lattice import Lattice
from skprior.confidence._slf import read_slf
from skprior.confidence._whisper import read_whisper

__all__ = [
    "Lattice",
    "WordConfidenceEstimator",
    "label_arcs",
    "label_words",
    "read_ctm",
    "read_slf",
    "read_whisper",
    "write_ctm",
]

# What is stored names its class by this, so the private modules are free to move.
WordConfidenceEstimator.__module__ = "skprior"
Lattice.__module__ = __name__
