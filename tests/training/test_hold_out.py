"""Who trains on what, and the batches that result."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from skprior.preprocessing import RowFeatures
from skprior.training import Deal, Rows
from skprior.training._batches import Batches, MemberRows


def split(n_members, strata, groups=None, fraction=1 / 8, seed=0):
    groups = np.arange(len(strata)) if groups is None else groups
    keys = np.random.default_rng(seed).random(groups.max() + 1)
    deal = Deal.fit(n_members, fraction, strata, strata.max() + 1, groups, keys)
    return deal.split(strata, groups, keys)


@settings(derandomize=True, deadline=None, database=None)
@given(
    n_members=st.integers(1, 20),
    sizes=st.lists(st.integers(1, 5), min_size=2, max_size=60),
    n_classes=st.integers(1, 6),
    fraction=st.floats(0.01, 0.49),
)
def test_each_member_holds_out_some_whole_groups_and_trains_on_the_rest(
    n_members, sizes, n_classes, fraction
):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    result = split(n_members, groups % n_classes, groups, fraction)
    assert len(result.held_out) == n_members
    for trained_on, held_out in zip(result.trained_on, result.held_out, strict=True):
        assert min(len(trained_on), len(held_out)) > 0
        assert sorted([*trained_on, *held_out]) == list(range(len(groups)))
        assert not set(groups[trained_on]) & set(groups[held_out])


def test_members_hold_out_different_rows_and_each_is_new_to_a_pair():
    held_out = split(8, np.zeros(1600, dtype=int)).held_out
    assert [len(rows) for rows in held_out] == [200] * 8
    assert len({tuple(rows) for rows in held_out}) == 8
    assert set(np.unique(np.concatenate(held_out), return_counts=True)[1]) == {2}


@pytest.mark.parametrize("seed", range(5))
def test_every_member_trains_on_every_class(seed):
    labels = np.repeat([0, 1, 2, 3], [100 + seed, 1, 2, 3])
    for rows in split(8, labels, seed=seed).trained_on:
        assert set(labels[rows]) == {0, 1, 2, 3}


def test_rows_keep_their_side_in_another_table_and_new_ones_are_dealt_as_evenly():
    rng = np.random.default_rng(0)
    strata, keys, rows = (
        np.append(np.arange(800) % 2, np.arange(9000) % 3),
        rng.random(9800),
        np.arange(9800),
    )
    deal = Deal.fit(4, 1 / 8, strata[:800], 3, rows[:800], keys[:800])
    first, later = deal.split(strata[:800], rows[:800], keys[:800]), deal.split(strata, rows, keys)
    for before, now in zip(first.held_out, later.held_out, strict=True):
        assert now[now < 800].tolist() == before.tolist()
        assert np.bincount(strata[now]) / np.bincount(strata) == pytest.approx(1 / 8, abs=0.05)


def test_bootstrap_never_draws_a_held_out_row():
    result = split(4, np.zeros(400, dtype=int)).bootstrapped(np.random.default_rng(0))
    for trained_on, held_out in zip(result.trained_on, result.held_out, strict=True):
        assert len(set(trained_on)) / len(trained_on) == pytest.approx(0.63, abs=0.06)
        assert not set(trained_on) & set(held_out)


def test_an_epoch_gives_each_member_each_of_its_rows_once():
    ids = torch.arange(30)
    positions = [np.arange(0, 20), np.arange(15, 30)]
    features = RowFeatures(ids[:, None].float(), (30, 1))
    dataset = MemberRows(Rows(features, ids, torch.ones(30), ids), positions, most_per_batch=6)
    seen = [[], []]
    for inputs, y in Batches(
        dataset, batch_size=6, outcome=lambda y: y, rng=np.random.default_rng(0)
    ):
        assert torch.equal(inputs.features.flatten(), y.float())
        for member, (rows, weights) in enumerate(zip(y.view(2, -1), inputs.weights, strict=True)):
            seen[member] += rows[weights > 0].tolist()
    assert [sorted(rows) for rows in seen] == [list(own) for own in positions]
    assert seen[0] != sorted(seen[0])
