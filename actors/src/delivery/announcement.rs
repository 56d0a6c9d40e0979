//! Accepts one post for several platforms, for all of them or for none.
//!
//! Each copy is first tried out against every check, those that ask its platform included. Then all are
//! journalled in one batch, so that neither a crash nor the operator can come upon half an announcement.

use super::preflight::{self, Obstacle};
use super::submit::{keep_images, screen_in};
use super::{Checked, holding};
use crate::journal::screen::Candidate;
use crate::journal::{Entry, FurtherReply, Reached, Screened, ledger};
use crate::{Failure, FailureKind, Mode, PlatformHandle, Result, State, Tx};

/// A copy that no check refuses, as far as they could be made.
pub struct TriedCopy {
    platform: PlatformHandle,
    candidate: Candidate,
    files: Vec<Vec<u8>>,
    /// Whom it reaches, unless its platform could not be asked or an earlier call has journalled it.
    reached: Option<Reached>,
}

impl TriedCopy {
    /// Fails if `write` would be refused. `files` holds the bytes of its images. Nothing is stored or sent.
    pub async fn new(platform: &PlatformHandle, write: Checked, files: Vec<Vec<u8>>) -> Result<Self> {
        let reached = match screen_in(Mode::DryRun, platform, &write.candidate, FurtherReply::Refused).await {
            Ok(Screened::NotJournalled(action, _)) => {
                let entry = preflight::unjournalled(platform, action);
                match preflight::rehearse(platform, &entry).await.map_err(Obstacle::from) {
                    Err(Obstacle::Permanent(refusal)) => return Err(refusal),
                    // The sender repeats the checks that an outage has prevented.
                    rehearsed => rehearsed.ok().map(|(reached, _)| reached),
                }
            }
            Err(refusal) if !stops_the_platform(&refusal) => return Err(refusal),
            _ => None,
        };
        Ok(Self { platform: platform.clone(), candidate: write.candidate, files, reached })
    }
}

/// Whether `refusal` would meet any write to its platform. The other platforms do not wait for that to end.
fn stops_the_platform(refusal: &Failure) -> bool {
    matches!(refusal.kind, FailureKind::Paused | FailureKind::NeedsPerson)
}

/// Journals those of `copies` that an earlier call has not, as one announcement. If one needs approval, all are
/// held. The outcomes are in the same order, with a failure for a platform on which all writing is stopped.
pub async fn screen_together(state: &State, mut copies: Vec<TriedCopy>) -> Result<Vec<Result<Screened>>> {
    for copy in &mut copies {
        keep_images(&copy.platform, std::mem::take(&mut copy.files)).await?;
    }
    state.write(move |tx| journal(tx, copies)).await
}

fn journal(tx: &mut Tx, copies: Vec<TriedCopy>) -> Result<Vec<Result<Screened>>> {
    let earlier = copies.iter().filter_map(|copy| copy.candidate.earlier_write(tx).transpose());
    let earlier: Vec<Entry> = earlier.collect::<Result<_>>()?;
    let mut first = earlier.into_iter().min_by_key(|entry| !entry.stage.is_unsent()).map(Box::new);
    let (is_added_later, mut first_new, mut outcomes) = (first.is_some(), None, Vec::new());
    for TriedCopy { platform, candidate, reached, .. } in copies {
        let candidate = Candidate { joins: first.clone(), is_added_later, ..candidate };
        let call = platform.call();
        let outcome = match candidate.screen(tx, FurtherReply::Refused, call.mode(), call.session()) {
            Err(refusal) if !stops_the_platform(&refusal) => return Err(refusal),
            outcome => outcome,
        };
        if let Ok(Screened::Journalled(entry)) = &outcome {
            holding::hold_if_needed(tx, &platform, entry, reached.as_ref())?;
            first.get_or_insert_with(|| Box::new(entry.clone()));
            first_new.get_or_insert(entry.id);
        }
        outcomes.push(outcome);
    }
    if let Some(id) = first_new {
        holding::hold_together(tx, id)?;
    }
    for outcome in &mut outcomes {
        if let Ok(Screened::Journalled(entry) | Screened::Repeat(entry)) = outcome {
            *entry = ledger::get(tx, entry.id)?;
        }
    }
    Ok(outcomes)
}
