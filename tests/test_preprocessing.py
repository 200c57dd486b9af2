"""Scaling, grouping of repeats, and identifier columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skprior.preprocessing import (
    Table,
    TableReader,
    TargetScaler,
    checked,
    group_rows,
    hash_labels,
)
from tests.support import fit_scaler


def groups_and_keys(X, y, groups=None, scaled_as=None):
    groups = None if groups is None else hash_labels(groups)
    scaler = fit_scaler(X if scaled_as is None else scaled_as)
    return group_rows(Table.of_numbers(X), y, groups, scaler, seed=0)


def encode_groups(X, y, groups):
    return groups_and_keys(X, y, groups)[0]


def test_float32_features_are_centred_before_they_are_rounded():
    seconds = np.arange(100.0)[:, None]
    plain, timestamps = (fit_scaler(X).transform(X, np.float32) for X in (seconds, seconds + 1.7e9))
    assert_allclose(timestamps, plain, atol=1e-6)


@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_a_departure_from_a_constant_does_not_depend_on_its_origin(origin):
    assert fit_scaler(np.full((3, 1), float(origin))).transform(np.array([[origin + 0.001]])) > 3


def test_rounding_error_does_not_make_a_constant_column_vary():
    X = np.array([[0.3], [0.1 + 0.2], [0.3]])
    features = fit_scaler(X).transform(np.vstack([X, [[0.31]]]))
    assert_array_equal(features.flatten() != 0, [False, False, False, True])


def test_a_value_too_rare_to_be_sampled_still_gives_its_column_a_scale():
    X = np.zeros((200_000, 1))
    X[np.setdiff1d(np.arange(len(X)), Table.of_numbers(X).column_sample())[0]] = 7e-9
    one, half = fit_scaler(X).transform(np.array([[7e-9], [3.5e-9]])).ravel()
    assert 0 < half < 0.7 * one


def test_a_rows_key_is_its_own_and_keys_are_spread_evenly():
    X = np.random.default_rng(0).normal(size=(2000, 3))
    X[::7, 1] = np.nan
    (groups, keys), (later, later_keys) = (
        groups_and_keys(rows, np.zeros(len(rows)), scaled_as=X) for rows in (X, X[::-2])
    )
    assert_allclose(later_keys[later], keys[groups][::-2])
    assert_allclose(np.sort(keys), np.linspace(0, 1, len(keys)), atol=0.04)


@pytest.mark.parametrize("stray", [[], [3.01], [0.1 + 0.2, 0.3]])
def test_the_grid_of_a_target_survives_stray_values(stray):
    y = np.append(np.tile(np.arange(1.0, 11), 20), stray)[:, None]
    scaler = TargetScaler.fit(y)
    assert_allclose(scaler.scale_floor * scaler.std * np.sqrt(2 * np.pi), 1, atol=0.011)


@pytest.mark.parametrize(
    "y",
    [
        np.random.default_rng(0).lognormal(0, 2, 5000),
        np.append(np.zeros(5000), [3e3, 8e3, 1e6]),
        np.append(np.zeros(400), np.linspace(50, 50.1, 100)),
    ],
    ids=["heavy tail", "mostly zero", "off or on"],
)
def test_large_ordinary_targets_are_kept(y):
    scaler = TargetScaler.fit(y[:, None])
    assert_allclose(scaler.transform(y[:, None])[:, 0] * scaler.std + scaler.mean, y, atol=1e-6)


def test_a_wild_value_among_a_few_ratings_is_tamed():
    with pytest.warns(UserWarning, match="1 value"):
        assert TargetScaler.fit(np.append(np.arange(99) % 3, 1e12)[:, None]).std < 1


@pytest.mark.parametrize(
    "X",
    [
        np.random.default_rng(0).integers(2, size=(300, 10)),
        np.random.default_rng(0).normal(size=(12, 3)),
    ],
    ids=["binary columns", "few rows"],
)
def test_many_copies_are_still_found(X):
    y = np.random.default_rng(1).integers(2, size=len(X))
    groups = encode_groups(np.repeat(X, 8, axis=0), np.repeat(y, 8), groups=None)
    assert (groups.reshape(-1, 8) == groups[::8, None]).all()


def test_repeated_inputs_with_differing_labels_are_not_copies():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 5))[rng.integers(30, size=1000)]
    assert len(set(encode_groups(X, rng.random(1000) < 0.2, groups=None))) == 1000


def test_copies_join_the_users_groups():
    X = np.random.default_rng(0).normal(size=(40, 2))
    X[39] = X[0]
    groups = encode_groups(X, np.zeros(40), groups=np.arange(40) // 2)
    assert len(set(groups[[0, 1, 38, 39]])) == 1
    assert set(groups) == set(range(19))


def test_rows_that_repeat_by_chance_are_not_copies():
    X = np.random.default_rng(0).integers(4, size=(1000, 3))
    assert len(set(encode_groups(X, X[:, 0] % 2, groups=None))) == 1000


def test_an_identifier_needs_the_name_and_the_values_of_one():
    counter = np.arange(10.0)
    columns = {
        "Id": (counter, True),
        "userId": (counter, True),
        "order ID": (counter, True),
        "humid": (counter, False),
        "VALID": (counter, False),
        "shop_id": (counter % 2, False),
        "drain_id": (counter / 3, False),
    }
    values, expected = zip(*columns.values(), strict=True)
    X = checked(pd.DataFrame(dict(zip(columns, values, strict=True))))
    kinds = TableReader.fit(X, list(columns), finds_identifiers=True).kinds
    assert_array_equal(np.equal(kinds, "category"), expected)


@pytest.mark.parametrize("unit", [2e302, -1.7e308])
def test_a_column_that_is_mostly_huge_scales_as_any_other(unit):
    X = np.array([[1.0, 1], [1, 1], [0, 1], [1, 1], [1, 1], [1, 1]])
    expected = np.sign(unit) * fit_scaler(X).transform(X)
    assert_allclose(fit_scaler(unit * X).transform(unit * X), expected, atol=1e-9)
