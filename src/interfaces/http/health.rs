//! `/health`, which needs no token. It reports only whether this server works, and nothing that the agent
//! did.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use moltkeeper_platforms::stamp;
use serde::Serialize;

use super::Server;
use crate::sessions::archive;

#[derive(Serialize)]
pub(super) struct Health {
    status: &'static str,
    healthy: usize,
    total: usize,
    checks: BTreeMap<&'static str, Check>,
    timestamp: String,
}

#[derive(Serialize)]
struct Check {
    status: &'static str,
}

pub(super) async fn show(State(server): State<Arc<Server>>) -> (StatusCode, Json<Health>) {
    // Any read shows whether the store answers, and this is the cheapest.
    let read = server.operate(|ctx| async move { Ok(archive::count(&ctx).await) }).await;
    let checks = [("actors", read.is_ok()), ("store", matches!(read, Ok(Ok(_))))];
    let word = |passed| if passed { "healthy" } else { "unhealthy" };
    let healthy = checks.iter().filter(|(_, passed)| *passed).count();
    let all_passed = healthy == checks.len();
    let health = Health {
        status: word(all_passed),
        healthy,
        total: checks.len(),
        checks: checks.map(|(name, passed)| (name, Check { status: word(passed) })).into(),
        timestamp: stamp(chrono::Utc::now()),
    };
    (if all_passed { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(health))
}
