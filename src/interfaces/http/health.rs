//! `/health`, which needs no token. It reports only whether this server works, and nothing that the agent
//! did.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use moltkeeper_platforms::Zone;
use serde_json::{Value, json};

use super::Server;
use crate::sessions::archive;

pub(super) async fn show(State(server): State<Arc<Server>>) -> (StatusCode, Json<Value>) {
    // Any read shows whether the store answers, and this is the cheapest.
    let read = server.operate(|ctx| async move { Ok(archive::count(&ctx).await) }).await;
    let (actors, store) = (read.is_ok(), matches!(read, Ok(Ok(_))));
    let word = |passed| if passed { "healthy" } else { "unhealthy" };
    let all_passed = actors && store;
    let health = json!({
        "status": word(all_passed),
        "healthy": u8::from(actors) + u8::from(store),
        "total": 2,
        "checks": {"actors": {"status": word(actors)}, "store": {"status": word(store)}},
        "timestamp": Zone::utc().stamp(chrono::Utc::now()),
    });
    (if all_passed { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(health))
}
