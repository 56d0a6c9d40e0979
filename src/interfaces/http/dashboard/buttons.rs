//! The dashboard's buttons. Each runs one of the operator's commands, and shows what that says.

use std::sync::Arc;

use axum::extract::{FromRequest, Path, Request};
use axum::http::StatusCode;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, post};
use axum::{Form, Json};
use moltkeeper_actors::journal::EntryId;
use serde::Deserialize;
use serde_json::json;

use super::frame::{ErrorPage, HOME, LoginPage, own_address, render};
use super::logins::{ButtonOutcome, Login, Typed};
use super::words::sentence;
use crate::commands::Command;
use crate::guidance::command::NoteCommand;
use crate::health::circuit_command::CircuitCommand;
use crate::health::suspension_command::SuspensionCommand;
use crate::interfaces::http::Server;
use crate::interfaces::http::middleware::{Access, Visitor};
use crate::interfaces::http::refusal::Refusal;
use crate::support::progress::Progress;
use crate::support::secret::same;
use crate::writing::outbox_command::OutboxCommand;

/// The fields of all the dashboard's forms. Each form sends only some of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    csrf: String,
    /// The page that the form is on, to which a failure returns.
    from: String,
    /// The page to which a success leads.
    back: String,
    /// The fingerprint of the write that the page showed.
    shown: String,
    platform: String,
    item: String,
    #[serde(flatten)]
    typed: Typed,
}

impl Fields {
    fn platform(&self) -> Option<String> {
        Some(self.platform.clone()).filter(|platform| !platform.is_empty())
    }

    fn text(&self) -> Vec<String> {
        vec![self.typed.text.clone().unwrap_or_default()]
    }
}

/// A button that the operator pressed: with the token, or with a login and that login's CSRF value.
pub(super) struct Pressed {
    server: Arc<Server>,
    login: Option<Arc<Login>>,
    fields: Fields,
}

impl FromRequest<Arc<Server>> for Pressed {
    type Rejection = Response;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self, Response> {
        let access = request.extensions().get::<Visitor>().map(|visitor| visitor.access.clone());
        let form = Form::<Fields>::from_request(request, server).await;
        let (mut fields, login) = match (form, access) {
            (form, None | Some(Access::Anonymous)) => {
                let Fields { from, typed, .. } = form.map(|form| form.0).unwrap_or_default();
                let problem = Some("You were logged out, so nothing was changed.");
                let page = LoginPage { problem, back: own_address(&from), typed: &typed.all() };
                return Err(render(StatusCode::UNAUTHORIZED, &page));
            }
            (Err(unreadable), _) => return Err(unreadable.into_response()),
            (Ok(Form(fields)), Some(Access::Token)) => (fields, None),
            (Ok(Form(fields)), Some(Access::Browser(login))) => (fields, Some(login)),
        };
        if login.as_ref().is_some_and(|login| !same(&login.csrf, &fields.csrf)) {
            let problem = "That page is from an earlier login, so nothing was changed.";
            return Err(render(StatusCode::FORBIDDEN, &ErrorPage { problem, typed: &fields.typed.all() }));
        }
        // Browsers send each line break of a text area as two characters.
        fields.typed.text = fields.typed.text.map(|text| text.replace("\r\n", "\n"));
        Ok(Self { server: server.clone(), login, fields })
    }
}

impl Pressed {
    /// Runs `command`. A browser is redirected to a page that shows the outcome, next to `entry` if one is
    /// given. A client with the token gets JSON.
    async fn run(self, command: Command, entry: Option<EntryId>) -> Response {
        self.run_saying(command, entry, None).await
    }

    /// As [`run`](Self::run), but a success shows `done`, if given, in place of the command's own text. That
    /// is for commands that answer with a line of figures.
    async fn run_saying(self, command: Command, entry: Option<EntryId>, done: Option<&str>) -> Response {
        let Self { server, login, fields } = self;
        let reply = command.run(&server.system, server.scope.clone(), Progress::ignored()).await;
        let done = done.map_or(reply.text, str::to_owned);
        let outcome = reply.failure.map_or(Ok(done), |failure| Err(Refusal::from(failure)));
        let Some(login) = login else {
            return outcome.map(|done| Json(json!({"done": done}))).into_response();
        };
        let failed = outcome.is_err();
        let (text, page, typed) = match outcome {
            Ok(done) => (done, own_address(&fields.back), Typed::default()),
            Err(refusal) => (refusal.error, own_address(&fields.from), fields.typed),
        };
        let anchor = entry.filter(|_| page == HOME).map(|id| format!("#entry-{id}")).unwrap_or_default();
        *login.last_outcome() =
            Some(ButtonOutcome { text: sentence(&text, server.app.settings.zone()), failed, entry, typed });
        Redirect::to(&format!("{page}{anchor}")).into_response()
    }
}

pub(super) async fn log_out(pressed: Pressed) -> impl IntoResponse {
    (pressed.login.map(|login| [(SET_COOKIE, pressed.server.logins.end(&login))]), Redirect::to(HOME))
}

/// The route of a button whose command follows from its form alone.
pub(super) fn button(command: fn(&Fields) -> Command) -> MethodRouter<Arc<Server>> {
    post(move |pressed: Pressed| {
        let command = command(&pressed.fields);
        pressed.run(command, None)
    })
}

pub(super) fn pause(form: &Fields) -> Command {
    Command::Pause { platform: form.platform(), reason: form.typed.reason.clone() }
}

pub(super) fn resume(form: &Fields) -> Command {
    Command::Resume { platform: form.platform() }
}

pub(super) fn take_down(form: &Fields) -> Command {
    Command::Takedown { item: form.item.clone(), reason: form.typed.reason.clone() }
}

pub(super) fn add_note(form: &Fields) -> Command {
    Command::Note { command: None, text: form.text() }
}

pub(super) fn acknowledge_all(_: &Fields) -> Command {
    Command::Outbox { command: Some(OutboxCommand::Acknowledge { ids: Vec::new() }) }
}

pub(super) async fn on_note(Path((number, button)): Path<(u64, String)>, pressed: Pressed) -> Response {
    let command = match button.as_str() {
        "answer" => NoteCommand::Answer { number, text: pressed.fields.text() },
        "remove" => NoteCommand::Remove { number },
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    pressed.run(Command::Note { command: Some(command), text: Vec::new() }, None).await
}

pub(super) async fn on_entry(Path((id, button)): Path<(u64, String)>, pressed: Pressed) -> Response {
    let (ids, Typed { text, title, reason }) = (vec![id], pressed.fields.typed.clone());
    let shown = Some(pressed.fields.shown.clone());
    let command = match button.as_str() {
        "approve" => OutboxCommand::Approve { ids, text, title, again: false, shown },
        "reject" => OutboxCommand::Reject { ids, reason, shown: shown.filter(|shown| !shown.is_empty()) },
        "acknowledge" => OutboxCommand::Acknowledge { ids },
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    pressed.run(Command::Outbox { command: Some(command) }, Some(EntryId(id))).await
}

pub(super) async fn on_platform(
    Path((platform, button)): Path<(String, String)>,
    pressed: Pressed,
) -> Response {
    let circuit = |command| Command::Circuit { command: Some(command), json: false };
    let done = match button.as_str() {
        "reset" => Some("The circuit is closed, and calls pass."),
        "probe" => Some("The platform answers."),
        "defunct" => Some("It is marked as defunct, and left alone until you reset it."),
        _ => None,
    };
    let command = match button.as_str() {
        "reset" => circuit(CircuitCommand::Reset { platform }),
        "probe" => circuit(CircuitCommand::Probe { platform }),
        "defunct" => circuit(CircuitCommand::Defunct {
            platform,
            reason: Vec::from_iter(pressed.fields.typed.reason.clone()),
        }),
        "allow" => Command::Outbox { command: Some(OutboxCommand::Allow { platform }) },
        "check-suspension" => Command::Suspension { command: SuspensionCommand::Check { platform } },
        "clear-suspension" => Command::Suspension { command: SuspensionCommand::Clear { platform } },
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    pressed.run_saying(command, None, done).await
}
