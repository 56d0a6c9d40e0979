//! What `moltkeeper status` says, as data and as text.

use serde_json::Value;

use crate::support::{Agent, Wording, World, assert_has};

pub(crate) struct Status {
    pub(crate) data: Value,
    pub(crate) text: String,
}

pub(crate) async fn status(agent: &Agent) -> Status {
    let answer = agent.command(&["status"]).await;
    Status { data: answer.data(), text: answer.text }
}

/// Through the real binary.
pub(crate) async fn shell_status(world: &World) -> Status {
    let data = world.cli(&["status", "--json"]).await.json();
    Status { data, text: world.cli(&["status"]).await.ok() }
}

impl Status {
    #[track_caller]
    pub(crate) fn is_well(&self) {
        assert_eq!(self.data["all_is_well"], true, "in:\n{}", self.text);
        self.headline().says("headline when all is well");
    }

    /// Asserts that a finding of `kind` needs a person, and returns its words.
    #[track_caller]
    pub(crate) fn need(&self, kind: &str) -> Wording {
        self.finding("needs_a_person", kind)
    }

    /// Asserts that a finding of `kind` is a caution, and returns its words.
    #[track_caller]
    pub(crate) fn caution(&self, kind: &str) -> Wording {
        self.finding("cautions", kind)
    }

    /// The first line of the verdict, which follows the version and a blank line.
    pub(crate) fn headline(&self) -> Wording {
        Wording::of("moltkeeper-status", self.text.lines().nth(2).unwrap())
    }

    pub(crate) fn wording(&self) -> Wording {
        Wording::of("moltkeeper-status", &self.text)
    }

    #[track_caller]
    fn finding(&self, list: &str, kind: &str) -> Wording {
        let Some(found) = self.data[list].as_array().unwrap().iter().find(|one| one["kind"] == kind) else {
            panic!("no {kind} among {list} in:\n{}", self.text)
        };
        let [subject, problem, remedy] =
            ["platform", "problem", "remedy"].map(|field| found[field].as_str().unwrap());
        assert_has(&self.text, &[problem, remedy]);
        Wording::of("verdict", &format!("{subject}: {problem}\n{remedy}"))
    }
}
