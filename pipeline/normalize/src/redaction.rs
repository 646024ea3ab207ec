//! Keeps crawler and session tokens out of the lake.

use pagelake_parse::{Field, Page};

use crate::secrets::Secrets;

/// The meta keys whose values are stored as NULL.
#[derive(Clone, Debug)]
pub struct Redaction {
    patterns: Vec<Pattern>,
}

/// A key, in which one `*` stands for any text.
#[derive(Clone, Debug)]
struct Pattern {
    start: String,
    /// What follows the `*`, if there is one.
    end: Option<String>,
}

/// Whether it is a hidden input with a name that web frameworks give to their CSRF tokens.
fn is_token_of_form(field: &Field<'_>) -> bool {
    let name = field.name.to_ascii_lowercase();
    // `id_annonce` and `token_name` hold no token.
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    field.is_input
        && (["csrf", "xsrf", "form_key"].iter().any(|part| name.contains(part))
            || words.clone().any(|word| matches!(word, "nonce" | "wpnonce" | "fkey"))
            || words.next_back().is_some_and(|last| last.ends_with("token")))
}

impl Default for Redaction {
    fn default() -> Self {
        Self::new(Self::DEFAULT_KEYS)
    }
}

impl Redaction {
    /// The keys that are redacted unless the configuration names others.
    pub const DEFAULT_KEYS: [&str; 4] = ["visitor-payload", "visitor-hmac", "*-nonce", "csrf-token"];

    /// Redacts these keys, whatever their case. The first `*` in one stands for any text.
    pub fn new(keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let pattern = |key: &str| match key.split_once('*') {
            Some((start, end)) => Pattern { start: start.to_owned(), end: Some(end.to_owned()) },
            None => Pattern { start: key.to_owned(), end: None },
        };
        Self { patterns: keys.into_iter().map(|key| pattern(key.as_ref())).collect() }
    }

    /// Takes the tokens out of a page.
    pub fn apply(&self, page: &mut Page<'_>) {
        for meta in &mut page.meta {
            let is_secret = match (&meta.key, &meta.value) {
                (Some(key), _) => self.matches(key.as_bytes()),
                (None, Some(line)) => self.starts_glued_line(line.as_bytes()),
                (None, None) => false,
            };
            if is_secret {
                meta.value = None;
            }
        }
        let Some(html) = &mut page.html else { return };
        let mut fields = std::mem::take(&mut html.fields);
        fields.retain(|field| self.matches(field.name.as_bytes()) || is_token_of_form(field));
        // A meta tag with two keys is two fields.
        fields.dedup_by_key(|field| field.value.start);
        if !fields.is_empty() {
            Secrets::take_from(html, &fields).blank_repeats(page);
        }
    }

    fn matches(&self, key: &[u8]) -> bool {
        self.patterns.iter().any(|Pattern { start, end }| match end {
            None => key.eq_ignore_ascii_case(start.as_bytes()),
            Some(end) => {
                key.len() >= start.len() + end.len()
                    && key[key.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
                    && key[..start.len()].eq_ignore_ascii_case(start.as_bytes())
            }
        })
    }

    /// The plain layout keeps a line whole when it does not know the key, token and all.
    fn starts_glued_line(&self, line: &[u8]) -> bool {
        const LONGEST_KEY: usize = 64;
        let word = line.iter().take(LONGEST_KEY).take_while(|byte| !byte.is_ascii_whitespace()).count();
        (1..=word).any(|end| self.matches(&line[..end]))
    }
}
