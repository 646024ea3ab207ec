//! The keys that `ingest.redact` names.

/// Keys that match whatever their case. The first `*` in one stands for any text.
#[derive(Clone, Debug)]
pub(super) struct Keys(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    start: String,
    /// What follows the `*`, if there is one.
    end: Option<String>,
}

impl Keys {
    pub(super) fn new(keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let pattern = |key: &str| match key.split_once('*') {
            Some((start, end)) => Pattern { start: start.to_owned(), end: Some(end.to_owned()) },
            None => Pattern { start: key.to_owned(), end: None },
        };
        Self(keys.into_iter().map(|key| pattern(key.as_ref())).collect())
    }

    pub(super) fn matches(&self, key: &str) -> bool {
        let key = key.as_bytes();
        self.0.iter().any(|Pattern { start, end }| match end {
            None => key.eq_ignore_ascii_case(start.as_bytes()),
            Some(end) => {
                key.len() >= start.len() + end.len()
                    && key[key.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
                    && key[..start.len()].eq_ignore_ascii_case(start.as_bytes())
            }
        })
    }
}
