//! Changing `config.toml` while keeping its comments and layout.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use toml_edit::{Array, DocumentMut, Item, RawString, Table, Value};

use crate::Error;
use crate::settings::{CONFIG, ConfigFile};
use crate::support::home::Home;
use crate::support::{private_file, text_file};

/// A setting's name, such as `agent.model`, and its new value. Without a value, the setting is turned into a
/// comment.
pub(super) type Change<'a> = (&'a str, Option<Value>);

/// The text of settings that are known to load.
#[derive(Clone)]
pub(super) struct Config {
    path: PathBuf,
    document: DocumentMut,
    line_end: &'static str,
}

impl Config {
    pub(super) fn read(home: &Home) -> Result<Self, Error> {
        let path = home.file(CONFIG).canonicalize().unwrap_or(home.file(CONFIG));
        let text = text_file::read(&path, ConfigFile::MAX_BYTES)?.unwrap_or_default();
        // toml_edit's own message would quote the line, and a mistaken line may hold a key.
        let document =
            text.parse().map_err(|_| Error::Settings(format!("{} is not TOML", path.display())))?;
        Ok(Self { path, document, line_end: if text.contains("\r\n") { "\r\n" } else { "\n" } })
    }

    fn get(&self, name: &str) -> Option<&Item> {
        name.split('.').try_fold(self.document.as_item(), |table, key| table.get(key))
    }

    /// A setting as a person would answer it: its text, or its list with commas.
    pub(super) fn answer(&self, name: &str) -> Option<String> {
        let item = self.get(name)?;
        let list =
            item.as_array().map(|list| Vec::from_iter(list.iter().filter_map(Value::as_str)).join(", "));
        list.or(item.as_str().map(String::from))
    }

    /// These settings with `changes`, or why they would not load.
    pub(super) fn with<'a>(&self, changes: impl IntoIterator<Item = Change<'a>>) -> Result<Self, String> {
        let mut changed = self.clone();
        for (name, value) in changes {
            match value {
                Some(value) => changed.set(name, value),
                None => changed.comment_out(name),
            };
        }
        ConfigFile::vet(&changed.document.to_string()).map(|()| changed)
    }

    fn set(&mut self, name: &str, mut value: Value) -> Option<()> {
        let mut item = self.document.as_item_mut();
        for key in name.split('.') {
            if item.is_none() {
                // An implicit table gets a heading only if it has values of its own.
                let mut table = Table::new();
                table.set_implicit(true);
                *item = Item::Table(table);
            }
            let is_inline = item.is_inline_table();
            let is_last = name.rsplit('.').next() == Some(key);
            let table = item.as_table_like_mut()?;
            let new = (is_inline && !is_last).then(|| Value::InlineTable(Default::default()).into());
            item = table.entry(key).or_insert(new.unwrap_or(Item::None));
        }
        if let Some(old) = item.as_value() {
            if plain(old) == plain(&value) {
                return Some(());
            }
            *value.decor_mut() = old.decor().clone();
            if let (Some(old), Some(new)) = (old.as_array(), value.as_array_mut()) {
                keep_comments(old, new);
            }
        }
        *item = Item::Value(value);
        Some(())
    }

    /// Moves a setting or a table, with its comments, to the end of the file as a comment.
    fn comment_out(&mut self, name: &str) -> Option<()> {
        self.get(name)?;
        let mut keys = name.split('.');
        let last = keys.next_back()?;
        let table = keys.try_fold(self.document.as_item_mut(), |table, key| table.get_mut(key))?;
        let table = table.as_table_like_mut()?;
        let (key, mut removed) = (table.key(last)?.clone(), DocumentMut::new());
        removed.insert_formatted(&key, table.remove(last)?);
        let mut end = self.document.trailing().as_str().unwrap_or_default().to_owned() + "\n";
        for line in removed.to_string().lines().map(str::trim).filter(|line| !line.is_empty()) {
            end += &format!("{}{line}\n", if line.starts_with('#') { "" } else { "# " });
        }
        self.document.set_trailing(end);
        Some(())
    }

    /// Writes `changed` to the file, unless it is the same as this, and takes its place.
    pub(super) fn replace(&mut self, changed: Self) -> Result<(), Error> {
        let text = changed.document.to_string();
        if text != self.document.to_string() {
            // The file holds no secret, and an outside agent's unit reads it as another user.
            let mode = self.path.metadata().map_or(Permissions::from_mode(0o644), |file| file.permissions());
            let text = text.trim_start().replace("\r\n", "\n").replace('\n', self.line_end);
            private_file::write(&self.path, |file| {
                file.get_ref().set_permissions(mode)?;
                file.write_all(text.as_bytes())
            })
            .map_err(|failure| Error::Settings(failure.cause))?;
        }
        *self = changed;
        Ok(())
    }

    /// Makes and saves `changes`.
    pub(super) fn change<'a>(&mut self, changes: impl IntoIterator<Item = Change<'a>>) -> Result<(), Error> {
        self.replace(self.with(changes).map_err(Error::Settings)?)
    }
}

/// Gives the list `new` the comments that are inside `old`. Each stays after its item, or comes last if that is gone.
fn keep_comments(old: &Array, new: &mut Array) {
    fn text(raw: Option<&RawString>) -> &str {
        raw.and_then(RawString::as_str).unwrap_or_default().trim_end()
    }
    let before = old.iter().map(|item| text(item.decor().prefix())).chain([text(Some(old.trailing()))]);
    let after = [""].into_iter().chain(old.iter().map(|item| text(item.decor().suffix())));
    // The first gap follows the opening bracket, and each of the others an item.
    let mut gaps = Vec::from_iter(after.zip(before).map(|(after, before)| format!("{after}{before}")));
    if gaps.iter().all(String::is_empty) {
        return;
    }
    let mut gap = std::mem::take(&mut gaps[0]);
    for item in new.iter_mut() {
        item.decor_mut().set_prefix(format!("{gap}\n  "));
        let place = old.iter().position(|known| known.as_str() == item.as_str());
        gap = place.map(|place| std::mem::take(&mut gaps[place + 1])).unwrap_or_default();
    }
    let orphans = gaps.iter().filter(|gap| !gap.is_empty()).map(|gap| format!("\n  {}", gap.trim_start()));
    new.set_trailing(format!("{gap}{}\n", String::from_iter(orphans)));
    new.set_trailing_comma(true);
}

/// A value without regard to how it is spelled and laid out.
fn plain(value: &Value) -> Option<toml::Table> {
    format!("value = {}", value.clone().decorated("", "")).parse().ok()
}
