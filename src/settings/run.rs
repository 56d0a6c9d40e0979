//! How a `session run` imposes its home, mode and session on every moltkeeper process that descends from it.
//!
//! The run [marks](RunMark) its descendants, and hands its environment variables to each one that asks at its
//! socket. A descendant's own variables take precedence, except where they would loosen the run's limits.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use moltkeeper_actors::records::sessions::{Run, SessionType};
use moltkeeper_actors::tasks;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;
use tokio_util::task::AbortOnDropHandle;

use super::environment::{HOME, LEAN, MODE, SANDBOX, SESSION, SESSION_TYPE};
use super::{Environment, Settings, credentials_file};
use crate::Error;
use crate::support::home::socket_folder;
use crate::support::run_mark::RunMark;

const ANSWER_TIME: Duration = Duration::from_secs(10);
/// The prefixes of the variables that a run passes on to its descendants: the platforms' credentials, and the
/// settings for reaching the platforms.
const LENT: [&str; 6] = ["MOLTBOOK_", "CHATR_", "BLUESKY_", "MASTODON_", "CIRCUIT_", "SSL_CERT_"];

/// Keeps open the socket at which a run's descendants ask for its variables. Dropping it removes the socket.
pub(crate) struct ReachableRun {
    socket: PathBuf,
    _answering: AbortOnDropHandle<()>,
}

impl ReachableRun {
    /// Marks this process as a run with these `limits`, which [`Settings::limits_of_run`] gives.
    pub(crate) fn begin(settings: &Settings, limits: &Environment) -> Result<Self, Error> {
        let (mark, mut variables) = (RunMark::random(), settings.lent());
        variables.extend(limits.iter());
        let answer = serde_json::to_vec(&variables).map_err(Error::owner)?;
        let socket = socket_folder()?.join(mark.socket_name());
        let listener = UnixListener::bind(&socket).map_err(Error::at(&socket))?;
        let answering = tasks::spawn(async move {
            while let Ok((mut descendant, _)) = listener.accept().await {
                drop(tokio::time::timeout(ANSWER_TIME, descendant.write_all(&answer)).await);
            }
        });
        let run = Self { socket, _answering: AbortOnDropHandle::new(answering) };
        let needs = "a run needs `ulimit -Hx` to be unlimited, to bind what it starts";
        mark.apply().map_err(|error| Error::Owner(format!("{needs} ({error})")))?;
        Ok(run)
    }
}

impl Drop for ReachableRun {
    fn drop(&mut self) {
        drop(std::fs::remove_file(&self.socket));
    }
}

impl Settings {
    /// The variables that tie a process to the run of session `number`, with that run's home, type and mode.
    pub(crate) fn limits_of_run(&self, number: u64, kind: SessionType) -> Environment {
        let mut limits = Environment::default();
        limits.extend([(SESSION, number.to_string()), (SESSION_TYPE, kind.to_string())]);
        limits.extend([(HOME, self.main_home().to_string_lossy())]);
        limits.extend([(MODE, self.scope.mode.to_string())]);
        limits.extend(self.env.switches_that_are_on().map(|name| (name, "1")));
        limits
    }

    /// The variables that a descendant needs to open the home with the same accounts as this process. A
    /// model's API key and the HTTP token are not among them.
    fn lent(&self) -> Environment {
        let declared: Vec<_> =
            self.file.platforms.values().filter_map(|section| section.api.as_ref()?.key_env()).collect();
        self.env.only(|name| {
            LENT.iter().any(|start| name.starts_with(start))
                || name.to_ascii_uppercase().ends_with("_PROXY")
                || name == "HOME"
                || declared.contains(&name)
        })
    }
}

impl Environment {
    /// This environment with the limits of the run that this process descends from. It is unchanged if there
    /// is no such run.
    pub(crate) fn bound_by_run(mut self) -> Result<Self, Error> {
        let Some(mark) = RunMark::inherited() else { return Ok(self) };
        let joins_each_run = self.run()? == Some(Run::Current);
        match ask(mark) {
            // This process will serve later runs too, so it takes only the run's home and sandbox switch. The
            // process that owns the store applies each run's limits, call by call.
            Ok(run) if joins_each_run => self.extend(run.only(|name| [HOME, SANDBOX].contains(&name)).iter()),
            Err(_) if joins_each_run => {}
            Ok(run) => return self.within(&run),
            Err(cause) => return Err(Error::RunOutOfReach(cause.to_string())),
        }
        Ok(self)
    }

    fn within(self, run: &Self) -> Result<Self, Error> {
        // If the descendant sets a platform address that the run did not, it gets none of the run's keys, and
        // none from credentials.env, so that they cannot be sent to that address.
        let redirects = self.iter().any(|(name, url)| is_address(name) && run.get(name) != Some(url));
        let mut bound = run.only(|name| !redirects || is_address(name) || name.starts_with("MOLTKEEPER_"));
        bound.extend(self.iter());
        bound.extend(redirects.then_some((credentials_file::IGNORED, "1")));

        let keeps_own_type =
            run.session_type()? == Some(SessionType::ENGAGE) && self.session_type()?.is_some();
        let fixed = |name: &str| {
            [HOME, SESSION, SANDBOX, LEAN].contains(&name) || (name == SESSION_TYPE && !keeps_own_type)
        };
        bound.extend(run.only(fixed).iter());
        bound.extend([(MODE, self.mode()?.max(run.mode()?).to_string())]);
        if bound.is_on(SANDBOX) && !run.is_on(SANDBOX) {
            // The sandbox has a store of its own, where the run's session is unknown.
            bound = bound.only(|name| name != SESSION);
        }
        Ok(bound)
    }
}

fn is_address(name: &str) -> bool {
    let is_a_platforms = LENT.iter().any(|start| name.starts_with(start));
    is_a_platforms && name.ends_with("_URL")
}

fn ask(mark: RunMark) -> io::Result<Environment> {
    let run = UnixStream::connect(socket_folder().map_err(io::Error::other)?.join(mark.socket_name()))?;
    run.set_read_timeout(Some(ANSWER_TIME))?;
    Ok(serde_json::from_reader(io::BufReader::new(run))?)
}
