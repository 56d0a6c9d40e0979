//! The dashboard's buttons. Each turns its form into one of the operator's commands.

use axum::extract::Path;
use axum::response::Response;
use moltkeeper_actors::Failure;
use moltkeeper_actors::journal::EntryId;

use super::notes::answer_field;
use super::outcome::Place;
use super::pressed::{Fields, Order, Pressed};
use super::words::Tone;
use crate::commands::Command;
use crate::guidance::command::NoteCommand;
use crate::health::circuit_command::CircuitCommand;
use crate::health::suspension_command::SuspensionCommand;
use crate::people::blocklist_command::BlocklistCommand;
use crate::sessions::tell_command;
use crate::support::typed_time::TypedTime;
use crate::writing::outbox_command::OutboxCommand;
use crate::writing::takedown_command;

pub(super) fn pause(form: &mut Fields) -> Order {
    Command::Pause { platform: form.platform(), reason: form.take("reason") }.into()
}

pub(super) fn resume(form: &mut Fields) -> Order {
    Command::Resume { platform: form.platform() }.into()
}

pub(super) fn take_down(form: &mut Fields) -> Order {
    // Only the button that also deletes the copies sends a fingerprint.
    let shown = Some(form.shown.clone()).filter(|shown| !shown.is_empty());
    let (item, reason) = (form.item.clone(), form.take("reason"));
    // The command names each deleted item by its ref, which on Bluesky fills three lines of a phone.
    let done = match shown {
        Some(_) => "It is deleted, with every copy that can be. The agent is told, and cannot post it again.",
        None => "It is deleted. The agent is told, and cannot post it again.",
    };
    let arguments = takedown_command::Arguments { item, reason, everywhere: shown.is_some(), shown };
    Order { done: Some((done, Tone::Good)), persists: true, ..Command::Takedown(arguments).into() }
}

pub(super) fn block(form: &mut Fields) -> Order {
    let name = form.take("name").unwrap_or(form.item.clone());
    let reason = form.take("reason").filter(|reason| !reason.trim().is_empty());
    let command = Some(BlocklistCommand::Add { name, platform: form.platform(), reason });
    Command::Blocklist { command }.into()
}

pub(super) fn unblock(form: &mut Fields) -> Order {
    let command = Some(BlocklistCommand::Remove { name: form.item.clone(), platform: form.platform() });
    // The command repeats what it was given, which here is an account's id.
    let done = Some(("The agent is shown their words again, and may answer them.", Tone::Good));
    Order { done, ..Command::Blocklist { command }.into() }
}

pub(super) fn forget(form: &mut Fields) -> Order {
    Command::Forget { name: form.item.clone(), platform: form.platform() }.into()
}

pub(super) fn add_note(form: &mut Fields) -> Order {
    note(NoteCommand::Add { text: Vec::from_iter(form.take("text")) })
}

pub(super) fn tell(form: &mut Fields) -> Order {
    let text = vec![form.take("text").unwrap_or_default()];
    let at = form.take("at").filter(|at| !at.trim().is_empty()).map(|at| at.parse::<TypedTime>()).transpose();
    match at {
        Ok(at) => Command::Tell(tell_command::Arguments { text, at, ..Default::default() }).into(),
        Err(problem) => Order::new(Err(Failure::bad_argument("time", problem))),
    }
}

pub(super) async fn withdraw(Path(number): Path<u64>, pressed: Pressed) -> Response {
    let arguments = tell_command::Arguments { withdraw: Some(number), ..Default::default() };
    pressed.run(|_| Some(Command::Tell(arguments).into())).await
}

pub(super) fn acknowledge_all(_: &mut Fields) -> Order {
    outbox(OutboxCommand::Acknowledge { ids: Vec::new() })
}

fn note(command: NoteCommand) -> Order {
    Command::Note { command: Some(command), text: Vec::new() }.into()
}

fn outbox(command: OutboxCommand) -> Order {
    Command::Outbox { command: Some(command) }.into()
}

pub(super) async fn on_note(Path((number, button)): Path<(u64, String)>, pressed: Pressed) -> Response {
    let order = |form: &mut Fields| match button.as_str() {
        "answer" => {
            // The page has a field for each question. A script sends its one answer as `text`.
            let answer = form.take(&answer_field(number)).or_else(|| form.take("text"));
            Some(note(NoteCommand::Answer { number, text: Vec::from_iter(answer) }))
        }
        "remove" => Some(note(NoteCommand::Remove { number })),
        _ => None,
    };
    pressed.run(order).await
}

pub(super) async fn on_entry(Path((id, button)): Path<(u64, String)>, pressed: Pressed) -> Response {
    let order = |form: &mut Fields| {
        let (ids, shown) = (vec![id], Some(form.shown.clone()));
        let (text, title, reason) =
            (form.typed.get("text"), form.typed.get("title"), form.typed.get("reason"));
        let command = match button.as_str() {
            "preview" => {
                let done = Some(("Nothing is approved yet.", Tone::Idle));
                return Some(Order { done, ..outbox(OutboxCommand::Preview { id, text, title }) });
            }
            "approve" => {
                let at = form.typed.get("at").filter(|at| !at.trim().is_empty());
                OutboxCommand::Approve { ids, text, title, at, again: false, shown }
            }
            "reject" => OutboxCommand::Reject { ids, reason, shown: shown.filter(|shown| !shown.is_empty()) },
            "acknowledge" => OutboxCommand::Acknowledge { ids },
            _ => return None,
        };
        Some(Order { place: Place::Entry(EntryId(id)), ..outbox(command) })
    };
    pressed.run(order).await
}

pub(super) async fn on_platform(
    Path((platform, button)): Path<(String, String)>,
    pressed: Pressed,
) -> Response {
    // The circuit's commands answer with a line of figures.
    let circuit = |command, done, tone| Order {
        done: Some((done, tone)),
        ..Command::Circuit { command: Some(command), json: false }.into()
    };
    let suspension = |command| Order::from(Command::Suspension { command });
    let order = |form: &mut Fields| {
        Some(match button.as_str() {
            "reset" => {
                let done = "The circuit is closed, and calls pass. Only the next will show whether the platform is back.";
                circuit(CircuitCommand::Reset { platform }, done, Tone::Warn)
            }
            "probe" => circuit(CircuitCommand::Probe { platform }, "The platform answers.", Tone::Good),
            "defunct" => {
                let command =
                    CircuitCommand::Defunct { platform, reason: Vec::from_iter(form.take("reason")) };
                circuit(command, "It is marked as defunct, and left alone until you reset it.", Tone::Idle)
            }
            "allow" => outbox(OutboxCommand::Allow { platform }),
            "check-suspension" => suspension(SuspensionCommand::Check { platform }),
            "clear-suspension" => suspension(SuspensionCommand::Clear { platform }),
            _ => return None,
        })
    };
    pressed.run(order).await
}
