"""What was found and how good it is, what it reads, and where it comes from."""

from typing import Any

from strongvar.model.drawing import Plain, short
from strongvar.model.lines import REACH
from strongvar.report.content.performance import mean
from strongvar.report.formats import code, count, figure, fixed, joined, percent, plural, said, signed
from strongvar.report.sections import Form, Grid, Section, grid, section


def title(s: Plain) -> str:
    return f"{'Scorecard for' if s['scale'] else 'Model of'} {s['target']}"


def lead(s: Plain) -> str:
    return joined([_subject(s), _prediction(s), _headline(s)])


def _subject(s: Plain) -> str:
    variables, columns = s["variables"], s["columns"]
    if not variables:
        return said("<b>No variable</b> earned a place among {} columns, so a constant predicts", columns["all"])
    built = sum(variable["built"] for variable in variables)
    return said(
        "<b>{}</b>{} from {} of {} columns{} {}",
        plural(len(variables), "variable"),
        f", {built} of them derived," if built else "",
        columns["read"],
        columns["all"],
        f" and {plural(len(s['histories']), 'history', 'histories')}" if s["histories"] else "",
        "predict" if variables[1:] else "predicts",
    )


def _prediction(s: Plain) -> str:
    rows = count(s["rows"])
    if s["target_type"] == "binary":
        return f"whether {s['target']} is {s['event']}, as it is in {percent(s['mean'])} of {rows} rows."
    if s["target_type"] == "multiclass":
        return f"which of {len(s['classes'])} classes each of {rows} rows is in."
    unit = said(" per unit of <code>{}</code>", s["exposure"]) if s["exposure"] else ""
    loss = f", under the {s['loss']} loss" if s["link"] != "identity" else ""
    return said("{}, whose mean{} over {} rows is {}{}.", s["target"], unit, rows, figure(s["mean"]), loss)


def _headline(s: Plain) -> str:
    name, sample = s["headline"], s["unseen"] or s["judged"]
    figures, error = s["metrics"][sample], s["errors"].get(sample) if s["target_type"] == "binary" else None
    if figures[name] is None:
        return f"The {sample} rows all have one target, so they give no {name}."

    def stated(name: str, ends: Any) -> str:
        interval = f" (95% interval {fixed(ends[0])} to {fixed(ends[1])})" if ends else ""
        return said("the <b>{} is {}</b>{}", name, fixed(figures[name]), interval)

    ends = error and (max(figures[name] - REACH * error, 0), min(figures[name] + REACH * error, 1))
    first = [stated(leading, s["alerts"]["interval"]) for leading in (s["alerts"] or {}).get("leading", ())[:1]]
    return said("On {} {} rows {}.", count(figures["rows"]), sample, joined([*first, stated(name, ends)], ", and "))


def leaks(s: Plain) -> str:
    if not s["leaks"]:
        return ""
    return said(
        "<b>Suspected {}:</b> {}. Unless that is known at the time of scoring, every figure is too good.",
        "leaks" if s["leaks"][1:] else "leak",
        joined(map(code, s["leaks"]), ", "),
    )


def before_refit(s: Plain) -> str:
    if not (before := s["before_refit"]):
        return ""
    rows = "further rows" if "new" in s["metrics"] else "rows, of which it may have seen some,"
    facts = (s["headline"], count(before["rows"]), rows, figure(before[s["headline"]], 3))
    words = said("<b>Before its refit</b>, the model's {} on {} {} was {}.", *facts)
    if "observed" not in before:
        return words
    predicted, observed = (mean(s["target_type"], before[name]) for name in ("predicted", "observed"))
    return words + f" It predicted {predicted}, and the actual figure was {observed}."


def variables(s: Plain) -> Grid:
    def row(number: int, v: Plain) -> list[Any]:
        name = said('<a href="#variable-{}"><code>{}</code></a>', number, short(v["name"], 60))
        width = 65 * v["loss"] / (s["variables"][0]["loss"] or 1)
        return [
            number,
            name + (said(' <span class="tag watch">flagged</span>') if v["flag"] else ""),
            said('<span class="says">{}</span>', short(v["sentence"], 190)),
            said('<span class="bar" style="width:{:.1f}%"></span>+{}', width, percent(v["loss"])),
            v["importance"],
            v["lines"],
            fixed(v["iv"]),
            signed(v["gain"], 4),
        ]

    columns: dict[str, Form] = {"#": "count", "Variable": "text", "What it says": "text", "Loss without it": "text"}
    columns |= {"Importance": "percent", "Lines": "count", "IV": "figure"}
    columns[f"{s['headline']} lift, {s['judged']}"] = "signed"
    note = (
        "Variables are ranked by how far the model's loss on its own rows rises without each, once the others are "
        "rescaled to make up for it. Importance is a variable's share of the mean absolute contribution."
    )
    if s["lifts"]:
        note += f" Its lift is how far the {s['judged']} {s['headline']} falls when its contribution is left out."
    if s["base_rate"]:
        note += " For the loss, rows are weighted to the base rate."
    return grid("", columns, (row(*pair) for pair in enumerate(s["variables"], 1)), note)


def histories(s: Plain) -> Section | None:
    def words(history: Plain) -> str:
        keys = (
            code(own) if own == theirs else said("<code>{}</code> as their <code>{}</code>", own, theirs)
            for own, theirs in history["keys"].items()
        )
        time = said(", as of its <code>{}</code>", history["time"]) if history["time"] else ""
        read = joined((said("<code>{}</code> as a {}", *pair) for pair in history["columns"].items()), ", ")
        return said(
            "<code>{}</code>: a row sees the events that have its {}{}: {}.{}",
            *(history["name"], joined(keys, " and "), time, history["timing"]),
            said(" The model reads {}.", read) if read else "",
        )

    return section("Histories", bullets=map(words, s["histories"])) if s["histories"] else None


def dictionary(s: Plain) -> Grid:
    """The columns that the model reads, and those that it was told not to."""
    ways = {1: "up", -1: "down"}
    rows = [
        [
            *(code(row["column"]), row["description"], row["unit"], ways.get(row["direction"])),
            *(", ".join(row["special"]), "read" if row["read"] else row["use"]),
        ]
        for row in s["dictionary"]
        if row["read"] or row["use"] not in (None, "feature")
    ]
    headings = ("Column", "Description", "Unit", "Direction", "Special codes", "Use")
    note = "A unit is the fit's guess, unless its dictionary gave one."
    if any(row["use"] == "later" for row in s["dictionary"]):
        note += " A column that comes later is not known when the decision is made."
    if others := len(s["dictionary"]) - len(rows):
        note += f" Not listed: {plural(others, 'further column')} that the model does not read."
    return grid("", dict.fromkeys(headings, "text"), rows, note)


def provenance(s: Plain) -> Section:
    hashes = {"Data hash (SHA-256)": s["data_hash"], "model.json (SHA-256)": s["model_hash"]}
    hashes["Made from (SHA-256)"] = s["parent"]
    versions = ", ".join(f"{name} {version}" for name, version in s["versions"].items())
    facts = [*([name, code(x)] for name, x in hashes.items() if x), ["Versions, at this writing", versions]]
    settings = ([name, code(value)] for name, value in s["chosen_settings"].items())
    note = "The fit's other settings had their defaults. model.json has them all."
    return section(
        "Provenance",
        grids=[
            grid("", {"Source": "text", "Identified by": "text"}, facts),
            grid("Settings", {"Setting": "text", "Value": "text"}, settings, note),
        ],
    )
