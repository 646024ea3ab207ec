//! The syntax of an address.

use url::Url;

use crate::shown_address;

pub(super) enum Location<'a> {
    /// The key is taken as it is written: `%`, `?` and `#` mean nothing.
    Bucket {
        bucket: &'a str,
        key: &'a str,
    },
    Web(Url),
}

fn scheme_of(text: &str) -> Option<&str> {
    let (scheme, _) = text.split_once("://")?;
    (!scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(scheme)
}

/// Whether an argument or an input's name is an address, and so no path.
pub fn is_remote(text: &str) -> bool {
    scheme_of(text).is_some()
}

/// Whether it is an `s3://` address.
pub fn is_bucket(text: &str) -> bool {
    scheme_of(text).is_some_and(|scheme| scheme.eq_ignore_ascii_case("s3"))
}

/// Says what is wrong with an address, without its secrets.
pub fn check(text: &str) -> Result<(), String> {
    Location::parse(text).map(drop).map_err(|fault| format!("cannot read {}: {fault}", shown_if_malformed(text)))
}

/// Leaves out every part that may be a secret.
pub(crate) fn shown_if_malformed(text: &str) -> String {
    shown_address(text).split('?').next().unwrap_or_default().to_owned()
}

impl<'a> Location<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, &'static str> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        match &*scheme.to_ascii_lowercase() {
            "s3" => {
                let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
                let is_name = bucket.starts_with(|c: char| c.is_ascii_alphanumeric())
                    && bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
                is_name.then_some(Self::Bucket { bucket, key }).ok_or("it does not start with the name of a bucket")
            }
            "http" | "https" => Url::parse(text).map(Self::Web).map_err(|_| "it is not a valid address"),
            _ => Err("only s3://, http:// and https:// addresses are read"),
        }
    }
}
