//! The lines of HTTrack's list of responses.

use chrono::{NaiveTime, Timelike};
use pagelake_parse::{Exchange, Micros, parse_time};
use percent_encoding::percent_decode_str;

use crate::containers::headers::markup_of;

/// Whether a file that starts with `head` is a list.
pub(in crate::containers) fn is_list(head: &[u8]) -> bool {
    head.starts_with(b"date\tsize'/'remotesize\t")
}

/// What a list says of one address.
pub(super) struct Line<'a> {
    /// From 1, counting the heading.
    pub(super) number: usize,
    pub(super) status: u16,
    pub(super) url: &'a str,
    time_of_day: &'a str,
    sizes: &'a str,
    flags: &'a str,
    media_type: &'a str,
    /// `etag:` and the `ETag`, or else `date:` and the `Last-Modified`, or else `date:` and the `Date`.
    validator: &'a str,
    local_file: &'a str,
}

/// The lines that are complete and have an HTTP status.
pub(super) fn lines(list: &str) -> impl Iterator<Item = Line<'_>> {
    list.split_inclusive('\n').zip(1..).filter(|(line, _)| line.ends_with('\n')).filter_map(|(line, number)| {
        let mut fields = line.trim_end_matches(['\r', '\n']).split('\t');
        let [time_of_day, sizes, flags, status, _, media_type, validator, url, local_file] =
            std::array::from_fn(|_| fields.next().unwrap_or_default());
        let status = status.parse().ok().filter(|status| (100..1000).contains(status) && url.contains("://"))?;
        Some(Line { number, status, url, time_of_day, sizes, flags, media_type, validator, local_file })
    })
}

impl Line<'_> {
    /// Whether the server was asked. HTTrack also lists what it took from its cache, with neither the flag `U` (a
    /// conditional request) nor `M` (a new response), and the errors that it only remembered, without a type.
    pub(super) fn was_requested(&self) -> bool {
        self.flags.contains(['U', 'M']) && !(self.media_type.is_empty() && self.validator.is_empty())
    }

    pub(super) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the response is a page of the mirror. That page has the fetch.
    pub(super) fn has_page(&self) -> bool {
        self.is_success() && self.may_be_html() && !self.sizes.starts_with("0/") && !self.local_file.is_empty()
    }

    fn may_be_html(&self) -> bool {
        self.media_type.is_empty() || markup_of(self.media_type).is_some()
    }

    /// The cache keeps too few of the headers to call them the response's, and no method.
    pub(super) fn exchange(&self) -> Exchange {
        let mut exchange = Exchange { status: Some(self.status), ..Exchange::default() };
        exchange.set_content_type(self.media_type);
        exchange
    }

    /// When the response came, in seconds since midnight in HTTrack's time zone, which the cache does not name.
    pub(super) fn time_of_day(&self) -> Option<i64> {
        Some(NaiveTime::parse_from_str(self.time_of_day, "%T").ok()?.num_seconds_from_midnight().into())
    }

    /// The response's `Last-Modified` or `Date`.
    pub(super) fn date(&self) -> Option<Micros> {
        parse_time(&percent_decode_str(self.validator.strip_prefix("date:")?).decode_utf8().ok()?)
    }

    /// The `HOST/path` of its file. Until HTTrack knows a file's type, its name ends in `.N.delayed`.
    pub(super) fn file(&self) -> Option<String> {
        let host_folder = self.url.split('/').nth(2)?.replace(':', "_");
        let file = &self.local_file[self.local_file.rfind(&format!("{host_folder}/"))?..];
        let file = percent_decode_str(file).decode_utf8_lossy();
        match file.strip_suffix(".delayed") {
            Some(numbered) => Some(format!("{}.html", numbered.rsplit_once('.')?.0)),
            None => Some(file.into_owned()),
        }
    }
}
