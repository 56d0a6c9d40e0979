//! Imports the files of the Node `moltbook-mcp`, called "the original" here, and restores our own backups.
//!
//! A file is read whole into a [`Plan`] before anything is stored, so a broken one changes nothing.
//! The plan's steps then run in batches, between which the store answers other calls.
//!
//! # Adding a kind of file
//!
//! Write a module here with a [`Kind`], and name that in [`KINDS`]. `blocklist.rs` is a short
//! example. Its `read` fails only if the file as a whole is unusable. It takes each record through
//! [`Plan::record`], which reports a bad one, and gives [`Plan::add`] a step that stores the record
//! unless it is there already: what is here wins, and a second import changes nothing. A record that
//! can be removed here is stored through [`Mark::once`], so that it stays removed.

mod backup;
mod blocklist;
mod catalogue;
mod chatr_queue;
mod circuits;
mod cron;
mod find;
mod first_start;
mod kv;
mod patterns;
mod plan;
mod queue;
mod report;
mod rotation;
mod state;
mod taken;
pub(crate) mod tools;

use std::path::{Path, PathBuf};

use moltkeeper_actors::{Answer, Ctx, Failure, FailureKind, Result, json_size};
use serde::Serialize;
use serde_json::json;

use self::find::{Candidate, Reading};
use self::taken::Mark;
use crate::render::View;
use crate::support::progress::Progress;
use crate::support::source::{Source, blocking, entries, items};
pub(crate) use first_start::first_start;
pub(crate) use plan::Plan;
pub(crate) use report::FileReport;

/// Every kind of file, in the order in which they are recognised and imported.
const KINDS: &[&Kind] = &[
    // This comment keeps rustfmt from joining the list, so that each kind has its own line.
    &backup::KIND,
    &state::KIND,
    &blocklist::KIND,
    &rotation::PATTERN,
    &rotation::STATE,
    &kv::KIND,
    &cron::KIND,
    &patterns::KIND,
    &chatr_queue::KIND,
    &catalogue::KIND,
    &circuits::KIND,
];

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper import ~/.config/moltbook/engagement-state.json
  moltkeeper import ~/moltbook-mcp        every file there that is recognised
  moltkeeper import /mnt/old/home/agent   the original's usual places under that home

An import only adds, and leaves the files untouched. Repeating it changes nothing, and does not bring
back what you have removed since. If it is interrupted, repeat it. A broken file is left out whole, the others
still come in, and the exit code is 1.

A backup is refused if it is cut short or edited, or if the store is in use.";

/// One kind of file.
pub(crate) struct Kind {
    /// Where the original keeps it, from the user's home folder. A file of that name is of this kind.
    pub(crate) usual_places: &'static [&'static str],
    /// Whether a file with any other name is of this kind. It is asked of every JSON file in a folder, so it
    /// must be strict.
    pub(crate) looks_like: fn(&Source) -> bool,
    /// Turns the file into steps. It runs off the async threads and stores nothing.
    pub(crate) read: fn(&Source, &mut Plan) -> Result<()>,
}

/// Whether the file is a JSON list whose first record has all of `keys`.
fn first_record_has(source: &Source, keys: &[&str]) -> bool {
    let first = source.json().ok().and_then(items).and_then(|records| entries(records.first()?));
    first.is_some_and(|record| keys.iter().all(|key| record.contains_key(*key)))
}

/// What became of one file.
#[derive(Serialize)]
struct FileOutcome {
    path: String,
    #[serde(flatten)]
    status: FileStatus,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum FileStatus {
    Imported(FileReport),
    /// It is unreadable, but may be any program's file, so the import has not failed.
    PassedOver {
        cause: String,
    },
    NotImported {
        cause: String,
    },
}

impl FileOutcome {
    fn describe(&self) -> String {
        match &self.status {
            FileStatus::Imported(report) => format!("{}: {report}", self.path),
            FileStatus::PassedOver { cause } => format!("{}: passed over: {cause}.", self.path),
            FileStatus::NotImported { cause } => format!("{}: not imported: {cause}.", self.path),
        }
    }
}

/// `moltkeeper import`.
pub(crate) async fn run(ctx: &Ctx, view: &View, path: PathBuf, progress: Progress) -> Result<Answer> {
    let files = import_all(ctx, find::at(&path)?, &progress).await?;
    let mut lines: Vec<_> = files.iter().map(FileOutcome::describe).collect();
    if files.iter().all(|file| matches!(file.status, FileStatus::PassedOver { .. })) {
        lines.insert(0, format!("{} holds no file that can be imported. {}", path.display(), expected()));
        return Err(Failure::bad_input(lines.join("\n")));
    }
    let failed = files.iter().any(|file| matches!(file.status, FileStatus::NotImported { .. }));
    let answer = view.answer(lines.join("\n"), &json!({"files": files}))?;
    Ok(Answer { failure: failed.then_some(FailureKind::BadArgument), ..answer })
}

/// Takes in an engagement state that was given as text.
pub(crate) async fn import_state_text(ctx: &Ctx, text: String) -> Result<FileReport> {
    let planning_ctx = ctx.clone();
    let plan = move || {
        let source = Source::new(text);
        // Limit the number of JSON values, since each can become a step of the plan. A real state has at
        // most one for every 12 bytes, so it passes.
        let max_values = json_size::MAX_VALUES + source.text().len() / 8;
        json_size::check(source.json()?.get().as_bytes(), max_values)
            .map_err(|cause| Failure::bad_input(cause.to_string()))?;
        Plan::make(&planning_ctx, &state::KIND, &source)
    };
    let work = blocking(plan).await?;
    work.apply(ctx, "", &Progress::ignored()).await
}

/// Imports each file on its own, so that a bad one does not stop the rest. Only a failure of the store
/// does.
async fn import_all(ctx: &Ctx, candidates: Vec<Candidate>, progress: &Progress) -> Result<Vec<FileOutcome>> {
    let mut outcomes = Vec::new();
    for candidate in candidates {
        let (path, planning_ctx) = (candidate.path.clone(), ctx.clone());
        let status = match blocking(move || candidate.read(&planning_ctx)).await {
            Ok(Reading::Foreign) => continue,
            Ok(Reading::Unreadable(failure)) => Ok(FileStatus::PassedOver { cause: failure.cause }),
            Ok(Reading::Planned(work)) => {
                work.apply(ctx, &file_name(&path), progress).await.map(FileStatus::Imported)
            }
            Err(failure) => Err(failure),
        };
        let status = match status {
            Err(failure) if failure.kind == FailureKind::Storage => {
                let cause = format!("the import of {} stopped, and can be repeated: ", path.display());
                return Err(Failure::new(failure.kind, cause + &failure.cause));
            }
            status => status.unwrap_or_else(|failure| FileStatus::NotImported { cause: failure.cause }),
        };
        outcomes.push(FileOutcome { path: path.display().to_string(), status });
    }
    Ok(outcomes)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn expected() -> String {
    let places = KINDS.iter().filter_map(|kind| kind.usual_places.first());
    let names: Vec<_> = places.map(|place| file_name(place.as_ref())).collect();
    format!("Expected a backup, the text of moltbook_export, or one of: {}", names.join(", "))
}
