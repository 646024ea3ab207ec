//! The parts of GitHub's URLs: logins, repositories, numbers and shas.

use pagelake_parse::byte_set;

/// What follows `https://github.com/`.
#[inline]
pub(crate) fn github_path(url: &str) -> Option<&str> {
    let rest = url.strip_prefix("https://github.com").or_else(|| {
        let (scheme, rest) = url.split_at_checked(url.bytes().take(6).position(|byte| byte == b':')?)?;
        let rest = rest.strip_prefix("://").filter(|_| scheme.starts_with(['h', 'H']))?;
        let (host, rest) = rest.strip_prefix("www.").unwrap_or(rest).split_at_checked(10)?;
        host.eq_ignore_ascii_case("github.com").then_some(rest)
    })?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The length of the login or repository name that `path` starts with.
#[inline]
pub(crate) fn name_len(path: &str) -> usize {
    const MAX_LEN: usize = 100;
    const IS_OF_NAME: [bool; 256] = byte_set(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");
    path.bytes().take(MAX_LEN).take_while(|&byte| IS_OF_NAME[usize::from(byte)]).count()
}

/// Splits `owner/name/rest` into `owner/name` and `rest`.
#[inline]
pub(crate) fn split_repo(path: &str) -> Option<(&str, &str)> {
    let owner = name_len(path);
    let name = name_len(path[owner..].strip_prefix('/')?);
    let (repo, rest) = path.split_at(owner + 1 + name);
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix('/')? };
    (owner > 0 && name > 0).then_some((repo, rest))
}

/// The repository and number in the address of a conversation, whose `section` is `pull/` or `issues/`.
pub(crate) fn conversation<'a>(url: &'a str, section: &str) -> Option<(&'a str, i32)> {
    let (repo, rest) = split_repo(github_path(url)?.split(['#', '?']).next()?)?;
    Some((repo, number(rest.strip_prefix(section)?.trim_end_matches('/'))?))
}

/// The entity key of a pull request or issue. Repository names are case-insensitive.
pub(crate) fn entity(repo: &str, number: i32) -> String {
    format!("{}#{number}", repo.to_ascii_lowercase())
}

/// The number of an issue, a pull request or a milestone.
pub(crate) fn number(digits: &str) -> Option<i32> {
    digits.parse().ok().filter(|&number| number > 0 && !digits.starts_with('+'))
}

/// Splits the number that `path` starts with from what follows it.
pub(crate) fn split_number(path: &str) -> Option<(i32, &str)> {
    let (digits, rest) = path.split_at(path.bytes().take_while(u8::is_ascii_digit).count());
    Some((number(digits)?, rest))
}

pub(crate) fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().fold(true, |all, byte| all & byte.is_ascii_hexdigit())
}

pub(crate) fn full_sha(text: &str) -> Option<&str> {
    (matches!(text.len(), 40 | 64) && is_hex(text)).then_some(text)
}
