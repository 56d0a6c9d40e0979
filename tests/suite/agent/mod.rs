//! The built-in agent, against a scripted model.

mod failures;
mod running;
mod sessions;
mod tasks;
mod tokens;

use serde_json::Value;

use crate::support::model::Model;
use crate::support::{Agent, Answer, World};

const APIS: [&str; 2] = ["anthropic", "openai"];
const KEY: &str = "the-models-own-key-4f9c2e";

/// Gives `world` a built-in agent that speaks `api`, and returns its model.
async fn with_model(world: &mut World, api: &str) -> Model {
    let model = Model::start().await;
    world.configure(&format!("agent = {{ api = '{api}', model = 'reef-1', base_url = '{}' }}", model.url));
    world.set(&format!("{}_API_KEY", api.to_uppercase()), KEY);
    model
}

async fn run(owner: &Agent) -> Answer {
    owner.command(&["session", "run"]).await
}

/// The kinds of the verdict's findings about the agent, in `list`.
pub(crate) async fn findings(owner: &Agent, list: &str) -> Vec<String> {
    let status = owner.command(&["status"]).await.data();
    let about_the_agent = status[list].as_array().unwrap().iter().filter(|one| one["platform"] == "agent");
    about_the_agent.map(|one| one["kind"].as_str().unwrap().to_owned()).collect()
}

/// The calls of the latest session, from its briefing on.
async fn calls(owner: &Agent) -> Vec<Value> {
    let shown = owner.command(&["session", "show"]).await.data();
    shown["steps"].as_array().unwrap().iter().filter(|step| step["kind"] == "call").cloned().collect()
}
