//! Reads *notes*: the comments and scripts in which saving tools record a page's URL and capture time.

use chrono::{DateTime, NaiveDateTime};

use super::tokens::{Token, Tokenizer};
use crate::{Micros, address, parse_archive_time, parse_time};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tool {
    Browser,
    SingleFile,
    /// Its address has no scheme.
    Httrack,
}

#[derive(Clone, Copy)]
pub(super) struct Note<'a> {
    pub(super) tool: Tool,
    pub(super) address: &'a str,
    pub(super) saved_at: Option<Micros>,
}

#[derive(Default)]
pub(super) struct Notes<'a> {
    /// The first note. Any later one was already in the page, whose author started from a saved copy.
    pub(super) saved: Option<Note<'a>>,
    /// The address that the Wayback Machine serves a copy of.
    pub(super) archived_url: Option<&'a str>,
    /// When it made that copy.
    pub(super) archived_at: Option<Micros>,
}

impl<'a> Notes<'a> {
    pub(super) fn is_by_single_file(&self) -> bool {
        self.saved.is_some_and(|note| note.tool == Tool::SingleFile)
    }

    pub(super) fn read_comment(&mut self, comment: &'a str, is_in_body: bool) {
        let comment = comment.trim_ascii();
        if let Some(rest) = comment.strip_prefix("FILE ARCHIVED ON ") {
            let moment = NaiveDateTime::parse_and_remainder(rest, "%T %b %d, %Y").ok();
            self.archived_at = self.archived_at.or_else(|| parse_time(&moment?.0.to_string()));
        } else if let Some(note) = by_single_file(comment).filter(|_| !self.is_by_single_file()) {
            // SingleFile's note wins, although it comes after `<html>` and so after any note that was already in the
            // page.
            self.saved = Some(note);
        } else if self.saved.is_none() {
            // HTTrack writes its note above the head and at the end. One in the body was pasted there.
            self.saved = by_browser(comment).or_else(|| by_httrack(comment).filter(|_| !is_in_body));
        }
    }

    /// Reads the Wayback Machine's script, which calls `__wm.wombat("URL","TIME", ...)`.
    pub(super) fn read_script(&mut self, script: &'a str) {
        let call = script.trim_ascii_start().starts_with("__wm.").then(|| script.split_once("__wm.wombat(\""));
        if let Some((_, arguments)) = call.flatten().filter(|_| self.archived_url.is_none()) {
            let mut quoted = arguments.split('"').step_by(2);
            self.archived_url = quoted.next().filter(|url| address::is_web(url));
            self.archived_at = quoted.next().and_then(parse_archive_time);
        }
    }
}

fn by_browser(comment: &str) -> Option<Note<'_>> {
    let url = comment.strip_prefix("saved from url=(")?.split_once(')')?.1.split_whitespace().next()?;
    address::is_web(url).then_some(Note { tool: Tool::Browser, address: url, saved_at: None })
}

fn by_single_file(comment: &str) -> Option<Note<'_>> {
    let lines = comment.strip_prefix("Page saved with SingleFile")?.lines();
    let field = |label| lines.clone().find_map(|line| line.trim().strip_prefix(label));
    // JavaScript writes `Wed Mar 04 2026 06:06:07 GMT+0100 (Central European Standard Time)`.
    let saved_at = field("saved date: ")
        .and_then(|date| parse_time(&DateTime::parse_and_remainder(date, "%a %b %d %Y %T GMT%z").ok()?.0.to_rfc3339()));
    Some(Note { tool: Tool::SingleFile, address: field("url: ").unwrap_or_default(), saved_at })
}

fn by_httrack(comment: &str) -> Option<Note<'_>> {
    let (address, rest) = comment.strip_prefix("Mirrored from ")?.split_once(" by HTTrack ")?;
    let saved_at = rest.split_once("], ").and_then(|(_, date)| parse_time(date));
    Some(Note { tool: Tool::Httrack, address, saved_at })
}

/// Whether this is HTTrack's index of a mirror, or the stub that it writes for a redirect.
pub(crate) fn is_made_by_tool(html: &str) -> bool {
    const MARKS: [&str; 2] = [" Mirror and index made by HTTrack ", " Created by HTTrack "];
    let head = &html[..html.floor_char_boundary(2 << 10)];
    if !head.contains("by HTTrack ") {
        return false;
    }
    let mut tokenizer = Tokenizer::new(head);
    std::iter::from_fn(|| tokenizer.next())
        .any(|token| matches!(token, Token::Comment(comment) if MARKS.iter().any(|mark| comment.starts_with(mark))))
}
