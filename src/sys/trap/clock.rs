//! The clock by which the kernel stamps files. It moves in ticks of a few milliseconds, and so lags behind the true one.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// No file that is made from now on has an earlier time. It is in nanoseconds since 1970.
pub(crate) fn file_clock() -> i64 {
    read(ClockId::RealtimeCoarse)
}

/// No file that was made so far has a later time.
pub(crate) fn true_clock() -> i64 {
    read(ClockId::Realtime)
}

/// Waits until every new file gets a later time than `time`. That takes one tick at most, unless the clock was set back.
pub(crate) fn wait_for_tick_after(time: i64) {
    const LONGEST_TICK: i64 = 20_000_000;
    while (time - LONGEST_TICK..=time).contains(&file_clock()) {
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// How long ago a process started, given in the ticks since boot by which `/proc` tells it. It errs on the long side.
pub(super) fn age(started: u64) -> Duration {
    let started = Duration::from_nanos(started.saturating_mul(1_000_000_000 / rustix::param::clock_ticks_per_second()));
    Duration::from_nanos(read(ClockId::Boottime).unsigned_abs()).saturating_sub(started)
}

fn read(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}
