//! The import that a first start in the default home makes by itself.

use moltkeeper_actors::{Ctx, Orchestrator, Result};

use super::{Outcome, file_name, find, import_all};
use crate::Error;
use crate::operator::Progress;
use crate::settings::Settings;
use crate::support::notices;

/// Beside the store and not in it, so that a store that is moved aside for a restore stays empty.
const MARKER: &str = "first-start";

/// Runs before any call is taken, so that no call can repeat a vote that the original has cast.
pub(crate) async fn first_start(system: &Orchestrator, settings: &Settings) -> Result<(), Error> {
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

async fn announce(ctx: &Ctx, outcomes: &[Outcome]) -> Result<()> {
    let (mut taken, mut lines) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        let said = ctx.secrets().redact(outcome.describe());
        match &outcome.result {
            Ok(report) => {
                tracing::info!(report = ?said, "imported a file of the original");
                taken.push(format!("{}: {}", file_name(&outcome.path), report.summary()));
            }
            Err(_) => {
                tracing::warn!(report = ?said, "a file of the original was not imported");
                lines.push(format!(
                    "{said} Once it is mended, the operator can run `moltkeeper import` on it."
                ));
            }
        }
    }
    if !taken.is_empty() {
        lines
            .insert(0, format!("Imported the original's files and left them untouched. {}", taken.join(" ")));
    }
    ctx.state().write(move |tx| lines.into_iter().try_for_each(|line| notices::post(tx, line))).await
}
