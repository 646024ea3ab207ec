//! The identity of a capture.

use std::fmt;
use std::str::FromStr;

use crate::Micros;

/// A hash of a capture's content. It depends on neither the parser nor the configuration.
///
/// Ids order as their hex forms do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
pub struct PageId([u8; 16]);

impl PageId {
    /// Part of the lake format: a change here would load every known page a second time.
    pub(crate) fn of(text: &str, url: Option<&str>, captured_at: Option<Micros>) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(text.as_bytes());
        // UTF-8 never holds these two bytes, so a longer text never hashes like a text with an address or a time.
        if let Some(url) = url {
            hasher.update(&[0xff]).update(url.as_bytes());
        }
        if let Some(captured_at) = captured_at {
            hasher.update(&[0xfe]).update(&captured_at.to_le_bytes());
        }
        let mut id = [0; 16];
        id.copy_from_slice(&hasher.finalize().as_bytes()[..16]);
        Self(id)
    }
}

impl From<u128> for PageId {
    fn from(id: u128) -> Self {
        Self(id.to_be_bytes())
    }
}

impl From<PageId> for u128 {
    fn from(id: PageId) -> Self {
        Self::from_be_bytes(id.0)
    }
}

impl fmt::Display for PageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from(*self))
    }
}

impl fmt::Debug for PageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for PageId {
    type Err = &'static str;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        const MALFORMED: &str = "a page id is 32 hexadecimal digits";
        // The ingester parses millions at its start. The loop has no branches, so that it can be vectorised.
        let (digits, mut is_valid) = (<[u8; 32]>::try_from(hex.as_bytes()).map_err(|_| MALFORMED)?, true);
        let values = digits.map(|digit| {
            is_valid &= digit.is_ascii_hexdigit();
            (digit & 0xf) + 9 * (digit >> 6)
        });
        is_valid.then(|| Self(std::array::from_fn(|at| values[2 * at] << 4 | values[2 * at + 1]))).ok_or(MALFORMED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_32_hexadecimal_digits_are_an_id() {
        for last in (0..=0x7f).map(char::from) {
            let hex = format!("0123456789abcdefABCDEF098765432{last}");
            assert_eq!(hex.parse::<PageId>().ok().map(u128::from), u128::from_str_radix(&hex, 16).ok());
        }
        for hex in ["0".repeat(31), "0".repeat(33), "é".repeat(16), format!("+{}", "0".repeat(31))] {
            assert!(hex.parse::<PageId>().is_err());
        }
    }
}
