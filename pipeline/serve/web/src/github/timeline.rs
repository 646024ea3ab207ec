//! The timeline of a conversation: the events of its best capture, and the comments of all its captures.

use std::collections::HashMap;

use maud::{Markup, Render, html};

use crate::components::markdown::markdown;
use crate::components::value::{page_path, time, value};
use crate::quote::literal;
use crate::result_set::{CellType, ResultRow, ResultSet, elements};

/// The rows that a timeline is made of, each in page order.
pub(super) struct Timeline<'r> {
    /// The best capture's rows of `pr_events` or `issue_events`.
    pub(super) events: &'r ResultSet,
    /// Its rows of `pr_review_threads`.
    pub(super) threads: &'r ResultSet,
    /// Its rows of [`marks_query`].
    pub(super) marks: &'r ResultSet,
    /// Whether it has the warning `timeline_folded`.
    pub(super) is_folded: bool,
    /// The rows of `all_comments`.
    pub(super) comments: &'r ResultSet,
}

/// The links of a capture that stand at GitHub's "Load more", or before its "Show resolved".
pub(super) fn marks_query(page_id: &str) -> String {
    format!(
        "SELECT position AS link_position, is_fold, is_resolved FROM (
            SELECT position, text_after ~ '(Show|Hide) resolved' AS is_resolved,
                text ~ '^(Load more(…|[.]{{3}})$|[0-9,]+ hidden (item|conversation))'
                    OR text_before ~ ' hidden (item|conversation).*Load more' AS is_fold
            FROM links WHERE page_id = {}
        ) marks WHERE is_fold OR is_resolved ORDER BY position",
        literal(page_id)
    )
}

/// An event, a comment, or both: an event that has a text.
#[derive(Clone, Copy)]
struct Post<'r> {
    /// `None` for a comment that the best capture lacks.
    event: Option<ResultRow<'r>>,
    comment: Option<ResultRow<'r>>,
}

struct Thread<'r> {
    path: &'r str,
    review_anchor: Option<&'r str>,
    is_resolved: bool,
    posts: Vec<Post<'r>>,
}

enum Content<'r> {
    Post(Post<'r>),
    Thread(Thread<'r>),
    Fold,
}

struct Entry<'r> {
    /// A day or a moment in ISO 8601, which sorts as text. `None` keeps the entry with the one before it.
    at: Option<&'r str>,
    content: Content<'r>,
}

impl<'r> Timeline<'r> {
    /// The best capture's entries, and the comments that are not among them.
    fn of_best_capture(&self) -> (Vec<Entry<'r>>, Vec<ResultRow<'r>>) {
        let by = |column| self.comments.iter().filter_map(move |row| Some((row.get(column)?, row)));
        let (mut unplaced, in_review): (HashMap<_, _>, HashMap<_, _>) =
            (by("anchor").collect(), by("review_anchor").collect());
        let marked = |mark| {
            self.marks.iter().filter(move |row| row.get(mark) == Some("true")).map(|row| row.count("link_position"))
        };
        let resolved: Vec<u64> = marked("is_resolved").collect();
        let mut threads: Vec<(u64, Thread<'r>)> = Vec::new();
        for row in self.threads.iter() {
            let (link, path) = (row.count("link_position"), row.get("path").unwrap_or_default());
            let is_resolved = row.get("is_collapsed") == Some("true") || resolved.contains(&link);
            threads
                .push((link, Thread { path, review_anchor: row.get("review_anchor"), is_resolved, posts: Vec::new() }));
        }
        // Each entry comes with its place in the page. Among equal places, a fold is first.
        let mut placed: Vec<_> = self
            .folds(marked("is_fold"))
            .into_iter()
            .map(|place| (place, Entry { at: None, content: Content::Fold }))
            .collect();
        for event in self.events.iter() {
            let anchor = event.get("anchor").unwrap_or_default();
            let post = Post { event: Some(event), comment: unplaced.remove(anchor) };
            if let Some((_, thread)) =
                event.get("thread_position").and_then(|at| threads.get_mut(at.parse::<usize>().ok()?))
            {
                thread.posts.push(post);
                continue;
            }
            // A text dump has only the day, but a comment from another capture may have the moment.
            let known = post.comment.or(in_review.get(anchor).copied()).and_then(|comment| comment.get("timeline_at"));
            let at = event.get("occurred_at").or(known).or(event.get("occurred_on"));
            placed.push((place_of(event), Entry { at, content: Content::Post(post) }));
        }
        placed.extend(
            threads.into_iter().map(|(link, thread)| (link, Entry { at: None, content: Content::Thread(thread) })),
        );
        placed.sort_by_key(|&(place, _)| place);
        let missing = by("anchor").filter(|(anchor, _)| unplaced.contains_key(anchor)).map(|(_, row)| row);
        (placed.into_iter().map(|(_, entry)| entry).collect(), missing.collect())
    }

    /// The places of the folds. An issue's events tell theirs, and a pull request's are at the `marked` links.
    fn folds(&self, marked: impl Iterator<Item = u64>) -> Vec<u64> {
        let is_pull = self.events.columns.iter().any(|column| column.name == "link_position");
        let after_gap = self.events.iter().find(|event| event.get("follows_gap") == Some("true")).map(place_of);
        let places: Vec<u64> = marked.filter(|_| is_pull).chain(after_gap).collect();
        match (self.is_folded, places.is_empty()) {
            (false, _) => Vec::new(),
            (true, true) => vec![u64::MAX],
            (true, false) => places,
        }
    }
}

fn place_of(event: ResultRow<'_>) -> u64 {
    event.count(if event.get("link_position").is_some() { "link_position" } else { "position" })
}

/// Adds a comment that the best capture lacks: to its thread if that is there, and otherwise by its time.
fn insert<'r>(entries: &mut Vec<Entry<'r>>, comment: ResultRow<'r>) {
    let (post, at) = (Post { event: None, comment: Some(comment) }, comment.get("timeline_at"));
    let content = match comment.get("path") {
        None => Content::Post(post),
        Some(path) => {
            let review_anchor = comment.get("review_anchor");
            let threads = entries.iter_mut().filter_map(|entry| match &mut entry.content {
                Content::Thread(thread) => Some(thread),
                _ => None,
            });
            // A resolved thread shows only its review and its file, whose path a text dump may have shortened.
            let could_be = |thread: &Thread<'_>| {
                let is_same_file =
                    thread.path.strip_prefix("...").map_or(thread.path == path, |end| path.ends_with(end));
                thread.posts.is_empty() && thread.review_anchor == review_anchor && is_same_file
            };
            let is_own = |thread: &Thread<'_>| {
                let first = thread.posts.iter().find_map(|post| post.comment);
                first.is_some_and(|first| first.get("thread_anchor") == comment.get("thread_anchor"))
            };
            if let Some(thread) = threads.filter(|it| is_own(it) || could_be(it)).min_by_key(|it| it.posts.is_empty()) {
                let later = thread.posts.iter().position(|other| other.at() > post.at());
                thread.posts.insert(later.unwrap_or(thread.posts.len()), post);
                thread.path = path;
                return;
            }
            Content::Thread(Thread { path, review_anchor, is_resolved: false, posts: vec![post] })
        }
    };
    let later = at.and_then(|at| entries.iter().position(|entry| entry.at > Some(at)));
    entries.insert(later.unwrap_or(entries.len()), Entry { at, content });
}

impl Render for Timeline<'_> {
    fn render(&self) -> Markup {
        let (mut entries, missing) = self.of_best_capture();
        entries.dedup_by(|a, b| matches!((&a.content, &b.content), (Content::Fold, Content::Fold)));
        missing.into_iter().for_each(|comment| insert(&mut entries, comment));
        html! {
            ol.timeline {
                @for entry in &entries {
                    @match &entry.content {
                        Content::Post(post) => (post.item(true)),
                        Content::Thread(thread) => (thread),
                        Content::Fold => li.fold { "GitHub folded a part of the timeline here." },
                    }
                }
            }
        }
    }
}

impl Render for Thread<'_> {
    fn render(&self) -> Markup {
        html! {
            li.card.thread {
                .entry { code { bdi { (self.path) } } @if self.is_resolved { span.chip { "Resolved" } } }
                @if self.posts.is_empty() {
                    p.muted { "No capture shows its comments." }
                } @else {
                    ol { @for post in &self.posts { (post.item(false)) } }
                }
            }
        }
    }
}

fn short(sha: &str) -> &str {
    sha.get(..7).unwrap_or(sha)
}

impl<'r> Post<'r> {
    /// The value of the event's column, or else of the comment's.
    fn get(self, of_event: &str, of_comment: &str) -> Option<&'r str> {
        self.event.and_then(|event| event.get(of_event)).or_else(|| self.comment?.get(of_comment))
    }

    fn at(self) -> Option<&'r str> {
        self.get("occurred_at", "created_at").or_else(|| self.event?.get("occurred_on"))
    }

    fn item(self, is_top_level: bool) -> Markup {
        let (anchor, kind) = (self.get("anchor", "anchor").unwrap_or_default(), self.get("kind", "kind"));
        let of_event = |column| self.event?.get(column);
        let words = match of_event("review_state").or(kind).unwrap_or_default() {
            "comment" | "review_comment" => "commented".to_owned(),
            "review" | "commented" => "reviewed".to_owned(),
            "changes_requested" => "requested changes".to_owned(),
            "other" => "did something that the page does not name".to_owned(),
            other => other.replace('_', " "),
        };
        let targets = of_event("targets").filter(|list| elements(list).is_some_and(|all| !all.is_empty()));
        let pushed = targets.filter(|_| kind == Some("force_pushed")).and_then(elements);
        // A lake of an earlier release may have a comment's text without its Markdown.
        let text = self.comment.and_then(|comment| {
            let plain = || comment.get("body").map(|body| html! { .written dir="auto" { (body) } });
            comment.get("markdown").map(markdown).or_else(plain)
        });
        let other_capture = self.comment.filter(|_| self.event.is_none()).and_then(|comment| comment.get("page_id"));
        html! {
            // GitHub's anchors are safe as ids: none collides with an id that the layout uses.
            li.card[is_top_level && text.is_some()] id=(anchor) {
                .entry {
                    @if let Some(actor) = self.get("actor", "author") { strong { bdi { (actor) } } }
                    @if self.get("actor_is_bot", "author_is_bot") == Some("true") { span.chip { "bot" } }
                    span { (words) }
                    @if let Some([Some(old), Some(new)]) = pushed.as_deref() { code { (short(old)) " → " (short(new)) } }
                    @else if targets.is_some() { span { (value(CellType::List, targets)) } }
                    @if let Some(id) = other_capture { a.chip href=(page_path(id)) { "from another capture" } }
                    a.muted.when href={ "#" (anchor) } {
                        @match self.at() {
                            Some(moment) if moment.contains('T') => (time(moment)),
                            Some(day) => time { (day) },
                            None => "undated",
                        }
                    }
                }
                @if let Some(text) = text { (text) }
            }
        }
    }
}
