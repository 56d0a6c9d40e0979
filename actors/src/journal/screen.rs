//! The checks on a new write that read the journal. They run in the batch that adds the write, so two
//! identical calls cannot both pass as new.

use moltkeeper_platforms::{
    Action, ActionKind, Locator, PlatformId, Ref, Shape, Time, Untrusted, later, span,
};

use super::corrections::{self, Fate};
use super::ledger::{self, REPLIED};
use super::said::{self, SAID, Said};
use super::{Entry, EntryId, JOURNAL, Schedule, Stage, outcome, schedule, veto, votes};
use crate::journal::votes::Vote;
use crate::records::account::{ACCOUNT_STATUS, AccountKey, same_account};
use crate::records::sessions::{self, SESSIONS};
use crate::records::{clock, pause};
use crate::rules::checks::share_only_a_sign_off;
use crate::rules::policy::{DAY, HOUR, MINUTE};
use crate::{Failure, FailureKind, Mode, Result, Tx, WriteRules};

/// The most entries that the outbox holds.
const MAX_OPEN: usize = 200;
/// How many of our latest texts are searched for the agent's habitual openings and sign-offs.
const RECENT_TEXTS: usize = 30;

/// A write with everything that its checks need.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(crate) platform: PlatformId,
    pub(crate) shape: Shape,
    pub(crate) account: AccountKey,
    pub(crate) rules: WriteRules,
    pub(crate) action: Action,
    /// When it is to go out, if not at once.
    pub(crate) at: Option<Time>,
    /// Whether its platform punishes a text that is like a deleted one.
    pub(crate) punishes_repeats: bool,
    /// An entry of the announcement that it joins.
    pub(crate) joins: Option<Box<Entry>>,
    /// Whether an earlier call began that announcement.
    pub(crate) is_added_later: bool,
    /// Set to find out whether it would pass once the agent had deleted this item.
    pub(crate) after_deleting: Option<Locator>,
}

/// The earlier writes that a text may be like without being a repeat.
#[derive(Default)]
pub(crate) struct Relatives {
    copy_of: Option<EntryId>,
    replaces: Vec<Locator>,
}

/// What becomes of a reply to an item that we have answered already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FurtherReply {
    /// It is refused, unless the operator has turned that rule off.
    Refused,
    /// It passes, because the item is a whole conversation.
    Usual,
    /// It passes, because its author says that it is meant.
    Meant,
}

/// What the journal makes of a write that it does not refuse.
pub enum Screened {
    /// It is new, and now has this entry.
    Journalled(Entry),
    /// It is new, but the mode is dry-run. It comes with the time that it would be scheduled for.
    NotJournalled(Action, Option<Time>),
    /// It is a retry of this entry.
    Repeat(Entry),
    /// We have voted that way already, or may have.
    AlreadyVoted(Vote),
}

impl Screened {
    /// Whether `outcome` may depend on how long ago something was written, and so on the clock being right.
    pub(crate) fn depends_on_time(outcome: Result<&Self, &Failure>) -> bool {
        match outcome {
            Ok(Self::Repeat(entry)) => !entry.stage.is_open(),
            Ok(_) => false,
            Err(refusal) => matches!(refusal.kind, FailureKind::Repeat | FailureKind::Conduct),
        }
    }
}

/// How a text is like an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Resemblance {
    Same,
    SameTitle,
    Near,
}

impl Resemblance {
    fn words(self) -> &'static str {
        match self {
            Self::Same => "this repeats",
            Self::SameTitle => "this has the title of",
            Self::Near => "this nearly repeats",
        }
    }
}

impl Candidate {
    /// Checks the write and journals it.
    pub(crate) fn screen(
        self,
        tx: &mut Tx,
        further: FurtherReply,
        mode: Mode,
        session: Option<u64>,
    ) -> Result<Screened> {
        if self.action.kind().has_words() {
            said::load_index(tx)?;
        }
        let open = ledger::age(tx)?;
        if let Some(known) = self.earlier_write(tx)? {
            return Ok(Screened::Repeat(known));
        }
        if let Some(pause) = pause::on(tx, &self.platform)? {
            return Err(pause.refusal());
        }
        veto::check(tx, &self.action)?;
        if let Action::Vote { id, direction, .. } = &self.action
            && let Some(vote) = votes::get(tx, &self.platform, id)?
            && (vote.in_doubt || vote.direction == *direction)
        {
            return Ok(Screened::AlreadyVoted(vote));
        }
        let status = tx.get_or_default(&ACCOUNT_STATUS, &self.platform)?;
        if let Some(stop) = status.stop(&self.platform, self.rules.max_failed_challenges) {
            return Err(stop);
        }
        let mut relatives = self.check_repeats(tx, None)?;
        if further == FurtherReply::Refused {
            let first_reply = self.check_second_reply(tx, &open)?;
            relatives.replaces.retain(|item| !first_reply.contains(item));
            relatives.replaces.extend(first_reply);
        }
        let started = match session {
            Some(number) => tx.get_or_default(&SESSIONS, &number)?.writes,
            None => 0,
        };
        if started + u32::from(self.after_deleting.is_some()) >= self.rules.writes_per_session {
            let writes = if started == 1 { "write" } else { "writes" };
            let cause =
                format!("this session has made its {started} {writes}; leave the rest for the next one");
            return Err(Failure::conduct(cause));
        }
        if self.at.is_some() {
            schedule::require_room(&open)?;
        } else if open.iter().filter(|entry| !entry.awaits_its_time()).count() >= MAX_OPEN {
            let cause = format!("the outbox is full at {MAX_OPEN} entries; send or drop some first");
            return Err(Failure::limit(cause));
        }
        if mode == Mode::DryRun {
            return Ok(Screened::NotJournalled(self.action, self.at));
        }
        self.journal(tx, relatives, further == FurtherReply::Meant, mode, session).map(Screened::Journalled)
    }

    fn journal(
        self,
        tx: &mut Tx,
        relatives: Relatives,
        again: bool,
        mode: Mode,
        session: Option<u64>,
    ) -> Result<Entry> {
        sessions::update(tx, session, |session| session.writes += 1)?;
        let lifetime = if self.shape == Shape::Stream { 30 * MINUTE } else { DAY };
        ledger::insert(tx, &self.platform, self.action, lifetime, |entry| {
            entry.account = Some(self.account);
            entry.session = session;
            entry.in_forum = self.shape == Shape::Forum;
            (entry.again, entry.copy_of, entry.replaces) = (again, relatives.copy_of, relatives.replaces);
            if let Some(other) = self.joins {
                entry.copy_of = Some(other.first_copy());
                entry.announced_with = Some(other.announcement());
                // The operator may have read the announcement before this copy was added to it.
                entry.has_unseen_edit = self.is_added_later && other.stage.is_unsent();
            }
            if mode == Mode::Approve {
                entry.stage = Stage::Held;
            } else if self.at.is_some() {
                entry.stage = Stage::Scheduled { ask_at: None };
            }
            entry.schedule = self.at.map(Schedule::new);
        })
    }

    /// The entry of which this write is a retry, if it is one.
    pub(crate) fn earlier_write(&self, tx: &Tx) -> Result<Option<Entry>> {
        let Some(entry) = ledger::latest_with_subject(tx, &self.platform, &self.action)? else {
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
            let (id, stage) = (entry.id, entry.stage.label());
            let cause = format!("outbox entry {id} would undo this and is still {stage}; drop it first");
            return Err(Failure::conduct(cause));
        }
        // With the rule on repeats turned off, a retry still must not post twice.
        let remembered_for = match Said::of(&self.action, tx.now()) {
            Some(said) => self.repeat_window(&said).max(10 * MINUTE),
            None => HOUR,
        };
        let recent =
            later(entry.changed_at, remembered_for) > clock::timeline(tx)?.now_since(entry.changed_at);
        let settles_it = match entry.stage {
            _ if entry.stage.is_open() => true,
            _ if self.action.kind() == ActionKind::Vote => false,
            Stage::Deleted => false,
            Stage::Unsettled => recent && self.action.kind().is_speech(),
            _ => recent,
        };
        Ok((same && settles_it).then_some(entry))
    }

    /// Whether `entry` is an unsent draft of another account. It will not be sent from this account, so it
    /// does not count as an earlier write.
    fn is_foreign_draft(&self, tx: &Tx, entry: &Entry) -> Result<bool> {
        let unsent = entry.stage.is_unsent() && entry.platform == self.platform;
        match &entry.account {
            Some(account) if unsent => Ok(!same_account(tx, &self.platform, account, &self.account)?),
            _ => Ok(false),
        }
    }

    fn repeat_window(&self, said: &Said) -> std::time::Duration {
        let short_chat =
            self.shape == Shape::Stream && said.body.chars() < self.rules.near_duplicate_min_chars;
        let window = self.rules.repeat_window;
        if short_chat { self.rules.short_chat_repeat_window.min(window) } else { window }
    }

    /// Refuses a text that repeats one of our recent texts, unless it is a copy of a post on another platform or
    /// corrects what the agent has deleted. `except` is the entry being edited.
    pub(crate) fn check_repeats(&self, tx: &Tx, except: Option<EntryId>) -> Result<Relatives> {
        let mut relatives = Relatives::default();
        let Some(said) = Said::of(&self.action, tx.now()) else { return Ok(relatives) };
        let (window, timeline) = (self.repeat_window(&said), clock::timeline(tx)?);
        if window.is_zero() {
            return Ok(relatives);
        }
        let mut recent = None;
        for row in said::resembling(tx, &said, self.rules.near_duplicate_similarity)? {
            let (id, earlier) = row?;
            let ends = later(earlier.at, window);
            let counts = ends > timeline.now_since(earlier.at) && Some(id) != except;
            let Some(how) = self.resemblance(&said, &earlier).filter(|_| counts) else { continue };
            let entry = ledger::get(tx, id)?;
            if self.edits_what_was_said_by(tx, &entry)? || self.finishes(&entry) {
                continue;
            }
            if how == Resemblance::Near {
                let recent = match &mut recent {
                    Some(recent) => recent,
                    empty => empty.insert(recent_texts(tx)?),
                };
                if self.shares_only_a_sign_off(&entry, recent) {
                    continue;
                }
            }
            if self.is_foreign_draft(tx, &entry)? || self.is_related(tx, &entry, except, &mut relatives)? {
                continue;
            }
            let platform = &self.platform;
            let was_deleted_here = entry.stage == Stage::Deleted && entry.platform == *platform;
            let advice = if was_deleted_here && self.punishes_repeats {
                format!(
                    "{platform} suspends accounts for repeats, even of what they deleted, so use other words"
                )
            } else {
                "say something new".into()
            };
            let cause = format!("{} {}. Nothing was sent; {advice}", how.words(), quote(&entry, tx.now()));
            return Err(Failure::new(FailureKind::Repeat, cause));
        }
        Ok(relatives)
    }

    /// Whether this is a copy or a correction of `earlier`, which it resembles. If so, `relatives` notes that.
    fn is_related(
        &self,
        tx: &Tx,
        earlier: &Entry,
        edited: Option<EntryId>,
        relatives: &mut Relatives,
    ) -> Result<bool> {
        // An edit is judged as the post or reply that it changes.
        let theirs = edited_entry(tx, &earlier.platform, &earlier.action)?;
        let ours = edited_entry(tx, &self.platform, &self.action)?;
        let theirs = theirs.as_ref().unwrap_or(earlier);
        let ours = ours.as_ref().map_or(&self.action, |entry| &entry.action);
        if veto::is_taken_down(tx, &earlier.action)? || veto::is_taken_down(tx, &theirs.action)? {
            return Ok(false);
        }
        let are_posts = matches!((ours, &theirs.action), (Action::Post { .. }, Action::Post { .. }));
        if earlier.platform != self.platform {
            // The words of a private message are guarded once it has left. Until then, they are kept from a wider
            // audience by being a repeat.
            let audience = |action: &Action| action.extras().audience.unwrap_or_default();
            let asked = audience(&theirs.action);
            if earlier.stage.is_open() && asked.is_private() && asked < audience(ours) {
                return Ok(false);
            }
            relatives.copy_of = relatives.copy_of.or(are_posts.then(|| theirs.first_copy()));
            return Ok(are_posts);
        }
        let answers_the_same = matches!(ours, Action::Reply { to, .. }
            if theirs.action.target().iter().chain(&theirs.parts).any(|item| item.id == to.id));
        if self.punishes_repeats || earlier.action == self.action || !(are_posts || answers_the_same) {
            return Ok(false);
        }
        let Some(awaited) = self.deletions_that_make_room(tx, theirs)? else { return Ok(false) };
        // A waiting write waits only for the deletions that it was accepted with.
        if let Some(edited) = edited.map(|id| ledger::get(tx, id)).transpose()? {
            return Ok(awaited.iter().all(|item| edited.replaces.contains(item)));
        }
        relatives.replaces.retain(|item| !awaited.contains(item));
        relatives.replaces.extend(awaited);
        Ok(true)
    }

    /// If so much of `earlier` is deleted or about to be that this repeats nothing which stays, the items whose
    /// deletion is not done yet.
    fn deletions_that_make_room(&self, tx: &Tx, earlier: &Entry) -> Result<Option<Vec<Locator>>> {
        let items = earlier.items();
        let (mut awaited, mut staying) = (Vec::new(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            match self.fate(tx, item)? {
                Fate::Stands => staying.extend(earlier.part(index).text().map(str::to_owned)),
                Fate::Going(_) => awaited.push(item.clone()),
                Fate::Gone => {}
            }
        }
        if staying.len() == items.len() {
            return Ok(None);
        }
        if matches!(earlier.stage, Stage::Sending | Stage::Unknown { .. } | Stage::Unsettled) {
            // The chain's next part may be on the platform too.
            staying.extend(earlier.next_write().text().map(str::to_owned));
        }
        let said = |text: &str| Said::of(&Action::post(text.into(), None, None, None), tx.now());
        let text = self.action.text().unwrap_or_default();
        let is_repeated = |old: &String| {
            text.contains(old)
                || said(text).zip(said(old)).is_some_and(|(new, old)| self.resemblance(&new, &old).is_some())
        };
        let repeats = !staying.is_empty() && staying.iter().chain([&staying.join(" ")]).any(is_repeated);
        Ok((!repeats).then_some(awaited))
    }

    fn fate(&self, tx: &Tx, item: &Locator) -> Result<Fate> {
        match &self.after_deleting {
            Some(deleted) if deleted.id == item.id => Ok(Fate::Gone),
            _ => corrections::fate(tx, &self.platform, item),
        }
    }

    /// Whether this is an edit of the item that `earlier` made or edited, and so no repeat of it.
    fn edits_what_was_said_by(&self, tx: &Tx, earlier: &Entry) -> Result<bool> {
        let Action::Edit { target, .. } = &self.action else { return Ok(false) };
        let made_it =
            outcome::own(tx, &self.platform, &target.id)?.is_some_and(|own| own.entry == earlier.id);
        let edited_it =
            matches!(&earlier.action, Action::Edit { target: theirs, .. } if theirs.id == target.id);
        Ok(made_it || (edited_it && earlier.platform == self.platform))
    }

    /// Whether this reply continues the chain `earlier` where it broke off, without repeating any part that
    /// was published.
    fn finishes(&self, earlier: &Entry) -> bool {
        let Action::Reply { to, text, .. } = &self.action else { return false };
        let has_part = |index| earlier.part(index).text().is_some_and(|part| text.contains(part));
        earlier.broke_off()
            && earlier.withdrawn.is_none()
            && (earlier.platform == self.platform && earlier.parts.last() == Some(to))
            && !(0..earlier.parts.len()).any(has_part)
    }

    fn shares_only_a_sign_off(&self, earlier: &Entry, recent: &[(EntryId, String)]) -> bool {
        let others = recent.iter().filter(|(id, _)| *id != earlier.id).map(|(_, text)| text.as_str());
        let (others, similarity) = (others.collect::<Vec<_>>(), self.rules.near_duplicate_similarity);
        let texts = said::body_of(&self.action).zip(said::body_of(&earlier.action));
        texts.is_some_and(|(new, old)| share_only_a_sign_off(new, old, &others, similarity))
    }

    fn resemblance(&self, new: &Said, old: &Said) -> Option<Resemblance> {
        let long_enough = new.body.chars().min(old.body.chars()) >= self.rules.near_duplicate_min_chars;
        if new.body.is_same(&old.body) {
            Some(Resemblance::Same)
        } else if new.title.as_ref().zip(old.title.as_ref()).is_some_and(|(new, old)| new.is_same(old)) {
            Some(Resemblance::SameTitle)
        } else if long_enough && new.body.similarity(&old.body) >= self.rules.near_duplicate_similarity {
            Some(Resemblance::Near)
        } else {
            None
        }
    }

    /// Refuses a reply to an item that we have answered, unless that answer is about to be deleted. Then it returns
    /// the items of that answer.
    fn check_second_reply(&self, tx: &Tx, open: &[Entry]) -> Result<Vec<Locator>> {
        let Action::Reply { to, .. } = &self.action else { return Ok(Vec::new()) };
        if !self.rules.one_reply_per_comment {
            return Ok(Vec::new());
        }
        // A correction is not in `REPLIED` until it leaves, since the reply that it replaces may yet stay.
        let correction = open.iter().find(|entry| {
            !entry.replaces.is_empty()
                && entry.platform == self.platform
                && entry.action.target().is_some_and(|theirs| theirs.id == to.id)
        });
        let replied = tx.get(&REPLIED, &(self.platform.clone(), to.id.clone()))?;
        let Some(id) = correction.map(|entry| entry.id).or(replied) else { return Ok(Vec::new()) };
        let first = match tx.get(&JOURNAL, &id)? {
            Some(entry) if self.is_foreign_draft(tx, &entry)? => return Ok(Vec::new()),
            Some(entry) => match self.items_on_their_way_out(tx, &entry)? {
                Some(items) => return Ok(items),
                None => quote(&entry, tx.now()),
            },
            None => "a reply months ago".into(),
        };
        let cause =
            format!("you already answered that with {first}. If a second reply is meant, pass again=true");
        Err(Failure::conduct(cause))
    }

    /// If nothing of the published `entry` is going to stay, those of its items that are not deleted yet.
    fn items_on_their_way_out(&self, tx: &Tx, entry: &Entry) -> Result<Option<Vec<Locator>>> {
        let mut going = Vec::new();
        for item in entry.items() {
            match self.fate(tx, item)? {
                Fate::Stands => return Ok(None),
                Fate::Going(_) => going.push(item.clone()),
                Fate::Gone => {}
            }
        }
        Ok(matches!(entry.stage, Stage::Published { .. } if !entry.items().is_empty()).then_some(going))
    }
}

/// If `action` is an edit, the entry that made the item which it changes.
fn edited_entry(tx: &Tx, platform: &PlatformId, action: &Action) -> Result<Option<Entry>> {
    let Action::Edit { target, .. } = action else { return Ok(None) };
    outcome::maker_of(tx, platform, &target.id)
}

fn recent_texts(tx: &Tx) -> Result<Vec<(EntryId, String)>> {
    let mut texts = Vec::new();
    for row in tx.scan_back(&SAID, &()).take(RECENT_TEXTS) {
        let entry = ledger::get(tx, row?.0)?;
        texts.extend(said::body_of(&entry.action).map(|text| (entry.id, text.to_owned())));
    }
    Ok(texts)
}

/// Describes an earlier write for a refusal, with the start of its text. Our own words may quote anyone's, so
/// they are marked as untrusted too.
fn quote(entry: &Entry, now: Time) -> String {
    let place = match &entry.locator {
        Some(locator) => Ref::new(&entry.platform, locator).to_string(),
        None => format!("outbox entry {} for {}", entry.id, entry.platform),
    };
    let words = Untrusted::new(entry.action.title().or(entry.action.text()).unwrap_or_default());
    format!("{place} ({}, {} ago): {}", entry.stage.label(), span(entry.changed_at, now), words.line(160))
}
