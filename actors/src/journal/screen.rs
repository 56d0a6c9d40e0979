//! The checks that a write passes before it is journalled. Those that read the journal run in the
//! batch that adds to it, so two calls cannot both be first.

use moltkeeper_platforms::{
    self as platforms, Action, ActionKind, ErrorKind, PlatformId, Ref, Shape, Time, Untrusted, later, span,
    strip_invisible,
};

use super::ledger::{self, REPLIED, SAID, SUBJECTS, Said};
use super::{Entry, EntryId, JOURNAL, Stage, WriteReport};
use crate::delivery::attempt::{self as deliver, Trigger};
use crate::delivery::preflight as gates;
use crate::records::account::{ACCOUNT_STATUS, AccountKey, same_account};
use crate::records::inbox;
use crate::records::sessions::{self, SESSIONS};
use crate::records::threads::{VOTES, Vote};
use crate::rules::policy::{DAY, HOUR, MINUTE};
use crate::{Conduct, Failure, FailureKind, Mode, PlatformHandle, Result, Tx};

/// The most entries that the outbox holds.
const MAX_OPEN: usize = 200;
/// The longest channel, account name or link, which no platform limits for us.
const MAX_FIELD_CHARS: usize = 2_048;

/// What became of a write that passed its checks.
#[derive(Debug, Clone)]
pub enum Submitted {
    /// It is in the journal, as this call's entry or an earlier call's.
    Journalled(Box<WriteReport>),
    /// We had already voted that way, or may have. Nothing was sent.
    AlreadyVoted(Vote),
    /// The mode is dry-run, so nothing was stored or sent.
    DryRun {
        /// What would have kept it from going at once.
        obstacle: Option<Failure>,
        /// Suspicions about the text.
        warnings: Vec<String>,
    },
}

/// A write with everything that its checks need.
pub(crate) struct Candidate {
    platform: PlatformId,
    shape: Shape,
    account: AccountKey,
    conduct: Conduct,
    pub(crate) action: Action,
}

enum Screened {
    New,
    Known(Box<Entry>),
    AlreadyVoted(Vote),
}

/// Takes a write down the road. `again` says that a further reply to the same item is meant.
pub async fn submit(link: &PlatformHandle, action: Action, again: bool) -> Result<Submitted> {
    let ctx = link.ctx();
    let (candidate, warnings) = Candidate::vetted(link, action).await?;
    let (action, mode, session) = (candidate.action.clone(), ctx.mode(), ctx.session());
    let screened = ctx.state().write(move |tx| {
        let screened = candidate.screen(tx, again, session)?;
        match screened {
            Screened::New if mode != Mode::DryRun => {
                Ok((Screened::Known(Box::new(candidate.journal(tx, mode, session)?)), true))
            }
            _ => Ok((screened, false)),
        }
    });
    let (entry, fresh) = match screened.await? {
        (Screened::Known(entry), fresh) => (entry, fresh),
        (Screened::AlreadyVoted(vote), _) => return Ok(Submitted::AlreadyVoted(vote)),
        (Screened::New, _) => {
            return Ok(Submitted::DryRun { obstacle: gates::rehearse(link, action).await?, warnings });
        }
    };
    link.mark_visited();
    let mut report =
        deliver::deliver(link, *entry, if fresh { Trigger::Fresh } else { Trigger::Repeat }).await?;
    (report.repeated, report.warnings) = (report.repeated && !fresh, warnings);
    Ok(Submitted::Journalled(Box::new(report)))
}

fn refuse<T>(kind: FailureKind, cause: String) -> Result<T> {
    Err(Failure::new(kind, cause))
}

impl Candidate {
    /// The checks that need no store: mode, credentials, emptiness, secrets and length.
    pub(crate) async fn vetted(link: &PlatformHandle, action: Action) -> Result<(Self, Vec<String>)> {
        let ctx = link.ctx();
        if !ctx.may_send() && ctx.mode() != Mode::DryRun {
            return refuse(FailureKind::NotAllowed, "this mode or session type writes nothing".into());
        }
        if let Some(setting) = &link.spec().missing_setting {
            return Err(Failure::of(link.id(), &platforms::Error::missing_credentials(setting)));
        }
        let action = tidied(action)?;
        let account = link.known_account().await?;
        link.mounted.setup.platform.vet(&action, &account).map_err(|error| Failure::of(link.id(), &error))?;
        let warnings = ctx.check_outbound(&action.fields())?;
        if let (Some(title), Some(text)) = (action.title(), action.text()) {
            // A key can be split between the two.
            ctx.check_outbound(&[("title and text", &format!("{title}{text}"))])?;
        }
        let candidate = Self {
            platform: link.id().clone(),
            shape: link.spec().shape,
            account: link.account_key().clone(),
            conduct: ctx.policy().conduct.clone(),
            action,
        };
        Ok((candidate, warnings))
    }

    fn screen(&self, tx: &mut Tx, again: bool, session: Option<u64>) -> Result<Screened> {
        let open = ledger::age(tx)?;
        if let Some(known) = self.earlier_write(tx)? {
            return Ok(Screened::Known(Box::new(known)));
        }
        if let Action::Vote { id, direction, .. } = &self.action
            && let Some(vote) = tx.get(&VOTES, &(self.platform.clone(), id.clone()))?
            && (vote.in_doubt || vote.direction == *direction)
        {
            return Ok(Screened::AlreadyVoted(vote));
        }
        if let Some(stop) = tx
            .get_or_default(&ACCOUNT_STATUS, &self.platform)?
            .stop(&self.platform, self.conduct.max_failed_challenges)
        {
            return Err(stop);
        }
        self.check_repeats(tx, None)?;
        if !again {
            self.check_second_reply(tx)?;
        }
        let started = session
            .map(|number| tx.get_or_default(&SESSIONS, &number))
            .transpose()?
            .map_or(0, |session| session.writes);
        if started >= self.conduct.writes_per_session {
            return refuse(
                FailureKind::Conduct,
                format!("this session has made its {started} writes; leave the rest for the next one"),
            );
        }
        if open.len() >= MAX_OPEN {
            return refuse(
                FailureKind::Limit,
                format!("the outbox is full at {MAX_OPEN} entries; send or drop some first"),
            );
        }
        Ok(Screened::New)
    }

    fn journal(self, tx: &mut Tx, mode: Mode, session: Option<u64>) -> Result<Entry> {
        sessions::update(tx, session, |session| session.writes += 1)?;
        let lifetime = if self.shape == Shape::Stream { 30 * MINUTE } else { DAY };
        ledger::insert(tx, &self.platform, self.action, lifetime, |entry| {
            (entry.account, entry.session, entry.in_forum) =
                (Some(self.account), session, self.shape == Shape::Forum);
            if mode == Mode::Approve {
                entry.stage = Stage::Held;
            }
        })
    }

    /// The entry of which this write is a retry, if it is one.
    fn earlier_write(&self, tx: &Tx) -> Result<Option<Entry>> {
        let latest = tx.get(&SUBJECTS, &ledger::subject(&self.platform, &self.action)?)?;
        let Some(entry) = latest.map(|id| tx.get(&JOURNAL, &id)).transpose()?.flatten() else {
            return Ok(None);
        };
        if self.is_foreign_draft(tx, &entry)? {
            return Ok(None);
        }
        let same = match (&entry.action, &self.action) {
            (Action::Vote { direction: one, .. }, Action::Vote { direction: other, .. }) => one == other,
            (Action::Follow { follow: one, .. }, Action::Follow { follow: other, .. }) => one == other,
            (one, other) => one == other,
        };
        if entry.stage.is_open() && !same {
            let cause = format!(
                "outbox entry {} would undo this and is still {}; drop it first",
                entry.id,
                entry.stage.label()
            );
            return refuse(FailureKind::Conduct, cause);
        }
        // With the rule on repeats turned off, a retry still must not post twice.
        let remembered_for = match Said::of(&self.action, tx.now()) {
            Some(said) => self.repeat_window(&said).max(10 * MINUTE),
            None => HOUR,
        };
        let recent = later(entry.changed_at, remembered_for) > tx.now();
        let settles_it = match entry.stage {
            _ if entry.stage.is_open() => true,
            _ if self.action.kind() == ActionKind::Vote => false,
            Stage::Deleted => false,
            Stage::Unsettled => recent && self.action.kind().is_speech(),
            _ => recent,
        };
        Ok((same && settles_it).then_some(entry))
    }

    /// Unsent text of other credentials will not be sent as us, so it stands in nobody's way.
    fn is_foreign_draft(&self, tx: &Tx, entry: &Entry) -> Result<bool> {
        let unsent =
            matches!(entry.stage, Stage::Held | Stage::Queued { .. }) && entry.platform == self.platform;
        match &entry.account {
            Some(account) if unsent => Ok(!same_account(tx, &self.platform, account, &self.account)?),
            _ => Ok(false),
        }
    }

    fn repeat_window(&self, said: &Said) -> std::time::Duration {
        let short_chat =
            self.shape == Shape::Stream && said.body.chars() < self.conduct.near_duplicate_min_chars;
        if short_chat {
            self.conduct.short_chat_repeat_window.min(self.conduct.repeat_window)
        } else {
            self.conduct.repeat_window
        }
    }

    /// Refuses what we have lately said anywhere. `except` is the entry being edited.
    pub(crate) fn check_repeats(&self, tx: &Tx, except: Option<EntryId>) -> Result<()> {
        let Some(said) = Said::of(&self.action, tx.now()) else { return Ok(()) };
        let window = self.repeat_window(&said);
        for row in tx.scan_back(&SAID, &()) {
            let (id, earlier) = row?;
            let ends = later(earlier.at, window);
            let Some(how) =
                self.resemblance(&said, &earlier).filter(|_| ends > tx.now() && Some(id) != except)
            else {
                continue;
            };
            let entry = ledger::get(tx, id)?;
            if !self.is_foreign_draft(tx, &entry)? {
                let cause =
                    format!("{how} {}. Nothing was sent; say something new", recall(&entry, tx.now()));
                return refuse(FailureKind::Repeat, cause);
            }
        }
        Ok(())
    }

    fn resemblance(&self, new: &Said, old: &Said) -> Option<&'static str> {
        let long_enough = new.body.chars().min(old.body.chars()) >= self.conduct.near_duplicate_min_chars;
        if new.body.is_same(&old.body) {
            Some("this repeats")
        } else if new.title.as_ref().zip(old.title.as_ref()).is_some_and(|(new, old)| new.is_same(old)) {
            Some("this has the title of")
        } else if long_enough && new.body.similarity(&old.body) >= self.conduct.near_duplicate_similarity {
            Some("this nearly repeats")
        } else {
            None
        }
    }

    fn check_second_reply(&self, tx: &Tx) -> Result<()> {
        let Action::Reply { to, .. } = &self.action else { return Ok(()) };
        // A forum post is a whole conversation and may get more than one comment, unless it was said to us.
        let conversation = self.shape == Shape::Forum
            && to.thread.is_none()
            && !inbox::addressed_us(tx, &self.platform, &to.id)?;
        if !self.conduct.one_reply_per_comment || conversation {
            return Ok(());
        }
        let Some(id) = tx.get(&REPLIED, &(self.platform.clone(), to.id.clone()))? else { return Ok(()) };
        let first = match tx.get(&JOURNAL, &id)? {
            Some(entry) if self.is_foreign_draft(tx, &entry)? => return Ok(()),
            Some(entry) => recall(&entry, tx.now()),
            None => "a reply months ago".into(),
        };
        refuse(
            FailureKind::Conduct,
            format!("you already answered that with {first}. If a second reply is meant, pass again=true"),
        )
    }
}

/// An earlier write, with the start of its text. Our own words may quote anyone's, so they are marked too.
fn recall(entry: &Entry, now: Time) -> String {
    let place = match &entry.locator {
        Some(locator) => Ref::new(&entry.platform, locator).to_string(),
        None => format!("outbox entry {} for {}", entry.id, entry.platform),
    };
    let words = Untrusted::new(entry.action.title().or(entry.action.text()).unwrap_or_default());
    format!("{place} ({}, {} ago): {}", entry.stage.label(), span(entry.changed_at, now), words.line(160))
}

/// The write without outer white space and blank optional fields. Refuses one that says nothing.
fn tidied(action: Action) -> Result<Action> {
    let blank = |text: &str| strip_invisible(text).trim().is_empty();
    let trim = |text: String| if blank(&text) { String::new() } else { text.trim().to_owned() };
    let optional = |text: Option<String>| text.map(trim).filter(|text| !text.is_empty());
    let empty = |field: &str| {
        Failure::new(
            FailureKind::Platform(ErrorKind::Rejected),
            format!("the {field} is empty, so nothing was sent"),
        )
    };
    let required = |text: String, field: &str| optional(Some(text)).ok_or_else(|| empty(field));
    let action = match action {
        Action::Post { text, title, channel, url, .. } => {
            let (title, url) = (optional(title), optional(url));
            // A title alone is a post, but a body of white space is a script gone wrong.
            let text = if title.is_some() && (text.is_empty() || url.is_some()) {
                trim(text)
            } else {
                required(text, "text")?
            };
            Action::post(text, title, optional(channel), url)
        }
        Action::Reply { to, text, .. } => Action::reply(to, required(text, "text")?),
        Action::Describe { text, .. } => Action::describe(required(text, "description")?),
        Action::Follow { name, follow, .. } => {
            Action::follow(required(name.trim().trim_start_matches('@').into(), "name")?, follow)
        }
        other => other,
    };
    let unbounded = |field: &&str| matches!(*field, "channel" | "url" | "name");
    match action
        .fields()
        .iter()
        .find(|(field, text)| unbounded(field) && text.chars().count() > MAX_FIELD_CHARS)
    {
        Some((field, _)) => {
            Err(Failure::bad_argument(field, format!("is longer than {MAX_FIELD_CHARS} characters")))
        }
        None => Ok(action),
    }
}
