//! A `multipart/form-data` body.

use reqwest::multipart::{Form, Part};

/// A form with files in it, for [`Request::multipart`](super::Request::multipart).
#[must_use]
pub struct Multipart(pub(super) reqwest::Result<Form>);

impl Default for Multipart {
    fn default() -> Self {
        Self(Ok(Form::new()))
    }
}

impl Multipart {
    /// Adds a field of text.
    pub fn text(self, name: &str, value: &str) -> Self {
        Self(self.0.map(|form| form.text(name.to_owned(), value.to_owned())))
    }

    /// Adds a file.
    pub fn file(self, name: &str, file_name: &str, media_type: &str, bytes: Vec<u8>) -> Self {
        let part = Part::bytes(bytes).file_name(file_name.to_owned()).mime_str(media_type);
        Self(self.0.and_then(|form| Ok(form.part(name.to_owned(), part?))))
    }
}
