"""Whether the model holds up: over time, by segment, and variable by variable."""

from typing import Any

from strongvar.model.drawing import Plain
from strongvar.model.lines import REACH
from strongvar.report.content.performance import measured, metric_columns, usual_metrics
from strongvar.report.drift import WATCH_PSI
from strongvar.report.formats import code, figure, fixed, said
from strongvar.report.sections import Form, Grid, Section, grid, plot, section

# A table of periods or segments has the rows and so many of the first metrics.
_METRICS = 3


def psi_note(threshold: float) -> str:
    return said(
        "PSI is Σ (now \N{MINUS SIGN} training) · ln(now / training) over the shares of the bands. A measure is "
        "<i>shifted</i> from {} and to <i>watch</i> from {}, unless there are <i>too few rows</i> to tell that from "
        "chance.",
        *(threshold, WATCH_PSI),
    )


def stability(s: Plain) -> Section:
    found = s["stability"]
    none = "The table has no date, and no time column was named, so there are no periods."
    if not s["monitored"]:
        none = "The model has no record of its training scores, so stability is not measured."
    parts = [_periods(s) if found["periods"] else section(notes=[none])]
    return section("Stability by period", parts=[*parts, section(grids=[_samples(found["samples"])])])


def _periods(s: Plain) -> Section:
    found, single = s["stability"], s["target_type"] != "multiclass"
    note: str = said(
        "The figures are of {}{}. A period's PSI is of all its rows against the training rows{}.",
        measured(s),
        said(", by <code>{}</code>", found["column"]) if found["column"] else "",
        "" if single else ", for the class that moved most",
    )
    if any(variable["encoded"] for variable in s["variables"]):
        note += " Encodings that were learned from earlier rows are not judged in the periods of the training rows."
    rows, shifts = [], []
    for period in found["periods"]:
        rows += [[period["label"], sample, *_figures(s, part)] for sample, part in period["samples"].items()]
        score, moved = (max(period["drift"][side], key=_index, default=None) for side in ("scores", "variables"))
        shifts.append([period["label"], _psi(score), moved and code(moved["name"]), moved and _psi(moved)])
    columns: dict[str, Form] = {"Period": "text", "Score PSI": "figure", "Variable that moved most": "text"}
    tables = [
        grid("Metrics by period", {"Period": "text", "Sample": "text", **_columns(s)}, rows),
        grid("PSI by period", columns | {"Its PSI": "figure"}, shifts),
    ]
    line = plot(said("<b>{}</b> by period", _observed(s)), "periods", found["periods"], _observed(s).lower())
    return section(notes=[note], plots=[single and found["periods"][1:] and line], parts=[section(grids=tables)])


def _samples(drifts: Plain) -> Grid | None:
    if not drifts:
        return None
    first = next(iter(drifts.values()))
    rows = (
        [
            said("<b>score</b> ({})", measure["name"]) if side == "scores" else code(measure["name"]),
            *(_psi(drift[side][at]) for drift in drifts.values()),
        ]
        for side in ("scores", "variables")
        for at, measure in enumerate(first[side])
    )
    columns: dict[str, Form] = {"Measure": "text", **dict.fromkeys(drifts, "figure")}
    return grid("PSI against the training rows", columns, rows, psi_note(first["threshold"]))


def _index(measure: Plain) -> float:
    return float(measure["psi"])


def _psi(measure: Any) -> str:
    if (status := measure["status"]) == "stable":
        return fixed(measure["psi"])
    return said('{} <span class="tag {}">{}</span>', fixed(measure["psi"]), "" if " " in status else status, status)


def segments(s: Plain) -> Section | None:
    tables = [
        grid(
            said("By {}", code(found["column"])),
            {code(found["column"]): "text", **_columns(s)},
            ([p["label"], *_figures(s, p)] for p in found["parts"]),
        )
        for found in s["segments"]
    ]
    note = f"The figures are of {measured(s)}, on the {s['judged']} rows."
    return section("Metrics by segment", notes=[note], grids=tables) if tables else None


def _observed(s: Plain) -> str:
    return "Event rate" if s["target_type"] == "binary" else "Mean observed"


def _names(s: Plain) -> list[str]:
    return usual_metrics(s, s["first"])[: 1 + _METRICS]


def _columns(s: Plain) -> dict[str, Form]:
    rate: Form = "percent" if s["target_type"] == "binary" else "figure"
    return metric_columns(_names(s)) | {_observed(s): rate, "Mean predicted": rate}


def _figures(s: Plain, part: Plain) -> list[Any]:
    return [*map(part["metrics"].get, _names(s)), part.get("observed"), part.get("expected")]


def significance(s: Plain) -> Section:
    def test(found: Plain | None) -> list[str | None]:
        if not found:
            return [None, None]
        p = "< 0.001" if found["p"] < 0.001 else fixed(found["p"])
        return [f"{found['coefficient']:.2f} ± {REACH * found['error']:.2f}", p]

    note = (
        f"The target is regressed on the contributions of {measured(s) if s['alike'] else 'the saved model'}. A "
        "coefficient of 1 says that a table has the right size, and p is the Wald test of 0, with robust standard "
        "errors. Each ± is half of a 95% interval. The variables were chosen, and their tables fitted, on the "
        "training rows, so p-values there are too small."
    )
    samples = {s["first"]: "fitted"}
    if s["lifts"]:
        note += f" Those of the {s['judged']} rows are fair tests."
        samples[s["judged"]] = "unseen"
    columns: dict[str, Form] = {"#": "count", "Variable": "text", "VIF": "figure"}
    columns |= {f"{what}, {sample}": "figure" for sample in samples for what in ("Coefficient", "p")}
    rows = (
        [number, code(v["name"]), figure(row["vif"], 3), *(x for key in samples.values() for x in test(row[key]))]
        for number, (v, row) in enumerate(zip(s["variables"], s["dependence"]["rows"], strict=True), 1)
    )
    return section("VIF and significance", notes=[note], grids=[grid("", columns, rows)])
