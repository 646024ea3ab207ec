//! Makes, stores and compares signatures.
//!
//! A signature is a b-bit MinHash: the two lowest bits of each of 768 minima. Many short values estimate a high
//! similarity better than a few long ones in the same space. That matters among many pages of one template, where some
//! pairs would otherwise pass for duplicates by chance.
//!
//! Lakes store signatures, so a change to them needs a new version of the content extractor.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::shingles::{mix, shingles_of};

const VALUES: usize = 768;
/// A band is 32 values, so a `u64`.
pub(crate) const BANDS: usize = VALUES / 32;
/// The expected [`distance`] of unrelated texts, since a quarter of their values agree by chance.
pub(crate) const UNRELATED: u32 = VALUES as u32 * 3 / 4;
const SPLITMIX_STEP: u64 = 0x9e37_79b9_7f4a_7c15;
/// A text that needs this many rounds has few distinct shingles, however long it is.
const DEDUPLICATE_AT_ROUND: u64 = 32;

/// A text's MinHash values, four to a byte.
pub type Signature = [u8; VALUES / 4];

/// The signature of a text, or `None` if it has no word. It is the same on every machine.
pub fn signature_of(text: &str) -> Option<Signature> {
    let mut shingles = Some(shingles_of(text)).filter(|shingles| !shingles.is_empty())?;
    // One-permutation hashing: a shingle competes in one bin, not in all. That is repeated with new hashes until no bin
    // is empty, and an earlier round beats a later one. It takes about 5,500 steps, or one for each shingle if that is more.
    let (mut minima, mut empty, mut round) = ([u64::MAX; VALUES], VALUES, 0);
    while empty > 0 {
        if round == DEDUPLICATE_AT_ROUND {
            shingles.sort_unstable();
            shingles.dedup();
        }
        let seed = SPLITMIX_STEP.wrapping_mul(round);
        for shingle in &shingles {
            let hash = mix(shingle.wrapping_add(seed));
            let minimum = &mut minima[(((hash >> 32) * VALUES as u64) >> 32) as usize];
            empty -= usize::from(*minimum == u64::MAX);
            *minimum = (*minimum).min(round << 32 | hash & 0xffff_ffff);
        }
        round += 1;
    }
    let (fours, _) = minima.as_chunks::<4>();
    Some(std::array::from_fn(|at| fours[at].iter().fold(0, |byte, minimum| byte << 2 | (minimum & 3) as u8)))
}

/// A signature as it is stored: 256 characters of Base64.
pub fn encode(signature: &Signature) -> String {
    BASE64_STANDARD.encode(signature)
}

/// The inverse of [`encode`]. `None` for any other text.
pub fn decode(text: &str) -> Option<Signature> {
    let mut signature = [0; size_of::<Signature>()];
    (BASE64_STANDARD.decode_slice(text, &mut signature).ok()? == signature.len()).then_some(signature)
}

pub(crate) fn band(signature: &Signature, at: usize) -> u64 {
    u64::from_be_bytes(signature.as_chunks().0[at])
}

/// How many values of two bands differ.
pub(crate) fn band_distance(a: u64, b: u64) -> u32 {
    let bits = a ^ b;
    ((bits | bits >> 1) & 0x5555_5555_5555_5555).count_ones()
}

/// How many values of two signatures differ.
pub(crate) fn distance(a: &Signature, b: &Signature) -> u32 {
    // A value lies within a byte, so the order of bytes does not matter.
    let bands = a.as_chunks().0.iter().zip(b.as_chunks().0);
    bands.map(|(a, b)| band_distance(u64::from_ne_bytes(*a), u64::from_ne_bytes(*b))).sum()
}

/// The estimate of the Jaccard index, to three places.
pub(crate) fn similarity(a: &Signature, b: &Signature) -> f64 {
    (1000.0 - 1000.0 * f64::from(distance(a, b)) / f64::from(UNRELATED)).round() / 1000.0
}
