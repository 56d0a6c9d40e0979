//! A result that stops growing at the size limit, so that the tool can say how to continue.

use moltkeeper_actors::MAX_RESULT_CHARS;

/// Room for the lines that say what was left out.
const FOOTER_CHARS: usize = 1_500;

/// The text of a result while it is being laid out.
pub(crate) struct TextPage {
    text: String,
    room: usize,
}

impl TextPage {
    /// A page with room for the longest result that is allowed, less its footer.
    pub(crate) fn new() -> Self {
        Self::of(MAX_RESULT_CHARS - FOOTER_CHARS)
    }

    /// With room for `chars` characters.
    pub(crate) fn of(chars: usize) -> Self {
        Self { text: String::new(), room: chars }
    }

    /// Adds a heading or footer, whether or not there is room.
    pub(crate) fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.room = self.room.saturating_sub(line.chars().count() + 1);
        self.text.push_str(line);
        self.text.push('\n');
    }

    /// Keeps the room for `text`, which the caller adds at the end.
    pub(crate) fn leave_room_for(&mut self, text: &str) {
        self.room = self.room.saturating_sub(text.chars().count());
    }

    /// Adds an item whole, or not at all. Returns whether it fitted.
    #[must_use]
    pub(crate) fn item(&mut self, item: impl AsRef<str>) -> bool {
        let fits = item.as_ref().chars().count() < self.room;
        if fits {
            self.line(item);
        }
        fits
    }

    /// Adds items until one does not fit. Returns how many did.
    pub(crate) fn items(&mut self, items: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
        items.into_iter().take_while(|item| self.item(item)).count()
    }

    /// Adds a line for each of `items` until one does not fit, and leaves in `items` only those that did.
    pub(crate) fn keep_fitting<T>(&mut self, items: &mut Vec<T>, line: impl FnMut(&T) -> String) {
        let fitted = self.items(items.iter().map(line));
        items.truncate(fitted);
    }

    /// As [`keep_fitting`](Self::keep_fitting), without the first `offset` items. If some are left
    /// over, it says so on the page and returns the offset that continues with them.
    pub(crate) fn keep_from_offset<T>(
        &mut self,
        items: &mut Vec<T>,
        offset: usize,
        line: impl FnMut(&T) -> String,
    ) -> Option<usize> {
        items.drain(..offset.min(items.len()));
        let wanted = items.len();
        self.keep_fitting(items, line);
        let next_offset = (items.len() < wanted).then(|| offset + items.len())?;
        self.line(format!("More follows: call again with offset={next_offset}."));
        Some(next_offset)
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }
}
