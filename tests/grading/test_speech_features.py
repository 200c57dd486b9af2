"""The features, on signals and transcripts whose values are known."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skprior import NIWPriorNetworkRegressor, predict_distribution
from skprior.confidence import Lattice
from skprior.grading import SpeechFeatures, _audio
from skprior.grading._tokens import kind_of, syllables
from tests.support import quick

# The library for pitch compiles itself when it is first used, which one process should pay for.
pytestmark = pytest.mark.xdist_group("speech")
RATE = 16_000
NO_WORDS = Lattice.from_words([])


def voice(pitch, seconds, level=0.1, rate=RATE):
    """With three harmonics, and this root mean square."""
    phase = 2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate
    return (
        level
        * np.sqrt(2 / 1.3125)
        * (np.sin(phase) + np.sin(2 * phase) / 2 + np.sin(3 * phase) / 4)
    )


def speech(rate=RATE):
    """Three stretches of a second each, with pauses of 0.3 s and 0.9 s, amid faint noise."""
    stretches = [(0, 0.5), (100, 1, 0.1), (0, 0.3), (200, 1, 0.2), (0, 0.9), (300, 1, 0.3), (0, 1)]
    signal = np.concatenate([voice(*own, rate=rate) for own in stretches])
    return signal + np.random.default_rng(0).normal(0, 1e-3, len(signal))


WORDS = Lattice.from_words(
    ["the", "the", "um", "ca-", "table", "[noise]", "uh", "arrived."],
    start=[0.5, 1.0, 1.8, 2.2, 2.4, 3.0, 3.7, 4.1],
    end=[1.0, 1.5, 2.2, 2.4, 2.8, 3.5, 4.1, 4.7],
    confidence=[0.2, 0.6, 1, 1, 0.8, 1, 1, 1],
    units=[[("dh", 0.1), ("ah", 0.4)], [("dh", 0.2), ("ah", 0.3)], *[()] * 6],
)


def features(audio=None, words=NO_WORDS, **more):
    X = {"audio": [audio], "words": [words]} | {name: [own] for name, own in more.items()}
    return SpeechFeatures().set_output(transform="pandas").fit_transform(X).iloc[0]


def test_each_of_the_features_has_its_known_value():
    expected = {
        "f0": {"mean": 200, "min": 0.5, "max": 1.5, "range": 1, "mad": 1 / 3},
        "energy": {"mean": 0.2, "min": 0.5, "max": 1.5, "std": np.sqrt(1 / 6), "mad": 1 / 3},
        "long_silence_duration": {"mean": 0.9, "std": 0, "median": 0.9, "mad": 0},
        "partial_word": {"count": 1},
        "disfluency": {"count": 4, "fraction": 4 / 7},
        "hesitation": {"count": 2, "fraction": 2 / 7},
        "long_silence": {"count": 1},
        "unit_duration": {"mean": 0.25, "std": np.sqrt(0.0125), "median": 0.25, "mad": 0.1},
        "silence_duration": {"mean": 0.6, "std": 0.3, "median": 0.6, "mad": 0.3},
        "word": {"count": 4, "frequency": 4 / 4.2, "duration_mean": 0.5},
        "time_used": {"fraction": 0.42},
        "syllable": {"frequency": 6 / 4.2},
        "confidence": {
            "mean": 0.65,
            "std": np.sqrt(0.0875),
            "median": 0.7,
            "min": 0.2,
            "max": 1,
            "low_fraction": 0.25,
        },
    }
    values = {f"{kind}_{name}": v for kind, own in expected.items() for name, v in own.items()}
    found = features((speech(), RATE), WORDS, time_allowed=10)
    assert list(found.index) == list(values)
    assert found.index[32] == "syllable_frequency"
    assert found.to_dict() == pytest.approx(values, rel=0.04, abs=1e-9)


@pytest.mark.parametrize("pitch", [70, 123, 245, 520])
def test_pitch_is_found_from_deep_voices_to_childrens(pitch):
    found = features((voice(pitch, 0.5), RATE))
    assert found.f0_mean == pytest.approx(pitch, rel=0.01)
    assert found.f0_range < 0.05


def test_neither_a_bang_nor_a_long_wait_changes_what_is_quiet():
    rng, faint = np.random.default_rng(0), speech() / 5
    expected = features((faint, RATE), WORDS).filter(regex="f0|silence|frequency")
    for after in (rng.normal(0, 0.9, RATE // 5), rng.normal(0, 2e-4, 200 * RATE)):
        assert_allclose(
            features((np.append(faint, after), RATE), WORDS)[expected.index], expected, rtol=0.03
        )


def test_a_brief_leap_of_an_octave_is_dropped_and_a_glide_is_kept():
    leap = np.concatenate([voice(200, 0.5), voice(400, 0.1), voice(200, 0.5)])
    glide = np.sin(2 * np.pi * np.cumsum(np.linspace(100, 300, RATE)) / RATE)
    assert features((leap, RATE)).f0_range < 0.1
    assert features((glide, RATE)).f0_range == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("kind", "tokens"),
    [
        ("word", "err -5 %5 <unk> well-known I'm. the(2)"),
        ("hesitation", "uh(2) (%HESITATION) ++UM++ <hes> Hmm,"),
        ("partial", "(ca-) ca-, th[e]- wi-(th)"),
        ("noise", "SIL sp (noise) ♪ [applause] </s> -"),
    ],
)
def test_kinds_of_token(kind, tokens):
    assert {own: kind_of(own) for own in tokens.split()} == dict.fromkeys(tokens.split(), kind)


def test_words_that_take_no_time_do_not_quicken_the_speech():
    words = Lattice.from_words(["a"] * 9, start=[0, *[1] * 8], end=1)
    assert features(None, words).word_frequency == 2


def test_noise_has_no_pitch():
    found = features((np.random.default_rng(0).normal(0, 0.1, RATE), RATE))
    assert np.isnan(found.f0_mean)
    assert found.energy_mean > 0.05


def test_pauses_come_from_the_audio_where_words_stretch_over_them_or_are_missing():
    stretched = Lattice.from_words(["a", "b"], start=[0, 2], end=[2, 5.7])
    for words in (stretched, NO_WORDS, Lattice.from_words(["a"])):
        found = features((speech(), RATE), words)
        assert_allclose(
            found[["silence_duration_mean", "long_silence_duration_mean"]], [0.6, 0.9], atol=0.03
        )
    assert features(None, WORDS).silence_duration_mean == pytest.approx(0.6)


@pytest.mark.parametrize(("rate", "suffix"), [(8000, "wav"), (22_050, "FLAC"), (48_000, "ogg")])
def test_any_rate_format_and_layout_gives_the_same(rate, suffix, tmp_path):
    stereo, path = np.outer(speech(rate), [1.5, 0.5]), tmp_path / f"réponse.{suffix}"
    soundfile.write(path, stereo, rate)
    expected = features((speech(), RATE), WORDS)
    for audio in (
        path,
        str(path),
        (stereo.T, rate),
        (np.outer(speech(rate), [1, -1]), rate),
        ((stereo * 2**15).astype(np.int16), rate),
    ):
        assert_allclose(features(audio, WORDS), expected, rtol=0.04)


@pytest.mark.parametrize(
    "samples", [np.zeros(RATE), np.zeros(0), np.full(RATE, 0.2), np.ones(3), voice(120, 1, 0.002)]
)
def test_silence_with_no_words_gives_zeros_and_gaps(samples):
    found = features((samples, RATE), time_allowed=5)
    assert (found.word_count, found.time_used_fraction, found.long_silence_count) == (0, 0, 0)
    assert found[["f0_mean", "energy_mean", "word_frequency", "confidence_mean"]].isna().all()


def test_what_the_recogniser_cannot_support_is_nan():
    found = features(
        None, Lattice.from_words(["good", "day"], start=[0, 1], end=[0.4, 1.3], verbatim=False)
    )
    assert (
        found.filter(regex="hesit|disfl|partial|time_used|unit_duration_(std|med|mad)").isna().all()
    )
    assert found.unit_duration_mean == pytest.approx(0.1)
    assert features(None, Lattice.from_words(["hi"])).filter(regex="silence|frequency").isna().all()


def test_a_candidates_responses_are_pooled():
    audio, second = (speech(), RATE), Lattice.from_words(["so"], start=0, end=1, confidence=0.4)
    for allowed in ([10, 3], 13):
        found = features([audio, (voice(400, 1), RATE)], [WORDS, second], time_allowed=allowed)
        expected = {
            "f0_mean": 250,
            "word_count": 5,
            "time_used_fraction": 0.4,
            "confidence_mean": 0.6,
        }
        assert found[list(expected)].to_dict() == pytest.approx(expected, rel=0.02)


def test_syllables_by_spelling():
    counts = {"the": 1, "make": 1, "table": 2, "wanted": 2, "jumped": 1, "boxes": 2, "banana": 3}
    counts |= {"called": 1, "going": 2, "sing": 1, "1984": 4}
    assert {word: syllables(word) for word in counts} == counts
    assert np.isnan(syllables("мир"))


def test_it_leads_a_pipeline_in_threads_and_is_stored(capsys):
    pitches = np.linspace(100, 300, 30)
    X = pd.DataFrame(
        {"name": "x", "audio": [(voice(own, 0.2), RATE) for own in pitches], "words": NO_WORDS}
    )
    assert_array_equal(
        SpeechFeatures(n_jobs=2, verbose=1).transform(X), SpeechFeatures().transform(X)
    )
    assert "30/30" in capsys.readouterr().err
    model = make_pipeline(SpeechFeatures(), quick(NIWPriorNetworkRegressor)).fit(X, pitches)
    assert_array_equal(
        predict_distribution(pickle.loads(pickle.dumps(model)), X).mean, model.predict(X)
    )


def test_an_unreadable_file_is_named(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    for name in ("text.wav", "absent.wav"):
        with pytest.raises(ValueError, match=f"Row 0: The audio file .*{name}' cannot be read"):
            features(tmp_path / name)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"audio": np.zeros(100)}, r"path, or \(samples, rate\)"),
        ({"audio": (RATE, np.zeros(100))}, r"path, or \(samples, rate\)"),
        ({"audio": (np.zeros(100), 16)}, "sample rate"),
        ({"audio": (np.full(100, np.nan), RATE)}, "finite"),
        ({"audio": (np.zeros(3 * RATE), RATE)}, "2 s at most; got 3"),
        ({"audio": (np.zeros(100), RATE), "words": WORDS}, "Is it cut short"),
        ({"words": "the cat"}, "must be a Lattice"),
        ({"audio": "a.wav", "words": [WORDS, WORDS]}, "audio must be a list of 2"),
        ({"time_allowed": -1}, "time_allowed must be above 0"),
    ],
)
def test_a_bad_cell_is_refused_with_its_row(arguments, message, monkeypatch):
    monkeypatch.setattr(_audio, "MOST_SECONDS", 2)
    with pytest.raises((TypeError, ValueError), match=f"Row 0: .*{message}"):
        features(**arguments)


def test_the_columns_and_the_extra_are_named(monkeypatch):
    with pytest.raises(ValueError, match=r"'audio', 'words'\]; got columns \['path'\]"):
        SpeechFeatures().fit(pd.DataFrame({"path": ["a.wav"]}))
    X = {"audio": [None], "words": [WORDS]}
    with pytest.raises(ValueError, match="'time_allowed'"):
        SpeechFeatures().fit(X | {"time_allowed": [9]}).transform(X)
    monkeypatch.setitem(sys.modules, "soundfile", None)
    with pytest.raises(ImportError, match=r"skprior\[speech\]"):
        features("a.wav")
