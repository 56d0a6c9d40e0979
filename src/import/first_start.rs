//! The import that a first start in the default home makes by itself.

use moltkeeper_actors::{Ctx, Orchestrator, Result};

use super::{FileOutcome, FileStatus, file_name, find, import_all};
use crate::Error;
use crate::app::App;
use crate::guidance::notices;
use crate::support::progress::Progress;

/// The file that records that this import has run. It is outside the store, so that a fresh store that is
/// made for a restore is not filled by a second import.
const MARKER: &str = "first-start";

/// Runs before any call is taken, so that no call can repeat a vote that the original has cast.
pub(crate) async fn first_start(system: &Orchestrator, app: &App) -> Result<(), Error> {
    let settings = &app.settings;
    let marker = settings.home.file(MARKER);
    let user_home = settings.env.user_home().filter(|_| !settings.sandbox && settings.is_default_home());
    let Some(user_home) = user_home.filter(|_| !marker.exists()) else { return Ok(()) };
    let imported = system.operate(settings.scope.clone(), move |ctx| async move {
        let outcomes = import_all(&ctx, find::in_usual_places(&user_home), &Progress::ignored()).await?;
        announce(&ctx, &outcomes).await
    });
    imported.await.map_err(Error::owner)?;
    let text = "While this file exists, a start does not look for the original's files.\n";
    std::fs::write(&marker, text).map_err(Error::at(&marker))
}

async fn announce(ctx: &Ctx, outcomes: &[FileOutcome]) -> Result<()> {
    let (mut taken, mut lines) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        let said = ctx.vault.redact_for_storage(outcome.describe());
        match &outcome.status {
            FileStatus::Imported(report) => {
                tracing::info!(file = ?outcome.path, summary = report.summary(), "imported a file of the original");
                taken.push(format!("{}: {}", file_name(outcome.path.as_ref()), report.summary()));
            }
            _ => {
                tracing::warn!(file = ?outcome.path, "a file of the original was not imported");
                lines.push(format!(
                    "{said} Once it is mended, the operator can run `moltkeeper import` on it."
                ));
            }
        }
    }
    if !taken.is_empty() {
        let summary = format!("Imported the original's files and left them untouched. {}", taken.join(" "));
        lines.insert(0, summary);
    }
    ctx.state.write(move |tx| lines.into_iter().try_for_each(|line| notices::post(tx, line))).await
}
