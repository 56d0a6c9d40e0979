//! The operator's dashboard: its routes, its login and its buttons.

mod chart;
mod logins;
mod page;
mod rows;
mod words;

use std::sync::Arc;
use std::time::Instant;

use askama::Template;
use axum::extract::{FromRequest, Path, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Json, Router};
use moltkeeper_actors::journal::{EntryId, JOURNAL};
use moltkeeper_actors::{Ctx, Failure, FailureKind, delivery};
use serde::{Deserialize, Serialize};

use self::logins::Notice;
pub(super) use self::logins::{Login, Logins};
use self::page::{DashboardPage, Overview};
use super::Server;
use super::gate::{Access, Visitor};
use super::refusal::Refusal;
use crate::support::secret::same;
use crate::tools::circuit::{self, Change};

const HOME: &str = "/dashboard";

pub(super) fn routes() -> Router<Arc<Server>> {
    let asset = |kind, text| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    Router::new()
        .route("/", get(|| async { Redirect::to(HOME) }))
        .route(HOME, get(show))
        .route("/dashboard/style.css", asset("text/css", include_str!("../../../../templates/style.css")))
        .route("/dashboard/icon.svg", asset("image/svg+xml", include_str!("../../../../templates/icon.svg")))
        .route("/dashboard/login", get(|| async { Redirect::to(HOME) }).post(log_in))
        .route("/dashboard/logout", post(log_out))
        .route("/dashboard/outbox/{id}/approve", post(approve))
        .route("/dashboard/outbox/{id}/reject", post(reject))
        .route("/dashboard/platforms/{id}/reset", post(reset))
        .route("/dashboard/platforms/{id}/defunct", post(give_up))
        .route("/dashboard/platforms/{id}/allow", post(allow))
}

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage<'a> {
    problem: Option<&'a str>,
}

fn render(status: StatusCode, page: &impl Template) -> Result<Response, Refusal> {
    Ok((status, Html(page.render().map_err(Refusal::internal)?)).into_response())
}

async fn show(
    State(server): State<Arc<Server>>,
    Extension(visitor): Extension<Visitor>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let login = match &visitor.access {
        Access::Anonymous => {
            if headers.contains_key(AUTHORIZATION) {
                visitor.guessed(&server)?;
            }
            return render(StatusCode::UNAUTHORIZED, &LoginPage { problem: None });
        }
        Access::Browser(login) => Some(login.clone()),
        Access::Token => None,
    };
    let overview =
        server.system.show(server.scope.clone(), |ctx| async move { Overview::gather(&ctx).await });
    let page = DashboardPage {
        view: overview.await?,
        agent: server.agent_name().await?,
        sandboxed: server.app.settings.sandbox,
        csrf: login.as_ref().map(|login| login.csrf.clone()),
        notice: login.and_then(|login| login.notice().take()),
    };
    render(StatusCode::OK, &page)
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
}

async fn log_in(
    State(server): State<Arc<Server>>,
    Extension(visitor): Extension<Visitor>,
    headers: HeaderMap,
    Form(offered): Form<Credentials>,
) -> Result<Response, Refusal> {
    if !server.token.is(&offered.token) {
        return match visitor.guessed(&server) {
            Ok(()) => {
                render(StatusCode::UNAUTHORIZED, &LoginPage { problem: Some("That is not the token.") })
            }
            Err(refusal) => {
                render(refusal.status, &LoginPage { problem: Some(&words::sentence(&refusal.error)) })
            }
        };
    }
    // A proxy may rewrite `Host`, and then only the form's origin shows that the browser has TLS.
    let secure = visitor.addressed.scheme() == "https"
        || headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = server.logins.begin(secure, Instant::now()).map_err(Refusal::internal)?;
    Ok(([(SET_COOKIE, cookie)], Redirect::to(HOME)).into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    csrf: String,
    /// The [fingerprint](words::fingerprint) of the write that the page showed.
    shown: String,
    reason: String,
}

/// A button that the operator pressed: with the token, or with a login and that login's CSRF value.
struct Pressed {
    server: Arc<Server>,
    login: Option<Arc<Login>>,
    fields: Fields,
}

impl FromRequest<Arc<Server>> for Pressed {
    type Rejection = Response;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self, Response> {
        let login = match request.extensions().get::<Visitor>().map(|visitor| &visitor.access) {
            Some(Access::Token) => None,
            Some(Access::Browser(login)) => Some(login.clone()),
            _ => {
                let page = LoginPage { problem: Some("You were logged out, so nothing was changed.") };
                return Err(render(StatusCode::UNAUTHORIZED, &page).into_response());
            }
        };
        let Form(fields) =
            Form::<Fields>::from_request(request, server).await.map_err(IntoResponse::into_response)?;
        if login.as_ref().is_some_and(|login| !same(&login.csrf, &fields.csrf)) {
            let error = "this form is not from your dashboard; reload the page and try again";
            return Err(Refusal::new(StatusCode::FORBIDDEN, error).into_response());
        }
        Ok(Self { server: server.clone(), login, fields })
    }
}

#[derive(Serialize)]
struct Done {
    done: String,
}

impl Pressed {
    /// Does `work`, and tells a browser the outcome on the page that it is sent back to.
    async fn run<F>(self, work: impl FnOnce(Ctx, Fields) -> F + Send + 'static) -> Response
    where
        F: Future<Output = Result<String, Failure>> + Send + 'static,
    {
        let Self { server, login, fields } = self;
        let outcome =
            server.system.show(server.scope.clone(), |ctx| work(ctx, fields)).await.map_err(Refusal::from);
        let Some(login) = login else { return outcome.map(|done| Json(Done { done })).into_response() };
        let failed = outcome.is_err();
        let text = outcome.unwrap_or_else(|refusal| words::sentence(&refusal.error));
        *login.notice() = Some(Notice { text, failed });
        Redirect::to(HOME).into_response()
    }
}

async fn log_out(pressed: Pressed) -> impl IntoResponse {
    (pressed.login.map(|login| [(SET_COOKIE, pressed.server.logins.end(&login))]), Redirect::to(HOME))
}

async fn approve(Path(id): Path<EntryId>, pressed: Pressed) -> Response {
    let work = move |ctx: Ctx, fields: Fields| async move {
        let entry = ctx.state.read(move |tx| tx.get(&JOURNAL, &id)).await?;
        let entry = entry
            .ok_or_else(|| Failure::new(FailureKind::NotFound, format!("the outbox has no entry {id}")))?;
        if words::fingerprint(&entry.action) != fields.shown {
            let cause =
                format!("entry {id} was edited after you saw it, so it was not approved. Read it again");
            return Err(Failure::new(FailureKind::NotAllowed, cause));
        }
        let entry = delivery::approve_as_read(&ctx.platforms, &entry).await?;
        let needs_agent =
            ctx.platforms.get(entry.platform.as_str())?.spec().challenges && entry.action.kind().is_speech();
        Ok(match (ctx.call.may_send(), needs_agent) {
            (false, _) => {
                format!("Approved entry {id}, but nothing is sent while the mode is {}.", ctx.call.mode())
            }
            (true, true) => format!("Approved entry {id}. The agent's next outbox call sends it."),
            (true, false) => format!("Approved entry {id}. It goes out as soon as the limits allow."),
        })
    };
    pressed.run(work).await
}

async fn reject(Path(id): Path<EntryId>, pressed: Pressed) -> Response {
    let work = move |ctx: Ctx, _| async move {
        delivery::reject(&ctx.state, id).await?;
        Ok(format!("Rejected entry {id}. The agent is told in its next briefing."))
    };
    pressed.run(work).await
}

async fn reset(Path(id): Path<String>, pressed: Pressed) -> Response {
    let work = move |ctx: Ctx, _| async move {
        let platform = ctx.platforms.get(&id)?;
        circuit::change(&platform, Change::Reset, None).await?;
        Ok(format!("The circuit of {} is closed, and calls pass.", platform.id()))
    };
    pressed.run(work).await
}

async fn give_up(Path(id): Path<String>, pressed: Pressed) -> Response {
    let work = move |ctx: Ctx, fields: Fields| async move {
        let platform = ctx.platforms.get(&id)?;
        circuit::change(&platform, Change::Defunct, Some(fields.reason)).await?;
        Ok(format!("Marked {} as defunct. It is left alone until you reset it.", platform.id()))
    };
    pressed.run(work).await
}

async fn allow(Path(id): Path<String>, pressed: Pressed) -> Response {
    let work = move |ctx: Ctx, _| async move {
        let platform = ctx.platforms.get(&id)?;
        Ok(match delivery::allow_one_write(&platform).await? {
            true => format!(
                "One write to {} is allowed. A correct answer to its challenge lifts the stop.",
                platform.id()
            ),
            false => format!("Writes to {} are not stopped.", platform.id()),
        })
    };
    pressed.run(work).await
}
