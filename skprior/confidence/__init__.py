"""Is this recognised word right? A recogniser's output as lattices, and confidence in its words."""

from skprior._imports import publish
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

publish(globals())
WordConfidenceEstimator.__module__ = "skprior"
