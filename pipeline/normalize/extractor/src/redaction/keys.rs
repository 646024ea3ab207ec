//! The keys that `ingest.redact` names.

/// Case-insensitive patterns, in which the first `*` matches any text. Each is kept as the text before its `*`, and the
/// text after it if there is one.
#[derive(Clone, Debug)]
pub(super) struct KeyPatterns(Vec<(String, Option<String>)>);

impl KeyPatterns {
    pub(super) fn new(keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let split = |key: &str| key.split_once('*').map_or((key.into(), None), |(a, b)| (a.into(), Some(b.into())));
        Self(keys.into_iter().map(|key| split(key.as_ref())).collect())
    }

    pub(super) fn matches(&self, key: &str) -> bool {
        let key = key.as_bytes();
        self.0.iter().any(|(start, end)| match end {
            None => key.eq_ignore_ascii_case(start.as_bytes()),
            Some(end) => {
                key.len() >= start.len() + end.len()
                    && key[key.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
                    && key[..start.len()].eq_ignore_ascii_case(start.as_bytes())
            }
        })
    }
}
