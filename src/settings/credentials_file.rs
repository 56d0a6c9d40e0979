//! `credentials.env` in the home: variables that count wherever the environment does not set them.

use std::io::Write;
use std::path::Path;

use secrecy::ExposeSecret;

use super::environment::{HOME, SANDBOX};
use super::{Environment, FRONT_ONLY, Settings};
use crate::Error;
use crate::support::home::Home;
use crate::support::{private_file, text_file};

pub(crate) const FILE: &str = "credentials.env";
pub(crate) const MOLTBOOK_KEY: &str = "MOLTBOOK_API_KEY";
pub(crate) const CLAIM_LINK: &str = "MOLTBOOK_CLAIM_LINK";
pub(crate) const CLAIM_CODE: &str = "MOLTBOOK_CLAIM_CODE";
/// The switch with which a run keeps the file from one of its descendants.
pub(super) const IGNORED: &str = "MOLTKEEPER_IGNORE_CREDENTIALS_FILE";

const MAX_BYTES: u64 = 64 * 1024;
const HEADER: &str =
    "# moltkeeper's secrets, as NAME=value. A variable of the environment outranks its line here.\n";

/// What a person needs to claim the Moltbook account.
pub(crate) struct Claim {
    pub(crate) link: String,
    pub(crate) code: Option<String>,
}

/// The variables that are saved for `home`. A sandbox also has those of the main home, and gets no platform's
/// credentials from either file.
pub(super) fn load(home: &Home, env: &Environment, sandbox: bool) -> Result<Environment, Error> {
    let mut saved = Environment::default();
    let folders = home.path().parent().filter(|_| sandbox).into_iter().chain([home.path()]);
    for folder in folders.filter(|_| !env.is_on(IGNORED)) {
        saved.extend(read(&folder.join(FILE))?.iter());
    }
    Ok(if sandbox { saved.without_accounts() } else { saved })
}

fn read(path: &Path) -> Result<Environment, Error> {
    let mut variables = Environment::default();
    for (at, line) in text_file::read(path, MAX_BYTES)?.unwrap_or_default().lines().enumerate() {
        // Give only the line's number, because the line may hold a key.
        let wrong =
            |problem: &str| Error::Settings(format!("{}, line {}: {problem}", path.display(), at + 1));
        let variable = parse(line).map_err(|_| {
            wrong("expected NAME=value, with single quotes around a value that has spaces or signs")
        })?;
        if let Some((name, _)) = &variable
            && FRONT_ONLY.iter().chain(&[HOME, SANDBOX, "HOME"]).any(|own| own == name)
        {
            return Err(wrong(&format!("only the environment can set {name}")));
        }
        variables.extend(variable);
    }
    Ok(variables)
}

/// The name and value on `line`, unless it is blank or a comment.
fn parse(line: &str) -> Result<Option<(String, String)>, dotenvy::Error> {
    // dotenvy would expand a `$` in a password. So NUL, which no text file has, stands in for it meanwhile.
    let line = line.trim().replace('$', "\0");
    let variable = dotenvy::from_read_iter(line.as_bytes()).next().transpose()?;
    Ok(variable.map(|(name, value)| (name, value.replace('\0', "$"))))
}

/// The line that gives `name` its `value`.
pub(crate) fn line(name: &str, value: &str) -> String {
    if value.chars().all(|sign| sign.is_ascii_alphanumeric() || "_-.:/@+=".contains(sign)) {
        return format!("{name}={value}");
    }
    // A backslash goes outside the quotes too, because dotenvy takes it to escape a quote that follows.
    let quoted = value.chars().map(|sign| match sign {
        '\'' | '\\' => format!(r"'\{sign}'"),
        _ => sign.into(),
    });
    format!("{name}='{}'", String::from_iter(quoted))
}

/// Sets each of `changes` in the home's file, or removes it if it has no value. Other lines stay as they are.
/// The file is replaced whole or not at all, and has mode 0600.
pub(crate) fn update(home: &Home, changes: &[(&str, Option<&str>)]) -> Result<(), Error> {
    let path = home.file(FILE).canonicalize().unwrap_or(home.file(FILE));
    let text = text_file::read(&path, MAX_BYTES)?.unwrap_or(HEADER.into());
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    for &(name, value) in changes {
        if value.is_some_and(|value| value.contains(char::is_control)) {
            return Err(Error::Settings(format!("{name} holds a line break or another control character")));
        }
        let sets_it = |line: &String| parse(line).ok().flatten().filter(|(known, _)| known == name);
        let old = lines.iter().enumerate().rev().find_map(|(at, line)| Some((at, sets_it(line)?.1)));
        match (old, value) {
            (_, None) => lines.retain(|line| sets_it(line).is_none()),
            (None, Some(value)) => lines.push(line(name, value)),
            (Some((_, old)), Some(value)) if old == value => {}
            (Some((at, _)), Some(value)) => {
                // A comment is what can be cut from the end of the line without changing its value.
                let old = &lines[at];
                let mut cuts = old.match_indices(" #").map(|(cut, _)| old.split_at(cut));
                let comment = cuts.find(|(start, _)| parse(start).ok() == parse(old).ok());
                let export = if old.trim_start().starts_with("export ") { "export " } else { "" };
                lines[at] = format!("{export}{}{}", line(name, value), comment.unwrap_or_default().1);
            }
        }
    }
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    private_file::write(&path, |file| lines.iter().try_for_each(|line| write!(file, "{line}{end}")))
        .map_err(|failure| Error::Settings(failure.cause))
}

impl Settings {
    /// What `credentials.env` has now.
    pub(crate) fn saved_now(&self) -> Result<Environment, Error> {
        load(&self.home, &self.given, self.sandbox)
    }

    /// Whether `credentials.env` now has other values than when it was read.
    pub(crate) fn saved_have_changed(&self) -> Result<bool, Error> {
        Ok(!self.saved_now()?.iter().eq(self.saved.iter()))
    }

    /// Whether there are credentials for platforms, and all come from `credentials.env`.
    pub(crate) fn has_only_saved_credentials(&self) -> bool {
        let is_saved = |key: &str| self.saved.iter().any(|(_, value)| value == key);
        !self.credentials.is_empty()
            && self.credentials.values().all(|credential| is_saved(credential.key.expose_secret()))
    }

    /// The way to claim the Moltbook account, if that was saved beside the key in use. The file is read anew,
    /// because a running owner can be handed the key of an account that was registered after it started.
    pub(crate) fn moltbook_claim(&self) -> Option<Claim> {
        let saved = self.saved_now().ok()?;
        let is_that_account =
            self.env.get(MOLTBOOK_KEY).is_none_or(|key| saved.get(MOLTBOOK_KEY) == Some(key));
        let link = saved.get(CLAIM_LINK).filter(|_| is_that_account)?;
        Some(Claim { link: link.into(), code: saved.get(CLAIM_CODE).map(String::from) })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2_000, ..Default::default() })]

        #[test]
        fn any_value_is_read_as_it_was_written(value in r#"[a-zé$#'"\\ {}=`]{1,12}"#) {
            prop_assert_eq!(parse(&line("KEY", &value)).unwrap(), Some(("KEY".into(), value)));
        }
    }
}
