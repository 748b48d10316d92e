"""A fitted model and its ways of scoring."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Evaluator, Formula
from strongvar.model.head import Head, Variable
from strongvar.table import Column, Table, conform, frame_like


@dataclass(frozen=True, eq=False)
class Output:
    """A named column of `transform`: a formula that gives numbers."""

    name: str
    formula: Formula


@dataclass(frozen=True, eq=False)
class Model:
    """`names` lists every column of the training table, in order, and `columns` types those that were usable.

    `transform` gives the outputs or, where there are none, the head's contributions. Encoders have no head.
    `about` holds plain facts about the fit, which scoring ignores.
    """

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    head: Head | None = None
    outputs: tuple[Output, ...] = ()
    about: dict[str, Any] = field(default_factory=dict)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.head.variables if self.head else ()

    @cached_property
    def formulas(self) -> list[Formula]:
        offset = [self.head.offset] if self.head and self.head.offset else []
        return [*(v.cells for v in self.variables), *(output.formula for output in self.outputs), *offset]

    @cached_property
    def needed(self) -> tuple[Column, ...]:
        """The columns that scoring reads."""
        read = {name for formula in self.formulas for name in formula.columns}
        return tuple(column for column in self.columns if column.name in read)

    def read(self, X: Any) -> Table:
        return X if isinstance(X, Table) else conform(X, self.needed, self.names)

    def margins(self, X: Any) -> np.ndarray:
        """Intercept + offset + contributions, with a row per margin and a column per row of X."""
        head, evaluate = self._head(), Evaluator(self.read(X))
        margins = np.repeat(head.intercept[:, None], evaluate.table.rows, axis=1)
        if head.offset:
            margins += np.nan_to_num(evaluate(head.offset))
        for variable in head.variables:
            for margin, table in zip(margins, variable.tables, strict=True):
                margin += evaluate(table)
        return margins

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._head().probabilities(self.margins(X))

    def predict(self, X: Any) -> np.ndarray:
        classes = self._head().classes
        return np.array(classes)[self.predict_proba(X).argmax(axis=1)] if classes else self.margins(X)[0]

    @cached_property
    def contribution_outputs(self) -> tuple[Output, ...]:
        """One per variable, or per variable and class."""
        head = self._head()
        suffixes = [f"_{label}" for label in head.classes] if head.link == "softmax" else [""]
        return tuple(
            Output(variable.name + suffix, table)
            for variable in head.variables
            for suffix, table in zip(suffixes, variable.tables, strict=True)
        )

    def contributions(self, X: Any) -> Any:
        return self._frame(X, self.contribution_outputs)

    def transform(self, X: Any) -> Any:
        return self._frame(X, self.contribution_outputs if self.head and not self.outputs else self.outputs)

    def save(self, path: str | Path) -> None:
        from strongvar.model.storage import save

        save(self, path)

    def _frame(self, X: Any, outputs: tuple[Output, ...]) -> Any:
        evaluate = Evaluator(self.read(X))
        return frame_like(X, {output.name: evaluate(output.formula) for output in outputs}, evaluate.table.rows)

    def _head(self) -> Head:
        if self.head is None:
            raise InputError("this model is an encoder: it can transform, but not predict")
        return self.head
