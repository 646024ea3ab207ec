//! WARC, HTTP, MHTML, JSON and archives, down to the dumps in them.
#![no_main]

use std::ops::ControlFlow;

use pagelake_fuzz::{LIMITS, load};
use pagelake_source::{Record, unpack};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = unpack(&mut &*bytes, &LIMITS, &mut |_, record| {
        if let Record::Dump { bytes, envelope, .. } = record {
            load(&bytes, envelope);
        }
        ControlFlow::Continue(())
    });
});
