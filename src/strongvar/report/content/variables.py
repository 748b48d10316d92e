"""How a model's variables add up to its score, and each one's plot and tables in a form that fits on paper."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from strongvar.model.drawing import COLOURS, Plain, short
from strongvar.model.lines import REACH
from strongvar.model.links import LARGEST_EXPONENT
from strongvar.report.formats import code, count, figure, fixed, joined, percent, said, signed
from strongvar.report.sections import Form, Grid, Plot, Section, grid, plot, section

# A longer table is not repeated for each sample.
_MOST_BY_SAMPLE = 20


def scoring(s: Plain) -> str:
    if scale := s["scale"]:
        return said(
            "A row's score is <b>{base} base points</b> plus the points of its bin in each variable. Higher is safer: "
            "{points:g} points stand for odds of {odds:g} to 1 against the event, and {double:g} more double the "
            "odds.".format(**scale)
        )
    if s["target_type"] == "multiclass":
        intercepts = (said("{} for {}", signed(s["intercept"][at]), name) for at, name in _classes(s).items())
        return said(
            "Each class has a margin: its intercept plus its contribution from each variable. The probabilities are "
            "the softmax of the margins. The intercepts are {}.{}",
            joined(intercepts, ", "),
            " These are the commonest classes; model.json has the others." if s["classes"][len(_classes(s)) :] else "",
        )
    sums = {"identity": "predicted value is", "log": "margin is", "fraction": "margin is"}
    words = said(
        "A row's {} the intercept, <b>{}</b>, {}plus its contribution from each variable. A contribution of 0 is that "
        "of the average training row.",
        sums.get(s["link"], "log-odds of the event are"),
        figure(s["intercept"][0]),
        said("plus the offset <code>{}</code>, ", s["offset"]) if s["offset"] else "",
    )
    if s["link"] == "log":
        link = " The prediction is exp(margin): the base rate, <b>{}</b>, times each variable's multiplier."
        words += said(link, figure(s["base"]))
    elif s["link"] == "fraction":
        words += " The prediction is 1 / (1 + exp(\N{MINUS SIGN}margin))."
    if s["exposure"]:
        unit = " That is for one unit of <code>{}</code>, as are all means here, and is multiplied by the row's."
        words += said(unit, s["exposure"])
    return words


def _classes(s: Plain, mark: str = "") -> dict[int, str]:
    """The ones that are shown, each in the colour of its lines."""
    pairs = zip(s["shown_classes"], COLOURS, strict=False)
    return {at: said('<b style="color:{}">{}{}</b>', colour, mark, s["classes"][at]) for at, colour in pairs}


def tabled(s: Plain) -> str:
    """The rows that the variables' tables count."""
    which = "a sample of" if s["sampled"] else "all" if s["refitted"] else "the"
    return f"{which} {count(s['rows'])} " + ("rows" if s["refitted"] else f"{s['first']} rows")


def reading(s: Plain) -> list[str]:
    """What the tables of `variable` hold."""
    notes = [
        f"The tables below are of the saved model, on {tabled(s)}. An interval [a, b) holds a but not b. A level that "
        "fewer than 10 rows hold is not named. The ± and the plots' bands are 95% intervals, which take the other "
        "variables and the choice of bins as given. A plot's grey bars are the shares of the rows."
    ]
    if any("ends" in entry for v in s["variables"] for entry in v["bins"]):
        notes.append("A curve runs straight from knot to knot, and its table gives both ends of each stretch.")
    if s["target_type"] == "binary":
        notes.append(
            "WOE is ln(share of events / share of non-events), smoothed so as to stay finite. IV is Σ (share of events "
            "\N{MINUS SIGN} share of non-events) · WOE."
        )
    if len(s["by_sample"]) > 1:
        weighted = ", weighted to the base rate" if s["base_rate"] else ""
        notes.append(f"For up to {_MOST_BY_SAMPLE} bins, a second table has the same bins on each sample{weighted}.")
    if s["inferred"]:
        fitted = "Points, WOE and IV" if s["scale"] else "Contributions"
        notes.append(f"Rows, shares and event rates are of the accepted alone. {fitted} include the inferred outcomes.")
    return [" ".join(notes)]


def variable(s: Plain, v: Plain) -> Section:
    described = {row["column"]: row["description"] for row in s["dictionary"] if row["description"]}
    # A sub-score's table describes its members.
    columns = [name for name in v["columns"] if name in described and not v["members"]]
    # The bins of one category name its levels themselves.
    groups = [] if v["kind"] == "levels" else v["groups"]
    return section(
        v["name"],
        lead=[v["sentence"], v["flag"] and said("<b>Flagged:</b> {}", v["flag"])],
        notes=[
            v["built"] and v["title"] != v["name"] and said("Formula: <code>{}</code>", v["title"]),
            " ".join(v["glossary"]),
        ],
        bullets=(said("<code>{}</code>: {}", name, described[name]) for name in columns),
        plots=[_plot(s, v)],
        grids=[_bins(s, v), _by_sample(s, v), *_weights(v), *map(_levels, groups)],
    )


def _plot(s: Plain, v: Plain) -> Plot | None:
    if v["kind"] == "grid":
        return None
    draws = {"atlas": v.get("atlas"), "line": v.get("line"), "box_map": v.get("map"), "tiles": v["kind"] == "boxes"}
    draw, unit = next((name for name, has in draws.items() if has), "bars"), "points" if s["scale"] else "contribution"
    caption = said("The {} of <code>{}</code>", unit, short(v["name"], 60))
    if s["target_type"] == "multiclass":
        boxed = "margins are numbered in the order of the classes"
        caption += said(": {}", boxed if v["kind"] == "boxes" else joined(_classes(s, "■ ").values()))
    return plot(caption, draw, v, s["shown_classes"], unit)


def _bins(s: Plain, v: Plain) -> Grid:
    """A bin that holds no rows, and has no effect, is left out."""
    value, kind = partial(signed, decimals=v["decimals"]), s["target_type"]

    def ends(entry: Plain, margin: int, show: Callable[[Any], str], keys: Any = ("values", "ends")) -> str:
        return " → ".join(show(entry[key][margin]) for key in keys if key in entry)

    def label(entry: Plain) -> str:
        number = said("<b>{}</b>", v["bins"].index(entry) + 1) if v["kind"] == "boxes" else ""
        aside = (entry["by_hand"], entry.get("examples") and f"such as {entry['examples']}")
        return joined([number, entry["label"], *(said("<small>({})</small>", x) for x in aside if x)])

    def reach(error: float | None) -> str:
        return fixed(error and REACH * error, v["decimals"])

    cells: list[tuple[str, Form, Callable[[Plain], Any]]] = [
        (code(" & ".join(v["axes"])) if v["axes"] else "Bin", "text", label),
        ("Rows", "count", lambda entry: entry["rows"]),
        ("Share", "percent", lambda entry: entry["share"]),
    ]
    if kind == "binary":
        cells += [("Event rate", "percent", lambda entry: entry["means"][0]), ("WOE", "signed", lambda e: e["woe"])]
        cells += [("IV", "figure", lambda entry: fixed(entry["iv"], 4))]
    elif kind == "continuous":
        cells += [("Mean", "figure", lambda entry: entry["means"][0])]
    if kind == "multiclass":
        cells += [(name, "signed", partial(ends, margin=at, show=value)) for at, name in _classes(s).items()]
    else:
        cells += [("Points" if s["scale"] else "Contribution", "signed", partial(ends, margin=0, show=value))]
        cells += [("±", "figure", partial(ends, margin=0, show=reach, keys=("errors", "end_errors")))]
    if s["link"] == "log":
        cells += [("Multiplier", "figure", partial(ends, margin=0, show=_multiplier))]
    shown = (entry for entry in v["bins"] if entry["share"] or any(entry["values"]) or "ends" in entry)
    rows = ([find(entry) for _, _, find in cells] for entry in shown)
    note = f"{count(v['unlisted'])} rarer bins are in model.json." if v["unlisted"] else ""
    return grid(said("The bins of <code>{}</code>", short(v["name"], 60)), {h: f for h, f, _ in cells}, rows, note)


def _by_sample(s: Plain, v: Plain) -> Grid | None:
    tables = {name: sample[v["name"]] for name, sample in s["by_sample"].items()}
    if len(tables) < 2 or len(v["bins"]) > _MOST_BY_SAMPLE:
        return None
    kinds: dict[str, tuple[str, Form]] = {"share": ("Share", "percent"), "event_rate": ("Event rate", "percent")}
    kinds["mean"] = ("Mean", "figure")
    columns = {f"{what}, {name}": form for what, form in kinds.values() for name in tables}
    labels = [*(entry["label"] for entry in v["bins"]), "all other bins"]
    rows = (
        [label, *(entry.get(key) for key in kinds for entry in entries)]
        for label, *entries in zip(labels, *(table["bins"] for table in tables.values()), strict=True)
        if any(entry["share"] for entry in entries)
    )
    totals = {
        what: ", ".join(f"{fixed(table[key])} {name}" for name, table in tables.items() if table[key] is not None)
        for key, what in (("iv", "IV"), ("psi", "PSI against the training rows"))
    }
    note = " ".join(f"{what}: {figures}." for what, figures in totals.items() if figures)
    return grid(said("<code>{}</code> by sample", short(v["name"], 60)), {"Bin": "text", **columns}, rows, note)


def _multiplier(contribution: float) -> str:
    return "\N{MULTIPLICATION SIGN}" + figure(math.exp(min(contribution, LARGEST_EXPONENT)), 3)


def _weights(v: Plain) -> list[Grid]:
    """Of a text's words, and of a sub-score's members."""
    found = [
        grid(
            title,
            {"Term": "text", "Weight": "signed", "Share of rows": "percent"},
            ([term["term"], signed(term["weight"], v["decimals"]), percent(term["share"])] for term in terms),
        )
        for words in v["words"]
        for title, terms in words.items()
    ]
    columns: dict[str, Form] = {"Member": "text", "Description": "text"}
    columns |= dict.fromkeys(("Weight", "Per standard deviation", "Low", "Centre", "High"), "figure")
    keys = ("description", "weight", "effect", "low", "centre", "high")
    return found + [
        grid("The members of the sub-score", columns, ([code(m["column"]), *map(m.get, keys)] for m in members))
        for members in v["members"]
    ]


def _levels(grouping: Plain) -> Grid:
    title = said("The levels in the groups of <code>{}</code>", grouping["axis"])
    return grid(
        title, {"Group": "count", "Levels": "text"}, enumerate(grouping["levels"], 1), "model.json lists them all."
    )
