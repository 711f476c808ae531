//! Holds Ctrl-C, `SIGTERM` and `SIGHUP` off while a change is under way, so that it is rolled back and not cut short.

use std::{
    fs::File,
    io::Read,
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use super::lock;
use signal_hook::{consts, flag};

struct Signals {
    /// While set, a signal ends the process as usual.
    is_idle: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
    holders: Mutex<usize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { is_idle: Arc::new(true.into()), received: Arc::default(), holders: Mutex::new(0) };
    // Where it cannot be known, `SIGHUP` is left alone, as it is the one that `nohup` sets to be ignored.
    let ignored = ignored_signals().unwrap_or(bit(consts::SIGHUP));
    for signal in
        [consts::SIGINT, consts::SIGTERM, consts::SIGHUP].into_iter().filter(|&signal| ignored & bit(signal) == 0)
    {
        // Should this fail, the signal kills as usual, and the journal covers that.
        let _ = flag::register_conditional_default(signal, Arc::clone(&signals.is_idle))
            .and_then(|_| flag::register_usize(signal, Arc::clone(&signals.received), signal as usize));
    }
    signals
});

/// The signals that the process was told to ignore, which a handler would undo. Only Linux tells them to safe code.
pub(super) fn ignored_signals() -> Option<u128> {
    // The file tells no size, so without room at hand it would be read in eight pieces.
    let mut status = Vec::with_capacity(4 << 10);
    File::open("/proc/self/status").ok()?.read_to_end(&mut status).ok()?;
    let status = String::from_utf8_lossy(&status);
    u128::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
}

pub(super) fn bit(signal: i32) -> u128 {
    1 << (signal - 1)
}

/// Whether a signal has come while a [`SignalGuard`] was held.
pub(crate) fn was_signalled() -> bool {
    SIGNALS.received.load(SeqCst) != 0
}

/// Ends the process with the status that tells of the signal.
pub(crate) fn exit() -> ! {
    std::process::exit(128 + SIGNALS.received.load(SeqCst) as i32)
}

/// While one lives, a signal only sets a flag. The process then ends when the last is dropped.
pub(crate) struct SignalGuard(());

impl SignalGuard {
    pub(crate) fn hold() -> Self {
        let mut holders = lock(&SIGNALS.holders);
        *holders += 1;
        SIGNALS.is_idle.store(false, SeqCst);
        Self(())
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        let mut holders = lock(&SIGNALS.holders);
        *holders -= 1;
        if *holders == 0 {
            SIGNALS.is_idle.store(true, SeqCst);
            if was_signalled() {
                exit();
            }
        }
    }
}
