//! The review page, served on loopback. It shows what the gate reports, and passes on what the person says.

mod answers;
mod api;
mod cards;
mod guard;
mod history;
mod preview;
mod steps;
mod trash;
mod wording;

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    sync::Arc,
};

use axum::{
    Router,
    http::header::CONTENT_TYPE,
    middleware::{from_fn_with_state, map_response},
    routing::get,
};
use guard::Guard;

use crate::Gate;

const STYLE: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

/// The page's shell holds no data, so it needs no token.
const ASSETS: [(&str, &str, &str); 21] = [
    ("/", "text/html; charset=utf-8", include_str!("assets/index.html")),
    ("/page.css", STYLE, include_str!("assets/page.css")),
    ("/requests.css", STYLE, include_str!("assets/requests.css")),
    ("/lists.css", STYLE, include_str!("assets/lists.css")),
    ("/overlays.css", STYLE, include_str!("assets/overlays.css")),
    ("/page.js", SCRIPT, include_str!("assets/page.js")),
    ("/server.js", SCRIPT, include_str!("assets/server.js")),
    ("/steady.js", SCRIPT, include_str!("assets/steady.js")),
    ("/notices.js", SCRIPT, include_str!("assets/notices.js")),
    ("/requests.js", SCRIPT, include_str!("assets/requests.js")),
    ("/steps.js", SCRIPT, include_str!("assets/steps.js")),
    ("/keys.js", SCRIPT, include_str!("assets/keys.js")),
    ("/selection.js", SCRIPT, include_str!("assets/selection.js")),
    ("/alerts.js", SCRIPT, include_str!("assets/alerts.js")),
    ("/dialogs.js", SCRIPT, include_str!("assets/dialogs.js")),
    ("/pane.js", SCRIPT, include_str!("assets/pane.js")),
    ("/trash.js", SCRIPT, include_str!("assets/trash.js")),
    ("/actions.js", SCRIPT, include_str!("assets/actions.js")),
    ("/history.js", SCRIPT, include_str!("assets/history.js")),
    ("/idle.svg", "image/svg+xml", include_str!("assets/idle.svg")),
    ("/waiting.svg", "image/svg+xml", include_str!("assets/waiting.svg")),
];

/// A free port and its token, with nothing served yet.
pub(crate) struct Server {
    listener: TcpListener,
    guard: Guard,
}

/// What the handlers share.
struct Page {
    gate: Gate,
    previews: preview::Previews,
}

impl Server {
    pub(crate) fn bind() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self { guard: Guard::new(listener.local_addr()?.port())?, listener })
    }

    /// Whoever has this link can approve.
    pub(crate) fn secret_link(&self) -> String {
        self.guard.secret_link()
    }

    /// Serves until the process ends.
    pub(crate) fn run(self, gate: Gate) -> io::Result<()> {
        let guard = Arc::new(self.guard);
        let api = api::routes()
            .route_layer(from_fn_with_state(Arc::clone(&guard), guard::require_token))
            .with_state(Arc::new(Page { gate, previews: preview::Previews::default() }));
        let add_asset = |router: Router, (path, kind, text): (_, &'static str, &'static str)| {
            router.route(path, get(([(CONTENT_TYPE, kind)], text)))
        };
        let site = (ASSETS.into_iter().fold(api, add_asset))
            .layer(from_fn_with_state(guard, guard::require_own_origin))
            .layer(map_response(guard::harden));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(self.listener)?, site).await })
    }
}
