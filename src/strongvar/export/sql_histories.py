"""The steps of a query that put each row's aggregates beside it.

Each history is joined to the distinct keys and times of the rows and grouped by those, so the rows need no id.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from strongvar.export.dialects import Dialect
from strongvar.export.events import event_terms, key, row_terms
from strongvar.export.program import Program
from strongvar.formula import scalar
from strongvar.formula.aggregates import Aggregate
from strongvar.history.relationship import Relationship

JOINED, POSITION = "strongvar_joined", "strongvar_position"

# The steps and the SELECT for a program on a table, with these of its columns kept, and a prefix for the steps' names.
Select = Callable[[Program, str, Sequence[str], str], list[str]]


def joining_steps(
    table: str,
    kept: Sequence[str],
    tables: Mapping[str, str],
    histories: Sequence[Relationship],
    dialect: Dialect,
    select: Select,
) -> tuple[list[str], dict[str, str]]:
    """The last step is `JOINED`, with the kept columns, `POSITION`, and each aggregate under the name given for it."""
    quote = dialect.identifier
    outputs, steps, joins, names = {POSITION: scalar.call("position")}, [], [], dict[str, str]()
    items = [f"r.{quote(name)} AS {quote(name)}" for name in (*kept, POSITION)]
    for number, known in enumerate(histories, 1):
        if dialect.name == "standard" and known.stamp not in ("instant", "day") and known.time and known.event_time:
            # Its calendar takes so many steps that testing for placeholders too would pass some engines' limit of 64.
            times = (replace(column, stand_ins=()) for column in (known.time, known.event_time))
            known = replace(known, time=next(times), event_time=next(times))
        history = _History(known, f"strongvar_h{number}", dialect)
        own = {f"key{at}": key(name, known.key_rule) for at, (name, _) in enumerate(known.keys)}
        own |= row_terms(known, "a row")
        outputs |= {f"{history.name}_{part}": term for part, term in zip(history.parts, own.values(), strict=True)}
        steps += history.steps(tables[known.name], select)
        for step, columns in history.results().items():
            same = " AND ".join(f"{step}.{part} = r.{quote(f'{history.name}_{part}')}" for part in history.parts)
            joins.append(f"\nLEFT JOIN {step} ON {same}")
            for text, expression in columns.items():
                names[text] = f"strongvar_a{len(names) + 1}"
                items.append(f"{expression} AS {quote(names[text])}")
    *reading, rows = select(Program((), outputs), table, kept, "strongvar_rows")
    last = f"{JOINED} AS (\nSELECT\n{_lines(items)}\nFROM strongvar_rows r{''.join(joins)}\n)"
    return [*reading, f"strongvar_rows AS (\n{rows}\n)", *steps, last], names


@dataclass(frozen=True)
class _History:
    """In its steps `r` is a row's key and time, and `e` an event, with its value for each aggregate."""

    known: Relationship
    name: str
    dialect: Dialect

    @property
    def parts(self) -> list[str]:
        times = ["tick"] if self.known.stamp == "instant" else ["tick", "opening"]
        return [*(f"key{at}" for at in range(len(self.known.keys))), *(times if self.known.time else ())]

    @property
    def columns(self) -> dict[Aggregate, str]:
        return {aggregate: f"a{at}" for at, aggregate in enumerate(self.known.aggregates, 1)}

    def steps(self, table: str, select: Select) -> list[str]:
        known, name, terms = self.known, self.name, event_terms(self.known)
        outputs = {f"key{at}": key(theirs, known.key_rule) for at, (_, theirs) in enumerate(known.keys)}
        outputs |= {"tick": terms["time"]} if known.time else {}
        outputs |= {"told": terms["known"]} if known.known_at else {}
        outputs |= {column: terms[str(aggregate)] for aggregate, column in self.columns.items()}
        parts = ", ".join(f"{self.dialect.identifier(f'{name}_{part}')} AS {part}" for part in self.parts)
        moments = f"(SELECT DISTINCT {parts} FROM strongvar_rows)"
        told = [f"e.told < r.{self.parts[-1]}"] if known.known_at else []
        seen = [f"e.tick < {self._before(known.lag(), 0.0)}", *told] if known.time else []
        if known.reach < float("inf"):
            seen.append(f"e.tick >= {self._before(known.longest_lag, known.reach)}")
        totals = [f"{self._total(aggregate, f'e.{column}')} AS {column}" for aggregate, column in self.columns.items()]
        *steps, events = select(Program((), outputs), table, (), f"{name}_events")
        # The SELECT quotes its names, which Oracle and Snowflake then tell from unquoted ones.
        unquoted = ", ".join(f"{self.dialect.identifier(column)} AS {column}" for column in outputs)
        steps.append(f"{name}_events AS (\nSELECT {unquoted} FROM ({events}) listed{self.dialect.fence})")
        steps.append(self._grouped(name, totals, moments, seen))
        for aggregate, column in self.columns.items():
            if aggregate.function == "last":  # So far only its time is known.
                largest = f"{self._largest(aggregate, f'e.{column}')} AS {column}"
                steps.append(self._grouped(f"{name}_{column}", [largest], name, [f"e.tick = r.{column}", *told]))
        return steps

    def results(self) -> dict[str, dict[str, str]]:
        """For each step to join to the rows, the aggregates that it gives."""
        found: dict[str, dict[str, str]] = {}
        for aggregate, column in self.columns.items():
            step = f"{self.name}_{column}" if aggregate.function == "last" else self.name
            found.setdefault(step, {})[str(aggregate)] = (
                f"COALESCE({step}.{column}, 0)" if aggregate.cumulative else f"{step}.{column}"
            )
        return found

    def _grouped(self, step: str, items: list[str], rows: str, conditions: list[str]) -> str:
        same = [f"e.key{at} = r.key{at}" for at in range(len(self.known.keys))]
        parts = ", ".join(f"r.{part}" for part in self.parts)
        source = f"{rows} r\nJOIN {self.name}_events e ON {' AND '.join([*same, *conditions])}"
        return f"{step} AS (\nSELECT\n{_lines([parts, *items])}\nFROM {source}\nGROUP BY {parts}\n)"

    def _before(self, lag: float, length: float) -> str:
        """So long before the end of the row's view, as `Relationship.view_end` has it."""
        end = f"r.tick - {self.dialect.number(lag)}" if lag else "r.tick"
        if self.known.stamp != "instant":
            end = f"CASE WHEN {end} < r.opening THEN {end} ELSE r.opening END" if lag else "r.opening"
        return f"{end} - {self.dialect.number(length)}" if length else end

    def _largest(self, aggregate: Aggregate, value: str) -> str:
        text = self.known.result(aggregate).kind == "category"
        return f"max({self.dialect.templates['ordered'].format(value) if text else value})"

    def _total(self, aggregate: Aggregate, value: str) -> str:
        function, window, scale = aggregate.function, aggregate.window, self.known.scale(aggregate)
        unit = f" / {self.dialect.number(scale)}" if scale != 1 else ""
        lag = self.known.lag(aggregate)
        inside = [f"e.tick >= {self._before(lag, window.ticks)}"] if window else []
        inside += [f"e.tick < {self._before(lag, 0.0)}"] if lag > self.known.lag() else []

        def where(result: str, *conditions: str) -> str:
            return f"CASE WHEN {' AND '.join(conditions)} THEN {result} END" if conditions else result

        def mean(x: str) -> str:
            return f"sum({x}) / NULLIF(count({x}), 0)"

        x, time = where(value, *inside), where("e.tick", f"{value} IS NOT NULL", *inside)
        if aggregate.clock:
            return f"(r.tick - {'min' if function.endswith('_first') else 'max'}({time})){unit}"
        if window and function == "trend":
            middle = self._before(lag, window.ticks / 2)
            later, earlier = (where(value, *inside, f"e.tick {side} {middle}") for side in (">=", "<"))
            return f"({mean(later)} - {mean(earlier)}){unit}"
        ways = {
            "share": f"count({x}) * {self.dialect.number(1.0)} / NULLIF(count({where('1', *inside)}), 0)",
            "mean": mean(x),
            "spread": f"max({x}) - min({x})",
            **dict.fromkeys(("distinct", "active_days"), f"count(DISTINCT {x})"),
            "last": f"max({time})",
            "value": self._largest(aggregate, x),
        }
        return ways.get(function, f"{function}({x})") + unit


def _lines(items: Sequence[str]) -> str:
    return ",\n".join(f"  {item}" for item in items)
