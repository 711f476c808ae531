//! The routes that return data or act. All are behind the token.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use askama::Template;
use axum::{
    Router,
    body::Bytes,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    Page, answers,
    cards::{Cards, Together},
    history::Days,
    steps::Steps,
    trash::{Entry, Listing},
    wording::with_hint,
};
use crate::{Code, Error, error::Result, text::json};

const LOOK_EVERY: Duration = Duration::from_millis(150);
/// Requests age and lose their callers without any write. And by this the page knows that the server still runs.
const MAX_WAIT: Duration = Duration::from_secs(2);

type Shared = State<Arc<Page>>;

/// What a list is narrowed to, and the browser's time zone.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct View {
    pub(super) word: String,
    pub(super) zone: String,
    pub(super) entry: String,
}

/// `{ids}` is one request's id, or several with commas between them. A sum and an answer also take keys.
pub(super) fn routes() -> Router<Arc<Page>> {
    Router::new()
        .route("/api/changes/{seen}", get(changes))
        .route("/api/requests/{count}", list(|page, count, _| render(&Cards::read(&page.gate, count)?)))
        .route("/api/history/{count}", list(|page, count, view| render(&Days::read(&page.gate, count, view)?)))
        .route("/api/trash/{count}", list(|page, count, view| render(&Listing::read(&page.gate, count, view)?)))
        .route("/api/kept/{count}", list(|page, count, view| render(&Entry::read(&page.gate, count, view)?)))
        .route("/api/answers/{count}", list(|page, count, _| render(&answers::Standing::read(&page.gate, count)?)))
        .route("/api/{source}/{id}/steps/{first}", get(steps))
        .route("/api/request/{ids}/total", get(total))
        .route("/api/request/{ids}/outdated", get(outdated))
        .route("/api/request/{ids}/answer", act(|page, ids, body| answers::give(&page.gate, ids, parse(body)?)))
        .route("/api/request/{ids}/dismiss", act(|page, id, _| answers::dismiss(&page.gate, id)))
        .route("/api/request/{ids}/withdraw", act(|page, id, _| answers::withdraw(&page.gate, id)))
        .route("/api/request/{ids}/carry-out", act(|page, id, _| answers::carry_out(&page.gate, id)))
        .route("/api/grant/{id}/revoke", act(|page, id, _| answers::revoke(&page.gate, id)))
        .route("/api/preview", post(preview))
        .route("/api/preview/{id}/confirm", act(|page, id, _| page.previews.confirm(&page.gate, id)))
}

type Route = axum::routing::MethodRouter<Arc<Page>>;

/// A route that draws the first so many of something.
fn list(draw: fn(&Page, usize, &View) -> Result<String>) -> Route {
    get(move |State(page): Shared, Path(count): Path<usize>, Query(view): Query<View>| {
        off_thread(move || draw(&page, count, &view).map(Html))
    })
}

/// A route that acts on something, and replies with what to tell the reviewer.
fn act(work: fn(&Page, &str, &[u8]) -> Result<Notice>) -> Route {
    post(move |State(page): Shared, Path(id): Path<String>, body: Bytes| off_thread(move || work(&page, &id, &body)))
}

/// What to tell the reviewer, from the least pressing to the most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Notice {
    Done(String),
    Advice(String),
    TooLate(String),
    NotDone(String),
}

impl IntoResponse for Notice {
    fn into_response(self) -> Response {
        match self {
            Self::Done(text) => (StatusCode::OK, text),
            Self::Advice(text) => (StatusCode::ACCEPTED, text),
            Self::TooLate(text) => (StatusCode::GONE, text),
            Self::NotDone(text) => (StatusCode::CONFLICT, text),
        }
        .into_response()
    }
}

/// A long poll. It replies with "QUEUE-LOG", the revisions of the two, once that is no longer `seen`.
async fn changes(State(page): Shared, Path(seen): Path<String>) -> String {
    let deadline = Instant::now() + MAX_WAIT;
    loop {
        let revisions = format!("{}-{}", page.gate.pending_revision(), page.gate.history_revision());
        if revisions != seen || Instant::now() >= deadline {
            return revisions;
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    Request,
    Call,
    Preview,
}

async fn steps(
    State(page): Shared,
    Path((source, id, first)): Path<(Source, String, usize)>,
    Query(view): Query<View>,
) -> Response {
    off_thread(move || {
        let steps = match source {
            Source::Request => Steps::of_request(&page.gate, &id)?,
            Source::Call => Steps::of_call(&page.gate, &id)?,
            Source::Preview => Steps::new(page.previews.steps(&id)?),
        };
        render(&steps.page(&view.word, first)).map(Html)
    })
    .await
}

async fn total(State(page): Shared, Path(ids): Path<String>) -> Response {
    off_thread(move || render(&Together::new(&page.gate, answers::open_requests(&page.gate, &ids)?)).map(Html)).await
}

/// Replies with a JSON object: for each of these requests that is out of date, the reason.
async fn outdated(State(page): Shared, Path(ids): Path<String>) -> Response {
    off_thread(move || {
        let reasons = ids.split(',').filter_map(|id| Some((id, page.gate.why_outdated(id)?.message)));
        Ok(json(&reasons.collect::<BTreeMap<_, _>>()))
    })
    .await
}

async fn preview(State(page): Shared, body: Bytes) -> Response {
    off_thread(move || page.previews.draw(&page.gate, &parse(&body)?).map(Html)).await
}

pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|cause| Code::InvalidParams.error(format!("cannot read this: {cause}")))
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
    (status, with_hint(&error)).into_response()
}
