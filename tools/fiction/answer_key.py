"""Reads the samples' expected rows back, for tests that work out a view or a query in plain Python."""

import json
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Capture:
    """One sample of a pull request's conversation page."""

    text: str
    is_best: bool
    captured_at: str
    pull: Row
    events: list[Row]
    commits: list[Row]
    threads: list[Row]
    references: list[Row]

    @property
    def key(self) -> Row:
        return {"repo": self.pull["repo"], "number": self.pull["number"]}

    def outside(self, *kinds: str) -> list[Row]:
        """The events of these kinds by a human other than the author."""
        author = self.pull["author"]
        return [e for e in self.events if e["kind"] in kinds and not e["actor_is_bot"] and e["actor"] != author]

    def reviewers(self) -> set[str]:
        """The people other than the author who reviewed, by the timeline or the sidebar."""
        listed = set(self.pull["reviewed_by"]) - {self.pull["author"], *self.pull["bot_reviewers"]}
        return listed | {event["actor"] for event in self.outside("review", "review_comment")}

    def reviews_by(self, login: str) -> int:
        own = [event["kind"] for event in self.events if event["actor"] == login]
        took_part = "review_comment" in own or login in self.pull["reviewed_by"]
        return 0 if login == self.pull["author"] else max(own.count("review"), took_part)

    def days_to_merge(self) -> int | None:
        return self._days_to(self.pull["merged_on"])

    def days_to_first(self, *kinds: str) -> int | None:
        return self._days_to(min((event["occurred_on"] for event in self.outside(*kinds)), default=None))

    def commits_after_first_review(self) -> int | None:
        """The rows do not order commits among events, so this looks where the dump first names each."""
        if not (reviews := self.outside("review", "review_comment")):
            return None
        review = self.text.index(f"#{reviews[0]['anchor']}")
        return sum(self.text.index(f"/commits/{commit['sha']}") > review for commit in self.commits)

    def _days_to(self, day: str | None) -> int | None:
        return (date.fromisoformat(day) - date.fromisoformat(self.pull["opened_on"])).days if day else None


@dataclass(frozen=True, slots=True)
class IssueCapture:
    issue: Row
    events: list[Row]

    def of_kind(self, kind: str) -> list[Row]:
        return [event for event in self.events if event["kind"] == kind]

    def first_response_at(self) -> str | None:
        comments = (e for e in self.of_kind("comment") if not e["actor_is_bot"] and e["actor"] != self.issue["author"])
        return min((comment["occurred_at"] for comment in comments), default=None)

    def hours_to(self, moment: str | None) -> float | None:
        opened = datetime.fromisoformat(self.issue["opened_at"])
        return (datetime.fromisoformat(moment) - opened).total_seconds() / 3600 if moment else None

    def closing_pull_requests(self, captures: list[Capture]) -> list[str]:
        own = ("closes", self.issue["repo"], self.issue["number"])
        return sorted(
            f"{capture.pull['repo']}#{capture.pull['number']}"
            for capture in captures
            if capture.is_best and capture.pull["state"] != "closed"
            if any((row["relation"], row["other_repo"], row["other_number"]) == own for row in capture.references)
        )


def read_issues(root: Path) -> list[IssueCapture]:
    answers = read_answers(root).values()
    return [IssueCapture(issue, tables["issue_events"]) for tables in answers for issue in tables.get("issues", [])]


def read_answers(root: Path) -> dict[str, dict[str, list[Row]]]:
    """The rows of each table, by the stem of the sample that gives them."""
    answers: dict[str, dict[str, list[Row]]] = json.loads((root / "tests" / "data" / "samples.json").read_bytes())
    return answers


def read_captures(root: Path) -> list[Capture]:
    files = {path.stem: path for path in (root / "samples").iterdir()}
    return [
        Capture(
            text=files[stem].read_text(encoding="utf-8"),
            is_best=not stem.endswith("-earlier"),
            captured_at=tables["pages"][0]["captured_at"],
            pull=pull,
            events=tables["pr_events"],
            commits=tables["pr_commits"],
            threads=tables["pr_review_threads"],
            references=tables["pr_references"],
        )
        for stem, tables in read_answers(root).items()
        for pull in tables.get("pull_requests", [])
    ]
