//! HTML, and the reading of a pull request from it.
#![no_main]

use pagelake_parse::{Envelope, Markup};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pagelake_fuzz::load(
    bytes,
    Envelope { markup: Some(Markup::Html), mirror_path: Some("example.org/a/b.html".into()), ..Envelope::default() }
));
