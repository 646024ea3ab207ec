//! Pages at the limits load or are rejected like any other. `benches/sections/oversized.py` measures their time and memory.

use crate::harness::packing::gzip;
use crate::harness::{Sandbox, size};

#[test]
fn a_huge_value_or_run_of_text_gives_the_same_rows_as_a_small_one() {
    let (sandbox, count) = (Sandbox::new(), size(200_000, 3_500_000));
    let objects = format!("[{}7]", "{\"a\": 1},".repeat(count));
    let dump = |meta: &str| format!("{{\"url\": \"https://example.com\", \"meta\": {meta}}}");
    sandbox.write("inbox/value.json.gz", gzip(dump(&format!("[{{\"key\": \"k\", \"value\": {objects}}}]"))));
    sandbox.write("inbox/tags.json", dump(&format!("[{}{{\"key\": 1}}]", "{\"key\": 1},".repeat(200_000))));
    let html = format!("<html><a href=a>A</a>start {} end<a href=b>B</a></html>", "< ".repeat(count));
    sandbox.write("inbox/text.html", html);
    assert_eq!(sandbox.run(&["ingest"]).exits(3).summary(), "2 loaded, 0 duplicate, 0 skipped, 1 rejected");
    assert_eq!(sandbox.lines("SELECT code FROM rejects"), ["too_many_links"]);
    assert_eq!(sandbox.lines("SELECT length(value) FROM meta"), [(8 * count + 3).to_string()]);
    let ends = "SELECT left(text_after, 9), right(text_before, 7) FROM links ORDER BY position";
    assert_eq!(sandbox.lines(ends), ["start < <,\"\"", "\"\",< < end"]);
}
