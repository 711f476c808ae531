//! The one route from a tool call to the gate, and from the gate's result to the reply.

use std::{
    io::Write,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::{
    Server,
    client::Client,
    forms::{Asked, FormAnswer},
    order::CallNumber,
    progress::ProgressReports,
    response::{ProtocolError, Recipient, Response, response},
};
use crate::{
    approval::POLL,
    error::{Cause, Code, Error, Result},
    gate::{Caller, Progress, Question},
    hint::Hint,
    monitor::Monitor,
    sys::signals::{self, SignalGuard},
    tool::{Call, Malformed, Output, Tool},
};

/// A `tools/call` request.
pub(super) struct ToolCall {
    pub(super) id: Value,
    pub(super) call: Result<Call, Malformed>,
    pub(super) client: Arc<Client>,
    pub(super) received: Timestamp,
    pub(super) bytes: usize,
    pub(super) form_answer: Option<FormAnswer>,
    pub(super) progress: ProgressReports,
    pub(super) status: Status,
}

/// What other threads tell a call.
#[derive(Default)]
pub(super) struct Status {
    /// Why it is to give up.
    stop: OnceLock<Error>,
    /// The client cancelled it, and must get no reply.
    pub(super) is_withdrawn: AtomicBool,
    /// Later calls have gone ahead on a guess of where its paths lead. It must not act until the guess is checked.
    pub(super) is_place_guessed: AtomicBool,
}

/// The right to take a call further. It moves between the lists of waiting calls and the threads.
pub(super) struct Job {
    pub(super) call: Arc<ToolCall>,
    pub(super) number: CallNumber,
    pub(super) takes_batch_lock: bool,
    recipient: Recipient,
    question: Option<(Box<Question>, Asked)>,
    /// Held from the start of the call to its end, so that a signal lets it roll back or stop its approver.
    signals: Option<SignalGuard>,
}

pub(super) enum Outcome {
    Asking(Job),
    /// `keeps_place` if the reply is a form, after which the host is to repeat the call.
    Ended {
        line: Option<String>,
        keeps_place: Option<Instant>,
    },
}

impl ToolCall {
    pub(super) fn is_single(&self) -> bool {
        matches!(self.call, Ok(Call::MoveFile { .. } | Call::DeleteFile { .. }))
    }

    pub(super) fn repeats(&self, other: &Self) -> bool {
        // Paths compare as equal even if one ends in `/.`, which makes a link be followed.
        matches!((&self.call, &other.call), (Ok(one), Ok(other)) if one == other && format!("{one:?}") == format!("{other:?}"))
    }

    pub(super) fn stop(&self, error: Error) {
        let _ = self.status.stop.set(error);
    }
}

impl Job {
    pub(super) fn new(call: Arc<ToolCall>, recipient: Recipient) -> Self {
        let takes_batch_lock = matches!(call.call, Ok(Call::ApplyChanges { dry_run: false, .. }));
        Self { call, number: 0, takes_batch_lock, recipient, question: None, signals: None }
    }

    pub(super) fn has_begun(&self) -> bool {
        self.question.is_some()
    }
}

impl Server {
    /// Takes a call as far as it can go without waiting for a person.
    pub(super) fn advance(&self, mut job: Job) -> Outcome {
        job.signals.get_or_insert_with(SignalGuard::hold);
        let monitor = CallMonitor { server: self, call: &job.call, may_act: true };
        let ToolCall { call, client, received, status, .. } = &*job.call;
        let caller = Caller { requester: &client.requester, approver: None, monitor: &monitor };
        let (question, asked) = match job.question.take() {
            Some(waited) => waited,
            None => {
                // The gate only logs a call that it is given as an error.
                let stop = status.stop.get().cloned().or_else(|| signals::was_signalled().then(Error::cancelled));
                let stopped =
                    stop.zip(call.as_ref().ok()).map(|(error, call)| Malformed { tool: Some(call.tool()), error });
                let mut question = match self.gate.begin(stopped.as_ref().map_or(call.as_ref(), Err), caller, *received)
                {
                    Progress::Asking(question) => question,
                    Progress::Done(result) => return end(self.reply(&job.call, result), job, None),
                };
                let asked = self.ask_host(&job.call, &question);
                if self.is_answer_awaited(&job.call, &mut question, &asked) {
                    job.question = Some((question, asked));
                    return Outcome::Asking(job);
                }
                (question, asked)
            }
        };
        let wait = question.approval_wait();
        let call = call.as_ref().map_err(|malformed| malformed.error.clone());
        match (call.and_then(|call| self.gate.finish(call, *question, caller)), asked) {
            (Err(error), Asked::InReply(form)) if error.code == Code::ApprovalPending => end(Ok(form), job, Some(wait)),
            (result, _) => end(self.reply(&job.call, result), job, None),
        }
    }

    /// Logs and answers calls that are not to run.
    pub(super) fn refuse(&self, jobs: impl IntoIterator<Item = Job>) {
        for job in jobs {
            if let Outcome::Ended { line, .. } = self.advance(job) {
                self.schedule().send(line);
            }
        }
    }

    /// Whether a call that is asking should go on waiting.
    pub(super) fn keeps_waiting(&self, job: &mut Job) -> bool {
        let Some((question, asked)) = &mut job.question else { return false };
        let is_awaited = self.is_answer_awaited(&job.call, question, asked);
        // A batch that ends without an answer will not act, and need not wait for one that is running.
        job.takes_batch_lock &= is_awaited || !(job.call.status.stop.get().is_some() || question.is_open());
        is_awaited
    }

    fn is_answer_awaited(&self, call: &ToolCall, question: &mut Question, asked: &Asked) -> bool {
        let monitor = CallMonitor { server: self, call, may_act: false };
        let awaits_form = match asked {
            Asked::InReply(_) => Some(false),
            Asked::InRequest => self.awaits_form(question, call.received, monitor.is_cancelled()),
            Asked::Not => None,
        };
        awaits_form.unwrap_or_else(|| question.keeps_waiting(&monitor))
    }

    fn reply(&self, call: &ToolCall, result: Result<Output>) -> Response {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct ToolResult {
            content: [Text; 1],
            /// A failure is text only: some clients check this against the output schema even then.
            #[serde(skip_serializing_if = "Option::is_none")]
            structured_content: Option<Output>,
            is_error: bool,
        }
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "text")]
        struct Text {
            text: String,
        }
        let (text, output) = match result {
            Ok(output) => (output.to_json(), Some(output)),
            Err(error) if matches!(call.call, Err(Malformed { tool: None, .. })) => {
                return Err(ProtocolError::invalid_params(error.message));
            }
            Err(mut error) => {
                // The gate knows only that the call was stopped, and not why.
                if let Some(reason) = call.status.stop.get().filter(|_| error.cause == Cause::Cancelled) {
                    error = reason.clone();
                }
                let needs_batch = |hint: &mut Hint| !hint.changes().is_empty() || *hint == Hint::NameEachFile;
                error.hint.take_if(|hint| needs_batch(hint) && !self.tools.contains(&Tool::ApplyChanges));
                (error.to_json(), None)
            }
        };
        let result = ToolResult { content: [Text { text }], is_error: output.is_none(), structured_content: output };
        Ok(call.client.result("complete", &result))
    }
}

fn end(reply: Response, job: Job, keeps_place_for: Option<Duration>) -> Outcome {
    let is_wanted = !job.call.status.is_withdrawn.load(SeqCst);
    Outcome::Ended {
        line: job.recipient.deliver(is_wanted.then(|| response(Some(&job.call.id), reply))),
        keeps_place: keeps_place_for.filter(|_| is_wanted).map(|wait| Instant::now() + wait),
    }
}

struct CallMonitor<'a> {
    server: &'a Server,
    call: &'a ToolCall,
    may_act: bool,
}

impl Monitor for CallMonitor<'_> {
    /// The gate asks this before it acts, so it is also where a call waits for the check of its place.
    fn is_cancelled(&self) -> bool {
        let status = &self.call.status;
        let is_stopped = || status.stop.get().is_some() || signals::was_signalled();
        while self.may_act && status.is_place_guessed.load(SeqCst) && !is_stopped() {
            std::thread::sleep(POLL);
        }
        is_stopped()
    }

    fn can_wait(&self) -> bool {
        !self.server.has_input_ended.load(SeqCst)
    }

    fn progress(&self, done: u64, total: u64) {
        self.call.progress.advance(done, total);
    }

    fn notice(&self, text: &str) {
        let _ = writeln!(std::io::stderr(), "fsgate: {text}");
    }
}
