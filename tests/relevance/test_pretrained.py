"""A Hugging Face encoder."""

import shutil
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from skprior.relevance._pretrained import Pretrained
from skprior.relevance._texts import Texts
from tests.relevance.support import (
    COOKING,
    FEW,
    KNOWN,
    TRAIN,
    UNSEEN,
    X_TEST,
    fitted,
    quick,
    relevance,
    save_tiny_encoder,
    with_attention,
)
from tests.test_persistence import modules_named, through_pickle, through_skops

pytestmark = with_attention
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def model(folder, tmp_path_factory):
    """Its encoder's folder is gone."""
    own = shutil.copytree(folder, tmp_path_factory.mktemp("copy") / "encoder")
    state = torch.get_rng_state()
    model = quick(encoder=str(own), max_epochs=3).fit(TRAIN)
    assert torch.equal(state, torch.get_rng_state())
    shutil.rmtree(own)
    return model


@pytest.mark.parametrize("round_trip", [through_pickle, through_skops])
def test_a_stored_model_holds_its_encoder(model, round_trip, tmp_path):
    loaded = round_trip(model, tmp_path / "model")
    assert_array_equal(relevance(loaded, X_TEST), relevance(model, X_TEST))
    assert modules_named(model) == {"skprior"}
    assert loaded.score(KNOWN) > 0.9


def test_a_rows_answer_is_its_own(model):
    X = [*X_TEST[::40], *UNSEEN[:3], (COOKING, "soup and rice " * 30), (COOKING, "\ud800 soup")]
    assert_allclose([relevance(model, [row])[0] for row in X], relevance(model, X), atol=1e-4)


def test_a_word_that_only_the_encoder_knows_is_usable(model):
    X = [(COOKING, response) for response in ("noodles", "xqzt", "", "你好", COOKING)]
    assert_array_equal(model.predict_distribution(X).prior_weight, [0, 1, 1, 1, 1])


def test_a_texts_vector_is_its_tokens_mean_and_a_long_one_is_read_to_the_end(folder):
    from transformers import AutoModel, AutoTokenizer

    short, long = "Mostly soup and rice", "soup " * 100
    meanings = Pretrained.load(folder).encode(Texts([long + "bus", short, long + "jazz"]))
    tokens = AutoTokenizer.from_pretrained(folder)(short, return_tensors="pt")
    states = AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[0].detach()
    unit = torch.nn.functional.normalize
    assert_allclose(meanings.of_texts[1], unit(states.mean(0), dim=0), atol=1e-5)
    assert_allclose(meanings.of_words.split()[1], unit(states[1:-1]), atol=1e-3)
    assert not np.allclose(meanings.of_texts[0], meanings.of_texts[2], atol=1e-4)
    assert meanings.knows_word.all()


def test_a_folder_with_no_model_or_no_tokenizer_is_refused(folder, tmp_path):
    with pytest.raises(ValueError, match="encoder must be 'lstm', or"):
        quick(encoder=tmp_path).fit(FEW)
    shutil.copytree(folder, tmp_path, ignore=shutil.ignore_patterns("tok*"), dirs_exist_ok=True)
    with pytest.raises(ValueError, match="no vocabulary"):
        quick(encoder=tmp_path).fit(FEW)


def test_of_a_model_that_also_decodes_only_the_encoder_is_used(folder, tmp_path):
    from transformers import T5Config, T5EncoderModel

    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    config = T5Config(vocab_size=200, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1)
    with torch.random.fork_rng():
        T5EncoderModel(config).save_pretrained(tmp_path)
    assert Pretrained.load(tmp_path).encode(Texts(["soup"])).of_texts.shape == (1, 8)


def test_without_transformers_the_error_names_the_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r"skprior\[text\]"):
        quick(encoder=folder).fit(FEW)


@pytest.mark.download
def test_minilm_judges_new_prompts_that_share_no_words_with_their_responses():
    from transformers import AutoConfig

    try:
        AutoConfig.from_pretrained(MINILM)
    except OSError as error:
        pytest.skip(f"{MINILM} cannot be had: {error}")
    model = quick(encoder=MINILM, max_epochs=5).fit(TRAIN)
    assert model.score(UNSEEN) > 0.9 > 0.8 > fitted().score(UNSEEN)
