"""Stages by name, as in `woe + pca(m=50) : lasso(most=5) : carry_over`."""

import ast
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from strongvar import constructors, screeners
from strongvar.errors import InputError
from strongvar.estimators.composite import CompositeTargetEncoder
from strongvar.estimators.strategy import StrategyEncoder
from strongvar.search.stage import Stage
from strongvar.table.hints import listed
from strongvar.table.text import brief, nearest

Parts = Mapping[str, Callable[..., Any]]

_CONSTRUCTORS: Parts = {
    "columns": constructors.Columns,
    "woe": constructors.Woe,
    "log": constructors.Logarithm,
    "pca": constructors.DecorrelatedPCA,
    "arithmetic": constructors.Arithmetic,
    "crosses": constructors.CategoryCrosses,
    "grids": constructors.Grids,
    "summaries": constructors.Summaries,
    "places": constructors.Places,
    "texts": constructors.Texts,
    "indices": constructors.Indices,
    "rules": constructors.Rules,
    "groups": constructors.GroupStatistics,
    "strategy": StrategyEncoder,
    "composite": CompositeTargetEncoder,
}
_SCREENERS: Parts = {name.lower(): getattr(screeners, name) for name in screeners.__all__}


def read_stages(stages: Any) -> list[Stage] | None:
    """An estimator's `stages`, with any that are given as text built."""
    return None if stages is None else [_stage(item) if isinstance(item, str) else item for item in listed(stages)]


def _stage(text: str) -> Stage:
    try:
        # The inside of a slice has this very grammar. It is parsed, and never run.
        tree: ast.expr | None = ast.parse(f"_[{text}]", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        tree = None
    match tree:
        case ast.Subscript(
            ast.Name(), ast.Slice(ast.expr() as left, ast.expr() as right, None | ast.Name("carry_over") as carry)
        ):
            parts = [_part(node, _CONSTRUCTORS, "constructor") for node in _summands(left)]
            constructor = constructors.Combined(*parts) if parts[1:] else parts[0]
            return Stage(constructor, _part(right, _SCREENERS, "screener"), carry is not None)
    raise InputError(f"a stage is CONSTRUCTORS:SCREENER[:carry_over], as in woe+log:lasso(most=5), not {brief(text)}")


def _summands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [*_summands(node.left), *_summands(node.right)]
    return [node]


def _part(node: ast.expr, known: Parts, kind: str) -> Any:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    name = ast.unparse(call.func)
    if name not in known:
        raise InputError(f"a stage names {brief(name)}, which is no {kind}: choose from {', '.join(known)}")
    accepted = list(inspect.signature(known[name]).parameters)
    for keyword in call.keywords:
        if keyword.arg not in accepted:
            raise InputError(f"in a stage, {name} has no setting {keyword.arg}{nearest(str(keyword.arg), accepted)}")
    if call.args:
        raise InputError(f"in a stage, give each setting of {name} by name, as in lasso(most=5)")
    return known[name](**{str(keyword.arg): _value(keyword.value) for keyword in call.keywords})


def _value(node: ast.expr) -> Any:
    """A word needs no quotes."""
    if isinstance(node, ast.Name):
        return {"true": True, "false": False}.get(node.id, node.id)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        raise InputError(f"a stage takes plain values as settings, not {brief(ast.unparse(node))}") from None
