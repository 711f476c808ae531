//! A `tools/call` request, and the response that it gets.

use std::sync::{Arc, OnceLock, atomic::AtomicBool};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::{
    client::Client,
    forms::Form,
    order::named_paths,
    progress::ProgressReports,
    response::{INVALID_PARAMS, ProtocolError, Response},
};
use crate::{
    error::{Cause, Error, Result},
    hint::Hint,
    tool::{Call, Malformed, Output, Tool},
};

/// All threads share this. The part that only one may hold is the call's `Execution`.
pub(super) struct ToolCall {
    pub(super) id: Value,
    pub(super) parsed: Result<Call, Malformed>,
    pub(super) client: Arc<Client>,
    pub(super) received: Timestamp,
    pub(super) bytes: usize,
    /// Under the stateless protocol, a call that is repeated brings back the form that it returned.
    pub(super) answered_form: Option<Form>,
    pub(super) progress: ProgressReports,
    /// Once this is set, the call gives up and ends in this error.
    pub(super) stop_reason: OnceLock<Error>,
    /// The client has cancelled the call, and must get no reply.
    pub(super) is_withdrawn: AtomicBool,
    /// Later calls have gone ahead on a guess of where its paths lead. It must not act until the guess is checked.
    pub(super) is_guessed: AtomicBool,
}

impl ToolCall {
    pub(super) fn repeats(&self, other: &Self) -> bool {
        // Two paths are equal even if only one ends in `/.`, which makes a link be followed.
        let spellings = |call| named_paths(call).into_iter().map(|(path, _)| path.into_owned().into_os_string());
        let (Ok(one), Ok(other)) = (&self.parsed, &other.parsed) else { return false };
        one == other && spellings(one).eq(spellings(other))
    }

    pub(super) fn stop(&self, reason: Error) {
        let _ = self.stop_reason.set(reason);
    }

    pub(super) fn response(&self, result: Result<Output>, offered: &[Tool]) -> Response {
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
            Err(error) if matches!(self.parsed, Err(Malformed { tool: None, .. })) => {
                return Err(ProtocolError::new(INVALID_PARAMS, error.message));
            }
            Err(error) => {
                // The gate knows only that the call was stopped, and not why.
                let reason = self.stop_reason.get().filter(|_| error.cause == Cause::Cancelled);
                let mut error = reason.cloned().unwrap_or(error);
                let needs_batch = |hint: &mut Hint| !hint.changes().is_empty() || *hint == Hint::NameEachFile;
                error.hint.take_if(|hint| needs_batch(hint) && !offered.contains(&Tool::ApplyChanges));
                (error.to_json(), None)
            }
        };
        let result = ToolResult { content: [Text { text }], is_error: output.is_none(), structured_content: output };
        Ok(self.client.result("complete", &result))
    }
}
