//! The parts of a page, and how much a word counts in each.

/// It is the last byte of a term, so the terms of one word are neighbours in the dictionary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Zone {
    Title = 1,
    Heading,
    Main,
    /// The text of a link, in a dump that has no other.
    Link,
    /// Menus, footers and the like.
    Other,
}

impl Zone {
    pub(crate) const ALL: [Self; 5] = [Self::Title, Self::Heading, Self::Main, Self::Link, Self::Other];

    /// Weights are whole numbers, so that their sums do not depend on the order of adding.
    pub(crate) fn weight(self) -> u32 {
        match self {
            Self::Title => 12,
            Self::Heading => 8,
            Self::Main => 4,
            Self::Link => 2,
            Self::Other => 1,
        }
    }

    pub(crate) fn of_byte(byte: u8) -> Option<Self> {
        Self::ALL.get(usize::from(byte).checked_sub(1)?).copied()
    }
}
