"""Bringing the document of an earlier format version up to the current one. Its scores stay as they were."""

import json
import re
from typing import Any

from strongvar.errors import ModelFileError
from strongvar.history.relationship import Usual
from strongvar.history.stamps import Stamps
from strongvar.model.fields import expect, plain_fields
from strongvar.model.record import UNRECORDED, FitRecord

_CARD = ("rises", "trend", "flag", "coefficient", "woe", "event_rate")
_COST = ("sample", "rows", "metric", "before", "after", "reach")


def migrate(document: dict[str, Any], version: int) -> None:
    if version < 2:
        _from_version_1(document)
    if version < 3:
        try:
            _from_version_2(document)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ModelFileError("its facts in about or smoothing are not what a fit writes there") from None


def _from_version_2(document: dict[str, Any]) -> None:
    """Version 3 has a record in place of the facts in `about`, and fields in place of a variable's `smoothing`."""
    about, record = document.get("about", {}), plain_fields(FitRecord(seen=(UNRECORDED,)), {})
    head = document.get("head")
    stakes, settings = about.pop("stakes", {}), about.pop("settings", {})
    record["spec"] |= settings | stakes | {"form": about.pop("form", "single"), "found_group": about.pop("group", None)}
    figures = about.get("baseline", {}).pop("metrics", {})
    if "baseline" in about:
        record["baseline"] = {"seen": None} | about.pop("baseline")
    record["marks_rare_levels"] = "rows" in about or not head
    # Version 1 tells its rows only up to the 8,000 of its baseline.
    record["rows"] = about.pop("rows", record["baseline"]["rows"] if record["baseline"] else 1)
    record |= {name: about.pop(name) for name in ("before_refit", "review") if name in about}
    for entry in about.pop("edits", ()):
        if blanks := re.fullmatch("made missing values and special codes (.*)", entry["edit"]):
            record["spec"]["blanks"] = blanks[1]
        cost = {name: entry.pop(name) for name in _COST if name in entry}
        change = {"edit": entry.pop("edit"), "author": "", "reason": ""}
        record["edits"].append(change | {"cost": cost | {"further": entry} if cost else None})
    record["refits"] = int(record["before_refit"] is not None)
    # Later steps measured anew on rows that may have chosen the variables, so only a first fit's figures are sure.
    if not record["edits"] and not record["refits"]:
        record["figures"] = figures
        if {"held-out", "out-of-time"} & {*figures}:
            record["note"] = (
                "These figures are of a fit without the rows set aside. The saved model then learned from all."
            )
    about.pop("fingerprints", None)
    document |= {"record": record, "dictionary": {}}
    for history in document.get("histories", ()):
        history |= {"known_at": None, "encoding": "", "outcomes": [], "label_delay": "0"}
        history |= {"key_rule": {"zeros": True, "words": True, "codes": []}, "usual": plain_fields(Usual(), {})}
        history |= {"centres": {}, "capitals": {}, "stamps": plain_fields(Stamps(), {})}
    for node in document["nodes"]:
        if node.get("op") in ("distance", "tiles"):
            node["zero_missing"] = False
    if head:
        head |= {"marginal": {}, "dispersion": 0, "ages": [], "largest_offset": "inf"}
        head |= {"grades": None, "calibration": None}
        head["loss"]["chosen"] = False
    for variable in head["variables"] if head else ():
        facts = variable.pop("smoothing")
        variable["overrides"] = [_override(*rule) for rule in facts.pop("by_hand", ())]
        variable["fitted"] = variable["values"][0] if variable["overrides"] else []
        variable |= {
            "direction": facts.get("direction", 0),
            "card": {name: facts[name] for name in _CARD} if "rises" in facts else None,
        }


def _override(place: Any, action: Any) -> dict[str, Any]:
    rule = {"action": action, "place": place, "value": 0, "other": None}
    if place in ("at most", "at least"):
        return rule | {"action": place, "place": None, "value": action}
    if isinstance(action, list):
        return rule | {"action": "merged", "other": action[0]}
    return rule if isinstance(action, str) else rule | {"action": "set", "value": action}


def _from_version_1(document: dict[str, Any]) -> None:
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
