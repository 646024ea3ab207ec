//! `pagelake explore`.

use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Read, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use pagelake_extractor::{Redaction, RemovedSecrets, stored_address, without_secrets};
use pagelake_parse::{Content, Dump, Envelope, Exchange, Fault, Limits, Page, Site, fetch_as_json, host, page_as_json};
use pagelake_session::{printable, printable_json};
use pagelake_source::{Body, Fetched, Fetcher, Record, shown_address, unpack};

use super::ingest::describe_fault;
use crate::args::{Explore, Report};
use crate::config::Config;
use crate::exit::{Outcome, note, usage};
use crate::{progress, words};

/// The meta tags that are shown by name, above all the rest.
const LABELLED: [(&str, &str); 9] = [
    ("Open Graph title", "og:title"),
    ("Open Graph description", "og:description"),
    ("Open Graph URL", "og:url"),
    ("Open Graph image", "og:image"),
    ("X title", "twitter:title"),
    ("X description", "twitter:description"),
    ("X site", "twitter:site"),
    ("X card", "twitter:card"),
    ("X image", "twitter:image"),
];

struct Explorer<'a> {
    args: &'a Explore,
    limits: Limits,
    sites: &'a [&'static dyn Site],
    redaction: Redaction,
    fetcher: Fetcher,
    bar: ProgressBar,
    pages: usize,
    failures: usize,
}

pub(super) fn run(args: &Explore, config: &Config) -> Result<Outcome> {
    if args.targets.is_empty() && io::stdin().is_terminal() {
        return Err(usage("there is nothing to explore", "name a URL or a file, or pipe in a list of URLs"));
    }
    let targets = if args.targets.is_empty() { &[PathBuf::from("-")] } else { &args.targets[..] };
    let (fetcher, bar) = (Fetcher::new(config.fetching()), progress::bar("exploring", targets.len() as u64));
    let mut explorer = Explorer {
        args,
        limits: config.limits(),
        sites: &config.extractors.sites,
        redaction: Redaction::new(config.ingesting().redact),
        fetcher,
        bar,
        pages: 0,
        failures: 0,
    };
    for target in targets {
        match target.to_str().filter(|text| is_url(text) && !target.exists()) {
            Some(url) => explorer.url(url)?,
            None => explorer.file(target)?,
        }
    }
    Ok(match (explorer.pages, explorer.failures) {
        (_, 0) => Outcome::Done,
        (0, _) => Outcome::Failed,
        _ => Outcome::SomeRejected,
    })
}

fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, rest)| {
        !scheme.is_empty()
            && scheme.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !rest.contains(char::is_whitespace)
    })
}

/// The addresses in a list of them: one to a line, with `#` before a comment.
fn url_list(bytes: &[u8]) -> Option<Vec<String>> {
    let text = pagelake_parse::utf16_as_utf8(bytes).map_or_else(|| String::from_utf8_lossy(bytes), Into::into);
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut lines = lines.peekable();
    lines.peek().is_some_and(|first| is_url(first)).then(|| lines.map(str::to_owned).collect())
}

impl Explorer<'_> {
    fn fail(&mut self, message: &str) {
        self.failures += 1;
        self.bar.suspend(|| note(format_args!("error: {}", printable(&without_secrets(message)))));
    }

    fn url(&mut self, url: &str) -> Result<()> {
        let shown = without_secrets(&shown_address(url));
        self.bar.set_message(printable(&shown).into_owned());
        let Fetched { without_page, page } = self.fetcher.fetch(url);
        without_page.iter().try_for_each(|fetch| self.save_fetch(fetch))?;
        match page {
            Ok((bytes, envelope)) => self.dump(&shown, &bytes, envelope)?,
            Err(error) => self.fail(&format!("{shown}: {error}")),
        }
        self.bar.inc(1);
        Ok(())
    }

    fn file(&mut self, path: &Path) -> Result<()> {
        let (name, limits) = (words::path(path), self.limits);
        let input: io::Result<Box<dyn Read>> = if path == Path::new("-") {
            Ok(Box::new(io::stdin()))
        } else {
            File::open(path).map(|file| Box::new(file) as _)
        };
        let mut result = Ok(());
        let mut take = |member: &str, record: Record<'_>| {
            let source = format!("{name}{member}");
            result = match record {
                Record::Dump { bytes, envelope, .. } => match url_list(&bytes).filter(|_| member.is_empty()) {
                    Some(urls) => {
                        self.bar.inc_length(urls.len() as u64);
                        urls.iter().try_for_each(|url| self.url(url))
                    }
                    None => self.dump(&source, &bytes, envelope),
                },
                Record::Fault(fault) => self.reject(&source, &fault, &Envelope::default()),
                Record::Fetch(fetch, Body::Fault(fault)) => self.reject(&source, &fault, &fetch),
                Record::Fetch(fetch, _) => self.save_fetch(&fetch),
                Record::Skipped(_) => Ok(()),
            };
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        if let Err(error) = input.and_then(|mut input| unpack(&mut input, &limits, &mut take)) {
            // It may be an address that is mistyped.
            let name = shown_address(&name);
            self.fail(&format!("cannot read {name}: {error}; an address starts with https://"));
        }
        self.bar.inc(1);
        result
    }

    /// Reports a body that cannot be read, and keeps its `fetch`. One bad input does not stop the others.
    fn reject(&mut self, source: &str, fault: &Fault, fetch: &Envelope) -> Result<()> {
        self.fail(&describe_fault(source, fault));
        self.save_fetch(fetch)
    }

    /// With `--save`, writes a fetch that gave no page. One without an address or a status would not load.
    fn save_fetch(&self, fetch: &Envelope) -> Result<()> {
        let Some((folder, url)) = self.args.save.as_deref().zip(fetch.url.as_deref()) else { return Ok(()) };
        let exchange = self.redacted_exchange(fetch, &RemovedSecrets::default());
        let Some(exchange) = exchange.filter(|it| it.status.is_some()) else { return Ok(()) };
        let url = stored_address(url);
        let path = save(folder, &fetch_as_json(&url, fetch.captured_at, &exchange), "json", Some(&url))?;
        if self.args.format.is_none() {
            self.bar.suspend(|| writeln!(io::stdout(), "{}", words::path(&path)))?;
        }
        Ok(())
    }

    /// A fetch's exchange as the lake would keep it.
    fn redacted_exchange(&self, fetch: &Envelope, of_page: &RemovedSecrets) -> Option<Exchange> {
        Some(self.redaction.response(fetch.url.as_deref().unwrap_or_default(), fetch.exchange.as_deref()?, of_page))
    }

    fn dump(&mut self, source: &str, bytes: &[u8], envelope: Envelope) -> Result<()> {
        let fetch = envelope.of_fetch();
        let dump = match Dump::decode(bytes, envelope) {
            Ok(dump) if dump.content() == Content::Page => dump,
            Ok(dump) => return self.save_fetch(dump.envelope()),
            Err(fault) => return self.reject(source, &fault, &fetch),
        };
        let mut page = match dump.parse(&self.limits, self.sites) {
            Ok(page) => page,
            Err(fault) => return self.reject(source, &fault, dump.envelope()),
        };
        let unredacted = self.args.save.as_deref().map(|folder| (folder, page.clone()));
        let exchange = self.redacted_exchange(dump.envelope(), &self.redaction.apply(&mut page));
        let redact = |page: &mut Page<'_>| drop(self.redaction.apply(page));
        let file =
            unredacted.as_ref().map(|(folder, page)| (folder, dump.self_contained(page, exchange.as_ref(), redact)));
        let saved = match file {
            Some((folder, Some((text, extension)))) => Some(save(folder, &text, extension, page.url.as_deref())?),
            Some((_, None)) => {
                self.fail(&format!("{source}: its links need HTTrack's list of the mirror; ingest the archive itself"));
                return Ok(());
            }
            None => None,
        };
        self.pages += 1;
        let out = &mut io::stdout().lock();
        Ok(self.bar.suspend(|| match (self.args.format, saved) {
            (None, Some(path)) => writeln!(out, "{}", words::path(&path)),
            (Some(Report::Json), _) => writeln!(out, "{}", printable_json(&page_as_json(&page))),
            _ => write_text(out, &page),
        })?)
    }
}

/// Writes the dump under a hidden name and then renames it, so that no daemon sees half of it.
fn save(folder: &Path, text: &str, extension: &str, url: Option<&str>) -> Result<PathBuf> {
    let id = Dump::decode(text.as_bytes(), Envelope::default())?.id();
    let site = url.and_then(host).unwrap_or("page".into());
    let site: String = site
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || ".-".contains(*c))
        .skip_while(|&c| c == '.')
        .take(100)
        .collect();
    let path = folder.join(format!("{site}-{id}.{extension}"));
    let write = || {
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map_err(io::Error::from)
    };
    write().with_context(|| format!("cannot write {}", words::path(&path)))?;
    Ok(path)
}

fn write_text(out: &mut dyn Write, page: &Page<'_>) -> io::Result<()> {
    let captured_at = page.captured_at.map(words::time);
    let own = [
        ("URL", page.url.as_deref()),
        ("Title", page.title.as_deref()),
        ("Description", page.description()),
        ("Captured", captured_at.as_deref()),
    ];
    for (label, value) in own.into_iter().chain(LABELLED.map(|(label, key)| (label, page.meta_value(key)))) {
        if let Some(value) = value {
            writeln!(out, "{:24}{}", format!("{label}:"), printable(value))?;
        }
    }
    writeln!(out, "\n{}", words::count(page.meta.len(), "meta tag"))?;
    for meta in &page.meta {
        writeln!(
            out,
            "  {:30}  {}",
            printable(meta.key.as_deref().unwrap_or("?")),
            printable(meta.value.as_deref().unwrap_or_default())
        )?;
    }
    writeln!(out, "\n{}", words::count(page.links.len(), "link"))?;
    for link in &page.links {
        writeln!(out, "  {:30}  {}", printable(&link.text), printable(&link.url))?;
    }
    writeln!(out)
}
