"""A report's review as plain tables, which the model file keeps for the workbook."""

from typing import Any

_ENDS = ("value", "low", "high")


def review_tables(summary: dict[str, Any]) -> dict[str, tuple[dict[str, Any], ...]]:
    """By the title of their sheet."""
    rows = {"rows": summary["judged"]}
    found, fairness = summary["comparison"], summary["fairness"]
    figures = ("name", "metric", "challenger", "champion", "difference", "low", "high", "approval_rate")
    compared: list[dict[str, Any]] = [*found["alerts"], {}] if found else []
    tables = {
        "Red flags": [{"flag": flag["text"]} for flag in summary["flags"]],
        "Cut-offs": [row | rows for row in (summary["cutoffs"] or {}).get("table", ())],
        "Comparison": [{name: (found | own).get(name) for name in figures} | rows for own in compared],
        "Swap sets": (found or {}).get("swaps", []),
        "Fairness": [{"column": f["column"]} | group for f in fairness for group in f["groups"]],
        "Proxies": [{"column": f["column"]} | proxy for f in fairness for proxy in f["proxies"]],
    }
    return {title: tuple(map(_flat, table)) for title, table in tables.items() if table}


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """An interval takes three fields."""
    flat: dict[str, Any] = {}
    for name, cell in row.items():
        flat |= (
            {f"{name}_{end}".removesuffix("_value"): cell[end] for end in _ENDS}
            if isinstance(cell, dict)
            else {name: cell}
        )
    return {
        name: float(f"{cell:.6g}") if isinstance(cell, float) and name != "cutoff" else cell
        for name, cell in flat.items()
    }
