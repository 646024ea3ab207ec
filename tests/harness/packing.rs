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
