"""Seeded random models that use every operator, and rows made to trip their exports."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from strongvar import formula as f
from strongvar.model import Head, Model, Output, Scale, Variable
from strongvar.table import Column, conform

KINDS = ("binary", "scorecard", "multiclass", "regression", "encoder")

NUMBERS = ("debt", "in\"come' [net]", "${x} = `y`", "年收入 <b>&amp;", "select\n-- */ \\")
CATEGORIES = ("site", "de;vice %s {0} ?", "label")
DATES = ("opened on", "s1")
LEVELS = ("north", "North", "o'Neil", 'a "b"', "${y}", "back\\slash\\", "北京", "<&>", "a\nb", "7", "other", "😀", "%_")
TERMS = ("north", "a b", "neil", "北京", "京", "slash", "never seen", "😀")
SPECIAL = (-999.0, -7.0)
ORDINARY = (-3.0, -1.0, 0.0, 0.1, 0.2, 0.30000000000000004, 1.0, 2.0, 3.0, 1 / 3, 12345.678, 1.7e9, 1e18)
EXTREME = (np.nan, np.inf, -np.inf, -0.0, 5e-324, 1e-300, 1e200, 1.7e308, -1.7e308, *SPECIAL)
MOMENTS = ("1969-12-31T23:59:59", "1970-01-01", "2000-02-29T12:00", "1900-03-01", "2024-12-31T23:00", "2100-02-28")
CLASSES = {
    "binary": [(0, 1), ("n'o", "y${e}s"), (False, True), (1.0, 2.5)],
    "multiclass": [(1, 2, 30), ("a", 'b"', "c d", "é")],
}
COLUMNS = (
    *(Column(name, "number", SPECIAL if at % 2 else ()) for at, name in enumerate(NUMBERS)),
    *(Column(name, "category") for name in CATEGORIES),
    *(Column(name, "date") for name in DATES),
)


def random_rows(seed, rows=300, model=None, levels=0, extreme=0.15):
    """An Arrow table in the declared types. With a model, numbers also fall on its cuts and next to them."""
    rng = np.random.default_rng(seed)
    bins = [node for node in f.walk(model.formulas) if isinstance(node, f.Bins)] if model else []
    table = {}
    for name in NUMBERS:
        cuts = np.concatenate([[], *(node.cuts for node in bins if node.args[0].text() == f.Source((), name).text())])
        pool = np.concatenate([ORDINARY, cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
        values = np.where(rng.random(rows) < 0.6, rng.choice(pool, rows), rng.normal(0, 3, rows))
        values = np.where(rng.random(rows) < extreme, rng.choice(EXTREME, rows), values)
        table[name] = pa.array(values, mask=rng.random(rows) < extreme / 3)
    for name in CATEGORIES:
        awkward = rng.choice(np.array([None, "", "  ", "never seen", "north ", "\tNorth\u00a0", "7.0"]), rows)
        table[name] = pa.array(
            np.where(rng.random(rows) < extreme, awkward, rng.choice(_levels(levels), rows)), "string"
        )
    for name in DATES:
        moments = rng.integers(-(10**9), 4 * 10**9, rows).astype("datetime64[s]")
        moments = np.where(rng.random(rows) < 0.3, rng.choice(np.array(MOMENTS, "datetime64[s]"), rows), moments)
        moments = moments + rng.choice([0, 0, 250], rows).astype("timedelta64[ms]")
        table[name] = pa.array(moments.astype("datetime64[us]"), mask=rng.random(rows) < extreme / 2)
    return pa.table(table)


def random_model(seed, kind="binary", levels=0):
    """A model of one of the KINDS. `levels` adds that many levels to each category, for large lookups."""
    maker = _Maker(seed, levels)
    rng, names = maker.rng, tuple(column.name for column in COLUMNS)
    numbers = maker.numbers()
    if kind == "encoder":
        formulas = [*numbers, maker.source(DATES[0]), maker.lookup(maker.cross(3))]
        return Model(names, COLUMNS, None, tuple(Output(f"{at}: {x.text()}", x) for at, x in enumerate(formulas)))
    options = CLASSES.get("binary" if kind == "scorecard" else kind, [()])
    classes = options[seed % len(options)]
    margins = len(classes) if kind == "multiclass" else 1
    cells = [
        *(maker.bins(maker.source(name), most) for name, most in zip(NUMBERS, (1, 5, 40, 150, 8), strict=True)),
        *map(maker.levels, CATEGORIES),
        *(maker.bins(number, 6) for number in numbers),
        *(maker.cross(order) for order in (2, 2, 3, 4)),
        maker.groups(),
        maker.rectangles(),
        *maker.boxes(),
    ]
    variables = [maker.variable(at, cell, margins, curves=kind != "scorecard") for at, cell in enumerate(cells)]
    link = {"multiclass": "softmax", "regression": "identity"}.get(kind, "logit")
    offset = maker.ordinary(NUMBERS[0]) if seed % 2 and kind in ("binary", "regression") else None
    head = Head(link, rng.normal(size=margins), tuple(variables), classes, int(rng.integers(2)), offset)
    head = replace(head, complete=(NUMBERS[2], CATEGORIES[1]), novelty={CATEGORIES[0]: 0.0, CATEGORIES[2]: 0.1})
    head = replace(head, absent_codes={NUMBERS[3]: SPECIAL[:1]})
    model = Model(names, COLUMNS, head.in_points(Scale()) if kind == "scorecard" else head, about={"seed": seed})
    if link != "logit":
        return model
    wording = {NUMBERS[0]: "Debt's ${too} high", NUMBERS[1]: "Income", NUMBERS[3]: "Income"}
    return replace(
        model, wording=wording, reference=("average", "best")[seed % 2], unseen=("neutral", "worst")[seed % 3 == 1]
    )


def wide_subscore(members, rows=40):
    """A binary model of one sub-score, none of whose members training lacked, and rows that lack a few values."""
    rng, names = np.random.default_rng(0), tuple(f"x{at}" for at in range(members))
    args, ones = tuple(f.Ordinary((f.Source((), name),)) for name in names), np.ones(members)
    subscore = f.SubScore(args, rng.normal(0, members**-0.5, members), -2 * ones, rng.normal(0, 0.1, members), 2 * ones)
    cells = f.Bins((subscore,), np.linspace(-2, 2, 21))
    variable = Variable(
        "sub-score", cells, np.append(np.linspace(-2, 2, 22), 0)[None], np.append(np.full(22, 1 / 22), 0)
    )
    head = Head("logit", np.zeros(1), (variable,), (0, 1), complete=names)
    table = {name: pa.array(rng.normal(size=rows), mask=rng.random(rows) < 0.3 / members) for name in names}
    return Model(names, tuple(Column(name, "number") for name in names), head), pa.table(table)


def assert_same_outputs(got, expected):
    """Both map names to columns. Numbers agree to 1e-9; None and NaN are both missing; the rest is equal."""
    assert list(got) == list(expected)
    for name, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(np.array(got[name], float), values, rtol=1e-9, atol=1e-9, err_msg=name)
        else:
            assert list(got[name]) == values.tolist(), name


def _levels(extra):
    return (*LEVELS, *(f"id{number}" for number in range(extra)))


class _Maker:
    def __init__(self, seed, levels):
        self.rng, self.extra = np.random.default_rng(seed), levels
        sample = random_rows(seed, 200 + levels, levels=levels, extreme=0.05)
        self.evaluate = f.Evaluator(conform(sample, COLUMNS))

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def source(self, name):
        return f.Source((), name)

    def ordinary(self, name=None):
        name = name or self.pick(NUMBERS)
        return f.Ordinary((self.source(name),), COLUMNS[NUMBERS.index(name)].special)

    def several(self):
        return tuple(self.ordinary() for _ in range(self.pick([2, 3, 5])))

    def groups(self):
        levels = f.Levels((self.source(self.pick(CATEGORIES)),), LEVELS[:9])
        return f.Groups((levels,), self.rng.permutation(9)[None] % 3)

    def rectangles(self):
        bins = f.Bins((self.source(NUMBERS[1]),), np.array([0.1, 2.0]), SPECIAL)
        return f.Groups((bins, self.groups()), np.array([[0, 1, 0], [2, 2, 3], [4, 4, 3]]))

    def boxes(self):
        first = f.Bins((self.source(NUMBERS[1]),), np.array([0.1, 2.0]), SPECIAL)
        levels = f.Levels((self.source(self.pick(CATEGORIES)),), LEVELS[:3])
        third = f.Bins((f.Subtract((self.ordinary(NUMBERS[0]), self.ordinary(NUMBERS[2]))),), np.array([0.25]))
        spans = ["100001 10100 100", "011000 11111 011", "000110 01010 111", "010000 00100 100"]
        spans = np.array([[int(bit) for bit in box.replace(" ", "")] for box in spans])
        return f.Boxes((first, levels), spans[:3, :11]), f.Boxes((first, levels, third), spans)

    def numbers(self):
        """Every operator that gives numbers, on columns and on each other."""
        dates = tuple(map(self.source, DATES))
        found = [
            *(op((self.ordinary(), self.ordinary())) for op in (f.Add, f.Subtract, f.Multiply, f.Divide)),
            f.Divide((self.source(NUMBERS[0]), self.source(NUMBERS[2]))),
            f.Divide((self.ordinary(NUMBERS[1]), self.ordinary(NUMBERS[3])), (-7.5, 40.0), self.pick([-1, 1])),
            f.Log((self.ordinary(),)),
            f.Divide((f.Constant((), -2.5), f.Subtract((self.ordinary(), f.Constant((), -1.0))))),
            f.Linear(tuple(self.ordinary() for _ in range(5)), tuple(self.rng.normal(size=5).tolist()), 0.25),
            *(f.DatePart((self.pick(dates),), part) for part in ("month", "day", "weekday", "hour")),
            f.Days(dates),
            f.Multiply((self.lookup(self.levels()), self.lookup(self.cross(2)))),
            self.curve(),
            f.Rank.over(self.source(self.pick(CATEGORIES)), LEVELS[:6]),
            *(op(self.several()) for op in (f.Min, f.Max, f.Mean, f.Spread, f.Trend, f.CountMissing)),
            f.Coalesce((*self.several(), f.Constant((), 2.5))),
            f.CountAbove(self.several(), 0.2),
            f.Abs((self.ordinary(),)),
            f.Compare((self.ordinary(), self.ordinary()), self.pick(["<", "<=", ">", ">=", "=", "!="])),
            f.IsLevel((self.levels(),), self.pick([False, True])),
            f.IsMissing((self.ordinary(),), self.pick([False, True])),
            f.IsAmong((self.levels(),), 3, self.pick([False, True])),
            self.rule(),
            self.subscore(),
            f.Contains((self.source(self.pick(CATEGORIES)),), self.pick(["north", "o neil", "北"])),
            f.Words((self.source(self.pick(CATEGORIES)),), TERMS, self.rng.integers(-99, 99, len(TERMS)) / 64),
            self.lookup(
                f.Tiles((self.ordinary(), self.ordinary()), -3.0, -4.0, 6.0, 7.0, np.array([0, 2, 3, 8, 12]) << 28)
            ),
            f.Distance((self.ordinary(), self.ordinary(), self.ordinary(), f.Constant((), 2.5))),
        ]
        return [*found, *(self.pick([f.Add, f.Divide])((self.pick(found), self.pick(found))) for _ in range(2))]

    def rule(self):
        above = f.Compare((self.ordinary(), f.Constant((), 0.1)), self.pick([">", ">="]))
        known = f.IsMissing((self.levels(),), True)
        return f.Rule((above, f.IsAmong((self.levels(),), 2, True), known, f.IsMissing((self.ordinary(),), True)))

    def subscore(self):
        lows, centres, highs = np.array([[-3, -1, 0.1, -2], [0, 0.2, 1, 0], [3, 12345.678, 2, 0]], float)
        return f.SubScore(tuple(map(self.ordinary, NUMBERS[:4])), self.rng.normal(size=4), lows, centres, highs)

    def bins(self, number, most):
        values = self.evaluate(number)
        values = np.unique(values[np.abs(values) < 1e19])
        cuts = np.sort(self.rng.choice(values, min(most - 1, len(values)), replace=False))
        if any(isinstance(node, f.Log | f.Distance) for node in f.walk([number])):
            # Libraries round a logarithm's last bit differently, so there is no "exactly on the cut".
            cuts = np.unique(cuts * (1 + 1e-7))
        special = next(c.special for c in COLUMNS if c.name == number.name) if isinstance(number, f.Source) else ()
        return f.Bins((number,), cuts, special)

    def levels(self, name=None):
        known = [level for level in _levels(self.extra) if self.rng.random() < 0.8]
        return f.Levels((self.source(name or self.pick(CATEGORIES)),), tuple(known))

    def cross(self, order):
        axes = [
            self.levels() if self.rng.random() < 0.5 or self.extra else self.bins(self.source(self.pick(NUMBERS)), 3)
            for _ in range(order)
        ]
        seen = np.unique(np.column_stack([self.evaluate(axis) for axis in axes]), axis=0)
        return f.Cross(tuple(axes), seen[self.rng.random(len(seen)) < 0.9])

    def lookup(self, cells):
        values = self.rng.normal(size=cells.size)
        return f.Lookup((cells,), np.where(self.rng.random(cells.size) < 0.1, np.nan, values), "mean", "debt")

    def curve(self):
        bins = self.bins(self.source(self.pick(NUMBERS)), 7)
        return f.Curve(
            (bins.args[0], bins), float(bins.cuts[0]) * 2 - 4e18 ** (bins.cuts[0] > 0), self.table(bins, 1)[0]
        )

    def table(self, cells, margins):
        return self.rng.normal(0, 0.4, (margins, cells.size))

    def variable(self, at, cells, margins, curves):
        shares, values = self.rng.random(cells.size), self.table(cells, margins)
        if isinstance(cells, f.Cross):
            shares[:-1][cells.combinations[:, 0] == cells.args[0].size - 1] = 0
        if at % 2 or isinstance(cells, f.Cross):
            shares[-1] = 0
        values[:, shares == 0] = 0
        curved = curves and isinstance(cells, f.Bins) and len(cells.cuts) and self.rng.random() < 0.4
        origin = float(cells.cuts[0] - abs(cells.cuts[0]) - 1) if curved else None
        name = cells.text() if at < len(NUMBERS) + len(CATEGORIES) else f"{at} {cells.text()}"
        return Variable(name, cells, values, shares / shares.sum(), 1 + at % 3, 0.03, origin)
