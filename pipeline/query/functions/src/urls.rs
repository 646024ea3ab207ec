//! Functions on URLs.

use datafusion::arrow::array::StringViewArray;
use datafusion::arrow::datatypes::DataType::Utf8View;
use pagelake_extractor::stored_address;
use pagelake_parse::url_key;
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::function::Function;

pub(crate) fn functions() -> Vec<Function> {
    let of_text = |usage, part: fn(&str) -> Option<String>| {
        Function::new(usage, [Utf8View], Utf8View, move |call| {
            call.map::<StringViewArray, _>(|row| Ok(part(row.text(0))))
        })
    };
    vec![
        of_text("url_host(url)", host),
        of_text("url_path(url)", path),
        of_text("url_decode(text)", decode),
        of_text("normal_url(url)", |url| Some(stored_address(url))),
        Function::new("url_key(url)", [Utf8View], Utf8View, |call| call.rewrite(url_key)),
        of_text("registered_domain(host)", registered_domain),
        Function::new("url_query(url, name)", [Utf8View, Utf8View], Utf8View, |call| {
            call.map::<StringViewArray, _>(|row| Ok(query(row.text(0), row.text(1))))
        }),
    ]
}

fn host(url: &str) -> Option<String> {
    let parsed = if url.starts_with("//") { Url::parse(&format!("https:{url}")) } else { Url::parse(url) };
    parsed.ok()?.host_str().map(|host| host.trim_end_matches('.').to_owned())
}

/// Also accepts a root-relative URL, because the links of a page with no URL are stored unresolved.
fn path(url: &str) -> Option<String> {
    let parsed = match url.as_bytes() {
        [b'/', b'/', ..] => Url::parse(&format!("https:{url}")),
        [b'/', ..] => Url::parse(&format!("https://host{url}")),
        _ => Url::parse(url),
    };
    parsed.ok().filter(|url| !url.cannot_be_a_base()).map(|url| url.path().to_owned())
}

/// The first value of a parameter. In a query, `+` is a space.
fn query(url: &str, name: &str) -> Option<String> {
    let (_, query) = url.split('#').next()?.split_once('?')?;
    let plain = |text: &str| decode(&text.replace('+', " "));
    let mut pairs = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    plain(pairs.find(|(key, _)| plain(key).as_deref() == Some(name))?.1)
}

/// `None` if the decoded bytes are not UTF-8, since a URL does not declare its charset.
fn decode(text: &str) -> Option<String> {
    percent_decode_str(text).decode_utf8().ok().map(String::from)
}

fn registered_domain(host: &str) -> Option<String> {
    let Ok(Host::Domain(_)) = Host::parse(host) else { return None };
    let host = host.strip_suffix('.').unwrap_or(host).to_lowercase();
    psl::domain_str(&host).filter(|_| !host.split('.').any(str::is_empty)).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_an_address() {
        let url = "https://me@Shop.Example.com:8080/a%20b/c?q=x+y%26z&empty&q=2#q=3";
        assert_eq!(host(url).as_deref(), Some("shop.example.com"));
        assert_eq!(path(url).as_deref(), Some("/a%20b/c"));
        assert_eq!(
            ["q", "empty", "none"].map(|name| query(url, name)),
            [Some("x y&z".into()), Some(String::new()), None]
        );
        assert_eq!((host("/a?b"), path("/a?b").as_deref()), (None, Some("/a")));
        assert_eq!((host("mailto:a@example.com"), path("mailto:a@example.com"), path("words")), (None, None, None));
        assert_eq!((decode("caf%C3%A9+%").as_deref(), decode("caf%E9")), (Some("café+%"), None));
    }

    #[test]
    fn a_registered_domain_is_one_label_above_a_public_suffix() {
        for (host, domain) in [
            ("WWW.Example.co.uk.", Some("example.co.uk")),
            ("docs.otter.gitlab.io", Some("otter.gitlab.io")),
            ("gitlab.io", None),
            ("co.uk", None),
            ("localhost", None),
            ("192.0.2.7", None),
            ("[::1]", None),
            ("a..com", None),
            ("https://example.com/", None),
            ("", None),
        ] {
            assert_eq!(registered_domain(host).as_deref(), domain, "{host}");
        }
    }
}
