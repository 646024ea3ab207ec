//! Random rows of every column type come back from the `parquet` crate's reader as they were written.

use std::sync::Arc;

use fastrand::Rng;
use pagelake_schemas::{RAW, RowBuffer, TableGroup};
use pagelake_store::{Keys, Segment, Writer};
use samples::{Reader, Row, TABLE};

pagelake_schemas::table! {
    /// A column of each type.
    samples "samples", key(page_id) {
        /// The key.
        page_id: Text,
        /// A text for each row.
        url: Text,
        /// A text that repeats.
        name: Text,
        /// A number.
        number: Int32,
        /// A text or none.
        title: Nullable<Text>,
        /// A long number.
        id: Nullable<Int64>,
        /// A day.
        opened_on: Nullable<Date>,
        /// A moment.
        closed_at: Nullable<Timestamp>,
        /// A boolean.
        is_closed: Bool,
        /// A boolean or none.
        is_complete: Nullable<Bool>,
        /// A list or none.
        labels: Nullable<TextList>,
        /// A list.
        warnings: TextList,
    }
}

/// Draws values in stretches of all NULL, none NULL, one value and noise, of lengths on both
/// sides of a packed group and of the shortest run.
struct Stretches {
    rng: Rng,
    left: usize,
    kind: u8,
    same: u64,
}

impl Stretches {
    fn next(&mut self) -> Option<u64> {
        if self.left == 0 {
            let longest = self.rng.choice([3, 20, 40, 700]).unwrap();
            (self.left, self.kind, self.same) = (self.rng.usize(1..longest), self.rng.u8(0..4), self.rng.u64(..));
        }
        self.left -= 1;
        match self.kind {
            0 => None,
            1 => Some(self.same),
            2 => Some(self.rng.u64(..)),
            _ => self.rng.bool().then(|| self.rng.u64(..)),
        }
    }
}

fn random_rows<'a>(count: usize, texts: &'a [String], rng: &mut Rng) -> Vec<Row<'a>> {
    let mut columns: [_; 10] = std::array::from_fn(|_| Stretches { rng: rng.fork(), left: 0, kind: 0, same: 0 });
    let text = |drawn: u64| texts[drawn as usize % texts.len()].as_str();
    let list = |drawn: u64| (0..drawn % 4).map(|at| text(drawn >> (8 * at + 2))).collect();
    let row = |at: usize| {
        let drawn = columns.each_mut().map(Stretches::next);
        Row {
            page_id: text(at as u64 / 3),
            url: text(at as u64),
            name: text(drawn[0].unwrap_or_default()),
            number: drawn[1].unwrap_or_default() as i32,
            title: drawn[2].map(text),
            id: drawn[3].map(u64::cast_signed),
            opened_on: drawn[4].map(|drawn| drawn as i32),
            closed_at: drawn[5].map(u64::cast_signed),
            is_closed: drawn[6].is_some(),
            is_complete: drawn[7].map(|drawn| drawn % 2 == 0),
            labels: drawn[8].map(list),
            warnings: drawn[9].map(list).unwrap_or_default(),
        }
    };
    (0..count).map(row).collect()
}

fn assert_holds<'a>(segment: &Segment, mut rows: impl Iterator<Item = &'a Row<'a>>) {
    let compare = |found: Row<'_>| {
        assert_eq!(Some(format!("{found:?}")), rows.next().map(|row| format!("{row:?}")));
        Ok(())
    };
    segment.for_each::<Reader>(&TABLE, compare).unwrap();
    assert_eq!(rows.next(), None);
}

#[test]
fn rows_survive_being_written_and_rewritten() {
    let group = Arc::new(TableGroup { tables: vec![Arc::clone(&TABLE)], ..TableGroup::clone(&RAW) });
    // Rows and distinct texts around each bound: a packed group, one-byte codes, a row group.
    for (count, distinct) in [(1, 1), (7, 2), (9, 9), (900, 256), (900, 257), (66_000, 66_000)] {
        let mut rng = Rng::with_seed(count as u64 + distinct as u64);
        // Texts of one length that differ only in the middle, and an empty one.
        let text = |at: usize| format!("{0}{at}é{0}", "x".repeat(at % 23));
        let texts: Vec<String> = [String::new()].into_iter().chain((1..distinct).map(text)).collect();
        let rows = random_rows(count, &texts, &mut rng);

        let folder = tempfile::tempdir().unwrap();
        let writer = Writer::create(folder.path(), &[]).unwrap();
        let mut segment = writer.segment(&group);
        let mut rest = &rows[..];
        while let Some(some) = rest.split_off(..rng.usize(1..900).min(rest.len())).filter(|some| !some.is_empty()) {
            if rng.bool() {
                segment.write_slice(some).unwrap();
            } else {
                let mut buffer = RowBuffer::new(&TABLE);
                some.chunks(7).for_each(|rows| buffer.extend(rows));
                segment.write_buffer(&TABLE, &buffer).unwrap();
            }
        }
        let segment = segment.finish().unwrap();
        assert_holds(&segment, rows.iter());

        let mut transaction = writer.begin().unwrap();
        let gone = rows[count / 2].page_id;
        transaction.add_without(vec![(segment, Keys::from_iter([gone]))]).unwrap();
        transaction.commit().unwrap();
        let version = writer.lake().pin().unwrap();
        let kept = rows.iter().filter(|row| row.page_id != gone);
        assert_eq!(version.rows("samples"), kept.clone().count() as u64);
        version.segments(&group).iter().for_each(|segment| assert_holds(segment, kept.clone()));
    }
}
