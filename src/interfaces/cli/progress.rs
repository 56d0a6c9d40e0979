//! Shows on standard error how far a long command has come.

use std::io::Write;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::support::progress::Step;

/// Progress is shown only for work of at least this many steps. Anything shorter ends before it could be
/// read.
const WORTH_SHOWING: u64 = 5_000;

/// A bar on a terminal. Anywhere else, a line for each quarter of the work.
pub(super) fn shown() -> impl FnMut(Step) + Send {
    let (mut bar, mut said) = (None, None);
    move |Step { what, done, total }| {
        if total < WORTH_SHOWING {
            return;
        }
        let bar = bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear)
        });
        let quarter = Some((what.clone(), 4 * done / total));
        if bar.is_hidden() && quarter != said {
            drop(writeln!(std::io::stderr(), "{what}: {done} of {total}"));
            said = quarter;
        }
        bar.set_length(total);
        bar.set_position(done);
        bar.set_message(what);
    }
}
