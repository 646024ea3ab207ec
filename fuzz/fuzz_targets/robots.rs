//! robots.txt, asked about the path in its first line. Its parser is private, so its files are compiled in.
#![no_main]
#![allow(dead_code, reason = "only the parser of these files is used")]

#[path = "../../pipeline/source/src/fetch/error.rs"]
mod error;
#[path = "../../pipeline/source/src/fetch/robots.rs"]
mod robots;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = String::from_utf8_lossy(bytes.split(|&byte| byte == b'\n').next().unwrap_or_default());
    if let Ok(url) = url::Url::parse(&format!("https://example.com{path}")) {
        let _ = robots::Robots::new(reqwest::StatusCode::OK, bytes).check(&url);
    }
});
