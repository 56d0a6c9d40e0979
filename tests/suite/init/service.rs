//! The systemd unit. `systemctl` and `loginctl` are scripts that only note how they were called.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::Command;

use crate::support::{Answer, Wording, World, assert_has, assert_lacks};

const NOBODY: u32 = 65534;

/// A user with a copy of the binary, on a machine whose only programs are the stand-ins.
struct Machine {
    world: World,
    user: u32,
    program: PathBuf,
}

impl Machine {
    async fn of(user: u32) -> Self {
        let mut world = World::new().await;
        let folder = world.folder().to_owned();
        world.set("MOLTKEEPER_HOME", folder.join("my 100% home").to_str().unwrap());
        world.set("PATH", folder.to_str().unwrap());
        let program = folder.join("molt keeper");
        // Another process makes the copy, since a file that any thread of ours has open for writing cannot be run.
        let copy = Command::new("cp").arg(env!("CARGO_BIN_EXE_moltkeeper")).arg(&program).status().await;
        assert!(copy.unwrap().success());
        chown(&folder, Some(user), None).unwrap();
        let machine = Self { world, user, program };
        for name in ["systemctl", "loginctl"] {
            machine.stand_in(name, "");
        }
        machine
    }

    async fn of_an_ordinary_user() -> Self {
        let own = rustix::process::geteuid();
        Self::of(if own.is_root() { NOBODY } else { own.as_raw() }).await
    }

    fn stand_in(&self, name: &str, ending: &str) {
        let path = self.world.folder().join(name);
        fs::write(&path, format!("#!/bin/sh\nshift\necho {name} \"$@\" >>\"$HOME/calls\"\n{ending}\n"))
            .unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }

    async fn run(&self, words: &[&str]) -> Answer {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(&self.world.env).uid(self.user).stdin(Stdio::null()).args(words);
        Answer::of_program(words, command.output().await.unwrap())
    }

    /// Runs `init --service` with `more`, and stops the owner that it has started.
    async fn install(&self, more: &[&str]) -> Answer {
        let answer = self.run(&[&["init", "--service"], more].concat()).await;
        self.run(&["stop"]).await.ok();
        answer
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.world.folder().join(file)).unwrap_or_default()
    }

    /// The calls that change something.
    fn calls(&self) -> Vec<String> {
        let calls = self.read("calls");
        calls
            .lines()
            .filter(|call| !call.contains("show") && !call.contains("is-active"))
            .map(String::from)
            .collect()
    }

    #[track_caller]
    fn unit_says(&self, file: &str, case: &'static str) {
        let unit = self.read(file);
        assert_lacks(&unit, &[&self.world.env["MOLTBOOK_API_KEY"]]);
        Wording::of("moltkeeper-init", &unit.replace(self.world.folder().to_str().unwrap(), "<folder>"))
            .says(case);
    }
}

const USERS_UNIT: &str = ".config/systemd/user/moltkeeper.service";

#[tokio::test]
async fn an_ordinary_user_gets_a_unit_of_their_own_that_outlives_their_login() {
    let machine = Machine::of_an_ordinary_user().await;
    machine.install(&[]).await.ok();
    let expected = [
        &format!("loginctl enable-linger {}", machine.user),
        "systemctl --user daemon-reload",
        "systemctl --user enable moltkeeper.service",
        "systemctl --user restart moltkeeper.service",
    ];
    assert_eq!(machine.calls(), expected);
    machine.unit_says(USERS_UNIT, "a user's unit");
    assert_has(&machine.read("my 100% home/credentials.env"), &[&machine.world.env["MOLTBOOK_API_KEY"]]);

    if rustix::process::geteuid().is_root() {
        machine
            .world
            .cli(&["init"])
            .await
            .failed()
            .wording()
            .hiding("my 100% home", "home")
            .says("another user's home");
    }
}

#[tokio::test]
async fn root_gets_a_unit_of_the_system() {
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let machine = Machine::of(0).await;
    machine.install(&["--unit-folder", machine.world.folder().to_str().unwrap()]).await.ok();
    let expected = [
        "systemctl daemon-reload",
        "systemctl enable moltkeeper.service",
        "systemctl restart moltkeeper.service",
    ];
    assert_eq!(machine.calls(), expected);
    machine.unit_says("moltkeeper.service", "root's unit");
}

#[tokio::test]
async fn a_user_who_may_not_outlive_their_login_gets_a_unit_once_root_has_allowed_it() {
    let machine = Machine::of_an_ordinary_user().await;
    machine.stand_in("loginctl", r#"[ "$1" = show-user ] && echo no"#);
    machine.install(&[]).await.err();
    assert_eq!(machine.read(USERS_UNIT), "");

    machine.stand_in("loginctl", r#"[ "$1" = show-user ] && echo yes"#);
    machine.install(&[]).await.ok();
    machine.unit_says(USERS_UNIT, "a user's unit");
}

#[tokio::test]
async fn a_unit_that_would_not_last_is_a_failure_and_one_of_the_operators_is_left_alone() {
    let machine = Machine::of_an_ordinary_user().await;
    machine.stand_in("loginctl", "echo Access denied >&2; exit 1");
    assert_has(&machine.install(&[]).await.err(), &["Access denied", "enable-linger"]);
    assert_eq!(machine.read(USERS_UNIT), "");

    machine.stand_in("loginctl", "");
    machine.stand_in("systemctl", r#"[ "$2" != is-active ]"#);
    assert_has(&machine.install(&[]).await.err(), &["journalctl --user"]);

    let (calls, own) = (machine.calls(), "[Service]\nExecStart=/bin/true\n");
    fs::write(machine.world.folder().join(USERS_UNIT), own).unwrap();
    machine.install(&[]).await.err();
    assert_eq!((machine.read(USERS_UNIT), machine.calls()), (own.into(), calls));
}
