"""The model file."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from strongvar.formula import OPERATORS, Formula, walk
from strongvar.model.head import Head, Variable
from strongvar.model.model import Model, Output
from strongvar.table import Column

VERSION = 1


def dumps(model: Model) -> str:
    index = {node: i for i, node in enumerate(walk(model.formulas))}

    def plain(value: Any) -> Any:
        if isinstance(value, Formula):
            return index[value]
        if isinstance(value, np.ndarray):
            return value.tolist()
        return {f.name: getattr(value, f.name) for f in fields(value) if f.metadata.get("saved", True)}

    nodes = [
        {"op": node.op, **{f.name: getattr(node, f.name) for f in fields(node) if f.name != "held_out"}}
        for node in index
    ]
    return json.dumps({"format": "strongvar", "version": VERSION, **plain(model), "nodes": nodes}, default=plain)


def save(model: Model, path: str | Path) -> None:
    Path(path).write_text(dumps(model), encoding="utf-8")


def load(path: str | Path) -> Model:
    document = json.loads(Path(path).read_text(encoding="utf-8"))
    nodes: list[Any] = []

    def typed(entry: dict[str, Any]) -> dict[str, Any]:
        arrays = {"cuts", "values", "combinations", "shares", "intercept"}
        return {k: np.array(v) if k in arrays else tuple(v) if isinstance(v, list) else v for k, v in entry.items()}

    for entry in document["nodes"]:
        nodes.append(OPERATORS[entry.pop("op")](**typed(entry | {"args": [nodes[i] for i in entry["args"]]})))
    if head := document["head"]:
        variables = [Variable(**typed(entry | {"cells": nodes[entry["cells"]]})) for entry in head["variables"]]
        offset = None if head["offset"] is None else nodes[head["offset"]]
        head = Head(**typed(head | {"variables": variables, "offset": offset}))
    outputs = tuple(Output(entry["name"], nodes[entry["formula"]]) for entry in document["outputs"])
    columns = tuple(map(Column.from_json, document["columns"]))
    return Model(tuple(document["names"]), columns, head, outputs, document["about"])
