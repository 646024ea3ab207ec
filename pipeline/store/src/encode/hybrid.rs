//! Parquet's hybrid of run lengths and bit packing.

/// Values are packed in groups of this many.
const GROUP: usize = 8;

/// Appends definition or repetition levels, with their length before them.
pub(super) fn push_levels<const BITS: usize>(out: &mut Vec<u8>, levels: &[u8]) {
    let start = out.len();
    out.extend([0; 4]);
    push_hybrid::<BITS, _>(out, levels);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

/// Appends codes into a dictionary of `entries`, with their width before them.
///
/// Whole bytes take more room than the fewest bits would, but zstd then sees a site's menus as
/// the same bytes on every page, and the result is both smaller and quicker to read.
pub(super) fn push_codes(out: &mut Vec<u8>, codes: &[u16], entries: usize) {
    match entries {
        0 => {}
        1..=256 => {
            out.push(8);
            push_hybrid::<8, _>(out, codes);
        }
        _ => {
            out.push(16);
            push_hybrid::<16, _>(out, codes);
        }
    }
}

/// Appends values of `BITS` bits each, the first in the lowest, up to a whole group.
pub(super) fn push_bits<const BITS: usize, T: Copy + Into<u16>>(out: &mut Vec<u8>, values: &[T]) {
    let end = out.len() + values.len().div_ceil(GROUP) * BITS;
    match BITS {
        8 => out.extend(values.iter().map(|&value| value.into() as u8)),
        16 => out.extend(values.iter().flat_map(|&value| value.into().to_le_bytes())),
        _ => out.extend(values.chunks(8 / BITS).map(|byte| {
            byte.iter().rev().fold(0, |packed: u8, &value| packed.wrapping_shl(BITS as u32) | value.into() as u8)
        })),
    }
    out.resize(end, 0);
}

fn push_hybrid<const BITS: usize, T: Copy + Eq + Into<u16>>(out: &mut Vec<u8>, values: &[T]) {
    let push_packed = |out: &mut Vec<u8>, values: &[T]| {
        if !values.is_empty() {
            push_varint(out, values.len().div_ceil(GROUP) << 1 | 1);
            push_bits::<BITS, T>(out, values);
        }
    };
    // Only the last group may be padded, so a run can start only where a group would.
    let (mut packed_from, mut at) = (0, 0);
    while at < values.len() {
        let run = long_run(&values[at..]);
        if run == 0 {
            at += GROUP;
            continue;
        }
        push_packed(out, &values[packed_from..at]);
        push_varint(out, run << 1);
        out.extend_from_slice(&values[at].into().to_le_bytes()[..BITS.div_ceil(8)]);
        at += run;
        packed_from = at;
    }
    push_packed(out, &values[packed_from..]);
}

/// How often the first value repeats, or 0 if too seldom to be worth a run.
fn long_run<T: Copy + Eq>(values: &[T]) -> usize {
    const SHORTEST: usize = 2 * GROUP;
    // Whole chunks are compared without a branch for each value.
    let is_run = |chunk: &&[T; SHORTEST]| chunk.iter().fold(true, |all, &value| all & (value == values[0]));
    match values.as_chunks().0.iter().take_while(is_run).count() * SHORTEST {
        0 => 0,
        whole => whole + values[whole..].iter().take_while(|&&value| value == values[0]).count(),
    }
}

fn push_varint(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
