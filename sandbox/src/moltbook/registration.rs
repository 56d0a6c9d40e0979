//! Registering, and claiming. The sandbox has one account for the agent, so a registration gives a new key for
//! that account and leaves it unclaimed.

use serde_json::json;

use super::{AGENT_NAME, Call, Moltbook};
use crate::http::{Handled, Reply};
use crate::ids;

impl Moltbook {
    pub(super) fn register(&mut self, call: &Call) -> Handled {
        let body = call.body(&["name", "description"])?;
        let name = call.required(&body, "name")?;
        let is_others = name != AGENT_NAME && self.account_names.contains_key(name);
        if is_others || self.registered.iter().any(|earlier| earlier == name) {
            return Err(call.error(409, "Agent name already taken"));
        }
        self.registered.push(name.to_owned());
        let token =
            format!("moltbook_claim_{}", ids::base32(ids::rng(self.seed, "claim", self.keys.len()), 32));
        let agent = json!({
            "name": AGENT_NAME, "api_key": self.add_key(), "verification_code": "reef-X4B2",
            "claim_url": format!("http://127.0.0.1:{}/claim/{token}", call.cx.moltbook_port),
        });
        self.claim_token = Some(token);
        Ok(Reply::json(201, json!({"success": true, "agent": agent})))
    }

    /// Opening the claim link stands for all that a person does on the real page.
    pub(super) fn claim(&mut self, token: &str) -> Handled {
        let claimed = self.claim_token.take_if(|expected| expected == token);
        claimed.map(|_| Reply::html(200, "Claimed")).ok_or_else(|| Reply::html(404, "No such claim"))
    }

    pub(super) fn is_claimed(&self, call: &Call) -> bool {
        call.cx.rules.moltbook_claimed && self.claim_token.is_none()
    }
}
