//! The names that mark a value as a secret, and the values that look like one.

use std::sync::LazyLock;

/// What a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum SecretKind {
    /// A password. A person chose it, so any text can be one.
    Password,
    /// A cookie or an authorization header, in which a token stands among other words.
    Header,
    /// A session, CSRF or access token.
    Token,
    /// A session id. Usually a visitor's, but it may be the public id of a conference session.
    Session,
    /// A token that is good for one page or one form.
    Nonce,
    /// A name such as `token`, which sites also give to public ids.
    Unclear,
}

/// The suffixes of each kind's names, compared in lower case and ignoring non-letters. The first match wins.
const ENDINGS: [(SecretKind, &str); 6] = [
    (SecretKind::Password, "password passwd pwd passphrase passwordconfirmation passwordconfirm userpass loginpass"),
    (SecretKind::Header, "cookie authorization"),
    (
        SecretKind::Token,
        "jsessionid sessid sessionkey sesskey sessiontoken authenticitytoken requestverificationtoken requesttoken \
         antiforgerytoken securitytoken formtoken formkey atltoken xftoken accesstoken refreshtoken idtoken authtoken \
         bearertoken apikey secret jwt samlresponse",
    ),
    (SecretKind::Session, "sessionid"),
    (SecretKind::Nonce, "nonce"),
    (SecretKind::Unclear, "token session"),
];

/// The endings that count only at the start of a word, since `platform_key` and `validToken` have them too.
const WHOLE_WORDS: [&str; 7] = ["formtoken", "formkey", "atltoken", "xftoken", "idtoken", "apikey", "session"];

/// A fast filter: with few exceptions, a secret's name ends in one of these.
const LAST_LETTERS: [[u8; 3]; 16] = [
    *b"ord", *b"swd", *b"pwd", *b"kie", *b"ion", *b"nid", *b"sid", *b"key", *b"ken", *b"ret", *b"jwt", *b"nse",
    *b"nce", *b"ase", *b"irm", *b"ass",
];
/// Classic ASP appends eight letters to this.
const ASP_SESSION: &str = "ASPSESSIONID";

/// The kind of secret that a field, a parameter or a variable of this name holds.
#[inline]
pub(super) fn kind_of(name: &str) -> Option<SecretKind> {
    let mut letters = name.bytes().rev().filter(u8::is_ascii_alphabetic).map(|letter| letter | 0x20);
    let [third, second, first] = [letters.next()?, letters.next()?, letters.next()?];
    let has_srf = || name.as_bytes().array_windows().any(|letters| letters.map(|letter| letter | 0x20) == *b"srf");
    (LAST_LETTERS.contains(&[first, second, third]) || has_srf() || name.starts_with(ASP_SESSION))
        .then(|| kind_by_letters(name))?
}

fn kind_by_letters(name: &str) -> Option<SecretKind> {
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    /// Split once, because this runs for several names in every page.
    static EACH_ENDING: LazyLock<Vec<(SecretKind, &str)>> = LazyLock::new(|| {
        ENDINGS.iter().flat_map(|&(kind, endings)| endings.split(' ').map(move |ending| (kind, ending))).collect()
    });
    let ends_in = |ending: &str| {
        letters.as_bytes().last() == ending.as_bytes().last()
            && letters.ends_with(ending)
            && (!WHOLE_WORDS.contains(&ending) || starts_word(name, ending.len()))
    };
    if letters.contains("csrf") || letters.contains("xsrf") {
        // As a rule, `csrf-param` holds the name of the token and not the token.
        let is_about_token = "param parameter header name field url uri path endpoint".split(' ').any(ends_in);
        return Some(if is_about_token { SecretKind::Unclear } else { SecretKind::Token });
    }
    match &*letters {
        // Laravel and Symfony write `_token`, and Stack Exchange `fkey`.
        _ if name == "_token" || name.ends_with("[_token]") || name == "fkey" => Some(SecretKind::Token),
        _ if name.starts_with(ASP_SESSION) => Some(SecretKind::Token),
        "sid" => Some(SecretKind::Unclear),
        // French for an advert.
        _ if ends_in("annonce") => None,
        _ => EACH_ENDING.iter().find(|(_, ending)| ends_in(ending)).map(|&(kind, _)| kind),
    }
}

/// Whether the last `letters` letters of a name start a word of it, as in `form_key` and `myFormKey`.
fn starts_word(name: &str, letters: usize) -> bool {
    let first = name.bytes().enumerate().rev().filter(|(_, byte)| byte.is_ascii_alphabetic()).nth(letters - 1);
    match first.map(|(at, _)| &name.as_bytes()[..=at]) {
        Some([.., before, first]) if before.is_ascii_alphabetic() => {
            before.is_ascii_lowercase() && first.is_ascii_uppercase()
        }
        _ => true,
    }
}

/// Whether a value reads as a generated one, and not as a word, a short number, an address or a template.
pub(super) fn is_random(value: &str) -> bool {
    if value.len() < 8 || value.contains(|c: char| c.is_whitespace() || c == '{') || value.contains("://") {
        return false;
    }
    let bytes = value.as_bytes();
    if bytes.iter().all(u8::is_ascii_digit) {
        return value.len() >= 10;
    }
    let is_mixed = |pair: &&[u8; 2]| pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic);
    let shortest_run = if bytes.iter().any(u8::is_ascii_digit) { 8 } else { 16 };
    longest_run(value) >= shortest_run || bytes.array_windows().filter(is_mixed).count() >= 4
}

/// The length of the longest run of letters and digits.
pub(super) fn longest_run(value: &str) -> usize {
    value.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or(0)
}

/// Whether a value only switches something on or off, as in `reset_password=1`.
pub(super) fn is_flag(value: &str) -> bool {
    ["", "0", "1", "true", "false", "yes", "no", "on", "off"].iter().any(|flag| value.eq_ignore_ascii_case(flag))
}

/// Whether a value is that of an authorization header.
pub(super) fn has_scheme(value: &str) -> bool {
    value.split_once(' ').is_some_and(|(scheme, credential)| {
        ["basic", "bearer"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) && !credential.is_empty()
    })
}

/// Whether a value is a generated one, or is an authorization header or a list of cookies that has a credential.
pub(super) fn has_credential(value: &str) -> bool {
    has_scheme(value) || value.split([' ', '=', ';']).chain([value]).any(is_random)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ending_is_found_in_any_case() {
        for (kind, endings) in ENDINGS {
            for ending in endings.split(' ') {
                let camel = format!("my{}{}", ending[..1].to_uppercase(), &ending[1..]);
                for name in [format!("my_{ending}"), ending.to_uppercase(), camel] {
                    assert_eq!(kind_of(&name), Some(kind), "{name}");
                    assert_eq!(super::super::patterns::in_html(&format!("{name}: 'k1te2k1te3'")).len(), 1, "{name}");
                }
            }
        }
    }

    #[test]
    fn names_that_only_resemble_a_secrets_have_no_kind() {
        for name in [
            "id_annonce",
            "platform_key",
            "transformKey",
            "possession",
            "tokenAddress",
            "password_hint",
            "newsid",
            "keywords",
            "author",
            "description",
        ] {
            assert_eq!(kind_of(name), None, "{name}");
        }
    }
}
