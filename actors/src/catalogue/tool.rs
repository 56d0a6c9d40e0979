//! A tool is one record. Listing, dispatch, the CLI and the reference all derive from these.

use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::BoxFuture;
use moltkeeper_platforms::Name;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{JsonObject, arguments, schema};
use crate::records::sessions::SessionType;
use crate::{Ctx, Failure, FailureKind, Mode, Result};

/// The arguments of a tool that takes none.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct NoArguments {}

/// What a tool does to the world. This decides where it is offered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It reads our own records.
    ReadsLocal,
    /// It changes our own records.
    WritesLocal,
    /// It reads from a platform. Its arguments pass the secret check, since they leave too.
    ReadsPlatform,
    /// It reads from elsewhere and changes our own records.
    FetchesRemote,
    /// It sends something to an address that is no platform. Hidden in read-only mode.
    SendsElsewhere,
    /// It writes to a platform. Hidden in read-only mode and in sessions that are not of type E.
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

type Handler = Box<dyn Fn(Ctx, JsonObject) -> BoxFuture<'static, Result<String>> + Send + Sync>;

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
    make_schema: fn() -> JsonObject,
    schema: OnceLock<JsonObject>,
    handler: Handler,
}

impl Tool {
    /// A tool whose schema is derived from its handler's argument type `A`.
    ///
    /// A field marked `#[schemars(extend("x-json" = true))]` is advertised as a string and
    /// reaches the handler as whatever JSON the client sent.
    pub fn new<A, F>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        handler: impl Fn(Ctx, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<String>> + Send + 'static,
    {
        let read_only = matches!(effect, Effect::ReadsLocal | Effect::ReadsPlatform);
        let open_world = !matches!(effect, Effect::ReadsLocal | Effect::WritesLocal);
        Self {
            name,
            description,
            toolset: "",
            effect,
            hints: Hints { read_only, destructive: false, idempotent: read_only, open_world },
            make_schema: schema::of::<A>,
            schema: OnceLock::new(),
            handler: Box::new(move |ctx, given| match arguments::typed(given) {
                Ok(typed) => handler(ctx, typed).boxed(),
                Err(failure) => std::future::ready(Err(failure)).boxed(),
            }),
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

    /// Its input schema, as clients are given it.
    pub fn schema(&self) -> JsonObject {
        schema::published(self.schema.get_or_init(self.make_schema))
    }

    pub(crate) async fn run(&self, ctx: Ctx, given: JsonObject) -> Result<String> {
        let conformed = arguments::conform(self.schema.get_or_init(self.make_schema), given)?;
        if self.effect == Effect::ReadsPlatform {
            let fields = conformed.iter().flat_map(|(name, value)| {
                let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                values.iter().filter_map(Value::as_str).map(move |text| (name.as_str(), text))
            });
            ctx.check_outbound(&fields.collect::<Vec<_>>())?;
        }
        (self.handler)(ctx, conformed).await
    }
}

/// What a caller may use.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Its mode.
    pub mode: Mode,
    /// Its session type. Without one, nothing is hidden.
    pub session_type: Option<SessionType>,
    /// The toolsets that it does without.
    pub hidden_toolsets: Vec<String>,
}

impl Scope {
    pub(crate) fn engages(&self) -> bool {
        self.session_type.is_none_or(|kind| kind == SessionType::ENGAGE)
    }

    /// Refuses a tool that is not offered to this caller, saying why.
    pub(crate) fn admits(&self, tool: &Tool) -> Result<()> {
        let why = match tool.effect {
            _ if self.hidden_toolsets.iter().any(|hidden| hidden == tool.toolset) => {
                format!("the toolset `{}` is off", tool.toolset)
            }
            Effect::Publishes | Effect::SendsElsewhere if self.mode == Mode::ReadOnly => {
                "the mode is read-only".into()
            }
            Effect::Publishes if !self.engages() => "only a session of type E writes to platforms".into(),
            _ => return Ok(()),
        };
        Err(Failure::new(FailureKind::NotAllowed, format!("{} is not available: {why}", tool.name)))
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
        self.tools().filter(|tool| scope.admits(tool).is_ok())
    }

    /// The tool called `name`.
    pub fn find(&self, name: &str) -> Result<Arc<Tool>> {
        let unknown =
            || Failure::new(FailureKind::UnknownTool, format!("there is no tool {}", Name::new(name)));
        self.0.iter().find(|tool| tool.name == name).cloned().ok_or_else(unknown)
    }
}
