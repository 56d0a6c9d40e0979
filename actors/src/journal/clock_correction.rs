//! When the clock is set back, moves the stored waits back with it, so that no wait lasts longer than
//! intended.
//!
//! Pacing and the breaker are not here: each platform's actor holds them, and moves them itself.

use moltkeeper_platforms::Time;

use super::change::{Change, announce};
use super::{Entry, Event, Stage, ledger, sent_log};
use crate::records::account::ACCOUNT_STATUS;
use crate::records::clock;
use crate::{Result, Timeline, Tx};

/// Notes the clock's reading, moves the stored waits if it has gone back, and returns the timeline.
pub(crate) fn keep_up(tx: &mut Tx) -> Result<Timeline> {
    let mut timeline = clock::note_reading(tx)?;
    if std::mem::take(&mut timeline.went_back) {
        correct_outbox(tx, &timeline)?;
        correct_accounts(tx, &timeline)?;
        announce(tx, Change::ClockWentBack(&timeline))?;
        clock::save(tx, &timeline)?;
    }
    Ok(timeline)
}

fn correct_outbox(tx: &mut Tx, timeline: &Timeline) -> Result<()> {
    let mut renamed = false;
    for entry in ledger::open_entries(tx)? {
        let (corrected, _) = ledger::record(tx, entry.id, Event::ClockWentBack(timeline.clone()))?;
        renamed |= corrected.created_at != entry.created_at;
    }
    // The sent log identifies an entry by its number and `created_at`, so changing that time needs a new log.
    if renamed { sent_log::rewrite(tx) } else { Ok(()) }
}

fn correct_accounts(tx: &mut Tx, timeline: &Timeline) -> Result<()> {
    for (platform, mut status) in tx.all(&ACCOUNT_STATUS)? {
        status.correct(timeline);
        tx.put(&ACCOUNT_STATUS, &platform, &status)?;
    }
    Ok(())
}

impl Entry {
    /// What [`Event::ClockWentBack`] does. Returns whether anything changed.
    pub(super) fn follow_clock(&mut self, timeline: &Timeline) -> bool {
        let (before, now) = (self.clone(), timeline.now());
        match &mut self.stage {
            // These times may have been set before or after the jump, so they are capped at the present.
            // Trying early is harmless, because every check is made again.
            Stage::Queued { not_before, .. } => *not_before = not_before.map(|at| at.min(now)),
            Stage::Scheduled { ask_at } => *ask_at = None,
            Stage::Unknown { absent_at, look_at, .. } => {
                *look_at = now.min(*look_at);
                absent_at.iter_mut().for_each(|at| timeline.correct(at));
            }
            Stage::Challenged { challenge, .. } => challenge.expires_at -= timeline.lead_of(self.changed_at),
            _ => {}
        }
        let optional = [&mut self.approved_at, &mut self.first_sent_at, &mut self.last_sent_at];
        let due_since = self.schedule.as_mut().map(|schedule| &mut schedule.due_since);
        optional.into_iter().chain(due_since).flatten().for_each(|at| timeline.correct(at));
        timeline.correct(&mut self.created_at);
        timeline.correct(&mut self.changed_at);
        *self != before
    }

    /// The time to use as the present when deciding whether this entry has expired. It leaves out a forward
    /// jump of the clock that is not trusted yet.
    pub(super) fn ageing_time(&self, timeline: &Timeline) -> Time {
        if self.awaits_its_time() {
            return self.earliest_present(timeline);
        }
        let (now, reckoned) = (timeline.now(), timeline.now_since(self.changed_at));
        // A draft that expires too early is reported and can be written again, so for a draft only a jump of
        // over 30 days is distrusted. For a write of unknown outcome every jump is, because giving the write
        // up ends the search for it.
        let doubted = self.stage.is_unknown() || (now - reckoned).num_days() > 30;
        if doubted { reckoned.min(now) } else { now }
    }
}
