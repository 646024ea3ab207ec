//! A thread that unpacks streams into chunks.

use std::ops::ControlFlow;
use std::sync::Arc;

use pagelake_source::Entry;

use super::context::Context;
use super::opened::{Failure, Opened, Opener};
use super::streams::{Chunk, Item, Job, Running, Streams, Unpacked};

/// Members are handed over in chunks of this size, since waking a thread is costly: one by one, pages of 30 KB
/// take 5% longer.
const CHUNK_BYTES: usize = 256 << 10;
/// What the end of a stream counts for in the queue. It holds an open file.
const END_BYTES: usize = 64 << 10;

pub(super) fn run(context: &Context<'_>, streams: &Streams) {
    while let Some((Job { path, pipe, is_news }, running)) = streams.next_job() {
        let result = match pipe {
            Some(pipe) => unpack(context, pipe, &running),
            None if context.observer.should_stop() => Err(Failure::Stopped),
            None => Opened::open(context, &path, Opener::Streamer)
                .map_err(Failure::from)
                .and_then(|file| unpack(context, file, &running)),
        };
        let dump = result.as_ref().ok().and_then(|unpacked| unpacked.dump.as_ref());
        let bytes = END_BYTES + dump.map_or(0, size_of_item);
        running.send(Chunk::End { path, is_news, result }, bytes);
    }
}

fn unpack(context: &Context<'_>, opened: Opened, running: &Running<'_>) -> Result<Box<Unpacked>, Failure> {
    // The next member of a pipe may be long in coming.
    let chunk_bytes = if opened.bytes_left().is_some() { CHUNK_BYTES } else { 0 };
    let send = |items, bytes| running.send(Chunk::Members(Arc::clone(&opened.file), items), bytes);
    let (mut items, mut bytes, mut single_dump) = (Vec::new(), 0, None);
    let mut sink = |member: &str, entry: Entry<'_>| {
        let item = match entry {
            Entry::Dump { bytes, envelope, lines_above } => {
                Item::Dump { name: member.to_owned(), bytes: bytes.to_vec(), envelope, lines_above }
            }
            Entry::Skipped => Item::Skipped,
            Entry::FormReply => Item::FormReply,
            Entry::Fault(fault) => Item::Fault(member.to_owned(), fault),
        };
        if member.is_empty() && matches!(item, Item::Dump { .. }) {
            single_dump = Some(item);
            return ControlFlow::Continue(());
        }
        bytes += size_of_item(&item);
        items.push(item);
        let is_wanted = bytes < chunk_bytes || send(std::mem::take(&mut items), std::mem::take(&mut bytes));
        if is_wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let is_cancelled = || running.is_cancelled();
    let ended = opened.read(context, Some(&is_cancelled), &mut Vec::new(), &mut sink);
    if !items.is_empty() {
        send(items, bytes);
    }
    Ok(Box::new(Unpacked { opened, ended: ended?, dump: single_dump }))
}

fn size_of_item(item: &Item) -> usize {
    size_of::<Item>() + if let Item::Dump { bytes, name, .. } = item { bytes.len() + name.len() } else { 0 }
}
