"""Writes random queries from the grammar. SQL fully determines the rows of each, apart from their order."""

import re
from dataclasses import dataclass, field
from itertools import count
from random import Random

from . import grammar
from .tables import JOINS, SCHEMA

ALTERNATIVES = re.compile(r"\[\[(.*?)\]\]")
HOLE = re.compile(r"\{([a-z ]+?)(?: as (\w))?\}")
# Numbers come up most, since most of what can go silently wrong is arithmetic.
RESULT_TYPES = (*grammar.TYPES, "int", "int", "exact", "exact", "exact", "float")
KEY_TYPES = ("text", "text", "int", "exact", "bool", "date", "time")


@dataclass(frozen=True)
class Column:
    sql: str
    type: str


@dataclass(frozen=True)
class Scope:
    """What an expression can refer to."""

    columns: list
    # A sort by these leaves ties only between identical rows.
    unique: list = field(default_factory=list)
    # After GROUP BY, the scope of the aggregates' arguments.
    ungrouped: "Scope | None" = None


def generate(seed, number):
    """The query of that number for a seed. It does not depend on the queries before it."""
    return Generator(Random(f"{seed}/{number}")).statement()


class Generator:
    def __init__(self, random):
        self._random = random
        self._numbers = count(1)
        self._with_queries = []

    def statement(self):
        depth = self._random.choice([0, 0, 1, 1, 1, 2])
        if self._chance(0.03):
            source, scope = self._source(min(depth, 1))
            body = f"SELECT {self._template(grammar.MISTAKES, scope, 0)} AS c FROM {source}"
        elif self._chance(0.04):
            source, scope = self._source(depth)
            key = self._expression(self._random.choice(KEY_TYPES), scope, 0, needs_column=True)
            value = self._template(grammar.INEXACT_AGGREGATES, scope, 1)
            body = f"SELECT {key} AS k, {value} AS c FROM {source} GROUP BY 1"
        else:
            body = self._query(self._types(1, 2), depth)
        return f"WITH {', '.join(self._with_queries)} {body}" if self._with_queries else body

    def _chance(self, probability):
        return self._random.random() < probability

    def _types(self, fewest, most):
        return self._random.choices(RESULT_TYPES, k=self._random.randint(fewest, most))

    # Queries. Each gives columns c1, c2 and so on, of the types asked for.

    def _query(self, types, depth):
        forms = {
            self._plain: 5,
            self._grouped: 7,
            self._windowed: 3,
            self._distinct_on: 1,
            self._top: 1,
            self._set_operation: 3 if depth else 0,
        }
        [form] = self._random.choices(list(forms), list(forms.values()))
        return form(types, depth)

    def _plain(self, types, depth):
        source, scope = self._source(depth)
        items = [self._expression(kind, scope, self._random.choice([0, 1, 1, 2])) for kind in types]
        return f"SELECT {self._choose('[[;;;DISTINCT ]]')}{_named(items)} FROM {source}{self._where(scope)}"

    def _grouped(self, types, depth):
        source, scope = self._source(depth)
        key_types = self._random.choices([*KEY_TYPES, *types], k=self._random.choice([0, 1, 1, 1, 1, 2, 2]))
        key_types = [kind for kind in key_types if any(column.type == kind for column in scope.columns)]
        keys = [Column(self._key(kind, scope), kind) for kind in key_types]
        groups = Scope(keys, [key.sql for key in keys], ungrouped=scope)
        items = [
            self._template(grammar.WINDOWS[kind], groups, 0)
            if keys and kind in grammar.WINDOWS and self._chance(0.15)
            else self._expression(kind, groups, self._random.choice([0, 0, 1]))
            for kind in types
        ]
        grouping = self._choose("[[{};{};{};{};{};ROLLUP ({})]]").format(", ".join(dict.fromkeys(groups.unique)))
        # ROLLUP repeats a NULL key, so the keys would no longer order a window's rows fully.
        if any(" OVER " in item for item in items):
            grouping = ", ".join(groups.unique)
        group_by = f" GROUP BY {grouping}" if keys else ""
        having = f" HAVING {self._expression('bool', groups, 1)}" if keys and self._chance(0.15) else ""
        return f"SELECT {_named(items)} FROM {source}{self._where(scope)}{group_by}{having}"

    def _key(self, kind, scope):
        """An expression to group by, which is no constant and has no subquery."""
        while True:
            key = self._expression(kind, scope, self._random.choice([0, 0, 1]))
            if "SELECT" not in key and any(column.sql in key for column in scope.columns):
                return key

    def _windowed(self, types, depth):
        source, scope = self._source(depth)
        items = [
            self._template(grammar.WINDOWS[kind], scope, self._random.choice([0, 0, 1]))
            if kind in grammar.WINDOWS and (place == 0 or self._chance(0.5))
            else self._expression(kind, scope, 0)
            for place, kind in enumerate(types)
        ]
        return f"SELECT {_named(items)} FROM {source}{self._where(scope)}"

    def _distinct_on(self, types, depth):
        source, scope = self._source(depth)
        key = self._sortable(scope)
        items = [self._expression(kind, scope, 1) for kind in types]
        order = self._order([key, self._sortable(scope), *scope.unique])
        return f"SELECT DISTINCT ON ({key}) {_named(items)} FROM {source}{self._where(scope)} ORDER BY {order}"

    def _top(self, types, depth):
        query = self._random.choice([self._plain, self._grouped])(types, depth)
        order = self._order([self._choose(f"[[c{place};{place}]]") for place in range(1, len(types) + 1)])
        return f"{query} ORDER BY {order} LIMIT {self._choose('[[3;10;10]][[;;;; OFFSET 1]]')}"

    def _set_operation(self, types, depth):
        def operand():
            if self._chance(0.3):
                source, scope = self._source(0)
                items = [self._expression(kind, scope, 0) for kind in types]
                return f"SELECT {_named(items)} FROM {source}{self._where(scope)}"
            mixed = [self._random.choice(grammar.NUMBERS) if kind == "float" else kind for kind in types]
            return f"({self._query(mixed, depth - 1)})"

        def overlapping(query):
            alias = f"q{next(self._numbers)}"
            scope = Scope([Column(f"{alias}.c{place}", kind) for place, kind in enumerate(types, start=1)])
            distinct, condition = self._choose("[[;DISTINCT ]]"), self._key("bool", scope)
            return f"SELECT {distinct}* FROM ({query}) {alias} WHERE ({condition}) IS NOT TRUE"

        query = first = operand()
        for _ in range(self._random.choice([1, 1, 1, 2])):
            operator = self._choose("[[UNION;EXCEPT;INTERSECT]][[; ALL]]")
            # Unrelated queries seldom share a row.
            is_related = self._chance(0.9 if operator.startswith("INTERSECT") else 0.3)
            query += f" {operator} {overlapping(first) if is_related else operand()}"
        return query

    # Clauses

    def _source(self, depth):
        """What follows FROM, and its scope."""
        if depth == 0:
            return self._join() if self._chance(0.2) else self._table(self._random.choice([*SCHEMA, "tickets"]))
        source, scope = self._derived(depth - 1)
        if self._chance(0.15):
            table, right = self._table("teams")
            kind = self._random.choice([column.type for column in scope.columns])
            condition = f"{self._expression(kind, scope, 0)} = {self._expression(kind, right, 0)}"
            return f"{source} {self._choose('[[;LEFT ]]')}JOIN {table} ON {condition}", _both(scope, right)
        return source, scope

    def _table(self, name):
        alias = f"{name[0]}{next(self._numbers)}"
        columns = [Column(f"{alias}.{column}", grammar.COLUMN_TYPES[kind]) for column, kind in SCHEMA[name].items()]
        return f"{name} {alias}", Scope(columns, [f"{alias}.id"])

    def _join(self):
        left_name, left_key, right_name, right_key = self._random.choice(JOINS)
        (left, left_scope), (right, right_scope) = self._table(left_name), self._table(right_name)
        scope = _both(left_scope, right_scope)
        condition = f"{left.split()[1]}.{left_key} = {right.split()[1]}.{right_key}"
        if self._chance(0.2):
            condition += f" AND {self._key('bool', scope)}"
        return f"{left} {self._choose('[[;LEFT ;LEFT ;RIGHT ;FULL ]]')}JOIN {right} ON {condition}", scope

    def _derived(self, depth):
        types = [self._random.choice(KEY_TYPES), self._random.choice(["int", "exact"]), *self._types(0, 2)]
        self._random.shuffle(types)
        query, alias = self._query(types, depth), f"q{next(self._numbers)}"
        columns = [Column(f"{alias}.c{place}", kind) for place, kind in enumerate(types, start=1)]
        scope = Scope(columns, [column.sql for column in columns])
        if self._chance(0.5):
            return f"({query}) {alias}", scope
        self._with_queries.append(f"{alias} AS ({query})")
        return alias, scope

    def _where(self, scope):
        if self._chance(0.7):
            return ""
        condition = self._expression("bool", scope, self._random.choice([1, 1, 2]))
        if not any(column.sql in condition for column in scope.columns):
            return ""
        # A random condition is often never true, and its opposite then keeps some rows.
        return self._choose("[[ WHERE {}; WHERE {} IS NOT TRUE; WHERE {} IS NOT FALSE]]").format(f"({condition})")

    def _sortable(self, scope):
        return self._random.choice([column.sql for column in scope.columns if column.type != "list"])

    def _order(self, keys):
        return ", ".join(key + self._choose(grammar.DIRECTIONS) for key in dict.fromkeys(keys))

    def _over(self, form, scope):
        clauses = [f"PARTITION BY {self._sortable(scope)}"] if self._chance(0.5) else []
        if form != "over" or self._chance(0.6):
            clauses.append(
                f"ORDER BY {self._order([self._sortable(scope), *(scope.unique if form != 'over' else [])])}"
            )
        if form == "over frame":
            clauses.append(self._choose(grammar.FRAMES))
        return f"OVER ({' '.join(clauses)})"

    # Expressions

    def _expression(self, kind, scope, depth, needs_column=False):
        if kind == "any":
            kind = self._random.choice([column.type for column in scope.columns] or grammar.TYPES)
        elif kind == "number":
            present = [column.type for column in scope.columns if column.type in grammar.NUMBERS]
            kind = self._random.choice([*present, "exact"])
        if depth > 0:
            if kind != "list" and not scope.ungrouped and self._chance(0.03):
                return self._scalar_subquery(kind, scope)
            return self._template(grammar.SCALARS[kind], scope, depth - 1)
        columns = [column.sql for column in scope.columns if column.type == kind]
        if scope.ungrouped and kind != "list" and not (columns and self._chance(0.5)):
            return self._template(grammar.AGGREGATES[kind], scope.ungrouped, self._random.choice([0, 0, 0, 1]))
        if columns and (needs_column or self._chance(0.9)):
            return self._random.choice(columns)
        # Deriving a value from columns of other types keeps it from being the same in every row.
        if not columns and depth == 0 and self._chance(0.8):
            return self._template(grammar.SCALARS[kind], scope, -1)
        # PostgreSQL cannot sort or aggregate a quoted literal that has no type.
        return self._choose(grammar.LITERALS[kind]) + ("::text" if kind == "text" else "")

    def _choose(self, template):
        return ALTERNATIVES.sub(lambda found: self._random.choice(found[1].split(";")), template)

    def _template(self, templates, scope, depth):
        """One of the templates, with its holes filled by expressions of at most that depth."""
        named, used = {}, set()

        def fill(found):
            hole, name = found.groups()
            if hole in named:
                return named[hole]
            # `x < x` and `x - x` show little, so a repeated operand is drawn again.
            drawn = self._fill(hole, scope, depth)
            named[name] = self._fill(hole, scope, depth) if drawn in used else drawn
            used.add(named[name])
            return named[name]

        return HOLE.sub(fill, self._choose(self._random.choice(templates)))

    def _fill(self, hole, scope, depth):
        kind, _, form = hole.partition(" ")
        if kind == "over":
            return self._over(hole, scope)
        if kind == "subquery":
            return self._subquery_test(scope)
        if form == "literal":
            return self._choose(grammar.LITERALS[self._random.choice(["int", "exact"]) if kind == "number" else kind])
        if form == "column":
            return self._expression(kind, scope, min(depth, 0), needs_column=True)
        return self._expression(kind, scope, self._random.randint(min(depth, 0), depth))

    def _correlated(self, scope):
        """A table, its scope, and a WHERE clause that may refer to the outer row."""
        table, inner = self._table(self._random.choice(list(SCHEMA)))
        shared = [column for column in scope.columns if column.type in ("int", "text", "date")]
        if not shared or scope.ungrouped or self._chance(0.5):
            return table, inner, self._where(inner)
        outer = self._random.choice(shared)
        operator = self._choose("[[=;=;=;<]]")
        return (
            table,
            inner,
            f" WHERE {self._expression(outer.type, inner, 0, needs_column=True)} {operator} {outer.sql}",
        )

    def _scalar_subquery(self, kind, scope):
        table, inner, where = self._correlated(scope)
        return f"(SELECT {self._template(grammar.AGGREGATES[kind], inner, 0)} FROM {table}{where})"

    def _subquery_test(self, scope):
        table, inner, where = self._correlated(scope)
        if self._chance(0.2):
            return f"({self._choose('[[;NOT ]]')}EXISTS (SELECT 1 FROM {table}{where}))"
        types = self._random.choices(["int", "int", "text", "date"], k=self._random.choice([1, 1, 1, 2]))
        if len(types) > 1:
            # DuckDB has no correlated IN of several columns.
            where = self._where(inner)
        left, right = (", ".join(self._fill(f"{kind} column", side, -1) for kind in types) for side in (scope, inner))
        operator = self._choose("[[IN;NOT IN]]" if len(types) > 1 else "[[IN;IN;NOT IN;NOT IN;> ALL;<= ANY]]")
        return f"(({left}) {operator} (SELECT {right} FROM {table}{where}))"


def _named(items):
    return ", ".join(f"{item} AS c{place}" for place, item in enumerate(items, start=1))


def _both(left, right):
    return Scope(left.columns + right.columns, left.unique + right.unique)
