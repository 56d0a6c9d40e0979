//! `moltkeeper repair`.

use std::path::PathBuf;

use moltkeeper_actors::records::loss::{self, LossKind, StoreLoss};
use moltkeeper_actors::{Answer, Ctx, Result};
use moltkeeper_platforms::{Time, Zone};
use serde::Serialize;

use super::restore::{self, Restored};
use super::{automatic, file};
use crate::app::WithApp;
use crate::health::store_loss;
use crate::render::View;
use crate::support::home::Home;
use crate::support::source::{Source, blocking};

pub(crate) const EXAMPLES: &str = "\
It reads the whole store. A damaged one is moved into the home's `backups` folder. If the store is then
missing, the newest sound automatic backup is restored, and the sent log gives back the writes and votes since.
A sound store is left as it is.

Other changes since that backup are lost: those to the inbox, the agent's notes and follow-ups, sessions, kv
values, patterns and cron jobs. What was stored after the store went missing is first saved as
backups/before-restore.jsonl. To start afresh on purpose, use a new home.";

#[derive(Serialize)]
struct Repair {
    /// Where the damaged store now is.
    set_aside: Option<PathBuf>,
    damaged_backups: Vec<PathBuf>,
    #[serde(flatten)]
    remedy: Remedy,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Remedy {
    NothingToRepair,
    Restored(Restored),
    /// The store is newer than any backup, or there is none. It is kept with what the sent log gave back.
    LossAccepted(StoreLoss),
    /// There was neither a backup nor a sent log.
    StartedEmpty,
}

/// A new name for a damaged store.
pub(crate) fn place_aside(home: &Home, now: Time) -> PathBuf {
    let name = format!("damaged-store-{}-{:04x}", now.format("%Y%m%d-%H%M%S"), fastrand::u16(..));
    automatic::folder(home).join(name)
}

/// `set_aside` is where the store was moved if it was too damaged for an owner to start.
pub(crate) async fn run(ctx: &Ctx, view: &View, set_aside: Option<PathBuf>) -> Result<Answer> {
    let repair = repair(ctx, set_aside).await?;
    view.answer(repair.text(view.zone()), &repair)
}

async fn repair(ctx: &Ctx, mut set_aside: Option<PathBuf>) -> Result<Repair> {
    let home = &ctx.app().settings.home;
    let aside = place_aside(home, ctx.state.now());
    if ctx.state.set_aside_if_damaged(aside.clone()).await? {
        set_aside = Some(aside);
    }
    let mut damaged_backups = Vec::new();
    let Some(lost) = ctx.state.read(loss::current).await? else {
        let remedy = if set_aside.is_some() { Remedy::StartedEmpty } else { Remedy::NothingToRepair };
        return Ok(Repair { set_aside, damaged_backups, remedy });
    };
    // A store that is older than the latest backup does not open, so only a missing one needs a backup.
    for path in automatic::all(home).into_iter().filter(|_| lost.kind == LossKind::Missing) {
        let source = path.clone();
        let Ok(backup) = blocking(move || file::parse(&Source::load(&source)?)).await else {
            damaged_backups.push(path);
            continue;
        };
        let on = ctx.clone();
        let restored = ctx.state.write(move |tx| restore::restore(tx, &on, backup)).await?;
        restore::reload(&ctx.platforms).await?;
        return Ok(Repair { set_aside, damaged_backups, remedy: Remedy::Restored(restored) });
    }
    let accepted = ctx.state.write(|tx| {
        loss::clear(tx);
        Ok(())
    });
    accepted.await.map(|()| Repair { set_aside, damaged_backups, remedy: Remedy::LossAccepted(lost) })
}

impl Repair {
    fn text(&self, zone: &Zone) -> String {
        const OWN_BACKUP: &str = "To restore a backup of your own, run `moltkeeper stop`, move `store` aside, and `moltkeeper import` it.";
        let mut lines = Vec::new();
        if let Some(path) = &self.set_aside {
            lines.push(format!("The damaged store is now in {}.", path.display()));
        }
        for path in &self.damaged_backups {
            lines.push(format!("{} is damaged, and was passed over.", path.display()));
        }
        match &self.remedy {
            Remedy::NothingToRepair => lines.push("The store is sound, and has every write in the sent log. Nothing was changed.".into()),
            Remedy::Restored(restored) => lines.extend(restored.sentences(zone)),
            Remedy::LossAccepted(loss) => {
                lines.push(format!("No automatic backup has more than the store, so it is kept as it is: {}.", store_loss::problem(loss, zone).problem));
                lines.extend((loss.kind == LossKind::Missing).then(|| OWN_BACKUP.into()));
            }
            Remedy::StartedEmpty => lines.push(format!(
                "There is no automatic backup and no sent log, so the store is empty and earlier writes may be repeated. {OWN_BACKUP}"
            )),
        }
        lines.join("\n")
    }
}
