//! The pages of some input files, without a lake.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pagelake_extractor::{Redaction, without_secrets};
use pagelake_parse::{Dump, Envelope, Fault, Page};
use pagelake_source::{Callbacks, Entry, Input, Inputs, shown_address};

use super::ingest::describe_fault;
use crate::config::Config;
use crate::exit::failure;
use crate::words;

/// Reads pages as `ingest` would.
pub(super) fn for_each_input_page(
    paths: &[PathBuf],
    config: &Config,
    take: &mut dyn FnMut(&Page<'_>) -> ControlFlow<()>,
    reject: &mut dyn FnMut(String),
) -> Result<()> {
    let lake = config.lake.canonicalize().unwrap_or_else(|_| config.lake.clone());
    let inputs = Inputs::find(paths, config.filter(&[], &[])?, &lake);
    let cannot_read = |path: &Path, error: &io::Error| {
        format!("cannot read {}: {error}", without_secrets(&shown_address(&words::path(path))))
    };
    if let Some((path, error)) = inputs.unreachable.first() {
        return Err(failure(cannot_read(path, error), "check the path; `pagelake explore --save` fetches an address"));
    }
    let (limits, redaction) = (config.limits(), Redaction::new(config.engine().redact));
    let mut read = |bytes: &[u8], envelope: Envelope| -> Result<ControlFlow<()>, Fault> {
        let dump = Dump::decode(bytes, envelope)?;
        if !dump.is_page() {
            return Ok(ControlFlow::Continue(()));
        }
        let mut page = dump.parse(&limits, &config.extractors.sites)?;
        redaction.apply(&mut page);
        Ok(take(&page))
    };
    let mut flow = ControlFlow::Continue(());
    for path in &inputs.files {
        let mut sink = |member: &str, entry: Entry<'_>| {
            let result = match entry {
                Entry::Dump { bytes, envelope, lines_above } => {
                    read(bytes, envelope).map_err(|it| it.below(lines_above))
                }
                Entry::Fault(fault) => Err(fault),
                Entry::Skipped | Entry::FormReply => Ok(flow),
            };
            match result {
                Ok(next) => flow = next,
                Err(fault) => reject(describe_fault(&format!("{}{member}", words::path(path)), &fault)),
            }
            flow
        };
        let callbacks = Callbacks { may_grow: &|| false, should_stop: &|| false, before_expanding: &|| {} };
        let opened = Input::open(path, &inputs.selection);
        if let Err(error) = opened.and_then(|input| input.read(&limits, callbacks, &mut Vec::new(), &mut sink)) {
            reject(cannot_read(path, &error));
        }
        if flow.is_break() {
            break;
        }
    }
    Ok(())
}
