//! `engage_note`, and how a follow-up reads in a result.

use moltkeeper_actors::{Answer, Ctx, Effect, Failure, Result, Tool};
use moltkeeper_platforms::{Name, PlatformId, Ref, Untrusted, span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::acquaintance;
use super::follow_ups::{self, MAX_CHARS, OpenFollowUp, Particulars};
use crate::people::accounts;
use crate::people::notes::{self, NOTES_KEPT};
use crate::render::{View, tool, words};
use crate::shown::naming;
use crate::support::typed_time::TypedTime;

pub(crate) fn tools() -> Vec<Tool> {
    let description = "With name, keep a note on that person. Otherwise keep a follow-up, such as a promise.";
    // `name` and `ref` can leave the machine, because a name or a ref with a handle in it is looked up on its
    // platform.
    let note =
        tool("engage_note", Effect::WritesLocal, description, run).sends(&["name", "ref"]).idempotent();
    // A ref names the platform too, and so does a name that has been met on only one.
    vec![note.unlisted_when_lean(&["platform"])]
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    note: String,
    platform: Option<String>,
    name: Option<String>,
    r#ref: Option<String>,
    /// E.g. Fri 9:00, or 3d
    due: Option<String>,
}

/// What `engage_note` stored. A note on a person that has a due date also becomes a follow-up. Its JSON
/// fields are public, and have to stay compatible.
#[derive(Serialize)]
struct Noted {
    person: Option<NotedPerson>,
    follow_up: Option<OpenFollowUp>,
    /// The follow-up that was dropped to make room, if any.
    dropped_follow_ups: Vec<OpenFollowUp>,
}

#[derive(Serialize)]
struct NotedPerson {
    platform: PlatformId,
    #[serde(serialize_with = "words::name")]
    name: Name,
    /// The oldest note, if it was dropped to make room.
    #[serde(serialize_with = "words::plain_option")]
    dropped: Option<Untrusted>,
}

async fn run(ctx: Ctx, view: View, arguments: Arguments) -> Result<Answer> {
    let Arguments { note, platform, name, r#ref, due } = arguments;
    let note = ctx.vault.redact_for_storage(note.trim().to_owned());
    if !(1..=MAX_CHARS).contains(&note.chars().count()) {
        return Err(Failure::bad_argument("note", format!("must have 1 to {MAX_CHARS} characters")));
    }
    let due = due.map(|text| text.parse::<TypedTime>()).transpose();
    let due = due.map_err(|expected| Failure::bad_argument("due", expected))?;
    let due = due.map(|due| due.ahead_of(view.now(), view.zone())).transpose()?;
    let item = match r#ref {
        Some(text) => Some(naming::find_item(&ctx.platforms, "ref", &text).await?),
        None => None,
    };
    let person = match name {
        Some(typed) => Some(person_named(&ctx, &typed, platform, item.as_ref()).await?),
        None => None,
    };
    let noted = ctx.state.write(move |tx| {
        let is_follow_up = person.is_none() || due.is_some();
        let particulars = Particulars { due, item, person: person.clone() };
        let added = is_follow_up.then(|| follow_ups::add(tx, note.clone(), particulars)).transpose()?;
        let (follow_up, dropped) = added.unzip();
        let person = person.map(|(platform, name)| {
            notes::add(tx, &platform, &name, note).map(|dropped| NotedPerson { platform, name, dropped })
        });
        let dropped_follow_ups = Vec::from_iter(dropped.flatten());
        Ok(Noted { person: person.transpose()?, follow_up, dropped_follow_ups })
    });
    let noted = noted.await?;
    view.answer(noted.text(&view), &noted)
}

/// The person whom `typed` names. Their platform is the one that was given, else that of `item`, else the
/// only one on which we have met them.
async fn person_named(
    ctx: &Ctx,
    typed: &str,
    platform: Option<String>,
    item: Option<&Ref>,
) -> Result<(PlatformId, Name)> {
    let typed = ctx.vault.redact_for_storage(typed.into());
    let named = platform.or(item.map(|item| item.platform.to_string()));
    let (platform, name) = accounts::account_in(&ctx.platforms, "name", &typed, named.as_deref())?;
    let platform = match platform {
        Some(platform) => platform,
        None => only_platform_of(ctx, &name).await?,
    };
    let found = accounts::find_account(&ctx.platforms.get(platform.as_str())?, &name).await?;
    Ok((platform, found.unwrap_or(name)))
}

async fn only_platform_of(ctx: &Ctx, name: &Name) -> Result<PlatformId> {
    let all = ctx.platforms.all().iter().map(|platform| platform.id().clone()).collect();
    let wanted = name.clone();
    match &ctx.state.read(move |tx| acquaintance::met_on(tx, all, &wanted)).await?[..] {
        [only] => Ok(only.clone()),
        _ => Err(Failure::bad_argument("platform", format!("is needed to tell which {name} is meant"))),
    }
}

impl Noted {
    fn text(&self, view: &View) -> String {
        let mut lines = Vec::new();
        if let Some(NotedPerson { platform, name, dropped }) = &self.person {
            lines.push(format!("Noted on {name} ({platform})."));
            lines.extend(dropped.as_ref().map(|old| {
                format!("Only {NOTES_KEPT} notes are kept, so this one went: {}", old.line(MAX_CHARS))
            }));
        }
        if let Some(open) = &self.follow_up {
            lines.push(format!("Kept as follow-up {}{}.", open.number, when_and_where(open, view)));
        }
        lines.extend(self.dropped_follow_ups.iter().map(OpenFollowUp::dropped_line));
        lines.join("\n")
    }
}

fn when_and_where(open: &OpenFollowUp, view: &View) -> String {
    let due = open.due_at.map(|due| match due <= view.now() {
        true => format!(", DUE since {}", view.zone().minute(due)),
        false => format!(", due {} (in {})", view.zone().with_weekday(due), span(view.now(), due)),
    });
    let item = open.r#ref.as_ref().map(|item| format!(", on {}", view.name_with_platform(item)));
    open.person.as_ref().map(|person| format!(" for {person}")).into_iter().chain(due).chain(item).collect()
}

pub(crate) fn follow_up_line(open: &OpenFollowUp, view: &View) -> String {
    format!("Follow-up {}{}: {}", open.number, when_and_where(open, view), open.text.line(MAX_CHARS))
}
