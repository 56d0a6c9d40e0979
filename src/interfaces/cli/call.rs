//! `moltkeeper call`: any tool, from a shell.

use std::fmt::Write;

use moltkeeper_actors::records::sessions::SessionHolder;
use moltkeeper_actors::{JsonObject, Tool};
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::operator::Output;
use crate::owner::Front;
use crate::settings::Settings;
use crate::tools;

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper call session_begin
  moltkeeper call moltbook_digest mode=wide limit=20
  moltkeeper call engage_reply ref=chatr:812 text='Two seconds, then doubling.'

Calls from a shell share one session, which ends after 30 quiet minutes.
The exit code is 1 if the tool reports an error.";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The tool's name
    tool: Option<String>,
    /// Its arguments. A list is JSON, or values separated by commas
    #[arg(value_name = "KEY=VALUE")]
    pairs: Vec<String>,
}

pub(super) async fn run(settings: Settings, Arguments { tool, pairs }: Arguments) -> Result<Output, Error> {
    let catalogue = tools::catalogue();
    let Some(name) = tool else {
        return Ok(Output::ok(
            catalogue.offered(&settings.scope).map(signature).collect::<Vec<_>>().join("\n"),
        ));
    };
    let tool = match catalogue.find(&name) {
        Ok(tool) => tool,
        Err(unknown) => return Ok(Output::failed(format!("{unknown}. `moltkeeper call` lists them."))),
    };
    let mut arguments = JsonObject::new();
    for (at, pair) in pairs.iter().enumerate() {
        let problem = match pair
            .split_once('=')
            .map(|(key, value)| arguments.insert(key.trim().into(), value.into()))
        {
            Some(None) => continue,
            Some(Some(_)) => "repeats an earlier key",
            None => "is not KEY=VALUE; quote a value that has spaces",
        };
        return Ok(Output::failed(format!(
            "bad_argument: argument {} {problem}. Usage: {}",
            at + 1,
            signature(&tool)
        )));
    }
    Front::new(settings, SessionHolder::Shared).call(&tool, arguments, &CancellationToken::new()).await
}

/// The tool's name with its arguments, the optional ones in brackets.
fn signature(tool: &Tool) -> String {
    let schema = tool.schema();
    let required = |name: &str| {
        schema
            .get("required")
            .and_then(|names| names.as_array())
            .is_some_and(|names| names.iter().any(|one| one == name))
    };
    let mut line = tool.name.to_owned();
    for name in schema
        .get("properties")
        .and_then(|fields| fields.as_object())
        .into_iter()
        .flat_map(|fields| fields.keys())
    {
        let _ = if required(name) { write!(line, " {name}=") } else { write!(line, " [{name}=]") };
    }
    line
}
