//! Resolves the URLs in a page to those that a browser would request.

use std::borrow::Cow;
use std::collections::HashMap;

use encoding_rs::Encoding;
use url::Url;

use crate::address::{is_relative, join, normalized};
use crate::{Fault, Html, Limits, Link, Page, Rewriter, UrlFrom, mirror, wayback};

/// What browsers append to a page's name for the folder of its pictures and frames, by their language.
pub const FILES_SUFFIXES: &str = "_files .files _file _fichiers -Dateien _archivos _arquivos _ficheiros _bestanden \
    _pliki _soubory _elemei _tiedostot _dosyalar -filer";

/// Resolves addresses as a browser does, and undoes the rewriting of the tool that saved the page.
/// Every table uses it, so that one target has one spelling in all of them.
#[derive(Default)]
pub struct Resolver {
    base: Option<Url>,
    /// The encoding of queries. `None` is UTF-8.
    encoding: Option<&'static Encoding>,
    rewriter: Rewriter,
    /// The address of the page's file in a mirror, whose relative links lead from file to file.
    mirror_url: Option<Url>,
    /// The recorded addresses of the files that the page refers to, by their paths.
    mirror_files: HashMap<String, Url>,
    /// Whether a browser may have saved the page, with its pictures in a folder beside it.
    may_have_files_folder: bool,
    /// Whether a tool's note gave the page's address. A browser that writes one makes every real link absolute.
    has_note: bool,
}

impl Resolver {
    /// For a page with this HTML, whose `<base>` tag has the address `base`.
    pub fn new(page: &Page<'_>, html: Option<&Html<'_>>, base: Option<&str>) -> Self {
        let delivery = html.map(|html| &html.delivery);
        let mirror_url = delivery.and_then(|delivery| Url::parse(delivery.mirror_url.as_deref()?).ok());
        let of_page = Self {
            base: page.url.as_deref().and_then(|url| Url::parse(url).ok()),
            encoding: delivery.and_then(|delivery| Encoding::for_label(delivery.charset?.as_bytes())),
            rewriter: delivery.map(|delivery| delivery.rewriter).unwrap_or_default(),
            has_note: page.url_from == Some(UrlFrom::Note),
            may_have_files_folder: html.is_some() && mirror_url.is_none() && page.url_from != Some(UrlFrom::Envelope),
            ..Self::default()
        };
        // Browsers ignore a base such as `javascript:;`.
        let can_be_base = |url: &Url| !url.cannot_be_a_base() && !matches!(url.scheme(), "javascript" | "data");
        match base.and_then(|base| Url::parse(&of_page.resolve(base)).ok()).filter(can_be_base) {
            Some(base) => Self { base: Some(base), ..of_page },
            None => {
                let entries = delivery.iter().flat_map(|it| &it.mirror_files).filter_map(|it| it.split_once(' '));
                let files = entries.filter_map(|(url, file)| Some((file.to_owned(), Url::parse(url).ok()?)));
                Self { mirror_url, mirror_files: files.collect(), ..of_page }
            }
        }
    }

    /// The bytes that resolving an address copies besides its own. A caller must bound their sum, since a long base
    /// could multiply a small page into gigabytes.
    pub fn cost_of(&self, url: &str) -> usize {
        let base = || self.listed(url).or(self.base.as_ref());
        is_relative(url).then(base).flatten().map_or(0, |base| base.as_str().len())
    }

    /// Whether the address of a picture, a script or a frame names a browser's local copy, whose origin is unknown.
    pub fn is_local_copy(&self, url: &str) -> bool {
        self.may_have_files_folder && is_relative(url) && is_in_files_folder(url)
    }

    /// The absolute address. A relative one stays as written if the page's own is unknown.
    pub fn resolve<'a>(&self, url: &'a str) -> Cow<'a, str> {
        let mut url = Cow::Borrowed(url);
        // Browsers ignore these anywhere in a URL.
        if url.contains(['\t', '\n']) {
            url.to_mut().retain(|c| !matches!(c, '\t' | '\n'));
        }
        if self.rewriter == Rewriter::Wayback {
            wayback::restore(&mut url);
        }
        let resolved = if is_relative(&url) { self.join(&url) } else { normalized(&url, self.encoding) };
        let url = resolved.map_or(url, Cow::Owned);
        without_password(&url).map_or(url, Cow::Owned)
    }

    /// Like [`resolve`](Self::resolve), but a [local copy](Self::is_local_copy) stays as written.
    pub fn resolve_resource<'a>(&self, url: &'a str) -> Cow<'a, str> {
        if self.is_local_copy(url) { url.into() } else { self.resolve(url) }
    }

    /// Resolves links in place. Their passwords are left for redaction, which also blanks their repeats.
    pub(crate) fn resolve_links(&self, links: &mut [Link<'_>], limits: &Limits) -> Result<(), Fault> {
        let mut cost = 0;
        for link in links {
            let resolved = if is_relative(&link.url) {
                cost += self.listed(&link.url).or(self.base.as_ref()).map_or(0, |base| base.as_str().len());
                if cost > limits.page_bytes {
                    return Err(limits.page_too_large());
                }
                self.join(&link.url)
            } else {
                normalized(&link.url, self.encoding)
            };
            if let Some(url) = resolved {
                link.url = Cow::Owned(url);
            }
        }
        Ok(())
    }

    #[inline]
    fn listed(&self, relative: &str) -> Option<&Url> {
        if self.mirror_files.is_empty() { None } else { self.mirror_files.get(mirror::file_of(relative)?) }
    }

    fn join(&self, relative: &str) -> Option<String> {
        if let Some(listed) = self.listed(relative) {
            return join(listed, relative.find('#').map_or("", |at| &relative[at..]), None);
        }
        if self.has_note && self.is_local_copy(relative) {
            return None;
        }
        let is_by_httrack = self.rewriter == Rewriter::Httrack;
        let to_file = self.mirror_url.as_ref().and_then(|file| mirror::join(file, relative, is_by_httrack));
        to_file.map(String::from).or_else(|| join(self.base.as_ref()?, relative, self.encoding))
    }
}

/// Redaction reads the HTML as written, and so misses a password behind a character reference or with a space in it.
fn without_password(url: &str) -> Option<String> {
    let mut url = Url::parse(Some(url).filter(|url| url.contains('@') && crate::host(url).is_some())?).ok()?;
    url.password()?;
    url.set_password(None).and(url.set_username("")).ok()?;
    Some(url.into())
}

fn is_in_files_folder(relative: &str) -> bool {
    let folder = relative.strip_prefix("./").unwrap_or(relative).split_once('/').map_or("", |(folder, _)| folder);
    !folder.is_empty() && !folder.contains(['?', '#']) && FILES_SUFFIXES.split(' ').any(|end| folder.ends_with(end))
}

impl Page<'_> {
    /// Normalises the links of a text dump, which are all absolute.
    pub(crate) fn normalize_links(&mut self) {
        for link in &mut self.links {
            if let Some(normal) = normalized(&link.url, None) {
                link.url = Cow::Owned(normal);
            }
        }
    }

    /// Resolves the links of a page that has no HTML against its address.
    pub(crate) fn resolve_links(&mut self, limits: &Limits) -> Result<(), Fault> {
        Resolver::new(self, None, None).resolve_links(&mut self.links, limits)
    }
}
