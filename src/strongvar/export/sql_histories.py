"""The steps of a query that put each row's tallies beside it.

Each history is tallied for the distinct keys and times of the rows, and joined back by those, so the rows need no id.
Where the query is `lateral`, the same steps run for each row on its own.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from strongvar.export.dialects import Dialect
from strongvar.export.events import key, row_terms
from strongvar.export.program import Program
from strongvar.export.sql_indexes import Index
from strongvar.export.sql_pairs import paired
from strongvar.export.sql_sweeps import SIDES, Sweep, counted, sweep_for, swept
from strongvar.export.sql_tallies import Fold, Tallies, selection
from strongvar.formula import scalar
from strongvar.formula.scalar import Term
from strongvar.history.relationship import Relationship
from strongvar.table import Column

JOINED, POSITION = "strongvar_joined", "strongvar_position"
_ROWS = "strongvar_rows"

# The steps and the SELECT for a program on a table, with these of its columns kept, and a prefix for the steps' names.
Select = Callable[[Program, str, Sequence[str], str], list[str]]


def joining_steps(
    table: str,
    kept: Sequence[str],
    tables: Mapping[str, str],
    histories: Sequence[Relationship],
    dialect: Dialect,
    select: Select,
    few_rows: bool,
) -> tuple[list[str], dict[str, Term]]:
    """The last step is `JOINED`, with the kept columns and any `POSITION`. The aggregates' terms read the others."""
    quote = dialect.identifier
    lateral, results = few_rows and dialect.lateral, dict[str, Term]()
    outputs = {} if lateral else {POSITION: scalar.call("position")}
    steps, joins = list[str](), list[str]()
    items = [f"r.{quote(name)} AS {quote(name)}" for name in (*kept, *outputs)]
    sided = False
    for number, known in enumerate(histories, 1):
        history = _History(Tallies(known, f"strongvar_h{number}", dialect, few_rows))
        outputs |= {f"{history.name}_{part}": term for part, term in history.row_terms().items()}
        own, tallied = history.steps(tables[known.name], table, select), history.joins()
        if lateral:
            inner = (
                "WITH "
                + ",\n".join(own)
                + "\n"
                + selection(history.items(), _joined(f"{history.name}_moments m", tallied))
            )
            joins, items = [*joins, f"LATERAL ({inner}) {history.name} ON TRUE"], [*items, f"{history.name}.*"]
        else:
            steps, joins, items = steps + own, joins + tallied, items + history.items()
        results |= history.tallies.results
        sided = sided or any(history.sweeps)
    *reading, rows = select(Program((), outputs), table, kept, _ROWS)
    rows += dialect.fence * lateral
    sides = [dialect.table(SIDES, ["side"], [["0"], ["1"]])] if sided else []
    last = selection(items, _joined(f"{_ROWS} r", joins))
    return [*reading, _step(_ROWS, rows), *sides, *steps, _step(JOINED, last)], results


class _History:
    """`sweeps` has the folds that each one takes, and under None those that are taken over pairs."""

    def __init__(self, tallies: Tallies) -> None:
        self.tallies, self.known, self.name, self.dialect = tallies, tallies.known, tallies.name, tallies.dialect
        self.index = Index(self.known, self.dialect, tallies.few_rows)
        self.sweeps: dict[Sweep | None, dict[Fold, str]] = defaultdict(dict)
        for fold, column in tallies.folds.items():
            self.sweeps[None if tallies.few_rows else sweep_for(tallies, fold)][fold] = column
        self.aliases = {sweep: f"{self.name}_w{at}" for at, sweep in enumerate(self.sweeps, 1)}
        self.holders = {fold: self.aliases[sweep] for sweep, folds in self.sweeps.items() for fold in folds}
        lags = sorted({sweep.window.lag for sweep in self.sweeps if sweep and sweep.window.last})
        self.counts = {lag: f"{self.name}_seen{at}" for at, lag in enumerate(lags, 1)}

    def row_terms(self) -> dict[str, Term]:
        known = self.known
        terms = {f"key{at}": key(name, known.key_rule) for at, (name, _) in enumerate(known.keys)}
        terms |= {f"own{at}": key(match.own, known.rule_for(match)) for at, match in enumerate(known.matches)}
        return terms | dict(zip(("moment", "opening", "due"), row_terms(known, "a row").values(), strict=False))

    def steps(self, table: str, rows: str, select: Select) -> list[str]:
        known, name, tallies, quote = self.known, self.name, self.tallies, self.dialect.identifier
        theirs = (self.index.key(column, known.key_rule) for _, column in known.keys)
        outputs = dict(zip(tallies.keys, theirs, strict=False))
        outputs |= {
            f"match{at}": self.index.key(match.column, known.rule_for(match)) for at, match in enumerate(known.matches)
        }
        outputs |= {"tick": tallies.terms["time"]} if known.time else {}
        outputs |= {"told": tallies.terms["known"]} if known.known_at else {}
        if known.far_from_utc:
            stamped, column = ("told", known.known_at) if known.known_at else ("tick", known.event_time)
            assert column
            bare = scalar.call("like", Term("key_cell", data=Column(column.name, "category")), data="____-__-__")
            refusal = f"{column.name!r} holds dates: give the moments at which they start in their zone, as at fit"
            outputs[stamped] = scalar.require(bare, outputs[stamped], refusal)
        outputs |= {column: term for term, column in tallies.values.items()}
        parts = ", ".join(f"{self.tallies.own(part)} AS {part}" for part in self.row_terms())
        program = Program((), outputs).rewritten(self.index.typed)
        *reading, events = select(program, self.index.events(table, rows, tallies), (), f"{name}_events")
        # The SELECT quotes its names, which Oracle and Snowflake then tell from unquoted ones.
        items = [", ".join(f"{quote(column)} AS {column}" for column in outputs)]
        if self.counts:  # Events of one time share the last of their numbers.
            keys = ", ".join(map(quote, tallies.keys))
            items.append(f"count(*) OVER (PARTITION BY {keys} ORDER BY {quote('tick')}) - 1 AS ordinal")
        moments = f"SELECT {parts}" if tallies.lateral else f"SELECT DISTINCT {parts} FROM {_ROWS} r"
        return [
            _step(f"{name}_moments", moments, "NOT MATERIALIZED " * tallies.lateral),
            *reading,
            _step(f"{name}_events", selection(items, f"({events}) listed") + self.dialect.fence),
            *(_step(step, counted(tallies, lag)) for lag, step in self.counts.items()),
        ]

    def joins(self) -> list[str]:
        joins = []
        for sweep, folds in self.sweeps.items():
            if sweep is None:
                found = paired(self.tallies, list(folds))
            else:
                rows = self.counts[sweep.window.lag] if sweep.window.last else f"{self.name}_moments"
                found = swept(self.tallies, sweep, folds, rows)
            same = (f"{self.aliases[sweep]}.{part} = {self.tallies.own(part)}" for part in self.tallies.parts)
            joins.append(f"({found}) {self.aliases[sweep]} ON {'TRUE' if self.tallies.lateral else ' AND '.join(same)}")
        return joins + [self._last(x, latest, alias) for (x, latest), alias in self.tallies.lasts.items()]

    def items(self) -> list[str]:
        quote, one = self.dialect.identifier, self.dialect.floating(self.dialect.number(1.0))
        items = {f"{self.name}_moment": self.tallies.own("moment")} if self.known.time else {}
        for fold, column in self.tallies.folds.items():
            found = f"{self.holders[fold]}.{column}"
            items[column] = found if fold.function in ("min", "max") else f"COALESCE({found}, 0) * {one}"
        items |= {alias: f"{alias}.found" for alias in self.tallies.lasts.values()}
        return [f"{value} AS {quote(column)}" for column, value in items.items()]

    def _last(self, x: str, latest: Fold, alias: str) -> str:
        """The join that finds the largest value among the events of a row's latest time."""
        tallies = self.tallies
        same = {name: self.tallies.own(name) for name in tallies.keys}
        same |= {f"match{at}": self.tallies.own(f"own{at}") for at in latest.window.matches}
        same |= {"tick": f"{self.holders[latest]}.{tallies.folds[latest]}"} if self.known.time else {}
        tests = [f"{alias}.{name} = {value}" for name, value in same.items()]
        largest = f"max({self.dialect.templates['ordered'].format(x) if x in tallies.texts else x})"
        groups, items, where = list(same), [f"{largest} AS found"], [f"{x} IS NOT NULL"]
        if self.known.known_at:  # It holds from when one of them became known until the next did.
            order = f"PARTITION BY {', '.join(map(tallies.partition, same))} ORDER BY told"
            horizon = self.tallies.own(tallies.horizon)
            items = [f"max({largest}) OVER ({order}) AS found", f"lead(told) OVER ({order}) AS replaced"]
            tests += [f"{alias}.told < {horizon}", f"COALESCE({alias}.replaced, {horizon}) >= {horizon}"]
            groups, where = [*groups, "told"], [*where, "told IS NOT NULL"]
        found = selection([*groups, *items], f"{self.name}_events", where, groups)
        return f"({found}) {alias} ON {' AND '.join(tests) or 'TRUE'}"


def _joined(table: str, joins: Sequence[str]) -> str:
    return "\nLEFT JOIN ".join([table, *joins])


def _step(name: str, query: str, how: str = "") -> str:
    return f"{name} AS {how}(\n{query}\n)"
