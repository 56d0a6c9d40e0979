//! Reading a text file that a person may have saved.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::Error;

/// The text of `path`, or `None` if there is no such file. A byte-order mark selects the encoding.
pub(crate) fn read(path: &Path, max_bytes: u64) -> Result<Option<String>, Error> {
    let invalid = |cause: String| Error::at(path)(io::Error::new(io::ErrorKind::InvalidData, cause));
    let mut bytes = Vec::new();
    match File::open(path) {
        Ok(file) => file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(Error::at(path))?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(Error::at(path)(error)),
    };
    if bytes.len() as u64 > max_bytes {
        return Err(invalid(format!("the file is larger than the limit of {max_bytes} bytes")));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(Some(text.into_owned())),
        _ => Err(invalid("the file is not UTF-8 text; save it as UTF-8".into())),
    }
}
