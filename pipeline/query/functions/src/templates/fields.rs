//! The fields of a template for dates and times.

use std::sync::LazyLock;

pub(super) static MONTHS: LazyLock<Vec<&str>> =
    LazyLock::new(|| (1..=12).flat_map(chrono::Month::try_from).map(|month| month.name()).collect());
pub(super) const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// Each field's name and its digits, or 0 if it is a word. A name comes before any that it starts with.
#[rustfmt::skip]
const FIELDS: [(&str, usize); 54] = [
    ("Y,YYY", 0), ("YYYY", 4), ("YYY", 3), ("YY", 2), ("Y", 1), ("CC", 2), ("Q", 1), ("J", 1),
    ("IYYY", 4), ("IYY", 3), ("IY", 2), ("IW", 2), ("IDDD", 3), ("ID", 1), ("I", 1), ("WW", 2), ("W", 1),
    ("MONTH", 0), ("MON", 0), ("MM", 2), ("RM", 0), ("DAY", 0), ("DY", 0), ("DDD", 3), ("DD", 2), ("D", 1),
    ("HH24", 2), ("HH12", 2), ("HH", 2), ("MI", 2), ("SSSSS", 1), ("SSSS", 1), ("SS", 2), ("MS", 3), ("US", 6),
    ("FF1", 1), ("FF2", 2), ("FF3", 3), ("FF4", 4), ("FF5", 5), ("FF6", 6),
    ("AM", 0), ("PM", 0), ("A.M.", 0), ("P.M.", 0), ("AD", 0), ("BC", 0), ("A.D.", 0), ("B.C.", 0),
    ("TZH", 2), ("TZM", 2), ("TZ", 0), ("OF", 0), ("FX", 0),
];

pub(super) struct Template<'a> {
    pub(super) text: &'a str,
    pub(super) parts: Vec<Part<'a>>,
}

pub(super) enum Part<'a> {
    Plain(char),
    Placeholder(Placeholder<'a>),
}

pub(super) struct Placeholder<'a> {
    /// In upper case.
    pub(super) name: &'static str,
    /// As the template has it, which gives the case of a word.
    pub(super) written: &'a str,
    pub(super) digits: usize,
    /// False after `FM`.
    pub(super) is_padded: bool,
    /// `TH` or `th`.
    pub(super) ordinal: Option<&'a str>,
}

impl<'a> Template<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let (mut parts, mut rest, mut is_quoted) = (Vec::new(), text, false);
        loop {
            if let Some((field, after)) = field(rest).filter(|_| !is_quoted) {
                parts.push(Part::Placeholder(field));
                rest = after;
                continue;
            }
            let mut characters = rest.chars();
            match characters.next() {
                None => return Self { text, parts },
                Some('"') => is_quoted = !is_quoted,
                Some('\\') if is_quoted || characters.as_str().starts_with('"') => {
                    parts.extend(characters.next().map(Part::Plain))
                }
                Some(c) => parts.push(Part::Plain(c)),
            }
            rest = characters.as_str();
        }
    }
}

/// Splits off a keyword, which is all in one case. The names of months and days may be capitalised.
fn keyword<'a>(text: &'a str, name: &str) -> Option<(&'a str, &'a str)> {
    let (written, rest) = text.split_at_checked(name.len())?;
    let is_lower = |text: &str| !text.contains(|c: char| c.is_ascii_uppercase());
    let is_capitalised = matches!(name, "MONTH" | "MON" | "DAY" | "DY") && written.get(1..).is_some_and(is_lower);
    (written.eq_ignore_ascii_case(name) && (written == name || is_lower(written) || is_capitalised))
        .then_some((written, rest))
}

fn field(text: &str) -> Option<(Placeholder<'_>, &str)> {
    let unpadded = keyword(text, "FM").or_else(|| keyword(text, "TM"));
    let text = unpadded.map_or(text, |(_, rest)| rest);
    let (name, digits, (written, rest)) =
        FIELDS.iter().find_map(|&(name, digits)| Some((name, digits, keyword(text, name)?)))?;
    let ordinal = keyword(rest, "TH");
    let field = Placeholder {
        name,
        written,
        digits,
        is_padded: unpadded.is_none(),
        ordinal: ordinal.map(|(written, _)| written),
    };
    Some((field, ordinal.map_or(rest, |(_, rest)| rest)))
}
