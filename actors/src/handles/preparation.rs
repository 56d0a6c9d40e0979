//! What the platform's client and the features look up before an entry's next request.

use std::sync::Arc;

use moltkeeper_platforms::{Action, ActionKind, Prepared};

use super::PlatformHandle;
use crate::journal::{Entry, Reached};
use crate::{Failure, Result, Tx};

/// A check that returns warnings or a refusal. The refusal is the inner `Result`, so that it does not discard
/// the batch's changes.
type Recheck = Arc<dyn Fn(&mut Tx) -> Result<Result<Vec<String>>> + Send + Sync>;

/// What has been found out for one request. It is kept while the entry's callers wait.
#[derive(Clone)]
pub struct Preparation {
    /// Whether the write is only tried out, as in a dry run, and so must not be counted against any limit.
    pub is_rehearsal: bool,
    /// Whom the whole write reaches.
    pub reached: Reached,
    /// The entry's write, and how many of its parts were published.
    subject: (Action, usize),
    prepared: Option<Prepared>,
    rechecks: Vec<Recheck>,
    /// What the agent should know about the write.
    pub(crate) warnings: Vec<String>,
}

impl Preparation {
    pub(crate) async fn of(platform: &PlatformHandle, entry: &Entry, is_rehearsal: bool) -> Result<Self> {
        let action = &entry.action;
        // Check for credentials again: the entry may have been imported, or a credential may have been added
        // while it waited.
        platform.vault().check_outbound(&action.fields())?;
        if action.kind().has_words() || action.kind() == ActionKind::Repost {
            // The features need our own name, to tell which items address us.
            platform.account().await?;
            let offered = platform.current_spec().await?.check_offered(action);
            offered.map_err(|error| Failure::of(platform.id(), &error))?;
        }
        let mut preparation = Self {
            is_rehearsal,
            reached: Reached::default(),
            subject: (action.clone(), entry.parts.len()),
            prepared: None,
            rechecks: Vec::new(),
            warnings: Vec::new(),
        };
        for feature in platform.features().iter() {
            feature.prepare(platform, entry, &mut preparation).await?;
        }
        let prepared = preparation.by_client(platform, entry).await?;
        prepared.people = Default::default();
        if !entry.parts.is_empty() {
            prepared.audience = entry.audience;
        }
        Ok(preparation)
    }

    /// What the platform's client has prepared for the write. The client is asked on the first call of this
    /// method, so a feature can refuse the write before the client makes any request.
    pub async fn by_client(&mut self, platform: &PlatformHandle, entry: &Entry) -> Result<&mut Prepared> {
        let prepared = match self.prepared.take() {
            Some(prepared) => prepared,
            None => platform.prepare(&entry.next_write()).await?,
        };
        Ok(self.prepared.insert(prepared))
    }

    /// Registers `check` to run before each try, since its answer can change while the write waits.
    pub fn check_each_time(
        &mut self,
        check: impl Fn(&mut Tx) -> Result<Result<Vec<String>>> + Send + Sync + 'static,
    ) {
        self.rechecks.push(Arc::new(check));
    }

    /// Runs the checks registered with `check_each_time`, and keeps their warnings.
    pub(crate) async fn recheck(&mut self, platform: &PlatformHandle) -> Result<()> {
        if self.rechecks.is_empty() {
            return Ok(());
        }
        let mut warnings = Vec::new();
        for check in self.rechecks.clone() {
            warnings.extend(platform.state().write(move |tx| check(tx)).await??);
        }
        self.warnings = warnings;
        Ok(())
    }

    pub(crate) fn is_for(&self, entry: &Entry) -> bool {
        self.subject.0 == entry.action && self.subject.1 == entry.parts.len()
    }
}
