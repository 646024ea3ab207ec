"""The benchmark's command line."""

import shlex
from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import dataclass
from math import ceil
from pathlib import Path

# In running order: `latency` adds to the shared lakes and inputs, so it comes after the sections that read them.
SECTIONS = (
    "ingest",
    "earlier",
    "scale",
    "views",
    "fetches",
    "near_duplicates",
    "sql",
    "sql_tables",
    "web",
    "disk",
    "reads",
    "trickle",
    "backlog",
    "millions",
    "follow",
    "alerts",
    "fairness",
    "oversized",
    "latency",
    "crawl",
    "markdown",
    "own_table",
    "search",
    "remote",
    "parts",
    "build",
)
_NEED_RECAPTURES = ("disk", "reads", "trickle", "backlog", "latency", "sql_tables")


@dataclass(frozen=True)
class Options:
    binary: Path
    earlier: Path | None
    scratch: Path | None
    corpus: Path | None
    recaptures: Path | None
    pages: Path | None
    small: int
    medium: int
    large: int
    runs: int
    arrivals: int
    seconds: int
    crawl_mb: int
    follow_mb: int
    sections: list[str]
    peers: list[tuple[str, list[str]]]
    chart: Path | None

    @property
    def streamed(self) -> int:
        """The size of the lakes that take a stream of recaptures."""
        return 2 * self.small

    @property
    def newcomers(self) -> int:
        """The new pull requests that arrive at a lake: half of the arrivals, and one that is not timed."""
        return ceil(self.arrivals / 2) + 1

    @property
    def sizes(self) -> set[int]:
        """The sizes of the lakes that the chosen sections need."""
        return {size for section in self.sections for size in self._sizes_of(section)}

    @property
    def dumps_needed(self) -> int:
        growing = [section for section in self.sections if section in ("trickle", "latency", "sql_tables")]
        grown = {size + self.newcomers for section in growing for size in self._sizes_of(section)}
        return max(self.sizes | grown, default=0)

    def _sizes_of(self, section: str) -> list[int]:
        return {
            "ingest": [self.small],
            "earlier": [self.small],
            "scale": [self.small, self.large],
            "views": [self.small],
            "parts": [self.small],
            "remote": [self.small],
            "sql": [self.medium],
            "sql_tables": [self.small, self.streamed, self.large],
            "web": [self.medium],
            "alerts": [self.medium],
            "disk": [self.streamed],
            "reads": [self.streamed],
            "trickle": [self.small],
            "backlog": [self.large],
            "fairness": [self.large],
            "latency": [self.small, self.large],
        }.get(section, [])


def _path(text: str) -> Path:
    return Path(text).resolve()


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"expected a whole number, 1 or more, but got {text!r}")
    return int(text)


def _sections(text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(SECTIONS):
        raise ArgumentTypeError(f"expected some of {','.join(SECTIONS)}, but got {text!r}")
    return [section for section in SECTIONS if section in names]


def _peer(text: str) -> tuple[str, list[str]]:
    name, _, command = text.partition("=")
    if not name or "{corpus}" not in command or "{out}" not in command:
        raise ArgumentTypeError(f"expected 'NAME=COMMAND {{corpus}} {{out}}', but got {text!r}")
    return name, shlex.split(command)


def parse_options() -> Options:
    parser = ArgumentParser(
        prog="python3 -m benches",
        description="Measures pagelake against its targets, and prints the result as Markdown.",
        epilog="The disk and reads sections load twice --small. In tiny pages, fetches and near_duplicates load "
        "five times --large, and millions 25 times. "
        "Exit status: 1 if a run fails or results disagree. A missed target alone is not a failure.",
    )
    add = parser.add_argument
    add("--binary", type=_path, default="target/release/pagelake", metavar="FILE", help="default %(default)s")
    add("--earlier", type=_path, metavar="FILE", help="an earlier pagelake binary, for the earlier and crawl sections")
    add("--scratch", type=_path, metavar="DIR", help="work here, and keep the corpus for the next run")
    add("--corpus", type=_path, metavar="DIR", help="dumps named like 0000001-0.txt (default: fictional ones)")
    add("--recaptures", type=_path, metavar="DIR", help="later captures of --corpus, named like 0000001-1.txt")
    add("--pages", type=_path, metavar="DIR", help="saved HTML pages, for some sections (default: fictional ones)")
    add("--small", type=_count, default=20_000, metavar="N", help="dumps in the small lake (default %(default)s)")
    add("--medium", type=_count, default=100_000, metavar="N", help="dumps in the SQL lake (default %(default)s)")
    add("--large", type=_count, default=200_000, metavar="N", help="dumps in the large lake (default %(default)s)")
    add("--runs", type=_count, default=5, metavar="N", help="per median; half at the large size (default %(default)s)")
    add("--arrivals", type=_count, default=200, metavar="N", help="files moved in, per lake (default %(default)s)")
    add("--seconds", type=_count, default=65, metavar="N", help="of disk, reads and follow (default %(default)s)")
    add("--crawl-mb", type=_count, default=500, metavar="N", help="of HTML in the crawl (default %(default)s)")
    add("--follow-mb", type=_count, default=1000, metavar="N", help="size of a followed file (default %(default)s)")
    add("--only", type=_sections, dest="sections", metavar="SECTION,...", help=f"some of {', '.join(SECTIONS)}")
    add(
        "--peer",
        type=_peer,
        action="append",
        default=[],
        dest="peers",
        metavar="'NAME=COMMAND {corpus} {out}'",
        help="a further baseline, which writes Parquet files into {out}/pages, meta and links; repeatable",
    )
    add("--chart", type=_path, metavar="FILE.png", help="draw the ingest times")
    arguments = parser.parse_args()
    arguments.sections = arguments.sections or [name for name in SECTIONS if name != "earlier" or arguments.earlier]
    options = Options(**vars(arguments))

    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist: run `cargo build --release`, or give --binary")
    if "earlier" in options.sections and not (options.earlier and options.earlier.is_file()):
        parser.error("the earlier section needs --earlier, with the path of a pagelake binary")
    for section in options.sections:
        if section in _NEED_RECAPTURES and bool(options.corpus) != bool(options.recaptures):
            parser.error(f"the {section} section needs --corpus and --recaptures together, or neither")
    if "latency" in options.sections and options.small == options.large:
        parser.error("the latency section needs --small and --large to differ")
    if options.chart and "ingest" not in options.sections:
        parser.error("--chart needs the ingest section")
    return options
