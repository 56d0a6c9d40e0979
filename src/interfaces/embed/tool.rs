//! An embedder's own tools.

use std::fmt::Display;

use moltkeeper_actors::{Catalogue, Ctx, Effect, Failure, Mode, Reply, to_data};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::as_object;
use crate::Error;
use crate::app::WithApp;
use crate::render::{View, tool};

/// The toolset of an embedder's tools. Neither `toolsets` nor `--lean` can turn it off.
const TOOLSET: &str = "own";

/// A tool of your own, for [`Builder::tool`](super::Builder::tool). It is listed and called like the
/// built-in ones, and no credential is left in its result.
pub struct Tool(moltkeeper_actors::Tool);

/// The call that a [`Tool`] is answering.
#[derive(Clone)]
pub struct ToolContext {
    ctx: Ctx,
}

impl Tool {
    /// A tool whose schema comes from `Arguments`, a struct of strings, numbers, booleans, plain enums
    /// and lists. The model reads the result's `Display`. Programs get its JSON, under `value` unless
    /// that is an object.
    ///
    /// `effect` decides in which modes and sessions it is offered. The arguments of one that reaches
    /// other machines pass the check for keys and private words, and in a dry run one that
    /// [sends elsewhere](Effect::SendsElsewhere) is not run. One that [publishes](Effect::Publishes)
    /// must do so through [`ToolContext::call`], which keeps every guarantee.
    pub fn new<Arguments, Output, F>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        handler: impl Fn(ToolContext, Arguments) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Arguments: DeserializeOwned + JsonSchema,
        Output: Serialize + Display,
        F: Future<Output = Result<Output, Failure>> + Send + 'static,
    {
        let tool = tool(name, effect, description, move |ctx: Ctx, view: View, arguments| {
            let is_skipped = effect == Effect::SendsElsewhere && ctx.call.mode() == Mode::DryRun;
            let work = (!is_skipped).then(|| handler(ToolContext { ctx }, arguments));
            async move {
                let Some(work) = work else {
                    return view.answer("Dry run: nothing was sent.".into(), &json!({"status": "dry_run"}));
                };
                let output = work.await?;
                let data = to_data(&output)?;
                view.answer(output.to_string(), &if data.is_object() { data } else { json!({"value": data}) })
            }
        });
        Self(if effect == Effect::Publishes { tool.sends_through_other_tools() } else { tool })
    }
}

impl ToolContext {
    /// Calls another tool as part of this call: in its session and mode, and within its 45 seconds.
    pub async fn call(&self, tool: &str, arguments: impl Serialize) -> Reply {
        match as_object(arguments) {
            Ok(arguments) => self.ctx.app().catalogue.call_within(&self.ctx, tool, arguments).await,
            Err(failure) => Reply::failed(failure),
        }
    }
}

/// `catalogue` with the `own` tools after the others.
pub(super) fn add_all(mut catalogue: Catalogue, own: Vec<Tool>) -> Result<Catalogue, Error> {
    for Tool(tool) in own {
        let name = tool.name;
        // These are the characters and the length that every model's API accepts in a tool's name.
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        if !(1..=64).contains(&name.len()) || !name.bytes().all(is_allowed) {
            let problem = format!("the tool name {name:?} is not 1 to 64 letters, digits, _ and -");
            return Err(Error::Settings(problem));
        }
        if catalogue.find(name).is_ok() {
            return Err(Error::Settings(format!("two tools are named {name}")));
        }
        catalogue = catalogue.with(TOOLSET, [tool]);
    }
    Ok(catalogue)
}
