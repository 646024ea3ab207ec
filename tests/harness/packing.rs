//! Packs bytes into containers.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

pub(crate) fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn tar(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

pub(crate) fn zip(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A WARC record for a path of `example.com`.
pub(crate) fn record(kind: &str, path: &str, block: &[u8]) -> Vec<u8> {
    let header = format!(
        "WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Target-URI: <https://example.com/{path}>\r\nWARC-Date: 2026-01-31T09:30:00Z\r\nContent-Length: {}\r\n\r\n",
        block.len()
    );
    [header.as_bytes(), block, b"\r\n\r\n"].concat()
}

pub(crate) fn response(path: &str, status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    record("response", path, &[format!("HTTP/1.1 {status} X\r\n{headers}\r\n\r\n").as_bytes(), body].concat())
}

pub(crate) fn warc_page(path: &str) -> Vec<u8> {
    response(path, 200, "Content-Type: text/html", format!("<title>{path}</title><a href=next>Next</a>").as_bytes())
}

/// A line of JSON Lines for a page of `example.com`.
pub(crate) fn json_line(path: impl std::fmt::Display) -> String {
    format!(
        "{{\"url\": \"https://example.com/{path}\", \"html\": \"<title>{path}</title><a href=next>Next</a></html>\"}}\n"
    )
}

/// A JSON line with an HTML page that was captured on a day of March 2026.
pub(crate) fn capture(url: &str, day: u32, html: &str) -> String {
    format!("{}\n", serde_json::json!({"url": url, "captured_at": format!("2026-03-{day:02}T00:00:00Z"), "html": html}))
}

/// A WARC record for a path of `example.com`, made on a day of March 2026. `fields` are further header lines.
pub(crate) fn dated_record(kind: &str, path: &str, day: u32, fields: &[String], block: &str) -> String {
    let fields: String = fields.iter().map(|field| format!("{field}\r\n")).collect();
    format!(
        "WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Target-URI: https://example.com/{path}\r\nWARC-Date: 2026-03-{day:02}T00:00:00Z\r\n{fields}Content-Length: {}\r\n\r\n{block}\r\n\r\n",
        block.len()
    )
}

/// A whole page whose title, and only paragraph, is a price.
pub(crate) fn priced(price: impl std::fmt::Display) -> String {
    format!("<title>{price}</title><p>{price}</p></html>")
}

/// An undated line of JSON Lines for a path of `example.com`. Even an error has a body.
pub(crate) fn crawled(path: &str, status: u16, price: impl std::fmt::Display) -> String {
    let url = format!("https://example.com/{path}");
    format!("{}\n", serde_json::json!({"url": url, "status": status, "html": priced(price)}))
}
