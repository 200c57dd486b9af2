"""What the attention model adds: new prompts, uncertainty, and the arguments of its fit."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from skorch.callbacks import Callback, EpochScoring

import skprior
from skprior.metrics import rejection_ratio, uncertainty_report
from skprior.nn._recurrent import BiLSTM
from skprior.relevance import _memory, _rehearsal, shuffle_prompts
from tests.relevance.support import (
    COOKING,
    FEW,
    KNOWN,
    NEW_PROMPTS,
    TRAIN,
    TRAVEL,
    UNSEEN,
    X_TEST,
    Y_TEST,
    fitted,
    quick,
    relevance,
    with_attention,
)
from tests.support import MEASURES, detection_auroc

pytestmark = with_attention


@pytest.fixture
def rehearsed(monkeypatch):
    """Each block of pairs that training gathers evidence on, with the memory that it is given."""
    calls, gather = [], _rehearsal.gather

    def spy(pairs, meanings, memory, vocabulary):
        strings = np.array(pairs.texts.strings, object)
        calls.append((strings[np.column_stack([pairs.prompts, pairs.responses])], pairs, memory))
        return gather(pairs, meanings, memory, vocabulary)

    monkeypatch.setattr(_rehearsal, "gather", spy)
    return calls


def test_shared_words_carry_over_to_a_new_prompt():
    asked = ["Why do glaciers move?", "When do volcanoes erupt?"]
    said = ["Heavy glaciers slide on meltwater.", "Gas builds up inside volcanoes."]
    matching, crossed = (
        relevance(fitted(), [*zip(asked, own, strict=True)]) for own in (said, said[::-1])
    )
    assert matching.min() > 0.5 >= crossed.max()


def test_knowledge_uncertainty_is_higher_on_new_prompts():
    new = shuffle_prompts(UNSEEN, random_state=0)[0]
    assert detection_auroc(fitted(), X_TEST, new) > 0.9
    assert fitted().predict_distribution(new).confidence.mean() < 0.75


def test_with_too_few_prompts_to_rehearse_it_is_never_sure_of_a_new_one():
    model = quick(max_epochs=3).fit(TRAIN[np.isin(TRAIN[:, 0], [COOKING, TRAVEL])])
    assert model.predict_distribution([*UNSEEN, ("Soup?", "Rice soup.")]).confidence.max() < 0.7


def test_shared_grammar_in_an_unknown_language_gives_no_confidence():
    X = [("Was ist dein Lieblingsessen und warum?", "Der Zug ist spät und voll")]
    assert fitted().predict_distribution(X).confidence < 0.7


def test_probabilities_are_calibrated_and_doubt_finds_the_mistakes():
    predicted = fitted().predict_distribution(X_TEST)
    guesses = predicted.proba.argmax(axis=1)
    assert predicted.confidence.mean() == pytest.approx(np.mean(guesses == Y_TEST), abs=0.04)
    assert rejection_ratio(Y_TEST, guesses, predicted.uncertainty().total) > 0.5


@pytest.mark.parametrize("measure", MEASURES)
def test_uncertainty_comes_from_the_distribution_and_through_a_pipeline(measure):
    X = np.vstack([X_TEST[:9], UNSEEN[:9], [[COOKING, ""]]])
    u = skprior.predict_uncertainty(make_pipeline(fitted()), X, measure)
    assert_allclose(u.total, u.data + u.knowledge)
    assert_array_equal(u.knowledge, fitted().predict_distribution(X).uncertainty(measure).knowledge)
    assert u.knowledge[-1] == u.knowledge.max()
    assert len(fitted().predict_distribution(X).members) == 3


def test_the_report_and_the_deferrer_take_it():
    assert uncertainty_report(fitted(), X_TEST, Y_TEST, X_ood=UNSEEN)["outlier_auroc"] > 0.9
    deferrer = skprior.Deferrer(FrozenEstimator(fitted()), rate=0.1).fit(KNOWN)
    assert deferrer.score(KNOWN) == fitted().score(KNOWN)
    assert 0 < skprior.Deferrer(make_pipeline(quick()), rate=0.3).fit(FEW).deferred_share_ <= 0.3
    assert_array_equal(deferrer.defer([(COOKING, "Soup and rice."), (COOKING, COOKING)]), [0, 1])


def test_a_prompt_is_rated_before_it_has_a_response():
    prompts = [COOKING, TRAVEL, "Which food do you like to cook?", *NEW_PROMPTS, "Zzz?"]
    u = fitted().predict_prompt_uncertainty(prompts)
    assert_allclose(u.total, u.data + u.knowledge)
    assert u.knowledge[:2].max() < u.knowledge[2] < u.knowledge[3:].min()
    assert_allclose(fitted().predict_prompt_uncertainty(prompts[2:3]).total, u.total[2], atol=1e-5)


def test_the_flat_model_answers_but_cannot_rate_prompts():
    model = quick(hierarchical=False, n_members=1, max_epochs=4).fit(TRAIN)
    assert model.score(KNOWN) > 0.95
    with pytest.raises(ValueError, match="hierarchical=True"):
        model.predict_prompt_uncertainty([COOKING])


def test_attention_has_a_weight_for_each_word_as_it_was_written():
    X = [(COOKING, "Mostly I COOK soup, don't I?"), (TRAVEL, None), (TRAVEL, "Soup")]
    long, empty, short = fitted().attention(X)
    assert (long.prompt, long.words) == (COOKING, ["Mostly", "I", "COOK", "soup", "don't", "I"])
    assert long.weights.sum() == pytest.approx(1)
    assert long.weights[[2, 3]].min() > long.weights[[0, 1, 5]].max()
    assert (empty.words, len(empty.weights), short.weights.tolist()) == ([], 0, [1])
    assert not np.allclose(fitted().attention([(TRAVEL, X[0][1])])[0].weights, long.weights)


def test_the_off_topic_rate_moves_each_members_odds_by_bayes_rule():
    rare = copy.copy(fitted()).set_params(off_topic_rate=0.1)
    even, shifted = (own.predict_distribution(X_TEST).members[0].proba for own in (fitted(), rare))
    assert_allclose(shifted[:, 1] / shifted[:, 0], 9 * even[:, 1] / even[:, 0])
    assert relevance(rare, [(COOKING, COOKING)]) == 0.5
    assert relevance(rare, [("Which soup do you make?", "Mostly soup with onions.")]) > 0.96
    with pytest.raises(ValueError, match="off_topic_rate"):
        rare.set_params(off_topic_rate=1).predict(X_TEST)


def test_labelled_pairs_teach_it_whatever_their_share():
    X, y = shuffle_prompts(TRAIN, n_shuffles=1, random_state=0)
    kept = (y == 1) | (np.arange(len(y)) % 5 == 0)
    proba = relevance(quick(max_epochs=4).fit(X[kept], y[kept].astype(bool)), X_TEST)
    assert roc_auc_score(Y_TEST, proba) > 0.95
    assert proba.mean() == pytest.approx(0.5, abs=0.06)


def test_labels_can_teach_what_no_mismatch_would():
    refusals = [(prompt, f"{response} Skip.") for prompt, response in TRAIN[::2]]
    y = np.repeat([1, 0], [len(TRAIN), len(refusals)])
    model = quick(max_epochs=6).fit([*TRAIN, *refusals], y)
    polite, rude = relevance(model, [(COOKING, "Mostly soup."), (COOKING, "Soup. Skip.")])
    assert polite > 0.5 > rude
    assert relevance(model, [(COOKING, "Skip.")]) < 0.3


def test_each_epoch_has_new_mismatches_from_the_same_section(rehearsed):
    X = [(f"Prompt {n % 8}?", f"Response {n}") for n in range(160)]
    quick(max_epochs=2).fit(X, sections=np.arange(160) % 2)
    by_text = [(int(p[7]), int(r[9:])) for cells, *_ in rehearsed for p, r in cells]
    prompts, responses = np.array(by_text).reshape(3, 320, 2).T
    is_mismatch = prompts != responses % 8
    assert_array_equal(is_mismatch.sum(axis=0), 160)
    assert len({*zip(prompts[is_mismatch], responses[is_mismatch], strict=True)}) > 250
    assert_array_equal(prompts % 2, responses % 2)


def test_no_row_is_rehearsed_with_a_memory_of_its_own_group(rehearsed):
    X = [(prompt, f"{response} speaker{n % 10}x") for n, (prompt, response) in enumerate(FEW)]
    quick().fit(X, groups=np.arange(60) % 10)
    n_with_prompt_known = 0
    for _, pairs, memory in rehearsed:
        texts = pairs.texts
        if (memory.place_of(texts, pairs.prompts) < len(memory.prompts)).any():
            last_words = texts.words[
                (texts.codes.starts + texts.codes.lengths - 1)[pairs.responses]
            ]
            assert not np.isin(last_words, memory.words.keys).any()
            n_with_prompt_known += len(pairs)
    assert 0.3 < n_with_prompt_known / sum(len(pairs) for _, pairs, _ in rehearsed) < 0.7


@pytest.mark.parametrize(
    "arguments",
    [{"groups": TRAIN[:, 0]}, {"sample_weight": 1 + 999 * (TRAIN[:, 0] == COOKING)}],
    ids=["groups", "weights"],
)
def test_groups_or_weights_that_follow_the_prompts_do_not_spoil_it(arguments):
    assert quick(max_epochs=5).fit(TRAIN, **arguments).score(X_TEST, Y_TEST) > 0.85


def test_every_prompt_is_as_often_off_topic_as_not(rehearsed):
    X = [(f"Prompt {n % 4 if n < 20 else 0}?", f"Response {n}") for n in range(100)]
    quick().fit(X, sections=[prompt < "Prompt 2" for prompt, _ in X])
    for cells, *_ in rehearsed:
        matches = [prompt for prompt, response in cells if (prompt, response) in X]
        assert sorted(2 * matches) == sorted(cells[:, 0])


def test_prompts_beyond_the_most_that_it_remembers_are_new(monkeypatch):
    monkeypatch.setattr(_memory, "MOST_KNOWN_PROMPTS", 6)
    weights = (
        quick()
        .fit(TRAIN)
        .predict_distribution([(own, "Soup") for own in {*TRAIN[:, 0]}])
        .prior_weight
    )
    assert_allclose(sorted(weights), [0] * 6 + [1 / 7] * 3)


def test_a_validation_set_calibrates_it():
    def loss(**validation):
        return log_loss(Y_TEST, relevance(quick(max_epochs=2).fit(FEW, **validation), X_TEST))

    assert loss(X_val=KNOWN[:90]) < loss(X_val=X_TEST, y_val=1 - Y_TEST) - 0.1


def test_outliers_are_met_with_doubt():
    def with_spam(pairs):
        return [(prompt, f"{response} Buy now, buy now!") for prompt, response in pairs]

    model = quick(max_epochs=5).fit(TRAIN, X_ood=with_spam(FEW))
    assert model.predict_distribution(with_spam(KNOWN)).confidence.mean() < 0.6
    assert model.score(KNOWN) > 0.95


def test_callbacks_see_each_epoch_and_an_interruption_leaves_no_model():
    class Interrupt(Callback):
        def on_epoch_end(self, net, **kwargs):
            raise KeyboardInterrupt

    model = quick(max_epochs=2, callbacks=[EpochScoring("roc_auc")]).fit(FEW)
    assert len(model.history_[:, "roc_auc"]) == 2
    with pytest.raises(KeyboardInterrupt):
        (model := quick(callbacks=[Interrupt()])).fit(FEW)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([(COOKING, "Soup."), (TRAVEL, "Bus."), (COOKING, "Rice."), (TRAVEL, "Tram.")], None),
        ([(COOKING, "Soup."), (COOKING, "Rice."), (COOKING, "Bus.")], [1, 1, 0]),
        ([(f"Prompt {n}?", f"Response {n}") for n in range(40)], None),
    ],
    ids=["four rows", "one prompt", "one response each"],
)
def test_the_least_data_gives_finite_answers(X, y):
    model = quick().fit(X, y)
    assert np.isfinite(model.predict_uncertainty([*X, *UNSEEN[:3]]).total).all()
    known, new = model.predict_prompt_uncertainty([X[0][0], "Zzz?"]).knowledge
    assert known < new


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": [0] * 60}, "at least 2 groups"),
        ({"sample_weight": [1] * 2 + [0] * 58}, "too few relevant pairs"),
        ({"sections": [0, 1]}, "Invalid sections"),
        ({"y_val": [1]}, "y_val needs X_val"),
        ({"X_val": FEW, "y_val": [0] * 60}, "every y_val is 0"),
        ({"X_val": FEW[:1]}, "Invalid X_val.*2 different prompts"),
        ({"X_ood": FEW[:, 0]}, "Invalid X_ood"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(FEW, **arguments)


def test_each_distinct_text_is_encoded_once_and_padded_little(monkeypatch):
    model, calls, forward = fitted(), [], BiLSTM.forward

    def spy(lstm, x, batches):
        calls.append((len(x), sum(steps[0].numel() for steps in batches.steps)))
        return forward(lstm, x, batches)

    monkeypatch.setattr(BiLSTM, "forward", spy)
    model.predict([(COOKING, "soup " * length) for length in [*range(1, 40), 2000]] * 3)
    n_words, n_padded = calls[0]
    assert n_words == 6 + sum(range(40)) + 2000
    assert n_padded < 1.3 * n_words
