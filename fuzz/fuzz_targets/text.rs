//! Text dumps in the table and plain layouts: parsing, and the built-in extractors.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pagelake_fuzz::load(bytes, Default::default()));
