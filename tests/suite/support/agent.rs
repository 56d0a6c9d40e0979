//! An agent's side of moltkeeper: tool name and arguments in, result out.

use moltkeeper::Moltkeeper;
use moltkeeper::sandbox::solve;
use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, Tool};
use rmcp::service::RunningService;
use serde_json::{Value, json};

use super::answer::{Answer, speaker};

pub(crate) enum Agent {
    /// The real binary, through a real MCP client.
    Stdio(RunningService<RoleClient, ()>),
    /// The library, on the world's manual clock.
    Embedded(Moltkeeper),
}

impl Agent {
    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Answer {
        match self {
            Self::Embedded(keeper) => Answer::of_reply(tool, keeper.call(tool, arguments).await),
            Self::Stdio(client) => {
                let request = CallToolRequestParams::new(tool.to_owned())
                    .with_arguments(arguments.as_object().cloned().unwrap());
                let result = client.call_tool(request).await.unwrap();
                assert_eq!(result.content.len(), 1, "a result is one text block");
                let text = result.content[0].as_text().unwrap().text.clone();
                Answer::of_text(tool, text, result.is_error == Some(true))
            }
        }
    }

    /// The text of a call that must succeed.
    pub(crate) async fn ok(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).await.ok()
    }

    /// The data of an embedded call that must succeed.
    pub(crate) async fn data(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).await.data()
    }

    /// The text of a call that must fail.
    pub(crate) async fn err(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).await.err()
    }

    /// Answers the challenge in `result` correctly.
    pub(crate) async fn solve(&self, result: &str) -> Answer {
        let puzzle = result
            .rsplit("[USER_CONTENT_START]")
            .next()
            .and_then(|rest| rest.split("[USER_CONTENT_END]").next());
        let answer = puzzle.and_then(solve).unwrap_or_else(|| panic!("no challenge in:\n{result}"));
        self.answer(result, answer).await
    }

    /// Gives `answer` to the challenge in `result`.
    pub(crate) async fn answer(&self, result: &str, answer: f64) -> Answer {
        let words = result.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let code = words.into_iter().find(|word| word.starts_with("moltbook_verify_"));
        let code = code.unwrap_or_else(|| panic!("no challenge in:\n{result}"));
        self.call("moltbook_verify", json!({"verification_code": code, "answer": answer})).await
    }

    pub(crate) async fn tools(&self) -> Vec<Tool> {
        let Self::Stdio(client) = self else { panic!("only an MCP client lists tools") };
        client.list_all_tools().await.unwrap()
    }

    pub(crate) fn keeper(&self) -> &Moltkeeper {
        let Self::Embedded(keeper) = self else { panic!("not an embedded agent") };
        keeper
    }

    /// An operator's command, in an embedded moltkeeper.
    pub(crate) async fn command(&self, words: &[&str]) -> Answer {
        Answer::of_reply(&speaker(words), self.keeper().command(words.iter().copied()).await)
    }

    /// Closes the client, or shuts the embedded moltkeeper down.
    pub(crate) async fn close(self) {
        match self {
            Self::Embedded(keeper) => keeper.shutdown().await,
            Self::Stdio(client) => drop(client.cancel().await),
        }
    }
}
