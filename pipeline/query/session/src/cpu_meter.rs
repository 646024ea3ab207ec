//! Measures the CPU time of a group of threads, from Linux's `/proc`.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The unit of the times in `/proc`, whatever the kernel's own clock rate.
const TICK: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(crate) struct CpuMeter(Mutex<Vec<Thread>>);

struct Thread {
    stat_file: PathBuf,
    /// Its CPU time at the first reading and at the latest, in ticks.
    readings: Option<(u32, u32)>,
}

impl CpuMeter {
    fn threads(&self) -> MutexGuard<'_, Vec<Thread>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add_this_thread(&self) {
        if let Ok(folder) = std::fs::read_link("/proc/thread-self") {
            self.threads().push(Thread { stat_file: Path::new("/proc").join(folder).join("stat"), readings: None });
        }
    }

    /// The CPU time that the threads have used since the first call. `None` on a system without `/proc`.
    pub(crate) fn since_first_reading(&self) -> Option<Duration> {
        let mut threads = self.threads();
        for thread in threads.iter_mut() {
            // A thread that has ended keeps its last reading.
            if let Some(now) = std::fs::read_to_string(&thread.stat_file).ok().as_deref().and_then(ticks) {
                thread.readings.get_or_insert((now, now)).1 = now;
            }
        }
        let used = threads.iter().filter_map(|thread| thread.readings).map(|(first, last)| last.saturating_sub(first));
        (!threads.is_empty()).then(|| TICK * used.fold(0, u32::saturating_add))
    }
}

/// The sum of `utime` and `stime`, the 12th and 13th fields after the thread's name.
fn ticks(stat: &str) -> Option<u32> {
    let mut times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(str::parse::<u32>);
    times.next()?.ok()?.checked_add(times.next()?.ok()?)
}
