//! Asking a person. Every request goes into one queue, and every answer is stored there, wherever it was given.

mod answer;
mod binding;
mod folder;
mod format;
mod later;
mod layout;
mod presence;
mod preview;
mod priority;
mod program;
mod queue;
mod request;
mod store;
mod total;
mod unsaved;
mod wait;

#[cfg(feature = "cli")]
pub(crate) use answer::COMMAND_LINE;
pub use answer::{Delivery, Reply};
pub(crate) use binding::{Difference, Proposal};
pub(crate) use folder::Folder;
pub(crate) use format::{Answer, Binding, Offer, QueueFile, Stakes};
pub use later::UnusedAnswer;
pub(crate) use layout::{Section, SectionKind};
pub use queue::Pending;
pub(crate) use queue::{Claim, Queue, Submission};
pub use request::{Excerpt, FolderContents, Line, Request};
pub(crate) use total::Total;
pub use unsaved::GitCounts;
pub(crate) use unsaved::git_note;
pub use wait::Wait;
pub(crate) use wait::{Limits, OpenRequest, POLL};

/// Puts requests before a person.
///
/// The request is in the shared queue meanwhile, so `fsgate review` can answer it too. The first answer counts.
pub trait Approver: Send + Sync {
    /// Shows the request and returns the reply. An approver that waits should poll [`Wait::is_over`].
    fn ask(&self, request: &Request, wait: &Wait<'_>) -> Reply;
}

impl<F: Fn(&Request) -> Reply + Send + Sync> Approver for F {
    fn ask(&self, request: &Request, _: &Wait<'_>) -> Reply {
        self(request)
    }
}
