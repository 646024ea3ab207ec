"""The expressions that analysts write, by the type of their result.

In a template, `{date}` is any expression of that type, `{date literal}` a constant, and `{date column}` a column
if there is one. `[[a;b]]` is one of the alternatives. `{date column as x}` can be repeated as `{x}`.
`exact` is PostgreSQL's `numeric`, and `number` is any of `int`, `exact` and `float`.
"""

NUMBERS = ("int", "exact", "float")
TYPES = (*NUMBERS, "text", "bool", "date", "time", "interval")
COLUMN_TYPES = {
    "integer": "int",
    "float": "float",
    "text": "text",
    "boolean": "bool",
    "date": "date",
    "timestamp": "time",
    "list": "list",
}

LITERALS = {
    "int": "[[0;1;2;2;3;4;5;7;10;12;100;(-3)]]",
    "exact": "[[0.07;0.1;0.2;0.25;0.3;0.35;0.5;0.9;1.0;1.1;1.5;2.5;2.675;7.0;100.0;(-0.5)]]",
    "float": "[[0.5;1.25;3;2.5]]::[[float8;double precision]]",
    "text": "'[[core;docs;Ops;web;café;e;fix;;none]]'",
    "bool": "[[true;false]]",
    "date": "date '[[2024-02-29;2025-01-01;2025-03-31;2025-12-31;2026-01-01;2026-06-15]]'",
    "time": "timestamptz '[[2024-12-30 00:00:00;2025-03-31 23:59:59;2026-01-01 12:30:00]]+00'",
    "interval": "interval '[[1 day;7 days;36 hours;90 minutes;1 month;1 year;2 weeks;1 day 2 hours]]'",
    "list": "ARRAY['[[bug;idea]]'[[;, 'ui';, 'slow', 'ui']] ]",
}

_COMPARE = "[[=;<>;<;<=;>;>=]]"
_DAY_PARTS = "[[year;quarter;month;month;week;day;dow;isodow;doy;isoyear]]"
_TIME_PARTS = "[[year;month;day;hour;hour;minute;epoch]]"

SCALARS = {
    "int": [
        "({int} [[+;-;*]] {int})",
        "({int} % [[2;3;7]])",
        "abs({int})",
        "coalesce({int}, {int literal})",
        "nullif({int}, {int literal})",
        "[[greatest;least]]({int}, {int})",
        "CASE WHEN {bool} THEN {int} [[ELSE {int} ;]]END",
        "CASE {text} WHEN 'core' THEN 1 WHEN {text} THEN {int} ELSE 0 END",
        "({date} - {date})",
        "length({text})",
        "[[strpos({text}, 'e');position('e' IN {text})]]",
        "coalesce(array_length({list}, 1), 0)",
        "({bool})::int",
        "CAST({number} AS [[integer;bigint]])",
        f"extract({_DAY_PARTS} FROM {{date}})::int",
    ],
    "exact": [
        f"extract({_DAY_PARTS} FROM {{date}})",
        f"extract({_DAY_PARTS} FROM {{time}})",
        f"extract({_TIME_PARTS} FROM {{time}})",
        "(extract(epoch FROM {interval}) / [[60;3600;86400;3600.0]])",
        "extract([[day;hour;epoch]] FROM {interval})",
        "({exact literal} * {int})",
        "({int} [[+;-;*]] {exact literal})",
        "({exact} [[+;-;*]] [[{int};{exact}]])",
        "({exact} / [[2;3;4;7;100;nullif({int}, 0)]])",
        "({int} / [[2.0;100.0;0.1;nullif({exact}, 0)]])",
        "([[100.0;1.0]] * {int} / nullif({int}, 0))",
        "({int}::numeric / nullif({int}, 0))",
        "({exact} % [[2;3;0.5]])",
        "round({exact}[[;, 1;, 2;, -1]])",
        "round({number}::numeric, [[0;1;2]])",
        "[[floor;ceil;trunc;abs;sign]]({exact})",
        "CAST({number} AS numeric(18, [[1;2]]))",
        "coalesce({exact}, [[0;{exact literal}]])",
        "[[greatest;least]]({exact}, {int})",
        "CASE WHEN {bool} THEN {exact} ELSE [[{int};{exact}]] END",
    ],
    "float": [
        "({float} [[+;-;*]] {number})",
        "({number} / nullif({float}, 0))",
        "({int}::float8 / nullif({int}, 0))",
        "[[floor;ceil;round;trunc;abs]]({float})",
        "sqrt(abs({float}))",
        "power({int column}, 2)",
        f"date_part('{_DAY_PARTS}', [[{{date}};{{time}}]])",
        "coalesce({float}, {number})",
        "CASE WHEN {bool} THEN {float} ELSE {number} END",
    ],
    "text": [
        "[[lower;upper;trim;reverse]]({text})",
        "({text} || [[{text};'-';{int}]])",
        "concat({text}, [[{text};{int};{date};{bool}]])",
        "concat_ws('/', {text}, [[{text};{int}]])",
        "[[left;right]]({text}, [[1;3;-2]])",
        "[[substr({text}, 2, 3);substring({text} FROM 3)]]",
        "split_part({text}, '[[ ;e;.]]', [[1;2;-1]])",
        "replace({text}, 'e', '[[E;]]')",
        r"regexp_replace({text}, '[[(e);(\d+);^(.);([a-f])\w]]', '[[;<\1>;$]]'[[;, 'g';, 'i']])",
        "lpad({text}, 6, '.')",
        "coalesce({text}, {text literal})",
        "nullif({text}, {text literal})",
        "CASE WHEN {bool} THEN {text} [[ELSE {text} ;]]END",
        "CASE WHEN {number} < {exact literal} THEN 'low' WHEN {number} < 10 THEN 'mid' ELSE 'high' END",
        "CAST([[{int};{date};{bool}]] AS text)",
        "({list})[ [[1;2;9]] ]",
        "array_to_string({list}, ',')",
    ],
    "bool": [
        f"({{number}} {_COMPARE} {{number}})",
        f"({{int}} {_COMPARE} {{int literal}})",
        f"({{int}} {_COMPARE} {{exact literal}} * {{int}})",
        f"({{number}} {_COMPARE} {{exact literal}})",
        f"({{text}} {_COMPARE} {{text}})",
        f"({{date}} {_COMPARE} [[{{date}};{{time}};'2025-12-31']])",
        f"({{time}} {_COMPARE} [[{{time}};{{date}};'2025-04-01']])",
        f"({{interval}} {_COMPARE} {{interval}})",
        "({number} [[;NOT ]]BETWEEN {number literal} AND {number})",
        "({date} BETWEEN '2025-01-01' AND {date})",
        "({any} IS [[;NOT ]]NULL)",
        "({int} IS [[;NOT ]]DISTINCT FROM {int})",
        "({bool} IS [[TRUE;NOT TRUE;FALSE;NOT FALSE]])",
        "({bool} [[AND;OR]] {bool})",
        "(NOT {bool})",
        "({int} [[;NOT ]]IN ({int literal}, {number literal}, [[NULL;5;{int}]]))",
        "({text} [[;NOT ]]IN ({text literal}, [[NULL;'web']]))",
        "({text} [[LIKE;NOT LIKE;ILIKE]] '[[%e%;f%;_o%;%É;%1__]]')",
        "({text} = ANY({list}))",
        "({list} [[@>;<@;&&]] {list})",
        "{subquery test}",
        "{subquery test}",
    ],
    "date": [
        "{time}::date",
        "CAST({time} AS date)",
        "date_trunc('[[week;month;quarter;year]]', [[{date};{time}]])::date",
        "({date} [[+;-]] [[1;7;30]])",
        "({date} [[+;-]] {interval literal})::date",
        "coalesce({date}, [[{date};'2026-01-02']])",
        "[[greatest;least]]({date}, {date})",
        "CASE WHEN {bool} THEN {date} END",
    ],
    "time": [
        "date_trunc('[[hour;day;week;month;quarter;year]]', {time})",
        "({time} [[+;-]] {interval})",
        "coalesce({time}, {time})",
        "[[greatest;least]]({time}, {time})",
        "{date}::timestamptz",
    ],
    "interval": [
        "({time} - {time})",
        "({time column} - {time column})",
        "({interval} [[+;-]] {interval})",
        "({interval literal} * [[2;3]])",
        "coalesce({interval}, {interval literal})",
    ],
    "list": ["string_to_array({text}, ' ')", "array_append({list}, {text})"],
}

_FILTER = "[[;;; FILTER (WHERE {bool})]]"
_FRACTION = "[[0;0.1;0.25;0.5;0.5;0.7;0.75;0.9;0.95;0.99;1]]"


def _picked(kind):
    """The aggregates that give one of their input values."""
    return [
        f"[[min;max]]({{{kind}}}){_FILTER}",
        f"percentile_disc({_FRACTION}) WITHIN GROUP (ORDER BY {{{kind}}}[[;; DESC]]){_FILTER}",
    ]


AGGREGATES = {
    "int": [
        "count(*)",
        "count(*) FILTER (WHERE {bool})",
        "count([[;DISTINCT ]]{any})",
        "sum(CASE WHEN {bool} THEN 1 ELSE 0 END)",
        "mode() WITHIN GROUP (ORDER BY {int})",
        *_picked("int"),
    ],
    "exact": [
        f"sum([[;;DISTINCT ]]{{int column}}){_FILTER}",
        "sum({int})",
        "(sum({int column}) / nullif([[sum({int column});count(*)]], 0))",
        "(100 * sum({int column}) FILTER (WHERE {bool}) / nullif(sum({int column}), 0))",
        "(100.0 * count(*) FILTER (WHERE {bool}) / nullif(count(*), 0))",
        f"avg({{int}}){_FILTER}",
        "avg(CASE WHEN {bool} THEN 1.0 ELSE 0 END)",
        *_picked("exact"),
    ],
    "float": [
        f"percentile_cont({_FRACTION}) WITHIN GROUP (ORDER BY {{number}}[[;;; DESC]]){_FILTER}",
        f"percentile_cont({_FRACTION}) WITHIN GROUP (ORDER BY {{int column}})",
        *_picked("float"),
    ],
    "text": [
        "string_agg([[;DISTINCT ]]{text column as x}, ',' ORDER BY {x})",
        "mode() WITHIN GROUP (ORDER BY {text})",
        *_picked("text"),
    ],
    "bool": [f"[[bool_and;bool_or]]({{bool}}){_FILTER}"],
    "date": ["mode() WITHIN GROUP (ORDER BY {date})", *_picked("date")],
    "time": _picked("time"),
    "interval": [
        "avg({time column} - {time column})",
        *_picked("interval"),
    ],
}

# The last bits of these depend on the order of addition, so no query rounds, compares or sorts them.
INEXACT_AGGREGATES = [
    f"[[sum;avg]]([[{{exact}};{{float}}]]){_FILTER}",
    "[[stddev;stddev_pop;variance;var_pop]]({number column})",
    "covar_pop({number column}, {number column})",
    "(sum({float} * {int}) / nullif(sum({int}), 0))",
]

# `{over}` may have ties in its order. `{over rows}` has none, and `{over frame}` adds a frame to that.
WINDOWS = {
    "int": [
        "[[rank();dense_rank();count(*);count({any})]] {over}",
        "[[row_number();ntile(4)]] {over rows}",
        "[[lag;lead]]({int}[[;, 2;, 1, 0]]) {over rows}",
        "[[min({int});max({int});count(*);first_value({int});last_value({int});nth_value({int}, 2)]] {over frame}",
    ],
    "exact": [
        "[[sum;avg]]({int}) [[{over};{over frame}]]",
        "({int column as x} / nullif(sum({x}) {over}, 0))",
        "([[100;100.0]] * {int column as x} / nullif(sum({x}) OVER (), 0))",
        "({exact column as x} - lag({x}) {over rows})",
    ],
    "float": ["[[percent_rank;cume_dist]]() {over}", "max({float}) {over frame}"],
    "text": ["[[lag;first_value;max]]({text}) {over rows}"],
    "date": ["[[lag;lead;min]]({date}) {over rows}"],
    "interval": ["({time column as x} - lag({x}) {over rows})"],
}
FRAMES = (
    "ROWS BETWEEN [[UNBOUNDED PRECEDING;2 PRECEDING;CURRENT ROW]] AND [[CURRENT ROW;1 FOLLOWING;UNBOUNDED FOLLOWING]]"
)
# The two references put NULLs in different places under a plain DESC.
DIRECTIONS = "[[;; DESC NULLS LAST; DESC NULLS FIRST; NULLS FIRST]]"

# Slips of the pen, which the references refuse.
MISTAKES = [
    f"([[{{date}};{{time}}]] {_COMPARE} [[2026-01-01;2025;20260101;{{int}}]])",
    f"({{text column}} {_COMPARE} [[{{number}};{{date}}]])",
    f"({{interval}} {_COMPARE} {{number}})",
    "[[length;lower;upper;trim]]([[{number};{date};{list};{bool}]])",
    "[[round;abs;floor]]([[{text column};{date};{bool}]])",
    "({text column} [[+;*;/]] {number})",
    "({date} [[+;*]] [[{date};{exact literal}]])",
    "({time} [[+;-]] {int})",
    "([[{number};{date}]] LIKE '2%')",
    "extract(month FROM [[{int};{text column}]])",
    "coalesce([[{date};{text column}]], {int})",
    "CASE WHEN {bool} THEN {int} ELSE [[{text column};{date};'none']] END",
    "({int} IN ({date}, {date}))",
]
