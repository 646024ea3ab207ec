//! Mirrors of sites, as wget and HTTrack write them: a folder for each host, and a file for each page.

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::Envelope;

/// Top-level domains for private networks and documentation.
const PRIVATE_SUFFIXES: [&str; 7] = ["example", "test", "localhost", "local", "internal", "lan", "intranet"];
/// Top-level domains that more often end the name of a file or an ordinary folder.
const FILE_SUFFIXES: [&str; 8] = ["zip", "new", "data", "mov", "md", "py", "save", "download"];

/// The host and the port in a folder's name. wget writes `:` or `+` between them, and HTTrack `_`.
fn host_and_port(name: &str) -> Option<(&str, Option<u16>)> {
    let with_port = name.rsplit_once([':', '+', '_']).and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
    let (host, port) = with_port.unwrap_or((name, None));
    let suffix = host.rsplit_once('.').map(|(_, suffix)| suffix).or((host == "localhost").then_some(host))?;
    let is_public = || psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known());
    let is_host = host.len() <= 253
        && !host.contains(|c: char| c.is_uppercase() || c == '_')
        && match Host::parse(host).ok()? {
            Host::Domain(_) => PRIVATE_SUFFIXES.contains(&suffix) || (is_public() && !FILE_SUFFIXES.contains(&suffix)),
            // A browser would take `1.2` for an address too.
            address => address.to_string() == host,
        };
    is_host.then_some((host, port))
}

/// Whether a folder of this name holds the mirror of a host.
///
/// ```
/// assert!(pagelake_parse::is_host_folder("www.example.org"));
/// assert!(pagelake_parse::is_host_folder("127.0.0.1_8080"));
/// assert!(!pagelake_parse::is_host_folder("crawl.old"));
/// assert!(!pagelake_parse::is_host_folder("1.2"));
/// ```
pub fn is_host_folder(name: &str) -> bool {
    host_and_port(name).is_some()
}

/// `HOST/path` with a scheme, which mirrors do not keep. It is that of the first of the page's own
/// `urls` on the same host. Without one it is `https`, or `http` for an IP address or another port.
pub(crate) fn with_scheme<'a>(address: &str, mut urls: impl Iterator<Item = &'a str>) -> Option<Url> {
    let url = Url::parse(&format!("https://{address}")).ok()?;
    let authority = address.split('/').next()?;
    let stated = urls.find_map(|url| {
        let (scheme, rest) = url.split_once("://")?;
        (matches!(scheme, "http" | "https") && rest.split('/').next() == Some(authority)).then_some(scheme)
    });
    let is_usual = url.port().is_none() && url.domain().is_some_and(|host| host != "localhost");
    Url::parse(&format!("{}://{address}", stated.unwrap_or(if is_usual { "https" } else { "http" }))).ok()
}

/// The address, without a scheme, that the file at `HOST/path` was saved from.
pub(crate) fn address_of_file(file: &str) -> Option<String> {
    let (folder, path) = file.split_once('/')?;
    let (host, port) = host_and_port(folder)?;
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    // On Windows, wget writes `@` for the `?`.
    let path = &match path.rsplit_once('@') {
        Some((page, query)) if query.contains('=') && !query.contains('/') && !path.contains('?') => {
            format!("{page}?{query}")
        }
        _ => path.to_owned(),
    };
    // `wget --adjust-extension` appends `.html` or `.css`. That shows only after a query or a script's extension.
    let is_dynamic = |path: &&str| {
        path.contains('?') || [".php", ".asp", ".aspx", ".jsp", ".cgi"].iter().any(|end| path.ends_with(end))
    };
    let path = path.strip_suffix(".html").filter(is_dynamic).unwrap_or(path).replace('#', "%23");
    let path = path.strip_suffix(".css").filter(|path| path.contains('?')).unwrap_or(&path);
    let (path, query) = path.split_at(path.find('?').unwrap_or(path.len()));
    let path = path.strip_suffix("index.html").filter(|rest| rest.is_empty() || rest.ends_with('/')).unwrap_or(path);
    Some(format!("{host}{port}/{path}{}", query.replace("%2F", "/")))
}

/// Whether two addresses, with or without a scheme, have the same host.
pub(crate) fn is_same_host(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|url| url.trim_start_matches("https://").trim_start_matches("http://"));
    let host = |address: &str| crate::host(&format!("https://{address}")).map(|host| host.into_owned());
    host(one) == host(other)
}

/// Whether the address that a page states could be the one that its file was saved from, which gave `by_path`.
/// A mirror loses the scheme, a folder's final slash and its index's name, and may add `.html`.
pub(crate) fn agrees(stated: &str, by_path: &str) -> bool {
    let essence = |url: &str| {
        let url = Url::parse(url).ok()?;
        let decoded = |text| percent_decode_str(text).collect::<Vec<u8>>();
        let (folder, name) = url.path().rsplit_once('/')?;
        let is_index = name.split_once('.').is_some_and(|(stem, _)| stem == "index");
        let path = if is_index { folder } else { url.path().trim_end_matches('/') };
        let host = url.host_str()?.trim_start_matches("www.").to_owned();
        Some((host, url.port(), decoded(path.strip_suffix(".html").unwrap_or(path)), url.query().map(decoded)))
    };
    essence(stated).is_some_and(|stated| Some(stated) == essence(by_path))
}

/// The path of the file that a link leads to, unless it leaves the mirror. It is empty for the page's own file.
pub(crate) fn file_of(link: &str) -> Option<&str> {
    link.split(['?', '#']).next().filter(|_| crate::address::is_relative(link) && !link.starts_with(['/', '?']))
}

/// The address that the mirror's tool lists for the file which a page's link leads to. An empty link
/// leads to the page's own.
pub(crate) fn listed_address(envelope: &Envelope, link: &str) -> Option<Url> {
    let addresses = envelope.mirror_addresses.as_ref()?;
    let mut own_file = Url::parse("file:///mirror").ok()?;
    own_file.path_segments_mut().ok()?.extend(envelope.mirror_path.as_ref()?.split('/'));
    let file = own_file.join(link).ok().filter(|file| file.scheme() == "file")?;
    let address = addresses.get(&*percent_decode_str(file.path().strip_prefix("/mirror/")?).decode_utf8_lossy())?;
    Url::parse(&with_capital_escapes(address)).ok()
}

/// Resolves a link of the page that was mirrored from `base`, if it leads to a file. The tools rewrite
/// links to lead from file to file, into another host's folder too.
pub(crate) fn join(base: &Url, link: &str, is_by_httrack: bool) -> Option<Url> {
    if link.is_empty() || link.starts_with(['/', '#']) || link.starts_with("http:") || link.starts_with("https:") {
        return None;
    }
    if link.starts_with('?') {
        return base.join(link).ok();
    }
    let own_folder = format!("{}{}", base.host_str()?, base.port().map(|port| format!(":{port}")).unwrap_or_default());
    let own_file = Url::parse(&format!("file:///mirror/{own_folder}{}", base.path())).ok()?;
    let file = own_file.join(&with_capital_escapes(link)).ok()?;
    let path = file.path().strip_prefix("/mirror/").map(|path| match file.query() {
        Some(query) if is_by_httrack => format!("{}?{query}", without_query_hash(path)),
        Some(query) => format!("{path}?{query}"),
        // wget keeps a query in the file's name, and escapes it in links to that file.
        None if path.contains("%3F") => path.replacen("%3F", "?", 1).replace("%25", "%"),
        None => path.to_owned(),
    });
    let Some(address) = path.as_deref().and_then(address_of_file) else { return base.join(link).ok() };
    let mut url = with_scheme(&address, [base.as_str()].into_iter())?;
    url.set_fragment(file.fragment());
    Some(url)
}

/// HTTrack writes `%c3` in a link, where the address of the page that it leads to has `%C3`.
fn with_capital_escapes(link: &str) -> String {
    let mut link = link.to_owned();
    for at in 0..link.len() {
        if link.as_bytes()[at] == b'%'
            && let Some(digits) = link.get_mut(at + 1..at + 3)
            && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            digits.make_ascii_uppercase();
        }
    }
    link
}

/// HTTrack saves `page.html?q` as `page1a2b.html`, with a hash of the query.
fn without_query_hash(path: &str) -> String {
    let Some((stem, extension)) = path.rsplit_once('.') else { return path.to_owned() };
    let stem = stem.len().checked_sub(4).and_then(|at| stem.split_at_checked(at));
    let is_hash = |hash: &str| hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    match stem {
        Some((name, hash)) if is_hash(hash) && !name.ends_with(['/', '-', '_']) => format!("{name}.{extension}"),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_path_gives_its_address() {
        for (file, url) in [
            ("example.org/index.html", "https://example.org/"),
            ("example.org/a/myindex.html", "https://example.org/a/myindex.html"),
            ("example.org/a.php.html", "https://example.org/a.php"),
            ("example.org/index.html?q=a%2Fb.html", "https://example.org/?q=a/b"),
            ("example.org/a.php@q=1.html", "https://example.org/a.php?q=1"),
            ("example.org/@otter/index.html", "https://example.org/@otter/"),
            ("example.org+8080/thé #1.html", "http://example.org:8080/th%C3%A9%20%231.html"),
        ] {
            assert_eq!(with_scheme(&address_of_file(file).unwrap(), [].into_iter()).unwrap().as_str(), url);
        }
        let stated = ["https://other.org/", "http://example.org/a"];
        assert_eq!(with_scheme("example.org/", stated.into_iter()).unwrap().as_str(), "http://example.org/");
    }

    #[test]
    fn a_link_to_a_file_leads_to_that_files_address() {
        let base = Url::parse("http://example.org/a/b.html").unwrap();
        for (link, url) in [
            ("../index.html#top", "http://example.org/#top"),
            ("c.html%3Fq=a%252Fb.html", "http://example.org/a/c.html?q=a/b"),
            ("c9a10.html?q=1", "http://example.org/a/c.html?q=1"),
            ("s9a10.css?v=1", "http://example.org/a/s.css?v=1"),
            ("s.css%3Fv=1.css", "http://example.org/a/s.css?v=1"),
            ("../../other.net/d/index.html", "https://other.net/d/"),
            ("../../../far.html", "http://example.org/far.html"),
        ] {
            assert_eq!(join(&base, link, true).unwrap().as_str(), url);
        }
        assert_eq!(join(&base, "/index.html", true), None);
        assert_eq!(join(&base, "c2026.html?q", false).unwrap().as_str(), "http://example.org/a/c2026.html?q");
    }
}
