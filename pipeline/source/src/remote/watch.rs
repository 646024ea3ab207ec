//! Following buckets, by listing them again and again.

use std::collections::HashSet;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use tokio::time::timeout;

use super::address::{Address, Addresses};
use super::error::FailureKind;
use super::listing::{Listing, page};
use super::service::RemoteSettings;
use super::shared::Shared;
use super::version::hash;
use super::wait::wait;
use crate::folder::Filter;
use crate::{Input, InputQueue, SourceContext, Unavailable, Watch, WatchCounters};

/// Nothing stops the first check of a prefix, so a server that takes longer is left to the polls.
const LONGEST_CHECK: Duration = Duration::from_secs(5);

/// Prefixes of buckets that `pagelake watch` polls, beside another watch whose queue they share.
pub struct BucketWatch<W> {
    other: W,
    /// Each with whether its last listing succeeded.
    prefixes: Vec<(Address, AtomicBool)>,
    filter: Filter,
    interval: Duration,
    orders: Mutex<Orders>,
    has_orders: Condvar,
}

#[derive(Default)]
struct Orders {
    /// How many have been asked for.
    rescans: u64,
    stop: bool,
}

impl<W: Watch> BucketWatch<W> {
    /// Fails if a prefix cannot be listed, unless that may pass and the lake `has_read` an input under that name.
    pub fn new(
        other: W,
        prefixes: &[String],
        filter: Filter,
        interval: Duration,
        settings: RemoteSettings,
        has_read: &dyn Fn(&str) -> bool,
    ) -> Result<Self, Unavailable> {
        let mut addresses = Addresses::new(settings);
        let check = |text: &String| {
            let cannot_list = format!("list {text}");
            let address = addresses.parse(text).map_err(|failure| failure.during(&cannot_list))?;
            let quick_page = async { timeout(LONGEST_CHECK, page(&address, 1, None)).await.ok().transpose() };
            match wait(quick_page, &|| false) {
                Err(failure) if !(failure.is_transient() && has_read(&address.name)) => {
                    Err(failure.during(cannot_list))
                }
                _ => Ok((address, true.into())),
            }
        };
        let prefixes = prefixes.iter().map(check).collect::<Result<_, _>>()?;
        Ok(Self { other, prefixes, filter, interval, orders: Mutex::default(), has_orders: Condvar::new() })
    }

    fn orders(&self) -> MutexGuard<'_, Orders> {
        self.orders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each prefix has a thread, so that one whose server is down delays no other.
    fn poll(&self, prefix: &Address, is_listable: &AtomicBool, context: &dyn SourceContext) {
        let (mut shared, mut reported, mut rescans) = (Shared::new(), HashSet::new(), 0);
        while !self.orders().stop {
            shared = shared.for_poll();
            // Each poll gives a service that has failed a new chance.
            prefix.service.note_success();
            match wait(Listing::of(prefix, &self.filter, &shared), &|| self.orders().stop) {
                Ok(listing) => {
                    if !is_listable.swap(true, Ordering::Relaxed) {
                        tracing::info!(prefix = &*prefix.name, "the bucket can be listed again");
                    }
                    let skipped = listing.skipped.iter().filter(|(name, _)| !reported.contains(&hash(name)));
                    skipped.for_each(|(name, reason)| context.report_skipped(name, reason));
                    reported = listing.skipped.iter().map(|(name, _)| hash(name)).collect();
                    self.queue_changes(&listing, context);
                }
                Err(failure) if failure.kind != FailureKind::Stopped && is_listable.swap(false, Ordering::Relaxed) => {
                    let (prefix, cause) = (&*prefix.name, &*failure.cause);
                    tracing::warn!(prefix, cause, "cannot list a bucket; its objects load once it can be");
                }
                Err(_) => {}
            }
            let is_idle = |orders: &mut Orders| orders.rescans == rescans && !orders.stop;
            let waited = self.has_orders.wait_timeout_while(self.orders(), self.interval, is_idle);
            rescans = waited.unwrap_or_else(PoisonError::into_inner).0.rescans;
        }
    }

    fn queue_changes(&self, listing: &Listing, context: &dyn SourceContext) {
        for object in &listing.objects {
            if !context.inputs().get(object.name()).is_some_and(|state| object.is_unchanged(state)) {
                let micros = object.listed().and_then(|listed| listed.modified_at?.try_into().ok()).unwrap_or(0);
                self.queue().push_found(Arc::clone(object) as _, UNIX_EPOCH + Duration::from_micros(micros), None);
            }
        }
        if let Err(error) = context.remove_checkpoints(listing.gone(context)) {
            // Loading fails in the same way, and logs that. The next poll tries again.
            tracing::debug!(%error, "cannot drop the rows of objects that are gone");
        }
    }
}

impl<W: Watch> Watch for BucketWatch<W> {
    fn queue(&self) -> &InputQueue {
        self.other.queue()
    }

    fn run(&self, context: &dyn SourceContext, counters: &WatchCounters) {
        std::thread::scope(|scope| {
            for (prefix, is_listable) in &self.prefixes {
                scope.spawn(move || self.poll(prefix, is_listable, context));
            }
            self.other.run(context, counters);
        });
    }

    fn rescan(&self) {
        self.orders().rescans += 1;
        self.has_orders.notify_all();
        self.other.rescan();
    }

    fn stop(&self) {
        self.orders().stop = true;
        self.has_orders.notify_all();
        self.other.stop();
    }

    fn clean_up(&self, context: &dyn SourceContext) -> io::Result<Duration> {
        self.other.clean_up(context)
    }

    fn locations(&self) -> Vec<(String, bool)> {
        let prefixes =
            self.prefixes.iter().map(|(it, is_listable)| (it.name.to_string(), is_listable.load(Ordering::Relaxed)));
        self.other.locations().into_iter().chain(prefixes).collect()
    }
}
