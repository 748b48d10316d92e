"""Passes over a store of labelled shards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from strongvar.datasets.stores import Batch, Store
from strongvar.formula import Cells
from strongvar.gam.additive import Gradients, cell_codes
from strongvar.training.passes import Request
from strongvar.training.rows import Rows


class _Coded(NamedTuple):
    """Stands in for cells whose codes the shards already hold."""

    position: int
    size: int


@dataclass(eq=False)
class StoredSource:
    """Types the batches once. Most passes want only gradients per cell, so it also keeps each row's cells, a byte
    each: those passes read no column, compute no formula, and are sent no lookup.
    """

    batches: Store
    label: Callable[[Batch], Rows]
    _codes: Store | None = None
    _coded: dict[Cells, Any] | None = None

    @cached_property
    def _shards(self) -> Store:
        return self.batches.derive(self.label)

    def run(self, requests: Sequence[Request]) -> list[Any]:
        gradients = [request for request in requests if type(request) is Gradients]
        if not requests or len(gradients) < len(requests):
            return self._shards.total(partial(_answer, list(requests)))
        cells = list(dict.fromkeys(node for request in gradients for node in request.cells))
        if self._codes is None or self._coded is None or not self._coded.keys() >= set(cells):
            self._codes = self._shards.derive(partial(_code, cells))
            self._coded = {node: _Coded(at, node.size) for at, node in enumerate(cells)}
        light = [replace(request, cells=[self._coded[node] for node in request.cells]) for request in gradients]
        return self._codes.total(partial(_answer, light))


def _answer(requests: Sequence[Request], shard: Rows) -> list[Any] | None:
    return [request(shard) for request in requests] if len(shard) else None


def _code(cells: Sequence[Cells], shard: Rows) -> Rows:
    # A few at a time, as their formulas' values are eight times the size of their codes.
    codes: list[np.ndarray] = []
    for at in range(0, len(cells), 32):
        codes += cell_codes(shard, cells[at : at + 32])
    bare = replace(shard, table=shard.table.select([]))
    bare.cache.update({("codes", _Coded(at, node.size)): codes[at] for at, node in enumerate(cells)})
    return bare
