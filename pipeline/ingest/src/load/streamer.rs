//! A thread that reads streams, and queues their records for the workers.

use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::sync::Arc;

use pagelake_parse::Envelope;
use pagelake_source::Record;

use super::context::LoadContext;
use super::read::{InputRead, ReadError};
use super::stream_queue::{RunningJob, StreamChunk, StreamEnd, StreamJob, StreamQueue};

/// Records are queued in chunks of this size, since waking a thread is costly: one by one, pages of 30 KB take 5% longer.
const CHUNK_BYTES: usize = 256 << 10;
/// The size that the end of a stream counts as in the queue. This bounds the number of inputs that are held open.
const END_BYTES: usize = 64 << 10;
/// How often an input that is replaced during its read is read again at once.
const MOST_REREADS: usize = 3;

pub(super) fn run(context: &LoadContext<'_>, streams: &StreamQueue) {
    while let Some((StreamJob { input, live, is_recent }, running)) = streams.next_job() {
        let open_and_stream = || {
            if context.observer.should_stop() {
                return Err(ReadError::Stopped);
            }
            stream(context, InputRead::open(context, &*input, true)?, &running)
        };
        let mut result = live.map_or_else(open_and_stream, |read| stream(context, read, &running));
        for _ in 0..MOST_REREADS {
            if matches!(&result, Err(ReadError::Io(error)) if error.kind() == ErrorKind::StaleNetworkFileHandle) {
                result = open_and_stream();
            }
        }
        let bytes = END_BYTES
            + result.iter().flat_map(|end| &end.only_dump).map(|(_, dump)| size_of_record(dump)).sum::<usize>();
        running.send(StreamChunk::End { name: input.name().into(), is_recent, result }, bytes);
    }
}

fn stream(
    context: &LoadContext<'_>,
    mut read: InputRead,
    running: &RunningJob<'_>,
) -> Result<Box<StreamEnd>, ReadError> {
    // The next record of a live stream may take long to come, so each is sent at once.
    let (input, chunk_bytes) = (Arc::clone(&read.in_flight), if read.bytes.is_some() { CHUNK_BYTES } else { 0 });
    let send = |records, bytes| running.send(StreamChunk::Records(Arc::clone(&input), records), bytes);
    let (mut records, mut bytes, mut only_dump) = (Vec::new(), 0, None);
    let checkpoint = read.read(context, Some(&|| running.is_cancelled()), &mut |place, record| {
        if place.member.is_empty() && only_dump.is_none() && matches!(record, Record::Dump { .. }) {
            only_dump = Some((place, record.into_owned()));
            return ControlFlow::Continue(());
        }
        bytes += place.member.len() + size_of_record(&record);
        records.push((place, record.into_owned()));
        let is_wanted = bytes < chunk_bytes || send(std::mem::take(&mut records), std::mem::take(&mut bytes));
        if is_wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    if !records.is_empty() {
        send(records, bytes);
    }
    Ok(Box::new(StreamEnd { read, checkpoint: checkpoint?, only_dump }))
}

fn size_of_record(record: &Record<'_>) -> usize {
    let size_of_envelope = |envelope: &Envelope| {
        let headers = envelope.exchange.iter().flat_map(|exchange| exchange.headers.iter().flatten());
        envelope.url.as_ref().map_or(0, String::len)
            + headers.map(|header| size_of_val(&header) + header.0.len() + header.1.len()).sum::<usize>()
    };
    size_of::<Record<'_>>()
        + match record {
            Record::Dump { bytes, envelope, .. } => bytes.len() + size_of_envelope(envelope),
            Record::Fetch(envelope, _) => size_of_envelope(envelope),
            Record::Skipped(_) | Record::Fault(_) => 0,
        }
}
