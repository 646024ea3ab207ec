//! Damage at a random place in one record of a container spoils no other record, and is never silent.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::ops::Range;

use fastrand::Rng;

use crate::harness::packing::{gzip, response, zip};
use crate::harness::{Sandbox, size};

const RECORDS: usize = 6;

/// A container, and where each of its records is.
type Packed = (Vec<u8>, Vec<Range<usize>>);

fn joined(records: impl Iterator<Item = Vec<u8>>) -> Packed {
    let (mut bytes, mut places) = Packed::default();
    for record in records {
        places.push(bytes.len()..bytes.len() + record.len());
        bytes.extend(record);
    }
    (bytes, places)
}

fn page(title: &str, rng: &mut Rng) -> String {
    let most_words = if rng.u8(..20) == 0 { 30_000 } else { 200 };
    let words =
        (0..rng.usize(..most_words)).map(|_| rng.choice(["tide ", "{\"a\": [", "]} ", "\\", "é\n", "<p>"]).unwrap());
    format!("<title>{title}</title>{}<a href=/>{}</a></html>", words.collect::<String>(), rng.u64(..))
}

/// Changes, removes or adds some bytes within `place`.
fn damage(bytes: &mut Vec<u8>, place: Range<usize>, keeps_length: bool, rng: &mut Rng) {
    let at = rng.usize(place.clone());
    let end = place.end.min(at + rng.usize(1..40));
    match rng.u8(..if keeps_length { 3 } else { 6 }) {
        0 => bytes[at] ^= 1 << rng.u8(..8),
        1 => bytes[at..end].fill(0),
        2 => rng.fill(&mut bytes[at..end]),
        3 => drop(bytes.drain(at.max(place.start + 1)..place.end)),
        4 => drop(bytes.drain(at.max(place.start + 1).min(end)..end)),
        _ => drop(bytes.splice(at..at, [rng.u8(..), rng.u8(..)])),
    }
}

/// `has_checksums` says that a damaged page can be told from a sound one, and so must not load.
fn check(extension: &str, has_checksums: bool, pack: impl Fn(&[String]) -> Packed) {
    let (damaged, sound, mut rng) = (Sandbox::new(), Sandbox::new(), Rng::with_seed(13));
    let mut victims = Vec::new();
    for file in 0..size(300, 10_000) {
        let pages: Vec<String> = (0..RECORDS).map(|record| page(&format!("{file}-{record}"), &mut rng)).collect();
        let ((mut bytes, places), victim) = (pack(&pages), rng.usize(..RECORDS));
        sound.write(format!("inbox/{file}.{extension}"), &bytes);
        // A zip's index gives each member's place, so damage that moves the others is not to one member.
        damage(&mut bytes, places[victim].clone(), extension == "zip", &mut rng);
        damaged.write(format!("inbox/{file}.{extension}"), bytes);
        victims.push(victim);
    }
    sound.ok(&["ingest"]);
    damaged.run(&["ingest"]).exits(3);
    let set = |query| damaged.lines(query).into_iter().collect::<BTreeSet<String>>();
    let loaded = set("SELECT title, page_id FROM pages");
    let rejected = set(r"SELECT regexp_extract(source, 'inbox/(\d+)', 1) FROM rejects");
    let expected: BTreeSet<String> = sound.lines("SELECT title, page_id FROM pages").into_iter().collect();
    assert_eq!(expected.len(), victims.len() * RECORDS);
    let lost: Vec<(usize, usize)> = (expected.difference(&loaded))
        .map(|row| row.split(['-', ',']).map_while(|number| number.parse().ok()).collect::<Vec<usize>>())
        .map(|numbers| (numbers[0], numbers[1]))
        .collect();
    let others: Vec<_> = lost.iter().filter(|&&(file, record)| record != victims[file]).collect();
    assert!(others.is_empty(), "sound records were lost, as (file, record): {others:?}");
    assert!(lost.len() > victims.len() / 2, "only {} were damaged", lost.len());

    let whole = set(&format!(
        r"SELECT regexp_extract(source, 'inbox/(\d+)', 1) FROM pages GROUP BY 1 HAVING count(*) = {RECORDS}"
    ));
    let silent: Vec<_> = lost
        .iter()
        .map(|(file, _)| file.to_string())
        .filter(|file| !rejected.contains(file) && !whole.contains(file))
        .collect();
    assert!(silent.is_empty(), "these files lost a record without a reject: {silent:?}");
    if has_checksums {
        assert_eq!(loaded.difference(&expected).collect::<Vec<_>>(), [""; 0], "damaged pages were loaded");
    }
}

#[test]
fn in_json_lines() {
    check("jsonl", false, |pages| {
        let (bytes, lines) = joined(pages.iter().map(|html| format!("{}\n", serde_json::json!({"html": html})).into()));
        // A line's end is between two records.
        (bytes, lines.into_iter().map(|line| line.start..line.end - 1).collect())
    });
}

#[test]
fn in_a_warc_that_is_gzipped_by_record() {
    check("warc.gz", true, |pages| {
        joined(pages.iter().map(|html| gzip(response("a", 200, "Content-Type: text/html", html.as_bytes()))))
    });
}

#[test]
fn in_a_zip() {
    check("zip", true, |pages| {
        let names: Vec<String> = (0..pages.len()).map(|at| format!("{at}.html")).collect();
        let bytes =
            zip(&names.iter().zip(pages).map(|(name, html)| (&**name, html.clone().into())).collect::<Vec<_>>());
        let mut archive = zip::ZipArchive::new(Cursor::new(&bytes)).unwrap();
        let mut starts: Vec<u64> = (0..pages.len()).map(|at| archive.by_index(at).unwrap().header_start()).collect();
        starts.push(archive.central_directory_start());
        let places = starts.windows(2).map(|pair| pair[0] as usize..pair[1] as usize).collect();
        (bytes, places)
    });
}
