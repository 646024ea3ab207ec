//! What the words of one line suggest, apart from where it stands.

use std::sync::LazyLock;

use foldhash::HashMap;

/// Only the start of a long line is read. Any count over it fits in a byte.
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
struct WordSet {
    bits: [u64; FILTER_BITS / 64],
    words: usize,
}

impl WordSet {
    fn of<'t>(texts: impl IntoIterator<Item = &'t str>, slots: &mut WordSlots) -> Self {
        let (mut set, mut before) = (Self { bits: [0; _], words: 0 }, 0);
        let pieces = texts.into_iter().flat_map(|text| text.as_bytes().chunks(SAMPLE_BYTES));
        for piece in pieces.take(MAX_SET_BYTES / SAMPLE_BYTES) {
            for word in words_of(piece, slots) {
                let bit = word.bit();
                for bit in [bit, bit_of_pair(std::mem::replace(&mut before, bit), bit)] {
                    set.bits[bit / 64] |= 1 << (bit % 64);
                }
                set.words += 1;
            }
        }
        set
    }

    fn has(&self, bit: usize) -> bool {
        self.bits[bit / 64] >> (bit % 64) & 1 == 1
    }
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

/// What each byte adds to the counts of digits, capitals, commas, full stops and separators.
static COUNTED: [u64; 256] = {
    let (mut table, mut byte) = ([0; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = match byte {
            b'0'..=b'9' => 1,
            b'A'..=b'Z' => 1 << 8,
            b',' => 1 << 16,
            b'.' => 1 << 24,
            b'|' | b'/' | b':' | b'>' | b'@' => 1 << 32,
            _ => 0,
        };
        byte += 1;
    }
    table
};

/// Reads the lines of one page.
pub(super) struct WordingReader {
    title: WordSet,
    description: WordSet,
    slots: WordSlots,
}

impl WordingReader {
    pub(super) fn new<'t>(title: &str, descriptions: impl IntoIterator<Item = &'t str>) -> Self {
        let mut slots = [Word::default(); _];
        Self { title: WordSet::of([title], &mut slots), description: WordSet::of(descriptions, &mut slots), slots }
    }

    pub(super) fn title_words(&self) -> usize {
        self.title.words
    }

    pub(super) fn wording_of(&mut self, line: &str) -> Wording {
        let sample = &line[..line.floor_char_boundary(SAMPLE_BYTES)];
        // All five counts are made in one sum, each in a byte of its own.
        let counts: u64 = sample.bytes().map(|byte| COUNTED[usize::from(byte)]).sum();
        let [digits, capitals, commas, stops, separators, ..] = counts.to_le_bytes();
        let mut wording = Wording {
            bytes: sample.len() as u8,
            digits,
            capitals,
            commas,
            stops,
            separators,
            ending: ending_of(line),
            ..Wording::default()
        };
        wording.has_price = wording.digits > 0 && line.len() < 80 && line.contains(['$', '€', '£', '¥', '₹', '₽']);
        let (mut before, cues) = (0, &*CUES_BY_HASH);
        for word in words_of(sample.as_bytes(), &mut self.slots) {
            let bit = word.bit();
            wording.words += 1;
            wording.words_in_title += u8::from(self.title.has(bit));
            wording.pairs_in_description += u8::from(self.description.has(bit_of_pair(before, bit)));
            before = bit;
            if let Some(&(cue_word, cue)) = cues.get(&word.hash)
                && word.as_written(sample.as_bytes()).eq_ignore_ascii_case(cue_word.as_bytes())
            {
                wording.cues |= 1 << cue as u32;
            }
        }
        wording
    }
}

impl Wording {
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

/// Each byte in lower case, or 0 if it is no part of a word. Any character outside ASCII counts as a letter.
static WORD_BYTES: [u8; 256] = {
    let (mut table, mut at) = ([0; 256], 0);
    while at < table.len() {
        let byte = at as u8;
        table[at] = if byte.is_ascii_alphanumeric() || !byte.is_ascii() { byte.to_ascii_lowercase() } else { 0 };
        at += 1;
    }
    table
};

/// The words of a text, which has at most [`SAMPLE_BYTES`].
///
/// The lengths of words are unpredictable, so this takes no branch at their ends: each byte updates the slot of the
/// current word, and a word's end only moves on to the next slot.
fn words_of<'w>(text: &[u8], slots: &'w mut WordSlots) -> &'w [Word] {
    const FNV_PRIME: u32 = 0x0100_0193;
    let (mut count, mut hash, mut was_in_word) = (0_u8, 0_u32, false);
    for (at, &byte) in text.iter().chain(b" ").enumerate() {
        let letter = WORD_BYTES[usize::from(byte)];
        slots[usize::from(count)] = Word { hash, end: at as u8 };
        count += u8::from(was_in_word & (letter == 0));
        was_in_word = letter != 0;
        hash = (hash ^ u32::from(letter)).wrapping_mul(FNV_PRIME) & 0_u32.wrapping_sub(u32::from(was_in_word));
    }
    &slots[..usize::from(count)]
}

/// One for each value of a `u8`, so that indexing needs no bounds check.
type WordSlots = [Word; 256];

#[derive(Clone, Copy, Default)]
struct Word {
    /// Of its bytes in lower case.
    hash: u32,
    end: u8,
}

impl Word {
    /// Its bit in a [`WordSet`].
    fn bit(self) -> usize {
        (self.hash >> 8) as usize % FILTER_BITS
    }

    /// `text` is the text that it was found in.
    fn as_written(self, text: &[u8]) -> &[u8] {
        let mut words = text[..usize::from(self.end)].rsplit(|&byte| WORD_BYTES[usize::from(byte)] == 0);
        words.next().unwrap_or_default()
    }
}

/// The cue of each of [`CUE_WORDS`], by the word's hash.
static CUES_BY_HASH: LazyLock<HashMap<u32, (&str, Cue)>> = LazyLock::new(|| {
    let words = CUE_WORDS.iter().flat_map(|&(cue, words)| words.split(' ').map(move |word| (word, cue)));
    words.map(|(word, cue)| (words_of(word.as_bytes(), &mut [Word::default(); _])[0].hash, (word, cue))).collect()
});

/// English and German, as in the training data.
#[rustfmt::skip]
const CUE_WORDS: [(Cue, &str); CUES] = [
    (Cue::Consent, "cookie cookies consent javascript browser partners personalised personalized advertising vendors \
        preferences opt"),
    (Cue::Legal, "© copyright reserved privacy terms affiliate commission disclaimer impressum datenschutz \
        advertisement anzeige sponsored"),
    (Cue::Signup, "subscribe newsletter newsletters inbox sign login log register unsubscribe abonnieren anmelden \
        demo trial"),
    (Cue::Share, "share tweet twitter facebook linkedin pinterest instagram whatsapp follow teilen print"),
    (Cue::Related, "related recommended popular latest recent similar trending articles posts stories viewed also \
        like more other explore bought next previous artikel beiträge"),
    (Cue::Comments, "comment comments reply replies responses kommentar kommentare antworten"),
    (Cue::Shop, "cart shipping delivery returns checkout wishlist stock shop buy warenkorb filter sort"),
    (Cue::Byline, "posted published updated written author ago min joined tags photo foto getty image credit source \
        quelle bild"),
    (Cue::Action, "read click view learn show skip download contents weiterlesen lesen mehr"),
    (Cue::Reviews, "review reviews rating ratings stars feedback verified helpful customers testimonials bewertungen"),
    (Cue::Details, "description details features specifications specs specifics overview ingredients materials \
        dimensions highlights beschreibung"),
    (Cue::FirstPerson, "i my me ich"),
    (Cue::Contact, "contact email mail phone call kontakt tel"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cue_word_is_found_in_any_case_but_not_inside_another_word() {
        let mut reader = WordingReader::new("", []);
        for (cue, words) in CUE_WORDS {
            for word in words.split(' ') {
                let wording = reader.wording_of(&format!("x, ({}) zz{word}", word.to_ascii_uppercase()));
                assert_eq!((wording.cues, wording.words), (1 << cue as u32, 3), "{word}");
                assert_eq!(reader.wording_of(&format!("zz{word}")).cues, 0, "{word}");
            }
        }
    }
}
