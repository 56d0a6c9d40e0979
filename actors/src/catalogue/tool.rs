//! The `Tool` record and the `Catalogue` of all tools. The MCP listing, dispatch, the command line and the
//! tool reference are all derived from them.

use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use moltkeeper_platforms::Spec;
use schemars::JsonSchema;
use serde::Deserialize;

use super::leaving::Leaving;
use super::{Answer, Form, JsonObject, OfferedTool, Reply, arguments, exit, schema};
use crate::{Ctx, Failure, FailureKind, Mode, Result, Scope};

/// The arguments of a tool that takes none.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct NoArguments {}

/// What a tool does to the world. This decides where it is offered. The arguments of one that reaches
/// other machines are checked for keys and private words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// It reads our own records.
    ReadsLocal,
    /// It changes our own records.
    WritesLocal,
    /// It reads from a platform. Not listed if every platform is off.
    ReadsPlatform,
    /// It reads from elsewhere and changes our own records.
    FetchesRemote,
    /// It sends something to an address that is no platform. Hidden in read-only mode.
    SendsElsewhere,
    /// It writes to a platform. Hidden in read-only mode and in sessions that are not of type E, and not
    /// listed while no platform has credentials.
    Publishes,
}

/// MCP's four annotations.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hints {
    /// It changes nothing that the agent would miss.
    pub read_only: bool,
    /// It can delete or overwrite.
    pub destructive: bool,
    /// A repeat with the same arguments does nothing more.
    pub idempotent: bool,
    /// It talks to other machines.
    pub open_world: bool,
}

type Handler = Box<dyn Fn(Ctx, JsonObject, Form) -> BoxFuture<'static, Result<Answer>> + Send + Sync>;

/// One tool.
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// What it does, for the model.
    pub description: &'static str,
    /// The toolset that it belongs to.
    pub toolset: &'static str,
    /// What it does to the world.
    pub effect: Effect,
    /// Its annotations.
    pub hints: Hints,
    /// Whether it is hidden from callers that use `--lean`, even if they have its toolset.
    not_lean: bool,
    /// Whether it can still be called by a session that has passed its limit on calls.
    pub(crate) winds_up: bool,
    /// The arguments that such callers may pass, but are not shown.
    unlisted_when_lean: &'static [&'static str],
    /// Which platforms it can be used on. `None` if it needs no platform.
    works_on: Option<fn(&Spec) -> bool>,
    fit: fn(&mut OfferedTool, &[&Spec]),
    leaving: Leaving,
    make_schema: fn() -> JsonObject,
    schema: OnceLock<JsonObject>,
    handler: Handler,
}

impl Tool {
    /// A tool whose `handler` is given only arguments that fit the schema.
    pub fn new(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        make_schema: fn() -> JsonObject,
        handler: Handler,
    ) -> Self {
        let read_only = matches!(effect, Effect::ReadsLocal | Effect::ReadsPlatform);
        let open_world = !matches!(effect, Effect::ReadsLocal | Effect::WritesLocal);
        let any_platform: fn(&Spec) -> bool = |_| true;
        Self {
            name,
            description,
            toolset: "",
            effect,
            hints: Hints { read_only, destructive: false, idempotent: read_only, open_world },
            not_lean: false,
            winds_up: false,
            unlisted_when_lean: &[],
            works_on: matches!(effect, Effect::ReadsPlatform | Effect::Publishes).then_some(any_platform),
            fit: |_, _| {},
            leaving: Leaving::usual_for(effect),
            make_schema,
            schema: OnceLock::new(),
            handler,
        }
    }

    /// Marks it as able to delete or overwrite.
    #[must_use]
    pub fn destructive(mut self) -> Self {
        self.hints.destructive = true;
        self
    }

    /// Marks it as safe to repeat.
    #[must_use]
    pub fn idempotent(mut self) -> Self {
        self.hints.idempotent = true;
        self
    }

    /// Hides it from callers that use `--lean`, because an ordinary session has no use for it.
    #[must_use]
    pub fn not_lean(mut self) -> Self {
        self.not_lean = true;
        self
    }

    /// Lets a session call it beyond its limit on calls, because it finishes what the session has begun.
    #[must_use]
    pub fn winds_up(mut self) -> Self {
        self.winds_up = true;
        self
    }

    /// Leaves these optional `arguments` out of the list of a caller that uses `--lean`. They still work, so
    /// a result can name one when it applies.
    #[must_use]
    pub fn unlisted_when_lean(mut self, arguments: &'static [&'static str]) -> Self {
        self.unlisted_when_lean = arguments;
        self
    }

    /// Lists it only if `test` holds for one of the platforms. For a tool that publishes, that platform also
    /// has to have credentials.
    #[must_use]
    pub fn works_on(mut self, test: fn(&Spec) -> bool) -> Self {
        self.works_on = Some(test);
        self
    }

    /// Has `fit` adapt its description and arguments to the platforms that it works on.
    #[must_use]
    pub fn fitted(mut self, fit: fn(&mut OfferedTool, &[&Spec])) -> Self {
        self.fit = fit;
        self
    }

    /// Declares that these `arguments` of an otherwise local tool can leave the machine, so that they are
    /// checked for credentials and private words.
    #[must_use]
    pub fn sends(mut self, arguments: &'static [&'static str]) -> Self {
        self.leaving = Leaving::Only(arguments);
        self
    }

    /// Declares that every argument can leave the machine, and so is checked, except for these `arguments`.
    #[must_use]
    pub fn sends_all_but(mut self, arguments: &'static [&'static str]) -> Self {
        self.leaving = Leaving::AllBut(arguments);
        self
    }

    /// Declares that the tool publishes by calling other tools. Its own arguments are checked only for
    /// credentials; the other tools look for private words once they know who will read them.
    #[must_use]
    pub fn sends_through_other_tools(mut self) -> Self {
        self.leaving = Leaving::ThroughOtherTools;
        self
    }

    /// Its entry in a list of tools, with every argument.
    pub fn whole(&self) -> OfferedTool {
        OfferedTool {
            name: self.name,
            toolset: self.toolset,
            description: self.description.into(),
            schema: schema::published(self.schema.get_or_init(self.make_schema)),
            hints: self.hints,
        }
    }

    /// Its entry with only what `platforms` can use, or `None` if it works on none of them.
    fn offer(&self, platforms: &[Spec], lean: bool) -> Option<OfferedTool> {
        let is_usable = |platform: &&Spec| {
            self.works_on.is_none_or(|works_on| works_on(platform))
                && (self.effect != Effect::Publishes || platform.missing_setting.is_none())
        };
        let usable: Vec<_> = platforms.iter().filter(is_usable).collect();
        if usable.is_empty() && self.works_on.is_some() {
            return None;
        }
        let mut offered = self.whole();
        (self.fit)(&mut offered, &usable);
        if lean {
            offered.make_lean(self.unlisted_when_lean);
        }
        Some(offered)
    }

    pub(crate) async fn run(&self, ctx: Ctx, given: JsonObject, form: Form) -> Result<Answer> {
        let conformed = arguments::conform(self.schema.get_or_init(self.make_schema), given)?;
        self.leaving.check(&ctx, &conformed).await?;
        (self.handler)(ctx, conformed, form).await
    }

    /// Fails, with the reason, if this tool is not offered to a caller with `scope`.
    pub(crate) fn check_offered(&self, scope: &Scope) -> Result<()> {
        let is_hidden = scope.hidden_toolsets.iter().any(|hidden| hidden == self.toolset);
        let why = match self.effect {
            _ if scope.lean && (is_hidden || self.not_lean) => "`--lean` or `toolsets` leaves it out".into(),
            _ if is_hidden => format!("the toolset `{}` is off", self.toolset),
            Effect::Publishes | Effect::SendsElsewhere if scope.mode == Mode::ReadOnly => {
                "the mode is read-only".into()
            }
            Effect::Publishes if !scope.engages() => "only a session of type E writes to platforms".into(),
            _ => return Ok(()),
        };
        Err(Failure::not_allowed(format!("{} is not available: {why}", self.name)))
    }
}

/// Every tool, in a stable order.
#[derive(Clone, Default)]
pub struct Catalogue(Vec<Arc<Tool>>);

impl Catalogue {
    /// Adds `tools` as members of `toolset`.
    #[must_use]
    pub fn with(mut self, toolset: &'static str, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.0.extend(tools.into_iter().map(|tool| Arc::new(Tool { toolset, ..tool })));
        self
    }

    /// Every tool.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.0.iter().map(Arc::as_ref)
    }

    /// The tools that `scope` may use.
    pub fn offered<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = &'a Tool> {
        self.tools().filter(|tool| tool.check_offered(scope).is_ok())
    }

    /// The list of tools for a caller with `scope`, without the tools and arguments that none of `platforms`
    /// can use.
    pub fn offer(&self, scope: &Scope, platforms: &[Spec]) -> Vec<OfferedTool> {
        self.offered(scope).filter_map(|tool| tool.offer(platforms, scope.lean)).collect()
    }

    /// Calls a tool from inside another, in the same session, mode and time.
    pub async fn call_within(&self, ctx: &Ctx, name: &str, arguments: JsonObject) -> Reply {
        let outcome = async {
            let tool = self.find(name)?;
            tool.check_offered(ctx.call.scope())?;
            tool.run(ctx.clone(), arguments, Form::TextAndData).await
        };
        exit::reply(outcome.await, &ctx.vault.secrets(), ctx.state.now(), ctx.state.zone())
    }

    /// The tool called `name`.
    pub fn find(&self, name: &str) -> Result<Arc<Tool>> {
        // The error repeats `name` only if it looks like a tool's name. It could be a credential, and a
        // process that only forwards calls to the owner holds no credentials to redact it with.
        let is_name = name.len() <= 40 && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        let named = if is_name { name } else { "of that name" };
        let unknown = || Failure::new(FailureKind::UnknownTool, format!("there is no tool {named}"));
        self.0.iter().find(|tool| tool.name == name).cloned().ok_or_else(unknown)
    }
}
