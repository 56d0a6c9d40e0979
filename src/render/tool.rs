//! Makes tools. Every tool is made here, so that none can print a short ref without it being stored.

use futures::future::BoxFuture;
use moltkeeper_actors::{Answer, Ctx, Effect, JsonObject, Result, Tool, schema_of, typed_arguments};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::View;

type Start = Box<dyn Fn(Ctx, View, JsonObject) -> Result<BoxFuture<'static, Result<Answer>>> + Send + Sync>;

/// A tool whose [schema](schema_of) comes from its handler's argument type.
pub(crate) fn tool<Arguments, F>(
    name: &'static str,
    effect: Effect,
    description: &'static str,
    handler: impl Fn(Ctx, View, Arguments) -> F + Send + Sync + 'static,
) -> Tool
where
    Arguments: DeserializeOwned + JsonSchema,
    F: Future<Output = Result<Answer>> + Send + 'static,
{
    // This generic function is compiled once for each tool. To keep the binary small it only erases the
    // types, and `with_view` does the rest.
    let start: Start =
        Box::new(move |ctx, view, given| Ok(Box::pin(handler(ctx, view, typed_arguments(given)?))));
    with_view(name, effect, description, schema_of::<Arguments>, start)
}

fn with_view(
    name: &'static str,
    effect: Effect,
    description: &'static str,
    schema: fn() -> JsonObject,
    start: Start,
) -> Tool {
    let handler = move |ctx: Ctx, given, form| -> BoxFuture<'static, _> {
        let view = View::for_caller(&ctx, form);
        let work = start(ctx, view.clone(), given);
        Box::pin(async move {
            let outcome = work?.await;
            view.note_challenges(&outcome);
            view.claim_short_refs(outcome).await
        })
    };
    Tool::new(name, effect, description, schema, Box::new(handler))
}
