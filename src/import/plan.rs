//! What one file will add, as steps, and carrying those out.

use std::collections::BTreeMap;
use std::fmt::Display;

use futures::FutureExt;
use futures::future::BoxFuture;
use moltkeeper_actors::{Ctx, Result, Tx};
use moltkeeper_platforms::Time;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{FileReport, Kind};
use crate::support::progress::Progress;
use crate::support::source::{self, Source, items};

/// How many steps are stored in one batch. Other calls can use the store between batches.
const BATCH: usize = 2_500;

/// The members of a file's one JSON object.
pub(super) type Members<'a> = BTreeMap<String, &'a RawValue>;

type Step = Box<dyn FnOnce(&mut Tx, &mut FileReport) -> Result<()> + Send>;
type Sequel = Box<dyn FnOnce(Ctx, FileReport) -> BoxFuture<'static, Result<FileReport>> + Send>;

/// Collects a file's steps while it is read.
pub(crate) struct Plan<'a> {
    source: &'a Source,
    /// Gives access to the settings and the secret check. Do not store anything through it while the file is
    /// read.
    pub(crate) ctx: &'a Ctx,
    work: Work,
}

/// A finished plan.
#[derive(Default)]
pub(super) struct Work {
    steps: Vec<Step>,
    sequels: Vec<Sequel>,
    report: FileReport,
}

impl<'a> Plan<'a> {
    pub(super) fn make(ctx: &'a Ctx, kind: &Kind, source: &'a Source) -> Result<Work> {
        let mut plan = Self { source, ctx, work: Work::default() };
        (kind.read)(source, &mut plan)?;
        Ok(plan.work)
    }

    pub(crate) fn now(&self) -> Time {
        self.ctx.state.now()
    }

    /// The elements of the list `key` in the file's object. The file is refused if it lacks that member.
    pub(crate) fn required_list<'r>(&mut self, file: &Members<'r>, key: &str) -> Result<Vec<&'r RawValue>> {
        let missing = || self.source.broken(self.source.text(), format_args!("`{key}` is missing"));
        let raw = file.get(key).ok_or_else(missing)?;
        Ok(self.list(Some(raw)))
    }

    /// One record as a `T`. If it is not one, that is reported with its line.
    pub(crate) fn record<'r, T: Deserialize<'r>>(&mut self, raw: &'r RawValue) -> Option<T> {
        source::decode(raw).map_err(|why| self.skip(raw.get(), why)).ok()
    }

    /// The elements of a list that may be missing or null. Anything else is reported.
    pub(crate) fn list<'r>(&mut self, raw: Option<&&'r RawValue>) -> Vec<&'r RawValue> {
        let Some(raw) = raw.filter(|raw| raw.get() != "null") else { return Vec::new() };
        items(raw).unwrap_or_else(|| {
            self.skip(raw.get(), "expected a list");
            Vec::new()
        })
    }

    /// Reports that the record at `at`, a slice of the file's text, is left out.
    pub(crate) fn skip(&mut self, at: &str, why: impl Display) {
        self.warn(at, format_args!("{why}; left out"));
    }

    /// Reports a problem at `at`. Any of the file's text must have gone through `Name` or `Untrusted`.
    pub(crate) fn warn(&mut self, at: &str, problem: impl Display) {
        self.work.report.problem(|| format!("line {}: {problem}", self.source.line_of(at)));
    }

    /// Adds a sentence to the report.
    pub(crate) fn note(&mut self, sentence: impl Into<String>) {
        self.work.report.note(sentence);
    }

    /// Adds a step that stores one record, which the report counts as a `noun`. The step returns whether the
    /// record was new.
    pub(crate) fn add(
        &mut self,
        noun: &'static str,
        step: impl FnOnce(&mut Tx) -> Result<bool> + Send + 'static,
    ) {
        self.step(move |tx, report| step(tx).map(|is_new| report.count(noun, is_new)));
    }

    /// Adds a step that does its own reporting. Steps run in order, and each is atomic.
    pub(crate) fn step(
        &mut self,
        step: impl FnOnce(&mut Tx, &mut FileReport) -> Result<()> + Send + 'static,
    ) {
        self.work.steps.push(Box::new(step));
    }

    /// Adds async work that runs after all the steps, for what needs more than the store.
    pub(crate) fn afterwards<F>(&mut self, sequel: impl FnOnce(Ctx, FileReport) -> F + Send + 'static)
    where
        F: Future<Output = Result<FileReport>> + Send + 'static,
    {
        self.work.sequels.push(Box::new(|ctx, report| sequel(ctx, report).boxed()));
    }
}

impl Work {
    pub(super) async fn apply(self, ctx: &Ctx, name: &str, progress: &Progress) -> Result<FileReport> {
        let (total, mut steps, mut report) = (self.steps.len(), self.steps.into_iter(), self.report);
        while steps.len() > 0 {
            let batch: Vec<Step> = steps.by_ref().take(BATCH).collect();
            let stored = ctx.state.write(move |tx| {
                batch.into_iter().try_for_each(|step| step(tx, &mut report))?;
                Ok(report)
            });
            report = stored.await?;
            progress.report(name, total - steps.len(), total);
        }
        for sequel in self.sequels {
            report = sequel(ctx.clone(), report).await?;
        }
        Ok(report)
    }
}
