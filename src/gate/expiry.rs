//! Drops kept data whose time has come, and logs that. No call waits for more than a moment of it.

use std::{fs, path::PathBuf, process::Command, sync::Arc, thread, time::Duration};

use jiff::Timestamp;

use super::{
    Gate,
    batch_lock::BATCH_LOCK,
    change::{self, keep},
    trash::describe_by_log,
};
use crate::{
    audit::{Log, Outcome, Record},
    error::{Error, OrCannot, Result},
    monitor::Monitor,
    state::State,
    sys,
    text::shown,
    tool::STEPS_SHOWN,
    trash::{Bucket, Store, Trash, TrashItem},
};

/// Held by the one process that is dropping expired data.
const LOCK: &str = "expiry.lock";

/// The extensions of a bucket whose removal has begun, and of one with items that could not be removed.
const EXPIRED: &str = "expired";
const STUCK: &str = "stuck";

/// A call drops this much itself, since that is quicker than starting something else to do it.
const QUICK_ENTRIES: u64 = 100;
const QUICK_BYTES: u64 = 16 << 20;

/// How long a store is left alone after its expiry did not finish, as when its drive is not there.
const RETRY: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub(super) struct Expiry {
    pub(super) state: State,
    pub(super) trash: Trash,
    pub(super) log: Arc<Log>,
    /// An `fsgate` that does long work in a process of its own, which outlives this one. Otherwise a thread does.
    pub(super) program: Option<PathBuf>,
}

impl Gate {
    /// Drops all expired data now, and returns why some of it stays. Calls see to this by themselves.
    pub fn expire(&self) -> Result<Vec<Error>> {
        self.expiry.run()
    }
}

impl Expiry {
    pub(super) fn start_if_due(&self, monitor: &dyn Monitor) -> Result<()> {
        let trash = &self.trash;
        let (is_due_elsewhere, due) = (!trash.due_reminders()?.is_empty(), trash.is_due_in_state_store(is_due)?);
        if !(is_due_elsewhere || due) {
            return Ok(());
        }
        let Some(lock) = self.state.try_lock(LOCK)? else { return Ok(()) };
        if !is_due_elsewhere && is_quick(&trash.state_store())? {
            self.expire(&trash.state_store(), false)?.iter().for_each(|error| monitor.notice(&error.message));
            return Ok(());
        }
        drop(lock);
        if !is_due_elsewhere && trash.has_reminder(&trash.state_store())? {
            return Ok(());
        }
        let process =
            self.program.as_ref().and_then(|program| sys::start_detached(Command::new(program).arg("expire")).ok());
        let expiry = self.clone();
        // The failures are in the log.
        let _ = thread::Builder::new().spawn(move || match process {
            Some(mut process) => drop(process.wait()),
            None => drop(expiry.run()),
        });
        Ok(())
    }

    fn run(&self) -> Result<Vec<Error>> {
        let (trash, _lock) = (&self.trash, self.state.lock(LOCK)?);
        let (store, start) = (trash.state_store(), Some(Timestamp::now()));
        let mut failures = self.expire(&store, true).unwrap_or_else(|error| vec![error]);
        for reminder in trash.due_reminders()? {
            if let Some(store) = reminder.store.as_ref().filter(|store| !store.is_in_state_folder()) {
                failures
                    .extend(store.open().and_then(|_| self.expire(store, true)).unwrap_or_else(|error| vec![error]));
                let is_done =
                    store.open().and_then(|_| store.buckets()).is_ok_and(|left| !left.iter().any(Bucket::has_expired));
                if !is_done {
                    trash.remind(store, Timestamp::now() + RETRY);
                }
            }
            fs::remove_file(&reminder.file).or_cannot("remove", &reminder.file)?;
        }
        // What this left, such as a bucket that a stuck journal holds, must not start it again at every call.
        let is_left = |bucket: &Bucket| is_due(bucket) && bucket.expires() <= start;
        if store.buckets().is_ok_and(|buckets| buckets.iter().any(is_left)) && !trash.has_reminder(&store)? {
            trash.remind(&store, Timestamp::now() + RETRY);
        }
        Ok(failures)
    }

    /// Items that stay get a bucket that is not due any more, so that they are reported only once.
    fn expire(&self, store: &Store, may_wait: bool) -> Result<Vec<Error>> {
        self.withdraw(store, may_wait)?;
        let (buckets, mut failures) = (store.buckets()?, Vec::new());
        let marked =
            |mark: &'static str| buckets.iter().filter(move |bucket| bucket.dir.extension() == Some(mark.as_ref()));
        // One with no items gives a purge nothing to pick.
        marked(STUCK).for_each(Bucket::remove_if_empty);
        for bucket in marked(EXPIRED) {
            let place = bucket.dir.with_extension(STUCK);
            let stuck = self.drop_and_log(
                bucket.items()?,
                "their time ran out",
                &format!("it has expired, and stays in {}", shown(&place)),
            );
            keep::remove_bucket(bucket);
            if bucket.dir.exists() {
                fs::rename(&bucket.dir, &place).or_cannot("rename", &bucket.dir)?;
            }
            failures.extend(stuck);
        }
        Ok(failures)
    }

    /// Renames the expired buckets, so that nothing is restored from them while they are being removed.
    fn withdraw(&self, store: &Store, may_wait: bool) -> Result<()> {
        // Read before the lock is taken, so that a drive that hangs does not hold up every batch.
        let mut due = store.buckets()?;
        due.retain(|bucket| bucket.has_expired() && bucket.dir.extension().is_none());
        if due.is_empty() {
            return Ok(());
        }
        // An undo or a restore that is under way may be reading them.
        let lock = if may_wait { Some(self.state.lock(BATCH_LOCK)?) } else { self.state.try_lock(BATCH_LOCK)? };
        let Some(_lock) = lock else { return Ok(()) };
        let unfinished = change::unfinished(&self.state)?;
        for bucket in due.iter().filter(|bucket| bucket.dir.exists()) {
            // The rollback of an unfinished change needs its items where they are.
            if unfinished.is_empty() || !bucket.holds_any_of(&unfinished)? {
                fs::rename(&bucket.dir, bucket.dir.with_extension(EXPIRED)).or_cannot("rename", &bucket.dir)?;
            }
        }
        Ok(())
    }

    /// Makes room in a store by dropping what git has, build output and in-between versions.
    pub(super) fn prune(&self, store: &Store, max: u64) -> Result<Vec<Error>> {
        let (mut items, unfinished) = (store.surplus(max)?, change::unfinished(&self.state)?);
        items.retain(|item| !unfinished.contains(&item.call));
        Ok(self.drop_and_log(
            items,
            "the trash needed room, and each is in git, is build output, or has an older and a newer version kept",
            "it stays",
        ))
    }

    /// The call that kept the items has recorded that they would go, so they go even if the log is full now. Their
    /// line is then written afterwards, in the room that they left.
    fn drop_and_log(&self, mut items: Vec<TrashItem>, why: &str, if_stuck: &str) -> Vec<Error> {
        if items.is_empty() {
            return Vec::new();
        }
        describe_by_log(&self.log, &mut items);
        let record = Record::of_expiry(&items, why);
        let is_recorded = self.log.record(&record).is_ok();
        let stuck = keep::drop_items(&self.trash, items.iter().map(|item| item.data.as_path()));
        let stuck: Vec<_> = stuck.into_iter().map(|error| error.and(if_stuck)).collect();
        let outcome = stuck.first().map_or(Outcome::Ok, |error| Outcome::Failed(error.code));
        let message = stuck.iter().take(STEPS_SHOWN).fold(why.to_owned(), |all, error| format!("{all}; {error}"));
        let _ = if is_recorded {
            self.log.outcome(&record.id, outcome, Some(&message))
        } else {
            self.log.record(&Record { outcome: Some(outcome), message: Some(message), ..record })
        };
        stuck
    }
}

fn is_due(bucket: &Bucket) -> bool {
    bucket.has_expired() && bucket.dir.extension() != Some(STUCK.as_ref())
}

fn is_quick(store: &Store) -> Result<bool> {
    let (mut entries, mut bytes) = (0, 0u64);
    for bucket in store.buckets()?.into_iter().filter(is_due) {
        if !bucket.has_at_most(QUICK_ENTRIES as usize) {
            return Ok(false);
        }
        for item in bucket.items()? {
            (entries, bytes) = (entries + item.entries, bytes.saturating_add(item.bytes));
        }
    }
    Ok(entries <= QUICK_ENTRIES && bytes <= QUICK_BYTES)
}
