//! Answers that no call has used yet. They can be listed and withdrawn.

use std::fs;

use jiff::Timestamp;

use super::{Answer, Queue, Request, Stakes, format::QueueFile};
use crate::{
    audit::{Channel, Record},
    error::{OrCannot, Result},
};

/// A yes or a no that waits for its call to be repeated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnusedAnswer {
    /// What was asked, without its list of changes.
    pub request: Request,
    /// Whether it is a yes.
    pub approved: bool,
    /// Whether the yes is to be remembered, once its call uses it.
    pub remember: bool,
    /// When it expires.
    pub expires: Timestamp,
}

impl UnusedAnswer {
    /// What the person said, in a word or three.
    pub fn verdict(&self) -> &'static str {
        match (self.approved, self.remember) {
            (true, true) => "Approved and remembered",
            (true, false) => "Approved",
            (false, _) => "Denied",
        }
    }
}

impl Queue {
    /// Oldest first. One that cannot be read is left out, since no call can use it either.
    pub(crate) fn unused_answers(&self) -> Result<Vec<UnusedAnswer>> {
        let _lock = self.lock()?;
        let answered = self.ids()?.into_iter().filter(|id| !self.is_open(id) && !self.is_waiting(id));
        let mut unused: Vec<_> = answered.filter_map(|id| self.unused_answer(&id).ok()?).collect();
        unused.sort_by_key(|answer| answer.expires);
        Ok(unused)
    }

    pub(crate) fn unused_answer(&self, id: &str) -> Result<Option<UnusedAnswer>> {
        let Some((stored, Some(answer))) = self.unexpired(id)? else { return Ok(None) };
        let expires = answer.time.checked_add(stored.ttl).unwrap_or(Timestamp::MAX);
        let is_unused = !answer.used && !stored.is_for_program;
        let Answer { approved, remember, .. } = answer;
        Ok(is_unused.then_some(UnusedAnswer { request: stored.request, approved, remember, expires }))
    }

    /// Opens the request again. False if a call has used the answer, or it has expired.
    pub(crate) fn withdraw_answer(&self, id: &str, channel: Channel) -> Result<bool> {
        let lock = self.lock()?;
        let Some(UnusedAnswer { request, approved, .. }) = self.unused_answer(id)? else { return Ok(false) };
        let file = self.file(id, Answer::NAME);
        fs::remove_file(&file).or_cannot("remove", &file)?;
        self.advance_revision(&lock)?;
        let what = format!("the {} to: {}", if approved { "yes" } else { "no" }, request.gist());
        self.log.record(&Record::of_withdrawal(&request.requester, channel, &what)).map(|()| true)
    }

    /// Adds a file to an unanswered request. It only adds to what a reviewer can do, so a failure is ignored.
    pub(crate) fn attach<T: QueueFile>(&self, id: &str, content: &T) {
        if let Ok(_lock) = self.lock()
            && self.is_open(id)
        {
            let _ = self.write(id, content, None);
        }
    }

    /// A file that was attached to a request, with the request's stakes.
    pub(crate) fn attached<T: QueueFile>(&self, id: &str) -> Result<Option<(T, Stakes)>> {
        Ok(self.read(id)?.zip(self.read(id)?))
    }

    /// Whether a request has such a file. It is not read.
    pub(crate) fn has_attached<T: QueueFile>(&self, id: &str) -> bool {
        super::binding::is_id(id) && [T::NAME, Stakes::NAME].iter().all(|name| self.file(id, name).exists())
    }
}
