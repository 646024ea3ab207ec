//! What the words of one line suggest, apart from where it stands.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// Only the start of a long line is read.
const SAMPLE_BYTES: usize = 240;
const FILTER_BITS: usize = 1 << 14;
/// Only this much of a title or a description is read.
const MAX_SET_BYTES: usize = 3000;

/// A kind of word that is typical of some boilerplate. Each is a feature of the model.
#[derive(Clone, Copy)]
pub(super) enum Cue {
    Consent,
    Legal,
    Signup,
    Share,
    Related,
    Comments,
    Shop,
    Byline,
    Action,
    Reviews,
    Details,
    FirstPerson,
    Contact,
}

pub(super) const CUES: usize = Cue::Contact as usize + 1;

/// A Bloom filter of the words of some short texts, such as the title, and of each pair of neighbouring words.
pub(super) struct WordSet {
    bits: [u64; FILTER_BITS / 64],
    pub(super) words: usize,
}

impl WordSet {
    pub(super) fn of<'t>(texts: impl IntoIterator<Item = &'t str>) -> Self {
        let (mut set, mut before) = (Self { bits: [0; _], words: 0 }, 0);
        let pieces = texts.into_iter().flat_map(|text| text.as_bytes().chunks(SAMPLE_BYTES));
        for piece in pieces.take(MAX_SET_BYTES / SAMPLE_BYTES) {
            for_each_word(piece, |word| {
                let bit = bit_of(word);
                for bit in [bit, bit_of_pair(std::mem::replace(&mut before, bit), bit)] {
                    set.bits[bit / 64] |= 1 << (bit % 64);
                }
                set.words += 1;
            });
        }
        set
    }

    fn has(&self, bit: usize) -> bool {
        self.bits[bit / 64] >> (bit % 64) & 1 == 1
    }
}

fn bit_of(word: &[u8]) -> usize {
    let hash = word.iter().fold(0_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash >> 8) as usize % FILTER_BITS
}

fn bit_of_pair(first: usize, second: usize) -> usize {
    (first * 31 + second + 1) % FILTER_BITS
}

/// Counts over the start of a line.
#[derive(Clone, Copy, Default)]
pub(super) struct Wording {
    pub(super) bytes: u8,
    pub(super) words: u8,
    pub(super) digits: u8,
    pub(super) capitals: u8,
    pub(super) commas: u8,
    pub(super) stops: u8,
    pub(super) separators: u8,
    pub(super) words_in_title: u8,
    pub(super) pairs_in_description: u8,
    pub(super) has_price: bool,
    /// One bit for each [`Cue`].
    pub(super) cues: u16,
    pub(super) ending: Ending,
    /// Of the whole line.
    pub(super) hash: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Ending {
    Ellipsis,
    #[default]
    Other,
    Colon,
    Question,
    Sentence,
}

impl Wording {
    pub(super) fn of(line: &str, title: &WordSet, description: &WordSet) -> Self {
        let sample = &line[..line.floor_char_boundary(SAMPLE_BYTES)];
        let count =
            |is_counted: fn(u8) -> bool| sample.bytes().fold(0_u8, |sum, byte| sum + u8::from(is_counted(byte)));
        let mut wording = Self {
            bytes: sample.len() as u8,
            digits: count(|byte| byte.is_ascii_digit()),
            capitals: count(|byte| byte.is_ascii_uppercase()),
            commas: count(|byte| byte == b','),
            stops: count(|byte| byte == b'.'),
            separators: count(|byte| matches!(byte, b'|' | b'/' | b':' | b'>' | b'@')),
            ending: ending_of(line),
            hash: FixedState::default().hash_one(line),
            ..Self::default()
        };
        wording.has_price = wording.digits > 0 && line.len() < 80 && line.contains(['$', '€', '£', '¥', '₹', '₽']);
        let mut before = 0;
        for_each_word(sample.as_bytes(), |word| {
            let bit = bit_of(word);
            wording.words += 1;
            wording.words_in_title += u8::from(title.has(bit));
            wording.pairs_in_description += u8::from(description.has(bit_of_pair(before, bit)));
            before = bit;
            wording.cues |= cue_of(word).map_or(0, |cue| 1 << cue as u32);
        });
        wording
    }

    pub(super) fn has(&self, cue: Cue) -> bool {
        self.cues >> cue as u32 & 1 == 1
    }
}

fn ending_of(line: &str) -> Ending {
    let line = line.trim_end_matches(['"', '”', '“', '’', ')', ']']);
    match line.chars().next_back() {
        Some('…' | '»' | '›' | '→' | '>') => Ending::Ellipsis,
        Some('.') if line.ends_with("..") => Ending::Ellipsis,
        Some('.' | '!' | '。' | '！' | '।') => Ending::Sentence,
        Some('?' | '？') => Ending::Question,
        Some(':' | '：') => Ending::Colon,
        _ => Ending::Other,
    }
}

/// Calls `take` with each word of a text's start, with ASCII in lower case. Any other character counts as a letter.
fn for_each_word(text: &[u8], take: impl FnMut(&[u8])) {
    let mut lower = [0; SAMPLE_BYTES];
    let lower = &mut lower[..text.len().min(SAMPLE_BYTES)];
    for (lower, byte) in lower.iter_mut().zip(text) {
        *lower = if byte.is_ascii_alphanumeric() || !byte.is_ascii() { byte.to_ascii_lowercase() } else { b' ' };
    }
    lower.split(|&byte| byte == b' ').filter(|word| !word.is_empty()).for_each(take);
}

/// English and German, as in the training data.
#[rustfmt::skip]
fn cue_of(word: &[u8]) -> Option<Cue> {
    Some(match word {
        b"cookie" | b"cookies" | b"consent" | b"javascript" | b"browser" | b"partners" | b"personalised" | b"personalized"
        | b"advertising" | b"vendors" | b"preferences" | b"opt" => Cue::Consent,
        b"\xc2\xa9" | b"copyright" | b"reserved" | b"privacy" | b"terms" | b"affiliate" | b"commission" | b"disclaimer"
        | b"impressum" | b"datenschutz" | b"advertisement" | b"anzeige" | b"sponsored" => Cue::Legal,
        b"subscribe" | b"newsletter" | b"newsletters" | b"inbox" | b"sign" | b"login" | b"log" | b"register"
        | b"unsubscribe" | b"abonnieren" | b"anmelden" | b"demo" | b"trial" => Cue::Signup,
        b"share" | b"tweet" | b"twitter" | b"facebook" | b"linkedin" | b"pinterest" | b"instagram" | b"whatsapp"
        | b"follow" | b"teilen" | b"print" => Cue::Share,
        b"related" | b"recommended" | b"popular" | b"latest" | b"recent" | b"similar" | b"trending" | b"articles"
        | b"posts" | b"stories" | b"viewed" | b"also" | b"like" | b"more" | b"other" | b"explore" | b"bought"
        | b"next" | b"previous" | b"artikel" | b"beitr\xc3\xa4ge" => Cue::Related,
        b"comment" | b"comments" | b"reply" | b"replies" | b"responses" | b"kommentar" | b"kommentare"
        | b"antworten" => Cue::Comments,
        b"cart" | b"shipping" | b"delivery" | b"returns" | b"checkout" | b"wishlist" | b"stock" | b"shop" | b"buy"
        | b"warenkorb" | b"filter" | b"sort" => Cue::Shop,
        b"posted" | b"published" | b"updated" | b"written" | b"author" | b"ago" | b"min" | b"joined" | b"tags"
        | b"photo" | b"foto" | b"getty" | b"image" | b"credit" | b"source" | b"quelle" | b"bild" => Cue::Byline,
        b"read" | b"click" | b"view" | b"learn" | b"show" | b"skip" | b"download" | b"contents" | b"weiterlesen"
        | b"lesen" | b"mehr" => Cue::Action,
        b"review" | b"reviews" | b"rating" | b"ratings" | b"stars" | b"feedback" | b"verified" | b"helpful"
        | b"customers" | b"testimonials" | b"bewertungen" => Cue::Reviews,
        b"description" | b"details" | b"features" | b"specifications" | b"specs" | b"specifics" | b"overview"
        | b"ingredients" | b"materials" | b"dimensions" | b"highlights" | b"beschreibung" => Cue::Details,
        b"i" | b"my" | b"me" | b"ich" => Cue::FirstPerson,
        b"contact" | b"email" | b"mail" | b"phone" | b"call" | b"kontakt" | b"tel" => Cue::Contact,
        _ => return None,
    })
}
