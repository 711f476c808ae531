//! What several requests come to, for a person who answers them together.

use std::fmt;

use super::{GitCounts, Request};
use crate::{Summary, text::counted};

/// Its `Display` is a sentence: "3 requests ask to delete 5 items (2.0 KiB)".
#[derive(Default)]
pub(crate) struct Total {
    requests: u64,
    summary: Summary,
    pub(crate) git: Option<GitCounts>,
    permanent: u64,
    commands: u64,
}

impl Total {
    pub(crate) fn of(requests: &[Request]) -> Self {
        let mut total = Self::default();
        for request in requests {
            total.requests += 1;
            total.permanent += u64::from(!request.reversible);
            total.commands += u64::from(request.command.is_some());
            let (sum, part) = (&mut total.summary, &request.summary);
            add([
                (&mut sum.made_dirs, part.made_dirs),
                (&mut sum.moved, part.moved),
                (&mut sum.replaced, part.replaced),
                (&mut sum.deleted, part.deleted),
                (&mut sum.restored, part.restored),
                (&mut sum.bytes_moved, part.bytes_moved),
                (&mut sum.bytes_deleted, part.bytes_deleted),
            ]);
            let Some(part) = request.git else { continue };
            let sum = total.git.get_or_insert_default();
            add([
                (&mut sum.modified, part.modified),
                (&mut sum.untracked, part.untracked),
                (&mut sum.none, part.none),
                (&mut sum.with_repository, part.with_repository),
                (&mut sum.ignored, part.ignored),
                (&mut sum.committed, part.committed),
                (&mut sum.build_output, part.build_output),
            ]);
        }
        total
    }

    pub(crate) fn is_reversible(&self) -> bool {
        self.permanent == 0
    }

    /// Whether it can be undone, and what the sums leave out.
    pub(crate) fn note(&self) -> String {
        let undo = match self.permanent {
            0 => "All of it can be undone.".into(),
            all if all == self.requests => "Permanent: each of them loses something for good.".into(),
            some => {
                format!("Permanent in part: {} something for good.", counted(some, "of them loses", "of them lose"))
            }
        };
        let more = " A yes to a command also covers what else it goes on to do for the same reason.";
        undo + if self.commands > 0 { more } else { "" }
    }
}

fn add<const N: usize>(pairs: [(&mut u64, u64); N]) {
    pairs.into_iter().for_each(|(sum, part)| *sum = sum.saturating_add(part));
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", counted(self.requests, "request asks", "requests ask"), self.summary)
    }
}
