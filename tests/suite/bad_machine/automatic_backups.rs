//! The backups in the home, and `moltkeeper repair`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{assert_known, files_under, move_store_aside, toggling, write_five};
use crate::backups::store_failure;
use crate::desk::shell_status;
use crate::support::{Agent, HOUR, MINUTE, Wording, World, assert_has};

async fn note(agent: &Agent, value: &str) {
    agent.ok("kv_set", json!({"ns": "notes", "key": "tide", "value": value})).await;
}

async fn noted(agent: &Agent) -> String {
    agent.ok("kv_get", json!({"ns": "notes", "key": "tide"})).await
}

fn backup(world: &World, name: &str) -> String {
    fs::read_to_string(world.home().join(format!("backups/{name}.jsonl"))).unwrap()
}

/// Repairs a damaged store. The name under which it is set aside is hidden in the words returned.
async fn repair(world: &World) -> Wording {
    let repaired = world.cli(&["repair"]).await.succeeded();
    let names = fs::read_dir(world.home().join("backups")).unwrap().map(|file| file.unwrap().file_name());
    let aside = names.map(|name| name.into_string().unwrap()).find(|name| name.starts_with("damaged-store-"));
    repaired.wording().hiding(&aside.unwrap(), "damaged store")
}

#[tokio::test]
async fn a_few_private_backups_are_kept_and_the_latest_is_under_an_hour_behind() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for step in 0..60 {
        note(&agent, &format!("step {step};")).await;
        world.advance(30 * MINUTE);
        agent.keeper().run_due().await;
        let latest = backup(&world, "latest");
        assert!(
            [step, step.max(1) - 1].iter().any(|step| latest.contains(&format!("step {step};"))),
            "at {step}"
        );
    }
    let backups = files_under(&world.home().join("backups"));
    assert_eq!(backups.len(), 3, "{backups:?}");
    assert!(backups.iter().all(|file| file.metadata().unwrap().permissions().mode() & 0o077 == 0));
    assert!(
        backup(&world, "daily") != backup(&world, "hourly")
            && backup(&world, "hourly") != backup(&world, "latest")
    );

    note(&agent, "just before the stop").await;
    agent.close().await;
    let latest = backup(&world, "latest");
    assert_has(&latest, &["just before the stop"]);
    world.advance(2 * HOUR);
    world.embed().await.close().await;
    assert!(backup(&world, "latest") == latest, "nothing had changed");
}

#[tokio::test]
async fn repair_sets_a_damaged_store_aside_and_brings_back_the_backup_and_later_writes() {
    let world = toggling(World::new().await);
    let agent = world.stdio().await;
    note(&agent, "high at six").await;
    world.cli(&["stop"]).await.ok();
    let calls = write_five(&world, &agent, 0).await;
    super::kill_owner(&world).await;
    fs::write(world.home().join("store/db"), [0xA5; 4_096]).unwrap();

    store_failure(&agent.err("moltbook_state", json!({})).await).says("a client meets a damaged store");
    repair(&world).await.says("a damaged store is restored");
    assert_has(&noted(&agent).await, &["high at six"]);
    assert_known(&world, &agent, &calls).await;
    world.cli(&["repair"]).await.succeeded().says("a sound store");
}

#[tokio::test]
async fn repair_passes_over_a_damaged_backup_and_a_lost_store_pushes_out_none() {
    let world = toggling(World::with_clock().await);
    for value in ["the older note", "the newer note"] {
        let agent = world.embed().await;
        note(&agent, value).await;
        agent.close().await;
    }
    fs::write(world.home().join("backups/latest.jsonl"), backup(&world, "latest").replace("newer", "never"))
        .unwrap();
    move_store_aside(&world);
    fs::remove_file(world.home().join("sent.log")).unwrap();

    let agent = world.embed().await;
    let calls = write_five(&world, &agent, 0).await;
    for _ in 0..3 {
        note(&agent, "made in between").await;
        world.advance(25 * HOUR);
        agent.keeper().run_due().await;
    }
    agent.command(&["repair"]).await.is("restored").says("a damaged backup is passed over");
    assert_has(&noted(&agent).await, &["the older note"]);
    assert_has(&backup(&world, "before-restore"), &["made in between"]);
    assert_known(&world, &agent, &calls).await;
}

#[tokio::test]
async fn repair_says_what_it_cannot_bring_back_and_leaves_a_newer_store_alone() {
    let world = World::new().await;
    world.cli(&["call", "chatr_send", "content=Low tide at noon."]).await.ok();
    world.cli(&["stop"]).await.ok();
    let label = world.home().join("store/format.json");
    fs::write(&label, r#"{"format": 99}"#).unwrap();
    world.cli(&["repair"]).await.failed().says("repairing a newer store");

    fs::write(&label, "{").unwrap();
    fs::remove_dir_all(world.home().join("backups")).unwrap();
    repair(&world).await.says("there is no backup");
    shell_status(&world).await.is_well();
}
