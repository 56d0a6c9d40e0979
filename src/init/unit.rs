//! The text of the systemd unit that `init` installs. It runs this binary on this home, as the user who
//! installs it.

use std::path::Path;

use crate::Error;

/// The first line, by which a later `init` knows that it may replace the unit.
const HEADER: &str =
    "# Written by `moltkeeper init`, which may write it again. Change it with `systemctl edit`.";

/// Limits that any user's systemd can impose.
const LIMITS: &str = "\
NoNewPrivileges=yes
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
MemoryDenyWriteExecute=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM
";

/// Limits that only the system's own systemd can impose without user namespaces, which Ubuntu restricts.
const ROOTS_LIMITS: &str = "\
User=root
# The binary may lie in another user's folder.
CapabilityBoundingSet=CAP_DAC_READ_SEARCH
ProtectSystem=strict
ProtectHome=read-only
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
# A home with a long path has its socket in /tmp.
";

pub(super) struct Unit {
    pub(super) text: String,
    /// The line that names the home.
    home_line: String,
}

impl Unit {
    pub(super) fn new(program: &Path, home: &Path, is_roots: bool) -> Result<Self, Error> {
        let (program, home) = (escaped(program)?, escaped(home)?);
        let home_line = format!("Environment=\"MOLTKEEPER_HOME={home}\"");
        let (order, own_limits, target) = match is_roots {
            true => (
                "Wants=network-online.target\nAfter=network-online.target\n",
                format!("{ROOTS_LIMITS}ReadWritePaths=\"{home}\" /tmp\n"),
                "multi-user.target",
            ),
            false => ("", String::new(), "default.target"),
        };
        let text = format!(
            "{HEADER}

[Unit]
Description=moltkeeper
{order}StartLimitIntervalSec=0

[Service]
Type=exec
# moltkeeper reads its secrets from credentials.env in that folder, so systemd never holds them.
{home_line}
ExecStart=\"{program}\" serve
UMask=0077
Restart=always
RestartSec=5
# SIGTERM waits for writes in flight, and a call can take 45 s.
TimeoutStopSec=90

{LIMITS}{own_limits}
[Install]
WantedBy={target}
"
        );
        Ok(Self { text, home_line })
    }

    /// Whether `installed` is a unit that `init` wrote for the same home.
    pub(super) fn may_replace(&self, installed: &str) -> bool {
        installed.starts_with(HEADER) && installed.lines().any(|line| line == self.home_line)
    }
}

/// A path as it stands between double quotes in a unit.
fn escaped(path: &Path) -> Result<String, Error> {
    let is_usable = |text: &&str| !text.contains(|sign: char| sign.is_control() || "\"'\\".contains(sign));
    let unusable =
        || Error::Settings(format!("systemd cannot use {path:?}, which has a quote or a special character"));
    Ok(path.to_str().filter(is_usable).ok_or_else(unusable)?.replace('%', "%%"))
}
