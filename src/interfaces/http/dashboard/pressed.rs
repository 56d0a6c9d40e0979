//! A button's press: who may make it, running its command once, and where the browser goes next.
//!
//! A double tap does one thing. If the second tap lands on the old page, the same form arrives twice, and both get
//! the first one's outcome. If it lands on the next page, the style sheet's `settling` has that page ignore it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, post};
use axum::{Form, Json};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use moltkeeper_actors::{Failure, FailureKind, Reply};
use moltkeeper_platforms::{ErrorKind, Zone};
use serde::Deserialize;
use serde_json::{Value, json};

use super::frame::{ErrorPage, HOME, LoginPage, own_address, render};
use super::logins::Login;
use super::outcome::{ButtonOutcome, Place, Typed, path_of};
use super::words::{Tone, problem, sentence};
use crate::commands::Command;
use crate::interfaces::http::Server;
use crate::interfaces::http::middleware::{Access, Visitor};
use crate::interfaces::http::refusal::Refusal;
use crate::support::progress::Progress;
use crate::support::secret::same;

/// For this long the same form counts as the same press. Later it may come from a page that the browser has kept.
const SAME_PRESS: Duration = Duration::from_secs(45);

/// The fields of all the dashboard's forms. Each form sends only some of them.
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    csrf: String,
    /// A number that differs each time that a page is shown.
    showing: String,
    /// The page that the form is on, to which a failure returns.
    from: String,
    /// The page to which a success leads, and the row of its list at which the outcome is shown.
    back: String,
    row: String,
    /// The fingerprint of the write, or of the copies to take down, that the page showed.
    pub(super) shown: String,
    platform: String,
    /// The item or account that the button is about.
    pub(super) item: String,
    #[serde(flatten)]
    pub(super) typed: Typed,
}

impl Fields {
    pub(super) fn platform(&self) -> Option<String> {
        Some(self.platform.clone()).filter(|platform| !platform.is_empty())
    }

    /// Takes out what was typed into `field`. What is left is put back into the page even after a success.
    pub(super) fn take(&mut self, field: &str) -> Option<String> {
        self.typed.0.remove(field)
    }
}

/// What a button does.
pub(super) struct Order {
    /// An error if the form does not make one.
    pub(super) command: Result<Command, Failure>,
    pub(super) place: Place,
    /// What a success shows in place of the command's own text, if that is not fit for a page.
    pub(super) done: Option<(&'static str, Tone)>,
    /// Whether the command goes on in the background after it has failed, unless it was refused outright.
    pub(super) persists: bool,
}

impl Order {
    pub(super) fn new(command: Result<Command, Failure>) -> Self {
        Self { command, place: Place::Top, done: None, persists: false }
    }
}

impl From<Command> for Order {
    fn from(command: Command) -> Self {
        Self::new(Ok(command))
    }
}

/// The latest press of a login.
pub(super) struct Press {
    form: (String, Fields),
    at: Instant,
    outcome: Shared<BoxFuture<'static, Option<ButtonOutcome>>>,
}

/// A button that the operator pressed: with the token, or with a login and that login's CSRF value.
pub(super) struct Pressed {
    server: Arc<Server>,
    login: Option<Arc<Login>>,
    path: String,
    fields: Fields,
}

impl FromRequest<Arc<Server>> for Pressed {
    type Rejection = Response;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self, Response> {
        let access = request.extensions().get::<Visitor>().map(|visitor| visitor.access.clone());
        let path = request.uri().path().to_owned();
        let form = Form::<Fields>::from_request(request, server).await;
        let (mut fields, login) = match (form, access) {
            (form, None | Some(Access::Anonymous)) => {
                let Fields { from, typed, .. } = form.map(|form| form.0).unwrap_or_default();
                let problem = Some("You were logged out, so nothing was changed.");
                let page = LoginPage { problem, back: own_address(&from), typed: &typed.all_but(&[]) };
                return Err(render(StatusCode::UNAUTHORIZED, &page));
            }
            (Err(unreadable), _) => return Err(unreadable.into_response()),
            (Ok(Form(fields)), Some(Access::Token)) => (fields, None),
            (Ok(Form(fields)), Some(Access::Browser(login))) => (fields, Some(login)),
        };
        if login.as_ref().is_some_and(|login| !same(&login.csrf, &fields.csrf)) {
            let problem = "That page is from an earlier login, so nothing was changed.";
            let page = ErrorPage { problem, typed: &fields.typed.all_but(&[]) };
            return Err(render(StatusCode::FORBIDDEN, &page));
        }
        // Browsers send each line break of a text area as two characters.
        fields.typed.0.values_mut().for_each(|words| *words = words.replace("\r\n", "\n"));
        Ok(Self { server: server.clone(), login, path, fields })
    }
}

impl Pressed {
    /// Carries out the order that `read` makes of the form, or answers 404 if it makes none. A browser is
    /// redirected to a page that shows the outcome, and a client with the token gets JSON.
    pub(super) async fn run(self, read: impl FnOnce(&mut Fields) -> Option<Order>) -> Response {
        let mut rest = self.fields.clone();
        match read(&mut rest) {
            Some(order) => self.carry_out(order, rest.typed).await,
            None => StatusCode::NOT_FOUND.into_response(),
        }
    }

    async fn carry_out(self, order: Order, untaken: Typed) -> Response {
        let Self { server, login, path, fields } = self;
        let (command, done, zone) = (order.command.clone(), order.done, server.app.settings.zone().clone());
        let reply = async move {
            match command {
                Ok(command) => command.run(&server.system, server.scope.clone(), Progress::ignored()).await,
                Err(failure) => Reply::failed(failure),
            }
        };
        let Some(login) = login else {
            let Reply { text, failure, .. } = reply.await;
            let done = Json(json!({"done": done.map_or(text.as_str(), |(done, _)| done)}));
            return failure.map_or(Ok(done), |failure| Err(Refusal::from(failure))).into_response();
        };
        let outcome = {
            let (mut last, form) = (login.last_press.lock(), (path, fields.clone()));
            let is_the_same = |press: &Press| {
                !fields.showing.is_empty() && press.form == form && press.at.elapsed() < SAME_PRESS
            };
            let press = last.take().filter(is_the_same).unwrap_or_else(|| {
                // A task of its own, because a second tap makes the browser drop the first one's connection.
                let task =
                    tokio::spawn(async move { outcome_of(reply.await, &order, fields, untaken, &zone) });
                Press { form, at: Instant::now(), outcome: task.map(Result::ok).boxed().shared() }
            });
            last.insert(press).outcome.clone()
        };
        let Some(outcome) = outcome.await else {
            return Refusal::internal("a command broke off").into_response();
        };
        let address = format!("{}{}", outcome.page, outcome.place.anchor());
        *login.last_outcome.lock() = Some(outcome);
        Redirect::to(&address).into_response()
    }
}

fn outcome_of(reply: Reply, order: &Order, fields: Fields, untaken: Typed, zone: &Zone) -> ButtonOutcome {
    let Reply { text, data, failure, .. } = reply;
    let (from, back) = (own_address(&fields.from), own_address(&fields.back));
    let is_refused = failure.as_ref().is_some_and(|failure| !order.persists || is_outright(failure.kind));
    let (page, typed) = match is_refused {
        true => (from, fields.typed.clone()),
        false if path_of(from) == path_of(back) => (back, untaken),
        false => (back, Typed::default()),
    };
    let (text, tone) = match (failure, order.done) {
        (Some(failure), _) => (problem(&Refusal::from(failure).error, zone), Tone::Bad),
        (None, Some((done, tone))) => (done.into(), tone),
        (None, None) => (sentence(&text, zone), tone_of(&data)),
    };
    let place = match (order.place, fields.row.parse()) {
        (_, Ok(row)) if !is_refused => Place::Row(row),
        (place, _) if page == HOME => place,
        _ => Place::Top,
    };
    let preview = (data["result"] == "preview").then(|| serde_json::from_value(data).ok()).flatten();
    ButtonOutcome { page: page.into(), place, text, tone, typed, preview }
}

fn is_outright(kind: FailureKind) -> bool {
    use FailureKind::{BadArgument, NotAllowed, NotFound, Platform};
    matches!(
        kind,
        BadArgument | NotAllowed | NotFound | Platform(ErrorKind::NotFound | ErrorKind::Unsupported)
    )
}

/// A command that succeeds can still bring bad news, which its `data` tells.
fn tone_of(data: &Value) -> Tone {
    let has = |field: &str| match &data[field] {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => false,
    };
    // A platform could not be asked about a block, or a task has to wait.
    let is_impeded = ["not_asked", "held", "paused", "blocked"].into_iter().any(has);
    match (data["suspension"].as_str(), data["items"][0]["departure"].as_str()) {
        (Some("stands" | "login_refused"), _) | (_, Some("expires_first")) => Tone::Bad,
        (Some("cleared"), _) | (_, Some("blocked")) => Tone::Warn,
        _ if is_impeded || data["is_anyones"] == false => Tone::Warn,
        _ => Tone::Good,
    }
}

/// The route of a button whose order follows from its form alone.
pub(super) fn button(read: fn(&mut Fields) -> Order) -> MethodRouter<Arc<Server>> {
    post(move |pressed: Pressed| pressed.run(move |form| Some(read(form))))
}

pub(super) async fn log_out(pressed: Pressed) -> impl IntoResponse {
    (pressed.login.map(|login| [(SET_COOKIE, pressed.server.logins.end(&login))]), Redirect::to(HOME))
}
