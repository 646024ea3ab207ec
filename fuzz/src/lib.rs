//! What every target does with a dump: all that a worker does, short of encoding the rows.

use std::hint::black_box;
use std::sync::LazyLock;

use pagelake_content::Content;
use pagelake_extractor::{Extractors, RawRows, Redaction};
use pagelake_github::{IssuesAndComments, PullRequests};
use pagelake_parse::{Dump, Envelope, Limits};

/// Small, so that the fuzzer can reach them.
pub const LIMITS: Limits = Limits { page_bytes: 1 << 20, links_per_page: 2000, nesting: 4, expansion: 500 };

static EXTRACTORS: LazyLock<Extractors> = LazyLock::new(|| Extractors::new(vec![Box::new(Content), Box::new(PullRequests), Box::new(IssuesAndComments)]));

/// Any result is fine but a panic or a hang.
pub fn load(bytes: &[u8], envelope: Envelope) {
    let Ok(dump) = Dump::decode(bytes, envelope) else { return };
    let Ok(mut page) = dump.parse(&LIMITS, &EXTRACTORS.sites) else { return };
    Redaction::default().apply(&mut page);
    let page_id = dump.id().to_string();
    for link in RawRows::of(&page_id, &page).links() {
        black_box(link);
    }
    for extractor in &EXTRACTORS.all {
        extractor.extract(&page_id, &page, &mut extractor.output(&[]));
    }
}
