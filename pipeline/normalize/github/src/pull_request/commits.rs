//! The commit rows of the timeline: avatars, the links of the title, then the short sha.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;

use super::events::Event;
use super::layout::Layout;
use super::link::{ClassifiedLink, Target};

pub(super) struct Commit<'a> {
    pub(super) sha: &'a str,
    pub(super) title: Cow<'a, str>,
    pub(super) author: Option<&'a str>,
    /// From the title's first link to the short sha.
    pub(super) links: Range<usize>,
}

/// No title is split into more links than this.
const MAX_ROW_LINKS: usize = 40;

pub(super) fn read<'a>(links: &[ClassifiedLink<'a>], parts: &Layout<'a>, events: &[Event<'a>]) -> Vec<Commit<'a>> {
    let mut commits = Vec::new();
    let mut seen = HashSet::default();
    let mut events = events.iter().peekable();
    let mut earliest = parts.timeline.start;
    // A text dump does not mark a comment's body, but a placeholder always ends it.
    let mut is_in_body = false;
    for at in parts.timeline.clone() {
        if let Some(event) = events.next_if(|event| event.link == at) {
            earliest = at + 1;
            is_in_body = event.kind.has_body() && links[at].surroundings.is_none();
        }
        match links[at].target {
            Target::Placeholder | Target::ReviewedChanges => is_in_body = false,
            Target::OwnCommit(sha) if is_short_sha(links[at].text, sha) => {
                let commit = row(links, earliest.max(at.saturating_sub(MAX_ROW_LINKS))..at, sha);
                // A comment can link a commit in the same way, but without the author's avatar.
                let Some(commit) = commit.filter(|commit| commit.author.is_some() || !is_in_body) else { continue };
                let is_new = seen.insert(sha);
                if is_new {
                    commits.push(commit);
                    earliest = at + 1;
                }
            }
            _ => {}
        }
    }
    commits
}

fn is_short_sha(text: &str, sha: &str) -> bool {
    text.len() >= 7 && sha.starts_with(text)
}

/// The commit whose row ends in the short sha just after `window`. `None` if no title comes before it.
fn row<'a>(links: &[ClassifiedLink<'a>], window: Range<usize>, sha: &'a str) -> Option<Commit<'a>> {
    let end = title_end(links, window.clone());
    let may_be_title = |link: &ClassifiedLink| {
        let is_fitting = match link.target {
            Target::OwnCommit(own) => own == sha,
            Target::Issue { .. } | Target::Commit(_) | Target::Anchor(_) | Target::Other => true,
            _ => false,
        };
        is_fitting && !link.text.is_empty() && !link.is_in(pagelake_parse::Region::Comment)
    };
    let run_start = (window.start..end).rev().take_while(|&at| may_be_title(&links[at])).last()?;
    let avatars = links[window.start..run_start].iter().rev().map_while(|link| match link.target {
        Target::Avatar(person) => Some(person.login),
        _ => None,
    });
    let author = avatars.last();
    // With no avatar to mark the start, earlier links belong to the entry before.
    let is_own_text =
        |&at: &usize| matches!(links[at].target, Target::OwnCommit(_)) && !is_short_sha(links[at].text, sha);
    let start = if author.is_some() { run_start } else { (run_start..end).find(is_own_text)? };
    Some(Commit { sha, title: title(&links[start..end]), author, links: start..window.end + 1 })
}

/// Where the title ends: before the signature dialog and the checks that follow it.
fn title_end(links: &[ClassifiedLink<'_>], window: Range<usize>) -> usize {
    let skip_optional =
        |end: usize| (window.start..end).rev().find(|&at| !links[at].is_optional()).map_or(window.start, |at| at + 1);
    let end = skip_optional(window.end);
    let is_signer = |link: &ClassifiedLink| matches!(link.target, Target::Avatar(_) | Target::Name(_));
    match &links[window.start..end] {
        [before @ .., last] if last.text.starts_with("Learn about vigilant mode") => {
            skip_optional(end - 1 - before.iter().rev().take(2).take_while(|link| is_signer(link)).count())
        }
        _ => end,
    }
}

/// Joins the parts of a title. The links' texts are trimmed, so the spaces have to be put back.
fn title<'a>(parts: &[ClassifiedLink<'a>]) -> Cow<'a, str> {
    let mut title = Cow::Borrowed("");
    for part in parts {
        if title.is_empty() {
            title = Cow::Borrowed(part.text);
            continue;
        }
        if !title.ends_with(['(', '[']) && !part.text.starts_with([')', ']', ',', ':', ';']) && part.text != "." {
            title.to_mut().push(' ');
        }
        title.to_mut().push_str(part.text);
    }
    title
}
