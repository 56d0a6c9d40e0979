//! The released command lines, given to the real binary.

use crate::support::World;

/// The exit code of a command line that is not understood.
const USAGE_ERROR: i32 = 2;

#[tokio::test]
async fn every_released_command_line_is_still_understood() {
    let world = World::new().await;
    // Settings are read after the command line, so broken ones keep each command from running.
    for home in [world.home(), world.home().join("sandbox")] {
        std::fs::create_dir_all(&home).unwrap();
        std::fs::write(home.join("config.toml"), "not toml").unwrap();
    }
    for line in include_str!("../../released/commands.txt").lines().filter(|line| !line.starts_with('#')) {
        let (is_wrong, words) = line.strip_prefix("! ").map_or((false, line), |words| (true, words));
        let output = world.program().args(words.split(' ')).output().await.unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code() == Some(USAGE_ERROR), is_wrong, "`{line}` gave: {said}");
    }
}
