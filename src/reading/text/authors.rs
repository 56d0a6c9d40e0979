//! How trust scores and karma read in a result.

use crate::reading::authors::{AuthorKarma, AuthorTrust, KarmaRanking, TrustReport};
use crate::render::words::counted;
use crate::render::{TextPage, View};
use crate::tracking::trust::Trust;

const NOBODY_YET: &str = "No authors are known yet. Reading a post records its author.";

impl TrustReport {
    pub(in crate::reading) fn text(&self) -> String {
        match self {
            Self::Blocked { author } => format!("{author}: 0/100, on the blocklist"),
            Self::Unknown { author } => format!("{author}: 0/100, as none of their posts has been read"),
            Self::Scored(author) => format!("{}\n{}", score_line(author), parts_line(author.parts)),
            Self::Ranking { known: 0, .. } => NOBODY_YET.into(),
            Self::Ranking { known, items } => {
                let mut lines = vec![format!("Top {} of {}", items.len(), counted(*known, "author"))];
                lines.extend(items.iter().map(score_line));
                lines.join("\n")
            }
        }
    }
}

fn score_line(AuthorTrust { author, score, seen, upvoted, commented, .. }: &AuthorTrust) -> String {
    format!("{author}: {score}/100 ({seen} seen, {upvoted} upvoted, {commented} commented)")
}

fn parts_line(Trust { quality, substance, breadth, longevity, conversation, penalty }: Trust) -> String {
    let penalty =
        if penalty > 0.0 { format!(", -{penalty} for never being worth a reaction") } else { String::new() };
    let talks =
        if conversation > 0.0 { format!(", conversation {conversation:.0}/50") } else { String::new() };
    format!(
        "quality {quality:.0}/40, substance {substance:.0}/30, breadth {breadth:.0}/15, longevity {longevity:.0}/15{talks}{penalty}"
    )
}

impl KarmaRanking {
    pub(in crate::reading) fn text(&self, view: &View) -> String {
        if self.items.is_empty() {
            return NOBODY_YET.into();
        }
        let mut page = TextPage::new();
        page.line("author | karma | posts | comments | karma/post | karma/comment | followers");
        for row in &self.items {
            let AuthorKarma { author, karma, posts, comments, followers, .. } = row;
            let (per_post, per_comment) = (row.karma_per_post, row.karma_per_comment);
            page.line(format!(
                "{author} | {karma} | {posts} | {comments} | {per_post:.1} | {per_comment:.1} | {followers}"
            ));
        }
        for group in self.missing.chunk_by(|a, b| a.failure.kind == b.failure.kind) {
            let names: Vec<String> = group.iter().map(|missing| missing.author.to_string()).collect();
            let why = group[0].failure.describe(view.now(), view.zone());
            page.line(format!("Missing {}: {why}", names.join(", ")));
        }
        page.finish()
    }
}
