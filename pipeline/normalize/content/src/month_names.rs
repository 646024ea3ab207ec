//! Reads the name of a month in any language that the GNU C Library has a locale for.
//!
//! ```
//! use pagelake_content::month_names::MonthNames;
//!
//! let polish = MonthNames::of(Some("pl-PL"));
//! assert_eq!(["marca", "Paź.", "July", "Juni"].map(|name| polish.number(name)), [Some(3), Some(10), Some(7), None]);
//! ```

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use pure_rust_locales::{Locale, locale_match};
use unicode_normalization::UnicodeNormalization;

/// Longer text is no month's name, in bytes.
const MAX_NAME_LEN: usize = 80;
/// The fewest letters to which a name may be cut, as in `Sept`.
const MIN_PREFIX: usize = 3;
/// A name of at least `MIN_STEM` letters may have a case ending of up to `MAX_ENDING`, as Finnish `maaliskuu-ta` has.
const MIN_STEM: usize = 6;
const MAX_ENDING: usize = 3;

/// Folded names, each with its month's number.
type Names = Vec<(String, u32)>;

static ENGLISH: LazyLock<Names> = LazyLock::new(|| names_in([Locale::POSIX]));

/// The names of the months in one language, and in English.
#[derive(Clone, Debug, Default)]
pub struct MonthNames(Arc<Names>);

impl MonthNames {
    /// `lang` is a language tag, such as `de` or `pt-BR`. The names of all its regions count. Without a known language,
    /// only English names do.
    pub fn of(lang: Option<&str>) -> Self {
        static CACHE: RwLock<BTreeMap<String, MonthNames>> = RwLock::new(BTreeMap::new());
        let lang = lang.and_then(|tag| tag.trim().split(['-', '_']).next()).unwrap_or_default().to_ascii_lowercase();
        // This also bounds the cache.
        if lang == "en" || !(2..=3).contains(&lang.len()) || !lang.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Self::default();
        }
        if let Some(names) = CACHE.read().unwrap_or_else(PoisonError::into_inner).get(&lang) {
            return names.clone();
        }
        let names = Self(Arc::new(names_in(locales_of(&lang))));
        CACHE.write().unwrap_or_else(PoisonError::into_inner).insert(lang, names.clone());
        names
    }

    /// The month, from 1, that a full, short or genitive name stands for. Case, accents and dots do not matter. `None`
    /// if it could be two months, as Czech `červ` could.
    pub fn number(&self, name: &str) -> Option<u32> {
        if name.len() > MAX_NAME_LEN {
            return None;
        }
        let word = fold(name);
        let letters = word.chars().count();
        let is_same = |name: &str| name == word;
        let is_cut = |name: &str| letters >= MIN_PREFIX && name.starts_with(&word);
        let is_inflected = |name: &str| {
            word.strip_prefix(name).is_some_and(|ending| {
                let length = ending.chars().count();
                length <= MAX_ENDING && letters - length >= MIN_STEM && ending.chars().all(char::is_alphabetic)
            })
        };
        let (own, english) = (&*self.0, &*ENGLISH);
        search(own, is_same)
            .or_else(|| search(english, is_same))
            .or_else(|| search(own, is_cut))
            .or_else(|| search(english, is_cut))
            .or_else(|| search(own, is_inflected))?
    }
}

/// `None` if no name matches, and `Some(None)` if those of several months do.
fn search(names: &Names, matches: impl Fn(&str) -> bool) -> Option<Option<u32>> {
    let mut months = names.iter().filter(|(name, _)| matches(name)).map(|(_, month)| *month);
    let first = months.next()?;
    Some(months.all(|other| other == first).then_some(first))
}

/// The crate has no list of its locales, so this asks for each region.
fn locales_of(lang: &str) -> Vec<Locale> {
    let lang = if lang == "no" { "nb" } else { lang };
    let regions = ('A'..='Z').flat_map(|first| ('A'..='Z').map(move |second| format!("{lang}_{first}{second}")));
    let known = regions.chain([lang.to_owned()]).filter(|name| Locale::try_from(&**name).is_ok());
    let with_scripts = known.flat_map(|name| ["", "@latin", "@cyrillic"].map(|script| format!("{name}{script}")));
    with_scripts.filter_map(|name| Locale::try_from(&*name).ok()).collect()
}

fn names_in(locales: impl IntoIterator<Item = Locale>) -> Names {
    let lists = locales.into_iter().flat_map(|locale| {
        [
            Some(locale_match!(locale => LC_TIME::MON)),
            Some(locale_match!(locale => LC_TIME::ABMON)),
            locale_match!(locale => LC_TIME::ALT_MON),
            locale_match!(locale => LC_TIME::AB_ALT_MON),
        ]
    });
    let mut names: Names = lists.flatten().flat_map(|list| list.iter().map(|name| fold(name)).zip(1..=12)).collect();
    names.retain(|(name, _)| name.contains(char::is_alphabetic));
    names.sort_unstable();
    names.dedup();
    names
}

/// In lower case, without accents and dots, and with one form of the letters that have two in lower case.
fn fold(name: &str) -> String {
    let letters = name.trim().nfd().flat_map(char::to_lowercase).filter_map(|letter| match letter {
        '.' | '\u{300}'..='\u{36f}' => None,
        'ı' => Some('i'),
        'ς' => Some('σ'),
        '’' => Some('\''),
        letter => Some(letter),
    });
    letters.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_is_known_by_any_of_its_names() {
        for (lang, names, month) in [
            ("de", &["März", "MÄRZ", "Mär.", "Ma\u{308}rz", "March"][..], 3),
            ("de-DE", &["Jänner", "Januar", "Jan"], 1),
            ("FR_ca", &["février", "fevrier", "févr.", "fév"], 2),
            ("ru", &["мая", "Май"], 5),
            ("cs", &["červen", "června"], 6),
            ("cs", &["červenec", "července"], 7),
            ("fi", &["maaliskuu", "maaliskuuta", "Mar"], 3),
            ("el", &["Μαρτίου", "ΜΑΡΤΙΟΣ"], 3),
            ("tr", &["Nisan", "NİSAN"], 4),
            ("ca", &["d'abril", "abril"], 4),
            ("sr", &["avgust", "август"], 8),
            ("no", &["desember"], 12),
            ("ja", &["3月"], 3),
            ("{{lang}}", &["Sept.", "sep", "September"], 9),
        ] {
            for name in names {
                assert_eq!(MonthNames::of(Some(lang)).number(name), Some(month), "{name} in {lang}");
            }
        }
    }

    #[test]
    fn the_language_decides_and_nothing_is_guessed() {
        let number = |lang, name| MonthNames::of(lang).number(name);
        assert_eq!([number(Some("pl"), "listopada"), number(Some("hr"), "listopada")], [Some(11), Some(10)]);
        for (lang, name) in [("cs", "červ"), ("en", "März"), ("en", "Mayor"), ("de", "Mail"), ("de", "Ma"), ("de", "")]
        {
            assert_eq!(number(Some(lang), name), None, "{name} in {lang}");
        }
        assert_eq!([number(None, "mai"), number(None, "3")], [None, None]);
    }
}
