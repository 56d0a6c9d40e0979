//! The HTTP server's bearer token: where it comes from, and how it is compared.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};

use super::Settings;
use crate::Error;
use crate::support::{secret, text_file};

const FILE: &str = "token";
const VARIABLE: &str = "MOLTKEEPER_TOKEN";
/// The shortest token that is accepted. A request with the right token is never rate limited, so only its
/// length keeps it from being guessed.
const MIN_CHARS: usize = 16;

/// The secret that opens the private routes.
pub(crate) struct Token {
    secret: SecretString,
    /// `None` if it came from the environment.
    file: Option<PathBuf>,
}

impl Token {
    /// The token from the environment, or else from the home's file, which is made if there is none.
    pub(crate) fn obtain(settings: &Settings) -> Result<Self, Error> {
        let token = match settings.env.get(VARIABLE) {
            Some(given) => Self { secret: given.into(), file: None },
            None => {
                settings.home.create()?;
                let file = settings.home.file(FILE);
                create_if_missing(&file).map_err(Error::at(&file))?;
                Self { secret: read(&file)?.unwrap_or_default(), file: Some(file) }
            }
        };
        let text = token.secret.expose_secret();
        if text.len() < MIN_CHARS || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Settings(format!(
                "the token in {} must be at least {MIN_CHARS} ASCII characters without spaces; remove it to have one made",
                token.place()
            )));
        }
        Ok(token)
    }

    /// Every token that could open this home's HTTP server, from the environment and from the file. The
    /// secret check keeps them from leaking, even in a process that serves no HTTP.
    pub(crate) fn held(settings: &Settings) -> Vec<SecretString> {
        let stored = read(&settings.home.file(FILE)).ok().flatten();
        settings.env.get(VARIABLE).map(Into::into).into_iter().chain(stored).collect()
    }

    /// Where the operator finds the token: the file's path, or the variable's name.
    pub(crate) fn place(&self) -> String {
        self.file.as_ref().map_or(VARIABLE.into(), |file| file.display().to_string())
    }

    /// Whether a client that sent `offered` knows the token.
    pub(crate) fn is(&self, offered: &str) -> bool {
        secret::same(self.secret.expose_secret(), offered.trim())
    }
}

fn read(file: &Path) -> Result<Option<SecretString>, Error> {
    Ok(text_file::read(file, 4_096)?.map(|text| text.trim().into()))
}

fn create_if_missing(file: &Path) -> io::Result<()> {
    if file.try_exists()? {
        return Ok(());
    }
    // Write to a temporary file first. It has mode 0600 from the start, and gets the final name only when it
    // is complete.
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
    writeln!(draft, "{}", hex::encode(secret::random()?))?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}
