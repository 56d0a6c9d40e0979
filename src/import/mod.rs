//! Taking in the original's files, and our own backups.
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
mod source;
mod state;
mod taken;

use std::path::{Path, PathBuf};

use moltkeeper_actors::{Ctx, Failure, FailureKind, Result};

pub(crate) use backup::{EXPORT_EXAMPLES, export};
pub(crate) use first_start::first_start;
pub(crate) use plan::Plan;
pub(crate) use report::Report;
pub(crate) use source::{Source, Stamp, entries, items};

use self::find::{Candidate, Reading};
use self::taken::Mark;
use crate::operator::{Output, Progress};

/// Every kind of file, in the order in which they are recognised and imported.
const KINDS: &[&Kind] = &[
    // One a line.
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

An import only adds, and leaves the files untouched. Repeating it changes nothing.";

/// One kind of file.
pub(crate) struct Kind {
    /// Where the original keeps it, from the user's home folder. A file of that name is of this kind.
    pub(crate) usual_places: &'static [&'static str],
    /// Whether a file of another name is of this kind. Every JSON file in a folder is offered, so be strict.
    pub(crate) looks_like: fn(&Source) -> bool,
    /// Turns the file into steps. It runs off the async threads and stores nothing.
    pub(crate) read: fn(&Source, &mut Plan) -> Result<()>,
}

/// What became of one file.
struct Outcome {
    path: PathBuf,
    result: Result<Report>,
    /// Whether it may be any program's file, so that its failure is not the import's.
    passed_over: bool,
}

impl Outcome {
    fn describe(&self) -> String {
        match &self.result {
            Ok(report) => format!("{}: {report}", self.path.display()),
            Err(failure) if self.passed_over => {
                format!("{}: passed over: {}.", self.path.display(), failure.cause)
            }
            Err(failure) => format!("{}: not imported: {}.", self.path.display(), failure.cause),
        }
    }
}

/// `moltkeeper import`.
pub(crate) async fn run(ctx: &Ctx, path: PathBuf, progress: &Progress) -> Result<Output> {
    let candidates = find::at(&path)?;
    let outcomes = import_all(ctx, candidates, progress).await?;
    let mut lines: Vec<_> = outcomes.iter().map(Outcome::describe).collect();
    if outcomes.iter().all(|outcome| outcome.passed_over) {
        lines.insert(0, format!("{} holds no file that can be imported. {}", path.display(), expected()));
        return Err(refused(lines.join("\n")));
    }
    let failed = outcomes.iter().any(|outcome| outcome.result.is_err() && !outcome.passed_over);
    Ok(Output { text: lines.join("\n"), failed })
}

/// Takes in an engagement state that was given as text.
pub(crate) async fn state_text(ctx: &Ctx, text: String) -> Result<Report> {
    let planner = ctx.clone();
    let work = blocking(move || Plan::make(&planner, &state::KIND, &Source::new(text))).await?;
    work.apply(ctx, "", &Progress::ignored()).await
}

/// Each file stands alone. Only a failure of the store ends the whole.
async fn import_all(ctx: &Ctx, candidates: Vec<Candidate>, progress: &Progress) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    for candidate in candidates {
        let (path, planner) = (candidate.path.clone(), ctx.clone());
        let result = match blocking(move || candidate.read(&planner)).await {
            Ok(Reading::Foreign) => continue,
            Ok(Reading::Unreadable(failure)) => {
                outcomes.push(Outcome { path, result: Err(failure), passed_over: true });
                continue;
            }
            Ok(Reading::Planned(work)) => work.apply(ctx, &file_name(&path), progress).await,
            Err(failure) => Err(failure),
        };
        match result {
            Err(failure) if failure.kind == FailureKind::Storage => {
                let cause = format!("the import of {} stopped, and can be repeated: ", path.display());
                return Err(Failure::new(failure.kind, cause + &failure.cause));
            }
            result => outcomes.push(Outcome { path, result, passed_over: false }),
        }
    }
    Ok(outcomes)
}

/// Runs long work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let crashed = |_| Failure::new(FailureKind::Internal, "the work crashed; the owner's log says where");
    tokio::task::spawn_blocking(work).await.map_err(crashed)?
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The failure of a file that cannot be used.
fn refused(cause: impl Into<String>) -> Failure {
    Failure::new(FailureKind::BadArgument, cause)
}

fn expected() -> String {
    let places = KINDS.iter().filter_map(|kind| kind.usual_places.first());
    let names: Vec<_> = places.map(|place| file_name(place.as_ref())).collect();
    format!("Expected a backup, the text of moltbook_export, or one of: {}", names.join(", "))
}
