//! Describes who will read a result. That is all that the wording depends on, besides the result itself.

use std::collections::HashMap;
use std::sync::Arc;

use moltkeeper_actors::journal::EntryId;
use moltkeeper_actors::{Answer, CallInfo, Ctx, Durability, Form, Result, Scope, State, SyncMutex, to_data};
use moltkeeper_platforms::{Name, Ref, Time, Zone};
use serde::Serialize;
use serde_json::Value;

use crate::shown::{challenges, short_refs};

/// The reader of one result.
#[derive(Clone)]
pub(crate) struct View(Arc<Inner>);

struct Inner {
    state: State,
    call: CallInfo,
    scope: Scope,
    form: Form,
    /// The short refs that the result has printed so far, each with its item.
    printed: SyncMutex<HashMap<String, Ref>>,
    /// The challenges that have been worded so far, each with its entry and code.
    challenges: SyncMutex<Vec<(EntryId, Name)>>,
}

impl View {
    /// The view for the caller of a tool.
    pub(super) fn for_caller(ctx: &Ctx, form: Form) -> Self {
        Self::new(ctx, ctx.call.scope().clone(), form)
    }

    /// The view for an operator's command. It prints full refs, even if the agent is shown short ones.
    pub(crate) fn for_operator(ctx: &Ctx) -> Self {
        Self::new(ctx, Scope::default(), Form::TextAndData)
    }

    fn new(ctx: &Ctx, scope: Scope, form: Form) -> Self {
        Self(Arc::new(Inner {
            state: ctx.state.clone(),
            call: ctx.call.clone(),
            scope,
            form,
            printed: SyncMutex::default(),
            challenges: SyncMutex::default(),
        }))
    }

    /// The current time. It is read anew each time, since a call may have waited a while before it words its
    /// result.
    pub(crate) fn now(&self) -> Time {
        self.0.state.now()
    }

    /// The reader's time zone, which words every day and time.
    pub(crate) fn zone(&self) -> &Zone {
        self.0.state.zone()
    }

    pub(crate) fn is_lean(&self) -> bool {
        self.0.scope.lean
    }

    /// Whether the caller has `toolset`, so that a result suggests only tools that the caller can call.
    pub(crate) fn has_toolset(&self, toolset: &str) -> bool {
        !self.0.scope.hidden_toolsets.iter().any(|hidden| hidden == toolset)
    }

    /// `item` by its short ref if the caller is lean and no other item has that one, and otherwise by its full ref.
    pub(crate) fn name(&self, item: &Ref) -> String {
        let short = self.is_lean().then(|| short_refs::of(item));
        let is_its_own = |short: &String| {
            self.0.printed.lock().entry(short.clone()).or_insert_with(|| item.clone()) == item
        };
        short.filter(is_its_own).unwrap_or_else(|| item.to_string())
    }

    /// As [`name`](Self::name), for a list that mixes platforms. A short ref does not show its platform, so
    /// the platform's name is added after it.
    pub(crate) fn name_with_platform(&self, item: &Ref) -> String {
        if self.is_lean() { format!("{} {}", self.name(item), item.platform) } else { self.name(item) }
    }

    /// `line` as an item of a list. A lean caller gets no bullet, so that the line starts with its ref.
    pub(crate) fn bulleted(&self, line: String) -> String {
        if self.is_lean() { line } else { format!("- {line}") }
    }

    /// The `code` of the challenge of `entry`, as a result prints it along with the challenge's text.
    pub(crate) fn challenge_code(&self, entry: EntryId, code: &Name) -> String {
        self.0.challenges.lock().push((entry, code.clone()));
        code.to_string()
    }

    /// Whether an earlier result of this session has shown this caller the challenge of `entry`.
    pub(crate) async fn has_seen_challenge(&self, entry: EntryId) -> Result<bool> {
        let Some(caller) = self.0.call.recipient() else { return Ok(false) };
        self.0.state.read(move |tx| challenges::was_shown(tx, entry, caller)).await
    }

    /// Stores which challenges `outcome` shows. One that was worded but did not fit does not count, and
    /// neither does any in a result that its caller has stopped waiting for.
    pub(super) fn note_challenges(&self, outcome: &Result<Answer>) {
        let Some(caller) = self.0.call.recipient().filter(|_| !self.0.call.is_cancelled()) else { return };
        let text = outcome.as_ref().map_or_else(|failure| &failure.cause, |answer| &answer.text);
        for (entry, code) in
            self.0.challenges.lock().drain(..).filter(|(_, code)| text.contains(&code.to_string()))
        {
            self.0.state.note(Durability::Soon, move |tx| challenges::note(tx, entry, &code, caller));
        }
    }

    /// The result. `data` is serialised only for a caller that wants it.
    pub(crate) fn answer(&self, text: String, data: &impl Serialize) -> Result<Answer> {
        let data = if self.0.form == Form::Text { Value::Null } else { to_data(data)? };
        Ok(Answer { text, data, failure: None })
    }

    /// Stores the short refs that `outcome` has printed. One that an earlier result gave to another item, or
    /// that cannot be stored, is replaced by the full ref.
    pub(super) async fn claim_short_refs(&self, mut outcome: Result<Answer>) -> Result<Answer> {
        let printed = Vec::from_iter(self.0.printed.lock().drain());
        if printed.is_empty() {
            return outcome;
        }
        let wanted = printed.clone();
        let refused = self.0.state.write(move |tx| short_refs::claim(tx, wanted)).await.unwrap_or(printed);
        let text = outcome.as_mut().map_or_else(|failure| &mut failure.cause, |answer| &mut answer.text);
        for (short, item) in refused {
            *text = text.replace(&short, &item.to_string());
        }
        outcome
    }
}
