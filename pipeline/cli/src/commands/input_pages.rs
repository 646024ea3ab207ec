//! The pages of some input files, without a lake.

use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use pagelake_extractor::{Redaction, without_secrets};
use pagelake_parse::{Content, Dump, Envelope, Fault, Page};
use pagelake_session::printable;
use pagelake_source::{Body, InputList, OpenOptions, ReadControl, Record, Source, shown_address};

use super::ingest::describe_fault;
use super::sources::Sources;
use crate::config::Config;
use crate::exit::failure;

/// Reads pages as `ingest` would.
pub(super) fn for_each_input_page(
    paths: &[PathBuf],
    config: &Config,
    take: &mut dyn FnMut(&Page<'_>) -> ControlFlow<()>,
    reject: &mut dyn FnMut(String),
) -> Result<()> {
    let sources = Sources::new(paths, InputList::default(), config.filter(&[], &[])?, config)?;
    let cannot_read =
        |name: &str, error: &io::Error| format!("cannot read {}: {error}", without_secrets(&shown_address(name)));
    if let Some(cause) = sources.unreachable.first() {
        return Err(failure(without_secrets(cause), "check the path"));
    }
    let (limits, redaction) = (config.limits(), Redaction::new(config.ingesting().redact));
    let mut read = |bytes: &[u8], envelope: Envelope| -> Result<ControlFlow<()>, Fault> {
        let dump = Dump::decode(bytes, envelope)?;
        if dump.content() != Content::Page {
            return Ok(ControlFlow::Continue(()));
        }
        let mut page = dump.parse(&limits, &config.extractors.sites)?;
        redaction.apply(&mut page);
        Ok(take(&page))
    };
    let mut flow = ControlFlow::Continue(());
    for input in sources.list()? {
        let name = printable(input.name());
        let mut sink = |member: &str, record: Record<'_>| {
            let result = match record {
                Record::Dump { bytes, envelope, lines_above } => {
                    read(&bytes, envelope).map_err(|it| it.below(lines_above))
                }
                Record::Fault(fault) | Record::Fetch(_, Body::Fault(fault)) => Err(fault),
                Record::Skipped(_) | Record::Fetch(..) => Ok(flow),
            };
            match result {
                Ok(next) => flow = next,
                Err(fault) => reject(describe_fault(&format!("{name}{member}"), &fault)),
            }
            flow
        };
        let options = OpenOptions {
            previous: None,
            max_skipped_records: 0,
            may_block: true,
            should_stop: &|| false,
            limits,
            find_by_identity: &|_| None,
        };
        let control = ReadControl { should_stop: &|| false, before_expanding: &|| {}, progress: &|_| {} };
        match input.open(&options).and_then(|mut open| open.reader.read(&control, &mut sink)) {
            Ok(read) if read.recheck_at.is_some() => reject(format!("{name}: its last record is still being written")),
            Ok(_) => {}
            Err(error) => reject(cannot_read(&name, &error)),
        }
        if flow.is_break() {
            break;
        }
    }
    Ok(())
}
