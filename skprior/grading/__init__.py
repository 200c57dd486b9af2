"""From recordings and their recognised words to features, and from predicted scores to grades.

Thesis chapters 6 and 7. Reading audio needs ``pip install "skprior[speech]"``.
"""

from skprior._imports import publish
from skprior.grading._report import grading_report
from skprior.grading._scale import GradeScale
from skprior.grading._speech_features import SpeechFeatures

__all__ = ["GradeScale", "SpeechFeatures", "grading_report"]

publish(globals())
