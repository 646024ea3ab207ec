//! Keeps passwords, cookies and tokens out of the lake.
//!
//! A value is a secret if its context says so: it is in a password input or a URL's userinfo, or a field, parameter or
//! variable with a telling name holds it. It is removed there and wherever the page repeats it. Visible text is never
//! changed, and a token that the page displays is treated as a public id.
//!
//! `names` classifies names and values, `patterns` finds them in text, `page_secrets` collects and removes those of one
//! page, `repeats` finds their other occurrences, and `response` removes those in HTTP headers.

mod keys;
mod names;
mod page_secrets;
mod patterns;
mod prose;
mod repeats;
mod response;
mod search;
mod spans;

use pagelake_parse::{FieldKind, Html, Meta, Page, normal_spelling};

use self::keys::KeyPatterns;
use self::names::{SecretKind, has_credential, is_flag, is_random, kind_of};
use self::page_secrets::{BlankRule, HtmlSecret, PageSecrets, blank_columns};
use self::repeats::Repeats;

/// A message without the passwords and tokens of the addresses that it quotes.
///
/// ```
/// assert_eq!(pagelake_extractor::without_secrets("cannot fetch ftp://me:pw@host/"), "cannot fetch ftp://host/");
/// ```
pub fn without_secrets(message: &str) -> String {
    let mut kept = message.to_owned();
    spans::remove(&mut kept, patterns::in_address(message).into_iter().map(|found| found.whole).collect());
    kept
}

/// An address as the tables have it: normalised, and without passwords and tokens.
pub fn stored_address(url: &str) -> String {
    without_secrets(&normal_spelling(url))
}

/// Removes the secrets that it detects in a page, and the values of the configured keys.
#[derive(Clone, Debug)]
pub struct Redaction {
    keys: KeyPatterns,
}

/// What redaction has removed from a page. The default is nothing.
#[derive(Default)]
pub struct RemovedSecrets {
    /// Whether the page had any.
    pub is_changed: bool,
    repeats: Repeats,
}

impl RemovedSecrets {
    /// Removes their repeats from another text.
    pub fn blank_in(&self, text: &mut String) {
        let found = self.repeats.find_all(text).collect();
        spans::remove(text, found);
    }
}

impl Default for Redaction {
    fn default() -> Self {
        Self::new(Self::DEFAULT_KEYS)
    }
}

impl Redaction {
    /// The default of `ingest.redact`: keys that are redacted in addition to the detected secrets.
    pub const DEFAULT_KEYS: [&str; 4] = ["visitor-payload", "visitor-hmac", "*-nonce", "csrf-token"];

    /// Also redacts these keys, whatever their case. The first `*` in one stands for any text.
    pub fn new(keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { keys: KeyPatterns::new(keys) }
    }

    /// Takes the secrets out of a fresh or a stored page.
    pub fn apply(&self, page: &mut Page<'_>) -> RemovedSecrets {
        let mut secrets = PageSecrets::default();
        if let Some(html) = &page.html {
            self.find_fields(html, &mut secrets);
            secrets.add_matches_in(html);
        }
        let secret_tags = self.find_tags(page, &mut secrets);
        secrets.add_addresses_of(page);
        let repeats = secrets.repeats(page);
        let mut is_changed = page.html.as_mut().is_some_and(|html| secrets.blank_html(html, &repeats));
        for (position, rule) in secret_tags {
            let value = &mut page.meta[position].value;
            is_changed |= value.take_if(|value| rule == BlankRule::Always || !repeats.is_shown(value)).is_some();
        }
        if secrets.has_secret_in_url || !repeats.is_empty() {
            is_changed |= blank_columns(page, &repeats);
        }
        RemovedSecrets { is_changed, repeats }
    }

    /// How the value of a meta tag or a hidden input is blanked, if it is a secret.
    fn rule_for(&self, name: &str, value: &str) -> Option<BlankRule> {
        match kind_of(name) {
            _ if self.keys.matches(name) => Some(BlankRule::Always),
            Some(SecretKind::Token | SecretKind::Session | SecretKind::Nonce) => Some(BlankRule::Always),
            Some(SecretKind::Password) => (!is_flag(value)).then_some(BlankRule::Always),
            Some(SecretKind::Header) => (value.contains('=') || has_credential(value)).then_some(BlankRule::Always),
            Some(SecretKind::Unclear) => is_random(value).then_some(BlankRule::UnlessShown),
            None => None,
        }
    }

    fn find_fields(&self, html: &Html<'_>, secrets: &mut PageSecrets) {
        for field in html.fields().iter() {
            let (name, value) = (html.attribute_at(&field.name), html.attribute_at(&field.value));
            let rule = match field.kind {
                FieldKind::Password | FieldKind::Csrf => Some(BlankRule::Always),
                FieldKind::Meta | FieldKind::Hidden => self.rule_for(&name, &value),
            };
            let Some(rule) = rule else { continue };
            let is_listed = field.kind == FieldKind::Meta && self.keys.matches(&name);
            if is_listed || has_credential(&value) {
                secrets.add_candidate(&value, html.text()[field.value.clone()].trim(), true);
            }
            let may_be_id = matches!(kind_of(&name), Some(SecretKind::Session | SecretKind::Unclear));
            secrets.in_html.push(HtmlSecret { span: field.value.clone(), value: value.into_owned(), rule, may_be_id });
        }
    }

    /// The positions of the meta tags whose values are secrets.
    fn find_tags(&self, page: &Page<'_>, secrets: &mut PageSecrets) -> Vec<(usize, BlankRule)> {
        let mut secret_tags = Vec::new();
        for (position, Meta { key, value }) in page.meta.iter().enumerate() {
            let Some(value) = value else { continue };
            let Some((key, value)) = key.as_deref().map(|key| (key, &**value)).or_else(|| self.split_line(value))
            else {
                continue;
            };
            let Some(rule) = self.rule_for(key, value) else { continue };
            // No link repeats a nonce. Searching a text dump's links for those of every page would slow loading.
            if kind_of(key).is_some_and(|kind| kind != SecretKind::Nonce) && has_credential(value) {
                secrets.add_candidate(value, value, true);
            }
            secret_tags.push((position, rule));
        }
        secret_tags
    }

    /// Splits a line of the plain layout into a secret's key and value. The parser leaves a line unsplit if it does not
    /// know the key.
    fn split_line<'l>(&self, line: &'l str) -> Option<(&'l str, &'l str)> {
        const MAX_KEY_LEN: usize = 64;
        let is_of_key = |byte: &u8| byte.is_ascii_graphic();
        let mut splits = (1..=line.bytes().take(MAX_KEY_LEN).take_while(is_of_key).count()).map(|at| line.split_at(at));
        splits.find(|(key, value)| self.keys.matches(key) || (kind_of(key).is_some() && is_random(value)))
    }
}
