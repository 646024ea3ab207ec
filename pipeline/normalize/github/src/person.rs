//! Who a link or a meta tag names.

/// An account or an app.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Person<'a> {
    /// The login, or the app's slug.
    pub(crate) login: &'a str,
    pub(crate) is_bot: bool,
}

impl<'a> Person<'a> {
    pub(crate) fn from_login(login: &'a str) -> Self {
        let slug = login.strip_suffix("[bot]").or_else(|| login.strip_suffix("%5Bbot%5D"));
        Self { login: slug.unwrap_or(login), is_bot: slug.is_some() }
    }

    /// Whether both are one account. Logins ignore case.
    pub(crate) fn is(self, other: Person<'_>) -> bool {
        self.login.eq_ignore_ascii_case(other.login)
    }
}
