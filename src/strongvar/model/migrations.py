"""Bringing the document of an earlier format version up to the current one. Its scores stay as they were."""

import json
import re
from typing import Any

from strongvar.model.fields import expect


def from_version_1(document: dict[str, Any]) -> None:
    """Version 2 has lookups' statistics, ratios over zero, rare levels, errors, losses, histories, cut-offs and
    codes.
    """
    document |= {"histories": [], "codes": {}}
    for column in expect(document.get("columns"), list, "columns"):
        if expect(column, dict, "each column").get("kind") == "category":
            column["errors"] = True
    for node in expect(document.get("nodes"), list, "nodes"):
        if expect(node, dict, "each node").get("op") == "lookup":
            node["statistic"] = _statistic(str(node.get("label")), str(node.get("of")))
        elif node.get("op") == "levels":
            node |= {"rare": [], "loose": False}
        elif node.get("op") == "divide":
            node |= {"over_zero": None, "sign": 0}
    if isinstance(head := document.get("head"), dict):
        head |= {"absent_codes": {}, "loss": {"name": "squared", "power": 1.5}, "exposure": None, "cutoff": None}
        for variable in expect(head.get("variables"), list, "head.variables"):
            expect(variable, dict, "each variable")["errors"] = []


def _statistic(label: str, of: str) -> dict[str, Any] | None:
    """Version 1 told them apart by how they print."""
    named = re.fullmatch(r"(woe|effect|order|count|mean)(?:\[(\d{1,4})]|\[.*])?", label, re.DOTALL)
    if not named:
        return None
    if named[1] == "mean" and of:
        quoted = re.fullmatch(r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u00[01][0-9a-f])*"', of)
        return {"kind": "mean", "target_class": None, "column": json.loads(of) if quoted else of}
    number = named[2] or ((found := re.fullmatch(r"class (\d{1,4})", of)) and found[1])
    return {"kind": named[1].replace("mean", "rate"), "target_class": int(number) if number else None, "column": ""}
