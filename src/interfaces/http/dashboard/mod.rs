//! The operator's dashboard: its routes and its login.
//!
//! The pages use no JavaScript. A page that reloads itself has no field to type in, so typing is never lost.

mod budget;
mod buttons;
mod cards;
mod chart;
mod drafts;
mod forms;
mod frame;
mod inbox;
mod logins;
mod notes;
mod outcome;
mod overview;
mod people;
mod pressed;
mod report;
mod rows;
mod sessions;
mod tasks;
mod texts;
mod words;

use std::sync::Arc;
use std::time::Instant;

use axum::extract::State;
use axum::http::header::{CONTENT_TYPE, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Router};
use serde::Deserialize;

use self::frame::{HOME, LoginPage, Recipe, own_address, render};
pub(super) use self::frame::{is_from_browser, with_error_page};
pub(super) use self::logins::{Login, Logins};
use self::pressed::button;
use super::Server;
use super::middleware::Visitor;
use super::refusal::Refusal;

pub(super) fn routes() -> Router<Arc<Server>> {
    let asset = |kind, text| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    let go_home = || get(|| async { Redirect::to(HOME) });
    Router::new()
        .route("/", go_home())
        .route("/dashboard/", go_home())
        .route(HOME, Recipe::new(overview::page).route())
        .route("/dashboard/style.css", asset("text/css", include_str!("../../../../templates/style.css")))
        .route("/dashboard/icon.svg", asset("image/svg+xml", include_str!("../../../../templates/icon.svg")))
        .route("/dashboard/login", go_home().post(log_in))
        .route("/dashboard/logout", go_home().post(pressed::log_out))
        .route("/dashboard/said", Recipe::new(texts::said).route())
        .route("/dashboard/received", Recipe::new(texts::received).route())
        .route("/dashboard/person", Recipe::new(texts::person).route())
        .route("/dashboard/people", Recipe::new(people::page).route())
        .route("/dashboard/block", Recipe::new(forms::block).route().merge(button(buttons::block)))
        .route("/dashboard/unblock", button(buttons::unblock))
        .route("/dashboard/forget", Recipe::new(forms::forget).route().merge(button(buttons::forget)))
        .route("/dashboard/inbox", Recipe::new(inbox::page).route())
        .route("/dashboard/sessions", Recipe::new(sessions::list).route())
        .route("/dashboard/sessions/{number}", Recipe::new(sessions::one).route())
        .route("/dashboard/report", Recipe::new(report::page).route())
        .route("/dashboard/notes", Recipe::new(notes::page).route().merge(button(buttons::add_note)))
        .route("/dashboard/notes/{number}/{button}", post(buttons::on_note))
        .route("/dashboard/tasks", Recipe::new(tasks::page).route().merge(button(buttons::tell)))
        .route("/dashboard/tasks/{number}/withdraw", post(buttons::withdraw))
        .route("/dashboard/pause", Recipe::new(forms::pause).route().merge(button(buttons::pause)))
        .route("/dashboard/resume", button(buttons::resume))
        .route("/dashboard/takedown", Recipe::new(forms::takedown).route().merge(button(buttons::take_down)))
        .route("/dashboard/outbox/acknowledge", button(buttons::acknowledge_all))
        .route("/dashboard/outbox/{id}", Recipe::new(drafts::page).route())
        .route("/dashboard/outbox/{id}/images/{digest}", get(drafts::image))
        .route("/dashboard/outbox/{id}/{button}", post(buttons::on_entry))
        .route("/dashboard/platforms/{id}/{button}", get(forms::on_platform).post(buttons::on_platform))
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
    /// The page that was asked for.
    #[serde(default)]
    back: String,
}

async fn log_in(
    State(server): State<Arc<Server>>,
    Extension(visitor): Extension<Visitor>,
    headers: HeaderMap,
    Form(offered): Form<Credentials>,
) -> Result<Response, Refusal> {
    let back = own_address(&offered.back);
    if !server.token.is(&offered.token) {
        let (status, problem) = match visitor.guessed(&server) {
            Ok(()) => (StatusCode::UNAUTHORIZED, "That is not the token.".into()),
            Err(refusal) => (refusal.status, words::sentence(&refusal.error, server.app.settings.zone())),
        };
        return Ok(render(status, &LoginPage { problem: Some(&problem), back, typed: "" }));
    }
    // A proxy may rewrite `Host`, and then only the form's origin shows that the browser has TLS.
    let secure = visitor.addressed.scheme() == "https"
        || headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = server.logins.begin(secure, Instant::now()).map_err(Refusal::internal)?;
    Ok(([(SET_COOKIE, cookie)], Redirect::to(back)).into_response())
}
