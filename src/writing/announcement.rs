//! One post for several platforms, from one call of `engage_post`. If a platform would refuse it, none gets it.
//! Otherwise each copy is sent and reported by itself, and the same call again sends only what is missing.

use moltkeeper_actors::delivery::{self, Submitted, TriedCopy};
use moltkeeper_actors::journal::{Entry, Screened, Stage};
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Answer, Ctx, Failure, FailureKind, PlatformHandle, Platforms, Result};
use moltkeeper_platforms::{Action, ErrorKind, PlatformId, Time};
use serde::Serialize;

use super::outcome_list::{OutcomeList, Which};
use super::submit::{self, CHECK_TIME, Vetted, Write};
use crate::render::View;
use crate::render::failure::as_optional_error;
use crate::render::words::listed;

/// The post as one platform is to get it.
pub(super) struct PostCopy {
    pub(super) platform: PlatformHandle,
    /// A failure if the call's arguments make no post for this platform.
    pub(super) write: Result<Write>,
    pub(super) warnings: Vec<String>,
}

/// An announcement of which nothing was sent.
#[derive(Serialize)]
struct Refusal {
    items: Vec<Fit>,
}

#[derive(Serialize)]
struct Fit {
    platform: PlatformId,
    fits: bool,
    #[serde(serialize_with = "as_optional_error")]
    error: Option<Failure>,
}

/// A copy that its platform would take.
enum Accepted {
    Tried(Box<TriedCopy>),
    Retry(Box<Entry>),
}

/// The platform `first` and those in `also`, each once.
pub(super) fn platforms(all: &Platforms, first: &str, also: &[String]) -> Result<Vec<PlatformHandle>> {
    let mut platforms = vec![all.get(first)?];
    for name in also {
        let platform = all.get(name).map_err(|_| {
            let known: Vec<_> = all.all().iter().map(|platform| platform.id().to_string()).collect();
            let problem = format!("may hold only these: {}. Nothing was sent", known.join(", "));
            Failure::bad_argument("also", problem)
        })?;
        if platforms.iter().all(|named| named.id() != platform.id()) {
            platforms.push(platform);
        }
    }
    Ok(platforms)
}

/// Checks every one of `copies`, and then sends them, at once or at the time `at`.
pub(super) async fn run(ctx: &Ctx, view: &View, copies: Vec<PostCopy>, at: Option<Time>) -> Result<Answer> {
    let platforms: Vec<_> = copies.iter().map(|copy| copy.platform.clone()).collect();
    let checked = join_all(copies.into_iter().map(|copy| check(copy, at))).await;
    if let Some(kind) = checked.iter().find_map(|copy| Some(copy.as_ref().err()?.kind)) {
        let refusal = Refusal::of(&platforms, checked.into_iter().map(Result::err));
        return Ok(Answer { failure: Some(kind), ..view.answer(refusal.text(kind), &refusal)? });
    }
    let (accepted, warnings): (Vec<_>, Vec<_>) = checked.into_iter().flatten().unzip();
    let screened = screen(ctx, accepted).await?;
    let is_held = |screened: &&Screened| match screened {
        Screened::Journalled(entry) | Screened::Repeat(entry) => entry.stage == Stage::Held,
        _ => false,
    };
    let are_held = screened.iter().flatten().filter(is_held).count() > 1;
    let sending =
        platforms.iter().zip(screened).zip(warnings).map(|((platform, screened), warnings)| async move {
            (Which::Copy { platform: platform.id().clone() }, send(platform, screened, warnings, at).await)
        });
    let outcomes = OutcomeList::of(ctx, view, join_all(sending).await).await?;
    let footer = match outcomes.has_errors() {
        true => Some("The same call again sends only what is missing."),
        false => are_held.then_some("One approval covers them all."),
    };
    outcomes.answer(view, "copies", footer)
}

/// Makes every check on one copy, and returns it with its warnings.
async fn check(copy: PostCopy, at: Option<Time>) -> Result<(Accepted, Vec<String>)> {
    let PostCopy { platform, write, mut warnings } = copy;
    let write = Write { at, ..write? };
    match submit::vet(&platform.within(CHECK_TIME), &write).await? {
        Vetted::Retry(entry) => Ok((Accepted::Retry(entry), warnings)),
        Vetted::New(mut checked) => {
            warnings.append(&mut checked.warnings);
            let tried = TriedCopy::new(&platform.within(CHECK_TIME), *checked, write.files).await?;
            Ok((Accepted::Tried(Box::new(tried)), warnings))
        }
    }
}

/// Journals the `accepted` copies together. The outcomes are in the same order.
async fn screen(ctx: &Ctx, accepted: Vec<Accepted>) -> Result<Vec<Result<Screened>>> {
    let (mut tried, mut retries) = (Vec::new(), Vec::new());
    for (place, copy) in accepted.into_iter().enumerate() {
        match copy {
            Accepted::Tried(copy) => tried.push(*copy),
            Accepted::Retry(entry) => retries.push((place, *entry)),
        }
    }
    let mut screened = delivery::screen_together(&ctx.state, tried).await?;
    for (place, entry) in retries {
        screened.insert(place, Ok(Screened::Repeat(entry)));
    }
    Ok(screened)
}

async fn send(
    platform: &PlatformHandle,
    screened: Result<Screened>,
    mut warnings: Vec<String>,
    at: Option<Time>,
) -> Result<Submitted> {
    let screened = screened.inspect_err(|refusal| note_refusal(platform, refusal))?;
    warnings.extend(submit::warnings_once_screened(platform, &screened, at).await?);
    submit::follow_up(platform, delivery::send(platform, screened, warnings).await?).await
}

fn note_refusal(platform: &PlatformHandle, refusal: &Failure) {
    submit::note_refusal(platform, &Action::post(String::new(), None, None, None), refusal);
}

impl Refusal {
    /// Notes each of `refusals`, which are in the order of `platforms`, and lists them.
    fn of(platforms: &[PlatformHandle], refusals: impl Iterator<Item = Option<Failure>>) -> Self {
        let items = platforms.iter().zip(refusals).map(|(platform, error)| {
            error.iter().for_each(|refusal| note_refusal(platform, refusal));
            Fit { platform: platform.id().clone(), fits: error.is_none(), error }
        });
        Self { items: items.collect() }
    }

    fn errors(&self) -> impl Iterator<Item = (&PlatformId, &Failure)> {
        self.items.iter().filter_map(|fit| Some((&fit.platform, fit.error.as_ref()?)))
    }

    /// `kind` is that of the first error.
    fn text(&self, kind: FailureKind) -> String {
        let mut lines = vec![format!("{}: nothing was sent to any platform.", kind.label())];
        for (platform, error) in self.errors() {
            let cause = error.cause.strip_prefix(&format!("{platform}: ")).unwrap_or(&error.cause);
            lines.push(format!("{platform}: {}.", cause.trim_end_matches('.')));
        }
        let fitting = listed(self.items.iter().filter(|fit| fit.fits).map(|fit| fit.platform.to_string()));
        if !fitting.is_empty() {
            let is_about_form =
                |error: &Failure| error.is(ErrorKind::Rejected) || error.is(ErrorKind::Unsupported);
            let mut line = format!("As it is, it fits {fitting}.");
            if self.errors().all(|(_, error)| is_about_form(error)) {
                line += " A platform that you leave out can get its own version in another call.";
            }
            lines.push(line);
        }
        lines.join("\n")
    }
}
