"""Loads, recaptures, forgets, kills and breaks the index at random. A plain scan checks every hit and score."""

import json
import math
import os
import re
import shutil
import subprocess
import time
import unicodedata
from collections import Counter
from random import Random

import pytest
import Stemmer

from lake import TIMEOUT_SECONDS, Lake
from postgres_server import serving
from searching import call, html, index_files, index_has

SEEDS, STEPS = (range(30), 60) if os.environ.get("FULL_SIZE") else (range(3), 20)
VOCABULARY = "kettle Kettles red RED pot pots running runs café cafe don't Don’t Haus Häuser the of and tea"
CRASHES = ("stage.finish", "commit.link", "commit.sync", "commit.rename", "commit.done")
TITLE, HEADING, MAIN, OTHER = 12, 8, 4, 1


def terms(text, language):
    """The sets of terms of a text's words. It knows the tests' vocabulary, which has no punctuation."""
    stem = Stemmer.Stemmer(language).stemWord

    def plain(word):
        return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))

    return [{plain(stem(plain(word))), plain(stem(word))} for word in text.lower().replace("’", "'").split()]


def scanned(lake):
    """Each covered page's language, and its texts as lists of (terms, weight)."""
    rows = lake.sql(
        """SELECT page_id, p.title, p.description, c.text, c.main_text, coalesce(c.detected_lang, c.lang) AS lang,
            h.headings
        FROM pages p JOIN page_content c USING (page_id)
        LEFT JOIN (SELECT page_id, array_agg(text) AS headings FROM headings GROUP BY 1) h USING (page_id)
        WHERE p.url IS NULL OR page_id IN (SELECT page_id FROM latest_pages)"""
    )
    pages = {}
    for row in rows:
        language, main, body = row["lang"], (row["main_text"] or "").split("\n"), []
        for line in row["text"].split("\n"):
            is_main = main[:1] == [line]
            main = main[is_main:]
            weight = HEADING if line in (row["headings"] or ()) else MAIN if is_main else OTHER
            body += [(word, weight) for word in terms(line, language)]
        others = [
            [(word, weight) for word in terms(row[column] or "", language)]
            for column, weight in (("title", TITLE), ("description", MAIN))
        ]
        pages[row["page_id"]] = language, [body, *others]
    return pages


def weight_of(phrase, language, texts):
    wanted = terms(phrase, language)
    return sum(
        text[at][1]
        for text in texts
        for at in range(len(text) - len(wanted) + 1)
        if all(word & text[at + offset][0] for offset, word in enumerate(wanted))
    )


def expected_scores(pages, phrases, excluded, mode):
    lengths = {page: sum(weight for text in texts for _, weight in text) for page, (_, texts) in pages.items()}
    scores, counts = Counter(), Counter()
    for phrase in phrases:
        frequencies = {page: weight / MAIN for page in pages if (weight := weight_of(phrase, *pages[page]))}
        rarity = math.log(1 + (len(pages) - len(frequencies) + 0.5) / (len(frequencies) + 0.5))
        for page, frequency in frequencies.items():
            relative_length = lengths[page] * len(pages) / sum(lengths.values())
            scores[page] += rarity * frequency * 2.5 / (frequency + 1.5 * (0.25 + 0.75 * relative_length))
            counts[page] += 1
    needed = len(phrases) if mode == "all" else 1
    return {
        page: score
        for page, score in scores.items()
        if counts[page] >= needed and not any(weight_of(phrase, *pages[page]) for phrase in excluded)
    }


class Run:
    def __init__(self, lake, seed):
        self.lake, self.rng, self.files, self.hits = lake, Random(seed), 0, 0
        self.failpoints = "pack.always=return;" * (seed % 2)
        self.forgotten = []

    def words(self, most):
        return " ".join(self.rng.choices(VOCABULARY.split(), k=self.rng.randint(1, most)))

    def command(self, *args):
        """Whether it succeeded. Some are set to crash at a step, and some are killed at any moment."""
        crash = f"{self.rng.choice(CRASHES)}=return(crash)" if self.rng.random() < 0.15 else ""
        env = {"FAILPOINTS": self.failpoints + crash, "PAGELAKE_STORE_GRACE_SECONDS": "0"}
        with self.lake.start(*args, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            if self.rng.random() < 0.2:
                time.sleep(self.rng.uniform(0, 0.3))
                process.kill()
            errors = process.communicate(timeout=TIMEOUT_SECONDS)[1]
        assert process.returncode <= 0, errors
        return process.returncode == 0

    def arrive(self):
        rng, records = self.rng, []
        for _ in range(rng.randint(1, 6)):
            self.files += 1
            body = (
                f"<nav><a href=/>{self.words(3)}</a></nav><h2>{self.words(2)}</h2><p>{self.words(9)}<p>{self.words(5)}"
            )
            head = f'<meta name=description content="{self.words(4)} {self.marker(self.files)}">'
            page = html(body, self.words(3), rng.choice(("en", "en", "de")), head)
            record = {
                "url": f"https://shop.example/{rng.randrange(14)}",
                "captured_at": f"2026-01-0{rng.randint(1, 9)}T00:00:00Z",
            }
            if rng.random() < 0.1:
                self.lake.move_in(f"{self.files}.html", page)
            else:
                records.append(record | ({"status": 404} if rng.random() < 0.1 else {"html": page}))
        if records:
            self.lake.move_in(f"{self.files}.jsonl", "".join(json.dumps(record) + "\n" for record in records))

    @staticmethod
    def marker(number):
        return "".join(Random(number).choices("bcfhjkpqvwxz", k=14))

    def load(self):
        self.arrive()
        self.command("ingest", self.lake.inbox)

    def forget(self):
        page = self.rng.choice(self.lake.sql("SELECT page_id, description FROM pages ORDER BY 1"))
        while not self.command("forget", "--page-id", page["page_id"]):
            pass
        self.forgotten.append(page["page_id"])
        assert not index_has(self.lake, page["description"].split()[-1])

    def rewrite(self):
        self.command(self.rng.choice(("compact", "rebuild")))

    def break_index(self):
        files = index_files(self.lake)
        if self.rng.random() < 0.4:
            shutil.rmtree(self.lake.root / ".search", ignore_errors=True)
            self.command("sql", "SELECT count(*) FROM search('tea')")
        elif files:
            file = self.rng.choice(files)
            content = bytearray(file.read_bytes())
            content[self.rng.randrange(len(content))] ^= 1
            file.write_bytes(content)

    def random_search(self):
        phrases = list({each.lower(): each for each in map(self.words, [2] * self.rng.randint(1, 3))}.values())
        excluded = [self.words(2)] * (self.rng.random() < 0.3)
        text = " ".join([*(f'"{phrase}"' for phrase in phrases), *(f'-"{phrase}"' for phrase in excluded)])
        mode = self.rng.choice(("all", "any"))
        return call(text, mode), phrases, excluded, mode

    def check(self, connection):
        pages = scanned(self.lake)
        for turn in range(5):
            search, *meaning = self.random_search()
            query = f"SELECT page_id, score FROM {search}"
            rows = (
                connection.execute(query).fetchall() if turn else [tuple(row.values()) for row in self.lake.sql(query)]
            )
            assert len(rows) == len(dict(rows))
            assert dict(rows) == pytest.approx(expected_scores(pages, *meaning)), search
            self.hits += len(rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_hits_equal_a_plain_scan_and_do_not_depend_on_batching(lake, tmp_path_factory, seed):
    run = Run(lake, seed)
    for _ in range(4):
        run.arrive()
    lake.run("ingest", lake.inbox)
    with serving(lake) as server, server.connect() as connection:
        for _ in range(STEPS):
            run.rng.choices((run.load, run.forget, run.rewrite, run.break_index), (5, 2, 1, 2))[0]()
            run.check(connection)
    assert run.hits > 5 * STEPS

    lake.run("ingest", lake.inbox)
    at_once = Lake(tmp_path_factory.mktemp("at-once"))
    at_once.run("ingest", lake.inbox)
    for page_id in run.forgotten:
        at_once.run("forget", "--page-id", page_id)
    tops = (
        f"(SELECT {n} AS n, * FROM {run.random_search()[0]} ORDER BY score DESC, page_id LIMIT 10)" for n in range(12)
    )
    query = " UNION ALL ".join(tops) + " ORDER BY n, score DESC, page_id"
    assert lake.sql(query) == at_once.sql(query) != []
