"""A fictional help desk's tables: small, and full of NULLs, ties, negative numbers and calendar edges."""

from datetime import UTC, date, datetime, timedelta
from html import escape
from random import Random

# The type of each column, as a table definition names it. `id` is unique in each table.
SCHEMA = {
    "tickets": {
        "id": "integer",
        "team": "text",
        "title": "text",
        "points": "integer",
        "replies": "integer",
        "hours": "float",
        "is_urgent": "boolean",
        "due_on": "date",
        "opened_at": "timestamp",
        "closed_at": "timestamp",
        "tags": "list",
    },
    "payments": {
        "id": "integer",
        "ticket_id": "integer",
        "team": "text",
        "cents": "integer",
        "price": "float",
        "paid_on": "date",
        "paid_at": "timestamp",
    },
    "teams": {"id": "integer", "team": "text", "seats": "integer", "founded_on": "date"},
}
# Pairs of tables, and the columns that join them.
JOINS = [
    ("tickets", "id", "payments", "ticket_id"),
    ("payments", "ticket_id", "tickets", "id"),
    ("tickets", "team", "teams", "team"),
    ("teams", "team", "payments", "team"),
]
TEAMS = ["core", "docs", "Ops", "web", "café"]
TITLES = ["Fix the kettle", "fix: 100% CPU", "Ferry #42 is late", "a_b-c", "Über 7 Brücken", "v1.2.3", "tea, milk"]
TAGS = ["bug", "idea", "ui", "slow"]
# Ends of years, quarters, ISO weeks and a leap February.
DATES = [date(2024, 2, 29), date(2024, 12, 30), date(2025, 3, 31), date(2025, 12, 31), date(2026, 1, 1)]


def create(lake, files=1):
    """Defines a table over each kind of row, and loads the rows. Each table then has up to that many files."""
    rows = [_html(table, row) for table, row in _rows(Random(0))]

    def load(number):
        page, body = lake.inbox / f"desk-{number}.html", "".join(rows[number::files])
        page.write_text(f'<!doctype html><meta charset="utf-8"><body>{body}</body></html>', encoding="utf-8")
        lake.run("ingest", page)

    load(0)
    for table, columns in SCHEMA.items():
        lines = [f'{name} = {{ css = ".{name}", type = "{kind}" }}' for name, kind in columns.items()]
        definition = lake.folder / f"{table}.toml"
        definition.write_text("\n".join([f'rows = "div.{table}"', "[columns]", *lines]))
        lake.run("table", "add", definition)
    for number in range(1, files):
        load(number)


def _html(table, row):
    cells = (
        f'<p class="{name}">{escape(item.isoformat() if isinstance(item, date) else str(item))}</p>'
        for name, value in zip(SCHEMA[table], row, strict=True)
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    )
    return f'<div class="{table}">{"".join(cells)}</div>'


def _rows(random):
    def nullable(value):
        return None if random.random() < 0.15 else value

    def day():
        return random.choice(DATES) + timedelta(days=random.choice([0, 0, 1, -1, random.randrange(300)]))

    def instant():
        seconds = random.choice([0, 86399, random.randrange(86400), random.randrange(86400) + 0.5])
        return datetime.combine(day(), datetime.min.time(), UTC) + timedelta(seconds=seconds)

    for number in range(1, 41):
        opened_at = instant()
        yield (
            "tickets",
            (
                number,
                nullable(random.choice(TEAMS)),
                nullable(random.choice(TITLES)),
                nullable(random.choice([1, 2, 3, 5, 7, 8, 14, 100])),
                random.randrange(6),
                nullable(random.randrange(41) / 4),
                random.choice([True, None, None]),
                nullable(day()),
                opened_at,
                nullable(opened_at + timedelta(minutes=random.choice([0, 90, 1440, random.randrange(90000)]))),
                random.sample(TAGS, random.randrange(4)),
            ),
        )
    for number in range(1, 31):
        yield (
            "payments",
            (
                number,
                nullable(random.randrange(1, 46)),
                nullable(random.choice(TEAMS[1:])),
                nullable(random.choice([-250, -7, 0, 35, 100, 700, 1005, random.randrange(5000)])),
                nullable(random.choice([-2.5, 0.1, 0.3, 1.005, 2.5, 2.675, 19.99, random.randrange(5000) / 100])),
                nullable(day()),
                nullable(instant()),
            ),
        )
    for number, team in enumerate([*TEAMS[:4], "idle", None], start=1):
        yield "teams", (number, team, nullable(random.choice([3, 10, 100])), day())
