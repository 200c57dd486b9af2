"""What `make test-install` runs, where only the wheel and its required packages are installed."""

import re
import sys
from pathlib import Path

import numpy as np

import skprior
from skprior.confidence import Lattice


def refusal(feature, *given):
    try:
        feature(*given)
    except ImportError as error:
        return str(error)
    return ""


if __name__ == "__main__":
    assert Path(skprior.__file__).is_relative_to(sys.prefix)
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], {})

    pairs = skprior.datasets.make_prompt_responses(60)
    speech = {"audio": [(np.sin(np.arange(8000) / 7), 8000)], "words": [Lattice.from_words([])]}
    for extra, feature, given in [
        ("plot", skprior.plotting.UncertaintyHistogramDisplay.from_predictions, ([0], [1])),
        ("text", skprior.RelevanceAttentionClassifier(encoder="any").fit, (pairs,)),
        ("speech", skprior.grading.SpeechFeatures().transform, (speech,)),
    ]:
        assert f"skprior[{extra}]" in refusal(feature, *given)
    print("The README's example ran, and each optional feature named its extra.")
