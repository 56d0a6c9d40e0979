//! How a result's text names an item. A short ref is printed only for the one item that it leads back to.

use std::cell::RefCell;
use std::collections::HashMap;

use moltkeeper_platforms::Ref;

use super::{Rendered, caller_is_lean};
use crate::records::short_refs;
use crate::{Result, State};

tokio::task_local! {
    /// The short refs that the running tool has printed, each with its item.
    static PRINTED: RefCell<HashMap<String, Ref>>;
}

/// `item` as the text of the running tool's result names it: by a short ref if the caller is lean and
/// no other item has that one, and otherwise by its full ref.
pub fn printed_ref(item: &Ref) -> String {
    let shorten = |printed: &RefCell<HashMap<String, Ref>>| {
        let short = short_refs::of(item);
        (printed.borrow_mut().entry(short.clone()).or_insert_with(|| item.clone()) == item).then_some(short)
    };
    let short = caller_is_lean().then(|| PRINTED.try_with(shorten).ok()).flatten().flatten();
    short.unwrap_or_else(|| item.to_string())
}

/// As [`printed_ref`], for a list that mixes platforms. A short ref does not name its platform, so that follows.
pub fn printed_ref_with_platform(item: &Ref) -> String {
    match caller_is_lean() {
        true => format!("{} {}", printed_ref(item), item.platform),
        false => printed_ref(item),
    }
}

/// Runs a tool, and stores the short refs that it printed. One that an earlier result gave to another
/// item, or that cannot be stored, is replaced by the full ref.
pub(super) async fn with_short_refs(
    state: &State,
    tool: impl Future<Output = Result<Rendered>>,
) -> Result<Rendered> {
    let run = async { (tool.await, PRINTED.with(RefCell::take)) };
    let (mut outcome, printed) = PRINTED.scope(RefCell::default(), run).await;
    if printed.is_empty() {
        return outcome;
    }
    let printed = Vec::from_iter(printed);
    let wanted = printed.clone();
    let refused = state.write(move |tx| short_refs::claim(tx, wanted)).await.unwrap_or(printed);
    let text = outcome.as_mut().map_or_else(|failure| &mut failure.cause, |rendered| &mut rendered.text);
    for (short, item) in refused {
        *text = text.replace(&short, &item.to_string());
    }
    outcome
}
