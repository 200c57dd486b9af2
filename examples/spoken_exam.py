"""From a folder of recordings and their transcriptions to grades, and whom an examiner should hear.

    python examples/spoken_exam.py [folder]

The folder has ``responses.csv``, with the columns ``recording``, ``prompt`` and ``score``. The
score is an examiner's, out of 10, and is blank for the responses to grade. Beside each recording is
a ``.json`` file of the same name, from Whisper with ``word_timestamps=True``. With no folder, it
makes up an exam of hummed answers.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile

from skprior import Deferrer, NIWPriorNetworkRegressor, RelevanceAttentionClassifier
from skprior.confidence import read_whisper
from skprior.datasets import make_prompt_responses
from skprior.grading import GradeScale, SpeechFeatures

SCALE = GradeScale({"weak": 0, "fair": 4, "good": 6, "fluent": 8})


def grade(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "responses.csv", dtype={"score": float}, skipinitialspace=True)
    if (is_blank := rows[["recording", "prompt"]].isna().any(axis=1)).any():
        sys.exit(f"Line {is_blank.argmax() + 2} of responses.csv lacks a recording or a prompt.")
    if rows.score.count() < 50 or rows.score.notna().all():
        sys.exit("responses.csv needs at least 50 scores to learn from, and a blank one to fill.")
    rows = rows.set_index("recording")
    rows["audio"] = [folder / name for name in rows.index]
    rows["words"] = [read_whisper(path.with_suffix(".json")) for path in rows.audio]
    rows["response"] = [words.text for words in rows.words]
    features = SpeechFeatures(n_jobs=-1).set_output(transform="pandas").fit_transform(rows)
    is_marked, pairs = rows.score.notna(), rows[["prompt", "response"]]

    grader = Deferrer(NIWPriorNetworkRegressor(random_state=0), rate=0.1, random_state=0)
    grader.fit(features[is_marked], rows.score[is_marked])
    relevance = RelevanceAttentionClassifier(n_members=2, off_topic_rate=0.2, random_state=0)
    relevance.fit(pairs[is_marked])

    new = features[~is_marked]
    scores = grader.predict_distribution(new)
    table = pd.DataFrame({"score": scores.mean, "grade": SCALE.grade(scores.mean)}, new.index)
    table[["low", "high"]] = scores.interval(0.9).clip(0, 10)
    is_vague = table.high - table.low > 3 * SCALE.width
    table[SCALE.grades] = SCALE.probabilities(scores)
    reasons = {
        # A recogniser may imagine words in a recording that has no voice.
        "silent": (new.word_count < 2) | new.f0_mean.isna(),
        "off topic": relevance.predict(pairs[~is_marked]) == 0,
        "uncertain": grader.defer(new) | is_vague,
    }
    table = table.mask(reasons["silent"] | is_vague, axis=0)
    table["reason"] = np.select(list(reasons.values()), list(reasons), "")
    table["send to an examiner"] = table.reason != ""
    return table


def make_up_an_exam(folder: Path, n_marked: int = 150, rate: int = 8000) -> None:
    """Weaker candidates pause for longer. The last three are silent, off topic and very odd."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        make_prompt_responses(n_marked + 8, random_state=0), columns=["prompt", "text"]
    )
    skills, pitches = rng.uniform(2, 10, len(rows)), rng.uniform(100, 250, len(rows))
    rows.iloc[-3:-1] = [
        ("What do you like to cook?", text) for text in ("", "Mostly tennis and rugby.")
    ]
    skills[n_marked:], pitches[-1] = [5, 6, 7, 8, 9, 5, 9, -60], 550
    for number, (text, skill, pitch) in enumerate(zip(rows.text, skills, pitches, strict=True)):
        pauses = rng.uniform(0.6, 1.4, len(text.split())) * (11 - skill) / 12
        starts = np.cumsum(pauses + 0.3) - 0.3
        time = np.arange(int((starts.max(initial=0) + 1) * rate)) / rate
        is_on = (np.abs(time - 0.15 - starts[:, None]) < 0.15).any(axis=0)
        soundfile.write(
            folder / f"{number}.wav", 0.2 * is_on * np.sin(2 * np.pi * pitch * time), rate
        )
        words = [
            {"word": word, "start": start, "end": start + 0.3, "probability": rng.uniform(0.5, 1)}
            for word, start in zip(text.split(), starts, strict=True)
        ]
        (folder / f"{number}.json").write_text(json.dumps({"segments": [{"words": words}]}))
    rows["recording"] = [f"{number}.wav" for number in rows.index]
    rows["score"] = pd.Series(skills + rng.normal(0, 0.5, len(rows)))[:n_marked].round(1)
    rows.drop(columns="text").to_csv(folder / "responses.csv", index=False)


def main(folder: str | None = None) -> None:
    with TemporaryDirectory() as made_up:
        if folder is None:
            make_up_an_exam(Path(made_up))
        table = grade(Path(folder or made_up))
    print(table.round(2).to_string(na_rep="-"))


if __name__ == "__main__":
    main(*sys.argv[1:])
