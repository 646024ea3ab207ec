"""Functions whose meaning in DataFusion is not SQL's, against a real PostgreSQL and DuckDB."""

from itertools import product

import pytest

from differential import tables
from differential.engines import Verdict, engines
from lake import Lake

ORDERED_VALUES = ["points", "hours", "points / 7.0", "closed_at - opened_at", "age(closed_at, opened_at)"]
OTHER_VALUES = [
    "title",
    "due_on",
    "closed_at",
    "is_urgent",
    "hours::real",
    "interval '1 day' * replies + interval '5 hours' * id",
]
FRACTIONS = ["0", "0.07", "0.5", "0.9", "1", "1 / 3.0", "NULL::float8", "ARRAY[0.9, NULL, 0.25]", "'{0.5,1}'::float8[]"]
PATTERNS = [
    *(r"\d+", r"\D", r"[\d.]", r"[^\d]", r"\s", r"\S+", r"[\s\S]", r"\w", r"\W", r"[^\W\d]", "[[:digit:]&]"),
    *("[a&&b]", "[a~~b]", "[[]", "[][]", "[^][]", "[[a]]", "[+--]", "[a-]", r"\<a\>", "a{", "a{,2}", "a{ 2}", "a}"),
    *("a{2}", "a{1,}?", "(?:a|b)+", "(?i)A", "a++", "a**", "a{1}{2}", "a{1001}", "(?<n>a)", "(", "[a", "[b-a]"),
]
TEXTS = [
    "aa&b~ a{,2} a}",
    "<a> [b], -a{ 2}",
    "1.5 \u0663 x\u00b2",
    "a\u00a0b\u2003c\u202fd\u0085e\tf",
    "_e\u0301\u203f",
]
REPLACEMENTS = ["$1", "${1}x", "$$", "US$", r"\1x", r"\10", r"\2", r"\&\&", r"\\", r"\\1", r"\n", "x\\"]


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("functions"))
    tables.create(lake)
    with engines(lake, tables.SCHEMA) as three:
        yield three


def assert_as_in_postgres(three, sql, verdicts=(Verdict.SAME_ROWS,)):
    comparison = three.compare_with_postgres(sql)
    assert comparison.verdict in verdicts, str(comparison)


def by_team_and_in_all(aggregates):
    columns = ", ".join(f"{aggregate} AS c{place}" for place, aggregate in enumerate(aggregates))
    return [f"SELECT {columns} FROM tickets {rest}" for rest in ("GROUP BY team", "", "WHERE id = 3")]


@pytest.mark.parametrize("direction", ["ASC", "DESC"])
@pytest.mark.parametrize(
    ("function", "value"),
    [
        *product(["percentile_cont"], ORDERED_VALUES),
        *product(["percentile_disc"], ORDERED_VALUES + OTHER_VALUES),
    ],
)
def test_percentiles(three, function, value, direction):
    calls = [f"{function}({fraction}) WITHIN GROUP (ORDER BY {value} {direction})" for fraction in FRACTIONS]
    for sql in by_team_and_in_all([*calls, f"{calls[2]} FILTER (WHERE team = 'web')", "count(*)"]):
        assert_as_in_postgres(three, sql)


@pytest.mark.parametrize("value", ORDERED_VALUES + OTHER_VALUES)
def test_the_mode(three, value):
    calls = [f"mode() WITHIN GROUP (ORDER BY {value} {direction})" for direction in ("ASC", "DESC")]
    for sql in by_team_and_in_all([*calls, f"{calls[0]} FILTER (WHERE false)", "count(*)"]):
        assert_as_in_postgres(three, sql)


def test_a_percentile_has_every_digit(three):
    percentile = "percentile_cont(0.9) WITHIN GROUP (ORDER BY n)"
    assert three.compare(f"SELECT {percentile} FROM generate_series(0, 9) t(n)").actual == [(8.1,)]


def test_a_percentile_over_a_sliding_window(three):
    """PostgreSQL lacks this form, and the mean of two neighbours is their median."""
    window = "OVER (ORDER BY id ROWS 1 PRECEDING)"
    ours = three.compare_with_postgres(f"SELECT id, percentile_cont(points, 0.5) {window} FROM tickets").actual
    theirs = three.compare(f"SELECT id, avg(points) {window} FROM tickets").expected
    assert dict(ours) == dict(theirs)


@pytest.mark.parametrize(
    "expression",
    [
        "percentile_cont(1.5) WITHIN GROUP (ORDER BY points)",
        "percentile_disc(-0.1) WITHIN GROUP (ORDER BY points)",
        "percentile_disc('NaN'::float8) WITHIN GROUP (ORDER BY points)",
        "percentile_cont(ARRAY[0.5, 2]) WITHIN GROUP (ORDER BY points)",
        "percentile_cont(hours) WITHIN GROUP (ORDER BY points)",
        "percentile_cont(0.5) WITHIN GROUP (ORDER BY title)",
        "percentile_cont(0.5)",
        "mode()",
        *(f"length({value})" for value in ("points", "hours", "due_on", "is_urgent", "opened_at")),
        "mod(id, replies)",
        "regexp_replace(points, '1', '2')",
        *(f"regexp_replace(title, 'e', '', '{flag}')" for flag in "zUu"),
    ],
)
def test_what_all_three_refuse(three, expression):
    comparison = three.compare(f"SELECT {expression} FROM tickets")
    assert comparison.verdict is Verdict.ALL_REFUSE, str(comparison)


def test_length_counts_characters_bytes_or_elements(three):
    assert_as_in_postgres(three, "SELECT length(title), char_length(team), length('é'::bytea) FROM tickets")
    ours = three.compare_with_postgres("SELECT id, length(tags) FROM tickets").actual
    assert dict(ours) == dict(three.compare_with_postgres("SELECT id, cardinality(tags) FROM tickets").expected)


@pytest.mark.parametrize("text", ["Straße", "İstanbul ΟΔΟΣ", "ﬁn ŉ ǆ ᾳ ᾀ", "plain ASCII"])
def test_case_changes_one_letter_for_one(three, text):
    assert_as_in_postgres(three, f"SELECT upper('{text}'), lower('{text}')")
    assert_as_in_postgres(
        three, f"SELECT upper(title || '{text}'), lower(nullif(team, 'web')), upper(team) FROM tickets"
    )


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_means_the_same_in_every_function(three, pattern):
    texts = ", ".join(f"('{text}', '{pattern}')" for text in TEXTS)
    for given in (f"'{pattern}'", "p"):
        for use in ("regexp_replace(t, {}, '#', 'g')", "regexp_match(t, {})", "regexp_count(t, {})", "t ~ {}"):
            sql = f"SELECT t, {use.format(given)} FROM (VALUES {texts}) v(t, p)"
            assert_as_in_postgres(three, sql, (Verdict.SAME_ROWS, Verdict.ALL_REFUSE))


@pytest.mark.parametrize("pattern", ["", " ", r"\s*", r"\d", "^.|.$", r"\W+", "$"])
def test_a_split(three, pattern):
    calls = f"regexp_split_to_array(title, '{pattern}'), regexp_split_to_array('', '{pattern}', 'i')"
    assert_as_in_postgres(three, f"SELECT {calls} FROM tickets")


@pytest.mark.parametrize("pattern", [r"\w+", r"(\w)(e)?", "^.", "e*"])
def test_the_nth_match(three, pattern):
    more = ["", ", id::int % 9 + 1", ", 2, replies::int + 1", ", 1, 1, 'i', id::int % 4", ", points::int"]
    calls = ", ".join(f"regexp_substr(title, '{pattern}'{rest}) AS c{place}" for place, rest in enumerate(more))
    assert_as_in_postgres(three, f"SELECT {calls} FROM tickets")


def test_a_scaled_interval(three):
    intervals = "VALUES (interval '3 months'), (interval '26 months 40 days 30 hours'), (interval '-1 year -1 hour')"
    assert_as_in_postgres(three, f"SELECT x / id, x * (id / 10.0) FROM ({intervals}) v(x), tickets")


@pytest.mark.parametrize("replacement", REPLACEMENTS)
def test_a_replacement(three, replacement):
    calls = f"regexp_replace(title, '(e)', '{replacement}'), regexp_replace(title, '(E)', '{replacement}' || id, 'gi')"
    assert_as_in_postgres(three, f"SELECT {calls} FROM tickets")


@pytest.mark.parametrize("flags", ["", "g", "i", "ic", "gs", "n", "gm", "q", "x"])
def test_flags(three, flags):
    pattern = "^b| A" if "s" not in flags else "a.b"
    assert_as_in_postgres(three, f"SELECT regexp_replace(E'a\\nb a A ^b| A', '{pattern}', '#', '{flags}')")


@pytest.mark.parametrize("operator", ["&&", "@>", "<@"])
def test_a_null_element_matches_nothing(three, operator):
    lists = "(VALUES (1, ARRAY['a', NULL]), (2, ARRAY[NULL::text]), (3, ARRAY['a']), (4, ARRAY['b', NULL]), (5, NULL))"
    assert_as_in_postgres(three, f"SELECT a.n, b.n, a.x {operator} b.x FROM {lists} a(n, x), {lists} b(n, x)")
    assert_as_in_postgres(three, f"SELECT id, nullif(tags, ARRAY['ui']) {operator} ARRAY[]::text[] FROM tickets")
