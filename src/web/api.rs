//! The routes that return data or act. All are behind the token.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use askama::Template;
use axum::{
    Router,
    body::Bytes,
    extract::{Path, State},
    http::StatusCode,
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;

use super::{Page, cards, history, undo};
use crate::{Channel, Code, Delivery, Error, Reply, error::Result};

const LOOK_EVERY: Duration = Duration::from_millis(150);
/// Requests age, expire and lose their callers without any write, so the page looks this often anyway.
const MAX_WAIT: Duration = Duration::from_secs(10);

type Shared = State<Arc<Page>>;

pub(super) fn routes() -> Router<Arc<Page>> {
    Router::new()
        .route("/api/changes/{seen}", get(changes))
        .route("/api/requests/{count}", get(requests))
        .route("/api/request/{id}/steps/{first}", get(steps))
        .route("/api/request/{id}/answer", post(answer))
        .route("/api/history/{count}", get(calls))
        .route("/api/call/{id}/undo", post(start_undo))
}

/// A long poll. It replies with "QUEUE-HISTORY", the revisions of the page's two parts, once that is no longer `seen`.
async fn changes(State(page): Shared, Path(seen): Path<String>) -> String {
    let (Page { gate, undos }, deadline) = (&*page, Instant::now() + MAX_WAIT);
    loop {
        let revisions = format!("{}-{}.{}", gate.pending_revision(), gate.history_revision(), undos.revision());
        if revisions != seen || Instant::now() >= deadline {
            return revisions;
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

async fn requests(State(page): Shared, Path(count): Path<usize>) -> Response {
    off_thread(move || render(&cards::Cards::read(&page, count)?).map(Html)).await
}

async fn steps(State(page): Shared, Path((id, first)): Path<(String, usize)>) -> Response {
    off_thread(move || render(&cards::Steps::read(&page.gate, &id, first)?).map(Html)).await
}

async fn calls(State(page): Shared, Path(count): Path<usize>) -> Response {
    off_thread(move || render(&history::Rows::read(&page, count)?).map(Html)).await
}

async fn start_undo(State(page): Shared, Path(id): Path<String>) -> StatusCode {
    undo::start(page, id);
    StatusCode::ACCEPTED
}

#[derive(Deserialize)]
#[serde(tag = "answer", rename_all = "lowercase", deny_unknown_fields)]
enum Answer {
    Approve {},
    Remember {},
    Deny { reason: Option<String> },
}

/// Replies with what to tell the reviewer.
async fn answer(State(page): Shared, Path(id): Path<String>, body: Bytes) -> Response {
    off_thread(move || {
        let malformed = |cause| Code::InvalidParams.error(format!("this is no answer: {cause}"));
        let reply = match serde_json::from_slice(&body).map_err(malformed)? {
            Answer::Approve {} => Reply::Approve,
            Answer::Remember {} => Reply::ApproveAndRemember,
            Answer::Deny { reason } => Reply::Deny(reason),
        };
        let is_own_undo = page.undos.is_asking(&id);
        let (request, is_denial) = (page.gate.request(&id)?, matches!(reply, Reply::Deny(_)));
        let delivery = page.gate.answer_via(Channel::Web, &id, reply)?;
        let advice = request.map_or_else(|| delivery.to_string(), |request| delivery.advice(&request, is_denial));
        Ok(match delivery {
            Delivery::Delivered if is_own_undo => (StatusCode::OK, "The history shows what comes of the undo.".into()),
            Delivery::Delivered => (StatusCode::OK, advice),
            Delivery::Stored | Delivery::StillOpen => (StatusCode::ACCEPTED, advice),
            Delivery::TooLate => (StatusCode::GONE, advice),
        })
    })
    .await
}

pub(super) fn render(template: &impl Template) -> Result<String> {
    template.render().map_err(|cause| Code::FsError.error(format!("cannot draw the page: {cause}")))
}

/// The queue's lock and a long line in the log must not hold up the one thread that serves.
async fn off_thread<T: IntoResponse>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Response {
    let respond = || work().map_or_else(failure, IntoResponse::into_response);
    tokio::task::spawn_blocking(respond).await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

fn failure(error: Error) -> Response {
    let status = match error.code {
        Code::InvalidParams => StatusCode::BAD_REQUEST,
        Code::NotFound => StatusCode::GONE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, error.message).into_response()
}
