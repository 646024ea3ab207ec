//! HTML: parsing, the built-in extractors, and the tree.
#![no_main]

use pagelake_fuzz::{LIMITS, load};
use pagelake_parse::{Dump, Envelope, Markup};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mirror_path = Some("example.org/a/b.html".into());
    let envelope = Envelope { markup: Some(Markup::Html), mirror_path, ..Envelope::default() };
    load(bytes, envelope.clone());
    // No built-in extractor asks for the tree.
    let Ok(dump) = Dump::decode(bytes, envelope) else { return };
    let Ok(page) = dump.parse(&LIMITS, &[]) else { return };
    std::hint::black_box(page.html.map(|html| html.tree()));
});
