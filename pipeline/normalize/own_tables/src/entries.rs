//! The keys and values of a definition, each with its line.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// What is wrong with a definition, and how to fix it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct DefinitionError {
    /// The line, from 1, unless the mistake is in the table's name.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub hint: String,
}

#[derive(Clone, Copy)]
pub(crate) struct TomlEntry<'a> {
    pub(crate) key: &'a str,
    pub(crate) value: &'a DeValue<'a>,
    /// The definition up to the key.
    before: &'a str,
}

impl<'a> TomlEntry<'a> {
    pub(crate) fn mistake(&self, message: impl Into<String>, hint: impl Into<String>) -> DefinitionError {
        DefinitionError { line: Some(line_after(self.before)), message: message.into(), hint: hint.into() }
    }

    pub(crate) fn text(&self) -> Result<&'a str, DefinitionError> {
        match self.value.as_str() {
            Some(text) if !text.trim().is_empty() => Ok(text),
            Some(_) => Err(self.mistake(format!("{} is empty", self.key), "fill it in, or leave it out")),
            None => Err(self.mistake(format!("{} must be a text", self.key), "put its value in \"quotes\"")),
        }
    }

    /// Its text, which must be one of `choices`.
    pub(crate) fn one_of(&self, choices: &[&str]) -> Result<&'a str, DefinitionError> {
        let text = self.text()?;
        let wrong = || self.mistake(format!("{} cannot be {text:?}", self.key), suggest(text, choices));
        choices.contains(&text).then_some(text).ok_or_else(wrong)
    }
}

fn line_after(before: &str) -> usize {
    1 + before.matches('\n').count()
}

pub(crate) fn parse(text: &str) -> Result<DeTable<'_>, DefinitionError> {
    DeTable::parse(text).map(Spanned::into_inner).map_err(|error| {
        let line = line_after(&text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))]);
        let written = text.lines().nth(line - 1).unwrap_or_default();
        let hint = if written.contains(['“', '”', '‘', '’']) {
            "write straight \"quotes\", not a word processor's curly ones"
        } else if written.contains('\\') {
            r"put a text with backslashes in single quotes, as in pattern = '\d+'"
        } else {
            "the file must be TOML, with each key once and text in quotes, as in name = { css = \"h2\" }"
        };
        DefinitionError { line: Some(line), message: error.message().to_owned(), hint: hint.to_owned() }
    })
}

/// A table's entries, in the order in which `text` has them.
pub(crate) fn entries_of<'a>(table: &'a DeTable<'a>, text: &'a str) -> Vec<TomlEntry<'a>> {
    let entry = |(key, value): (&'a Spanned<std::borrow::Cow<'a, str>>, &'a Spanned<DeValue<'a>>)| TomlEntry {
        key: key.get_ref(),
        value: value.get_ref(),
        before: &text[..key.span().start],
    };
    let mut entries: Vec<_> = table.iter().map(entry).collect();
    entries.sort_by_key(|entry| entry.before.len());
    entries
}

/// The entry of each of `keys`, if there is one. Any other key is a mistake.
pub(crate) fn pick<'a, const N: usize>(
    entries: &[TomlEntry<'a>],
    keys: [&str; N],
) -> Result<[Option<TomlEntry<'a>>; N], DefinitionError> {
    match entries.iter().find(|entry| !keys.contains(&entry.key)) {
        Some(other) => Err(other.mistake(format!("there is no key {} here", other.key), suggest(other.key, &keys))),
        None => Ok(keys.map(|key| entries.iter().find(|entry| entry.key == key).copied())),
    }
}

fn suggest(written: &str, choices: &[&str]) -> String {
    let written = written.to_lowercase();
    let written = match &*written {
        "selector" | "select" | "xpath" => "css",
        "regex" | "regexp" => "pattern",
        "string" | "str" => "text",
        "number" | "double" | "decimal" => "float",
        "datetime" => "timestamp",
        "array" => "list",
        "fields" => "columns",
        other => other,
    };
    let score = |choice: &&&str| strsim::jaro_winkler(choice, written);
    match choices.iter().filter(|choice| score(choice) > 0.8).max_by(|a, b| score(a).total_cmp(&score(b))) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => format!("write one of: {}", choices.join(" ")),
    }
}
