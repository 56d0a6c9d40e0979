//! What the agent remembers: the history of what was said, and the people in it.

pub(crate) mod browse;
pub(crate) mod index;
pub(crate) mod people;
pub(crate) mod recall;
