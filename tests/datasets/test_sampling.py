import numpy as np
import pyarrow as pa
import pytest

from strongvar import InputError, StrongClassifier
from strongvar.datasets.sampling import BASE_BYTES
from tests.click_logs import click_log
from tests.states import training_of


def training(dataset, search_rows=1000, **settings):
    return training_of(StrongClassifier(search_rows=search_rows, **settings), dataset, "click")


def weight_and_events(shard):
    return shard.weight.sum(), shard.weight @ shard.y


def test_the_sample_is_bounded_and_unbiased_though_the_table_is_sorted(streamed):
    table = click_log(20_000).sort_by("click")
    rows = training(streamed(table)).rows
    assert 1100 < len(rows) < 1300
    assert rows.y.mean() == pytest.approx(table["click"].to_numpy().mean(), abs=0.04)
    assert np.bincount(rows.fold % 5).min() > 180


def test_memory_bounds_the_sample(streamed):
    dataset = streamed(click_log(20_000))
    dataset.memory = BASE_BYTES + 2_000_000
    assert 100 < len(training(dataset, 200_000).rows) < 2000


def test_copies_of_a_few_rows_spread_over_the_sample_and_the_folds(streamed):
    found = training(streamed(click_log(20_000).select(["device", "click"])))
    assert 1100 < len(found.rows) < 1300
    (counts,) = found.source.run([lambda shard: np.bincount(shard.fold[shard.y == 1], minlength=5)])
    assert counts.min() > 0.9 * counts.mean()


def test_rare_classes_are_all_there_and_weigh_what_they_should(streamed):
    table = click_log(20_000)
    labels = np.repeat(["usual", "rare", "once"], [19_939, 60, 1])
    rows = training(streamed(table.set_column(5, "click", pa.array(labels)))).rows
    once, rare, _ = np.bincount(rows.y.astype(int))
    assert once == 1
    assert rare > 20
    assert np.bincount(rows.y.astype(int), rows.weight)[1] / rows.weight.sum() == pytest.approx(60 / 20_000, rel=0.3)


def test_groups_are_sampled_whole_and_have_one_fold(streamed):
    table = click_log(12_000)
    found = training(streamed(table), 4000, group_column="user")
    users = found.schema.table.values["user"]
    sizes = {entry["values"]: entry["counts"] for entry in table["user"].value_counts().to_pylist()}
    assert 4000 < len(found.rows) <= 4800
    assert np.bincount(users.codes).tolist() == [sizes[level] for level in users.levels]
    assert len(set(zip(users.codes, found.rows.fold, strict=True))) == len(users.levels)
    assert 0.1 < found.rows.last(0.15).mean() < 0.25


def test_a_few_huge_groups_are_thinned(streamed):
    rows = training(streamed(click_log(20_000)), group_column="site").rows
    assert 1100 < len(rows) < 1300
    assert len(np.unique(rows.draw)) == 6


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_sampling_weights_have_one_scale_in_all_shards(streamed, scale):
    table = click_log(12_000)
    weight = np.repeat([0.0, 1, 2, 10], 3000)
    found = training(streamed(table.append_column("w", pa.array(weight * scale))), weight_column="w")
    ((total, events),) = found.source.run([weight_and_events])
    assert total == pytest.approx(weight.sum() ** 2 / (weight @ weight))
    assert events / total == pytest.approx(np.average(table["click"], weights=weight))
    assert len(found.rows) > 1100


def test_sampled_rows_keep_their_draws_in_the_source(streamed):
    found = training(streamed(click_log(8000)))
    (shared,) = found.source.run([lambda shard: np.isin(found.rows.draw, shard.draw)])
    assert shared.all()


def test_a_fault_beyond_the_sample_names_its_row(streamed):
    table = click_log(9000)
    prices = table["price"].cast(pa.string()).to_pylist()
    prices[7000] = "free"
    dataset = streamed(table.set_column(3, "price", pa.array(prices)))
    with pytest.raises(InputError, match="column 'price', data row 7001: 'free'"):
        StrongClassifier(search_rows=100, numeric=["price"]).fit(dataset, "click")


def test_what_a_dataset_cannot_take(streamed):
    table = click_log(500)
    with pytest.raises(InputError, match="weight_column"):
        StrongClassifier().fit(streamed(table), "click", np.ones(500))
    with pytest.raises(InputError, match="group_column names 'click'"):
        StrongClassifier(group_column="click").fit(streamed(table), "click")
    with pytest.raises(InputError, match="no rows"):
        StrongClassifier().fit(streamed(table[:0]), "click")
