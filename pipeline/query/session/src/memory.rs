//! The memory limit of queries.

use std::fmt;

use datafusion::common::{Result, resources_err};
use datafusion::execution::memory_pool::{
    FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation, UnboundedMemoryPool,
};

/// One limit for all queries. It differs from DataFusion's fair pool in three ways.
///
/// Operators that can spill get only half of the limit. The merge that a sort runs in order to spill may exceed the
/// limit: it needs about as much memory again, and refusing it would leave no way to free any.
///
/// An operator that holds nothing may exceed its share, within the limit. It has nothing to spill, so a refusal would fail
/// the query whenever many operators make a share smaller than one batch.
///
/// A repartition is never refused. It would spill, and in DataFusion 55 that can deadlock the query
/// (apache/datafusion#24883). It only holds batches on their way between threads.
#[derive(Debug)]
pub(crate) struct QueryMemory {
    limit: usize,
    spilling: FairSpillPool,
    others: UnboundedMemoryPool,
}

impl QueryMemory {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, spilling: FairSpillPool::new(limit / 2), others: UnboundedMemoryPool::default() }
    }

    fn pool_of(&self, consumer: &MemoryConsumer) -> Option<&dyn MemoryPool> {
        let pool: &dyn MemoryPool = if consumer.can_spill() { &self.spilling } else { &self.others };
        (!consumer.name().starts_with("RepartitionExec")).then_some(pool)
    }
}

impl fmt::Display for QueryMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} bytes", self.reserved(), self.limit)
    }
}

impl MemoryPool for QueryMemory {
    fn name(&self) -> &str {
        "pagelake"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.pool_of(consumer).inspect(|pool| pool.register(consumer));
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.pool_of(consumer).inspect(|pool| pool.unregister(consumer));
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        self.pool_of(reservation.consumer()).inspect(|pool| pool.grow(reservation, bytes));
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        self.pool_of(reservation.consumer()).inspect(|pool| pool.shrink(reservation, bytes));
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        match self.pool_of(reservation.consumer()) {
            None => Ok(()),
            Some(pool) if reservation.consumer().name().starts_with("ExternalSorterMerge") => {
                pool.try_grow(reservation, bytes)
            }
            Some(_) if self.reserved() + bytes > self.limit => {
                resources_err!("{} needs {bytes} more than {self}", reservation.consumer().name())
            }
            Some(pool) if reservation.size() == 0 => {
                pool.grow(reservation, bytes);
                Ok(())
            }
            Some(pool) => pool.try_grow(reservation, bytes),
        }
    }

    fn reserved(&self) -> usize {
        self.spilling.reserved() + self.others.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}
