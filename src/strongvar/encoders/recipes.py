"""Recipes, and their selection by the gain of gradient-boosted trees."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from types import ModuleType
from typing import NamedTuple

import numpy as np

from strongvar.encoders.proxies import Crosser, Group, Proxy
from strongvar.errors import StrongvarError
from strongvar.formula import Add, Divide, Multiply, Subtract

OPERATORS = {operator.symbol: operator for operator in (Add, Subtract, Multiply, Divide)}

# The most plain encodings of single columns and pairs that the trees are shown.
_PLAIN = 256
_REMEMBERED = 128
# Trees find gain in any encoding, so a cross whose cells may well not differ at all is not shown to them.
_SIGNIFICANCE = 1e-3
# A single column is no pick from a search, so it needs less.
_SINGLE_SIGNIFICANCE = 0.1
# The standard errors that a cross must gain on the residuals, as the best of a search.
_GROUP_GAIN = 2.5
# Those that a pair must gain beyond the single columns, once some cross has shown that crosses matter.
_PAIR_GAIN = 1.0
_TREES = {
    "learning_rate": 0.15,
    "num_leaves": 15,
    "max_bin": 63,
    "feature_fraction": 0.25,
    "lambda_l2": 5.0,
    "bin_construct_sample_cnt": 10_000,
    "force_col_wise": True,
    "deterministic": True,
    "verbosity": -1,
}


class Recipe(NamedTuple):
    """One label's encoding of a group's cross or, with an operator, two such encodings combined."""

    label: int
    groups: tuple[Group, ...]
    operator: str = ""


@dataclass(frozen=True)
class Limits:
    """`CompositeTargetEncoder` describes each."""

    max_recipes: int = 64
    recipes_per_group: int = 4
    max_groups: int | None = 6
    min_importance: float = 0.002
    rerank: bool = True


def plain_recipes(ranked: Sequence[Group], labels: int) -> list[Recipe]:
    """The best groups are often near-copies of each other, so single columns and pairs get a trial of their own."""
    most = max(_PLAIN // labels, 2)
    singles = [group for group in ranked if len(group) == 1][: most // 2]
    pairs = [group for group in ranked if len(group) == 2][: most - len(singles)]
    return [Recipe(label, (group,)) for group in singles + pairs for label in range(labels)]


def group_recipes(group: Group, labels: int, operators: Sequence[str]) -> Iterator[Recipe]:
    """Each subset's encoding, and every two of them under each operator. Trees split b - a just as a - b."""
    subsets = [subset for size in range(len(group), 0, -1) for subset in combinations(group, size)]
    for label in range(labels):
        yield from (Recipe(label, (subset,)) for subset in subsets)
        yield from (Recipe(label, pair, operator) for pair in combinations(subsets, 2) for operator in operators)


def select_recipes(
    crosser: Crosser,
    proxies: Mapping[Group, Proxy],
    search: Callable[[Crosser], Mapping[Group, Proxy]],
    operators: Sequence[str],
    limits: Limits,
    trees: dict[str, int],
) -> dict[Recipe, float]:
    """The recipe table with each recipe's share of the gain, the largest first. `trees` has the seed and threads.

    The table so far stands beside each group's candidates, so that a near-copy of one of its recipes gains little.
    """
    labels, encode = len(crosser.labels), lru_cache(_REMEMBERED)(crosser.encode)

    def values(recipe: Recipe) -> np.ndarray:
        sides = [encode(group)[recipe.label] for group in recipe.groups]
        return OPERATORS[recipe.operator].function(*sides) if recipe.operator else sides[0]

    def gains(recipes: Sequence[Recipe]) -> dict[Recipe, float]:
        shares = _gain_shares(crosser, recipes, values, trees) if recipes else np.empty(0)
        return {recipes[i]: float(shares[i]) for i in np.argsort(-shares, kind="stable")}

    table: list[Recipe] = []

    def select(candidates: Sequence[Recipe], quota: int) -> None:
        shares = gains(list(dict.fromkeys([*table, *candidates])))
        best = [r for r, share in shares.items() if share > 0 and share >= limits.min_importance and r not in table]
        table.extend(best[: min(quota, limits.max_recipes - len(table))])

    ranked = [g for g, proxy in proxies.items() if proxy.p_value < (_SIGNIFICANCE if g[1:] else _SINGLE_SIGNIFICANCE)]
    crosses, plain = [group for group in ranked if len(group) > 1], plain_recipes(ranked, labels)
    singles, taken = [recipe for recipe in plain if len(recipe.groups[0]) == 1], list[Group]()

    def best_group(known: Sequence[Recipe]) -> Group | None:
        """By the proxy, the runners-up are the best cross with another column added. By its residuals, they are not."""
        if not limits.rerank:
            return next((group for group in crosses if group not in taken), None)
        done = [Recipe(label, (group,)) for group in taken for label in range(labels)]
        left = crosser.beyond([values(recipe) for recipe in (*known, *done)])
        best = next((group for group in search(left) if len(group) > 1 and group not in taken), None)
        return best if best and left.helps(best, _GROUP_GAIN) else None

    def has_room() -> bool:
        return len(table) < limits.max_recipes and len(taken) != limits.max_groups

    # A pair that adds nothing to the single columns would only give the next model more to overfit.
    group = best_group(singles)
    if limits.rerank:
        left = crosser.beyond([values(recipe) for recipe in singles])
        plain = [r for r in plain if r in singles or (group and left.helps(r.groups[0], _PAIR_GAIN))]
    reserved = min(len(crosses[: limits.max_groups]) * limits.recipes_per_group, limits.max_recipes // 4 or 1)
    select(plain, limits.max_recipes - reserved * bool(group))
    while group and has_room():
        select(list(group_recipes(group, labels, operators)), limits.recipes_per_group)
        taken.append(group)
        group = best_group(table) if has_room() else None
    # A transformer needs an output, even where the trees find nothing.
    return (
        gains(table)
        if table
        else {Recipe(0, (ranked[0] if ranked else next(group for group in proxies if len(group) == 1),)): 0.0}
    )


def _gain_shares(
    crosser: Crosser, recipes: Sequence[Recipe], values: Callable[[Recipe], np.ndarray], trees: dict[str, int]
) -> np.ndarray:
    """Only trees that lower the loss on held-out rows count, so on noise every share is 0."""
    rows, classes = crosser.rows, crosser.classes
    taught = rows.teaching(held := rows.last(0.2))
    if not taught.any() or not held.any():
        return np.zeros(len(recipes))
    order, split = np.append(np.flatnonzero(taught), np.flatnonzero(held)), np.count_nonzero(taught)
    matrices = [np.empty((size, len(recipes)), np.float32, order="F") for size in (split, len(order) - split)]
    for column, recipe in enumerate(recipes):
        matrices[0][:, column], matrices[1][:, column] = np.split(values(recipe)[order], [split])
    objective = {"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}
    settings = _TREES | trees | (objective if classes else {"objective": "l2"})
    settings["min_data_in_leaf"] = min(20, 1 + int(split) // 20)
    y, weight = np.split(rows.y[order], [split]), np.split(rows.weight[order], [split])
    lightgbm = _lightgbm()
    training = lightgbm.Dataset(matrices[0], y[0], weight=weight[0])
    checking = training.create_valid(matrices[1], y[1], weight=weight[1])
    booster = lightgbm.train(
        settings, training, 200, [checking], callbacks=[lightgbm.early_stopping(10, verbose=False)]
    )
    gain = booster.feature_importance("gain", booster.best_iteration)
    return gain / (gain.sum() or 1)


def _lightgbm() -> ModuleType:
    """Late, so that everything else works on a machine where it cannot load."""
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        needs = "it needs the OpenMP library, which is libomp on macOS and libgomp1 on Debian"
        raise StrongvarError(f"CompositeTargetEncoder cannot load LightGBM ({error}): {needs}") from error
    return lightgbm
