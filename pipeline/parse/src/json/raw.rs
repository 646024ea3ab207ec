//! Reads JSON lazily, in place. A tree of `serde_json::Value` can take 100 times the memory of its text.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::syntax::read_json;

/// Text that is known to be JSON. The default is null, which also stands for a value that is missing.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Json<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Json<'a> {
    /// The value as it is written.
    pub(super) fn source(self) -> &'a str {
        self.0.map_or("null", RawValue::get)
    }

    pub(super) fn is_null(self) -> bool {
        self.0.is_none()
    }

    pub(super) fn is_true(self) -> bool {
        self.source() == "true"
    }

    pub(super) fn is_string(self) -> bool {
        self.source().starts_with('"')
    }

    pub(super) fn is_array(self) -> bool {
        self.source().starts_with('[')
    }

    pub(super) fn is_object(self) -> bool {
        self.source().starts_with('{')
    }

    /// The text of a string.
    pub(super) fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.source().strip_prefix('"')?.strip_suffix('"')?;
        if inner.contains('\\') { read_json(self.source()).ok().map(Cow::Owned) } else { Some(inner.into()) }
    }

    /// The elements of an array. Any other value has none.
    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        values_in(self.source().strip_prefix('[').unwrap_or_default())
    }

    /// The names and values of an object. Any other value has none.
    pub(super) fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let mut values = values_in(self.source().strip_prefix('{').unwrap_or_default());
        std::iter::from_fn(move || Some((values.next()?.text()?, values.next()?)))
    }

    /// Some members of an object, found in one pass. Of two with one name, the last counts.
    pub(super) fn fields<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        let mut found = [Self::default(); N];
        for (name, value) in self.members() {
            if let Some(at) = names.iter().position(|wanted| *wanted == name) {
                found[at] = value;
            }
        }
        found
    }

    /// The value as JSON with no white space, and with no more escapes than it needs.
    pub(super) fn compact(self) -> String {
        let (mut compact, mut rest) = (String::new(), self.source());
        loop {
            let (plain, from_string) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
            compact.extend(plain.split_ascii_whitespace());
            let Some(string) = values_in(from_string).next() else { return compact };
            compact.push_str(&serde_json::to_string(&string.text()).unwrap_or_default());
            rest = &from_string[string.source().len()..];
        }
    }
}

/// The values that `rest` starts with, up to a closing bracket.
fn values_in(mut rest: &str) -> impl Iterator<Item = Json<'_>> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
        if rest.is_empty() || rest.starts_with([']', '}']) {
            return None;
        }
        let value = Json::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()?;
        rest = &rest[value.source().len()..];
        Some(value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_tree_would_have() {
        let text = r#" { "a" : [ 1 , null , "x\"]" , { } ] , "\u0062" : "first", "b" : "\u00e9\ud83d" } "#;
        let [a, b, c] = serde_json::from_str::<Json<'_>>(text).unwrap().fields(["a", "b", "c"]);
        assert_eq!(a.items().map(Json::source).collect::<Vec<_>>(), ["1", "null", r#""x\"]""#, "{ }"]);
        assert_eq!((b.text().unwrap(), c.is_null()), ("é\u{fffd}".into(), true));
        assert_eq!((a.compact(), b.compact()), (r#"[1,null,"x\"]",{}]"#.to_owned(), "\"é\u{fffd}\"".to_owned()));
    }
}
