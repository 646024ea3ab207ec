//! MinHash signatures of texts, and groups of near-duplicates from them. Pure.
//!
//! The similarity of two texts is the Jaccard index of their shingles, the runs of five words. Loading stores each
//! page's [`Signature`], from which it can be estimated. The view `near_duplicates` calls [`find_duplicates`] on them all.
//!
//! | module | does |
//! |---|---|
//! | `shingles` | Splits a text into words, and hashes their runs |
//! | `signature` | Makes, stores and compares signatures |
//! | `neighbours` | Finds similar signatures without comparing all pairs |
//! | `groups` | Joins them into groups, each close to the one text that is kept |
//! | `disjoint_sets` | The union-find structure of those two |
//!
//! ```
//! use pagelake_minhash::{find_duplicates, signature_of};
//!
//! let texts = ["The ferry leaves at noon today.", "No dogs on deck.", "the ferry leaves, at NOON today"];
//! let signatures = texts.map(|text| signature_of(text).unwrap());
//! let found = find_duplicates(&signatures.each_ref(), &|| false).unwrap();
//! assert_eq!((found.len(), found[0].index, found[0].of, found[0].similarity), (1, 2, 0, 1.0));
//! ```

mod disjoint_sets;
mod groups;
mod neighbours;
mod shingles;
mod signature;
#[cfg(test)]
mod tests;

pub use groups::{Duplicate, find_duplicates};
pub use signature::{Signature, decode, encode, signature_of};
