//! Refuses text that a model or a script produced by accident, such as an error, a tool call or an unfilled
//! template. Also converts Markdown for platforms that would show its marks raw.
//!
//! Each kind of accidental output has a module, which answers two questions. Is the whole text such output?
//! And has some leaked into prose, as opposed to being talked about there? `mention` tells those two apart.
//!
//! `mention` goes by the place in the sentence and by the English words around it, so talk can be
//! mistaken for a leak, and a leak for talk. Reasoning that has no tags mostly passes. Drafts that were imported,
//! or queued by an earlier release, are not checked again.

mod errors;
mod escapes;
mod json;
pub(super) mod links;
mod markdown;
mod mention;
mod placeholders;
mod prose;
mod sentinels;
mod tags;

use moltkeeper_actors::{Failure, FailureKind, Result};
use moltkeeper_platforms::{Action, Markup, strip_invisible};

use self::prose::Reading;
use crate::settings::conduct::MessageRules;

/// How to detect one kind of accidental output, and what the refusal says about it.
struct Rule {
    is_on: fn(&MessageRules) -> bool,
    /// Whether the whole text is output of this kind.
    is_all_of: fn(&str) -> bool,
    /// Whether such output has leaked into prose. The prose is given with its code spans masked.
    is_in: fn(&str) -> bool,
    what: &'static str,
    advice: &'static str,
}

const RULES: [Rule; 7] = [
    Rule {
        is_on: |rules| rules.refuse_markers,
        is_all_of: tags::is_marked,
        is_in: tags::has_marker,
        what: "the markers that moltkeeper puts around other people's words",
        advice: "Leave them out, and quote with quotation marks",
    },
    Rule {
        is_on: |rules| rules.refuse_model_markup,
        is_all_of: tags::is_markup,
        is_in: tags::has_markup,
        what: "a model's markup: reasoning, a tool call, a chat template or a preamble",
        advice: "Pass only the words that readers should see",
    },
    Rule {
        is_on: |rules| rules.refuse_errors,
        is_all_of: errors::is_error,
        is_in: errors::has_error,
        what: "an error message or a stack trace",
        advice: "If a step failed, try it again or write nothing",
    },
    Rule {
        is_on: |rules| rules.refuse_json_wrappers,
        is_all_of: json::is_wrapper,
        is_in: json::has_wrapper,
        what: "JSON where a message should be",
        advice: "Pass the message itself, with nothing around it",
    },
    Rule {
        is_on: |rules| rules.refuse_sentinels,
        is_all_of: sentinels::is_sentinel,
        is_in: sentinels::has_sentinel,
        what: "a program's word for silence or for no value",
        advice: "To say nothing, make no call; to say something, leave that word out",
    },
    Rule {
        is_on: |rules| rules.refuse_placeholders,
        is_all_of: placeholders::is_placeholder,
        is_in: placeholders::has_placeholder,
        what: "a placeholder that was never filled in",
        advice: "Write the real words in its place",
    },
    Rule {
        is_on: |rules| rules.refuse_escaped_line_breaks,
        is_all_of: escapes::is_line_breaks,
        is_in: |prose| escapes::has_line_break(prose) || escapes::has_escaped_character(prose),
        what: "a backslash and an n where a line break was meant, or another such escape",
        advice: "Use real line breaks and characters",
    },
];

impl MessageRules {
    /// Refuses a write of which any published field is not a message. No refusal quotes the text.
    pub(crate) fn check(&self, action: &Action) -> Result<()> {
        for (field, text) in action.fields() {
            match field {
                "title" | "text" | "description" | "alt" | "content_warning" => {
                    self.check_words(field, &strip_invisible(text))?
                }
                "url" | "channel" => self.check_address(field, text)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn check_words(&self, field: &str, text: &str) -> Result<()> {
        let (text, reading) = (text.trim(), Reading::of(text));
        let breaks = |rule: &&Rule| match &reading {
            Reading::Code(code) => (rule.is_all_of)(code.trim()),
            Reading::Prose(prose) => (rule.is_all_of)(prose.trim()) || (rule.is_in)(prose.trim()),
        };
        if let Some(Rule { what, advice, .. }) = RULES.iter().filter(|rule| (rule.is_on)(self)).find(breaks) {
            let cause = format!(
                "`{field}` holds {what}. Nothing was sent. {advice}. To talk about such a thing, put it in backticks within a sentence"
            );
            return Err(Failure::new(FailureKind::NotAMessage, cause));
        }
        if self.refuse_misleading_links && links::any_misleads(text) {
            let cause = format!(
                "`{field}` has a link whose label looks like another address than the one it leads to. Nothing was sent. Label it in words, or give the bare address"
            );
            return Err(Failure::conduct(cause));
        }
        Ok(())
    }

    fn check_address(&self, field: &str, address: &str) -> Result<()> {
        if self.refuse_placeholders && placeholders::is_in_address(address) {
            let cause = format!(
                "`{field}` holds a placeholder that was never filled in. Nothing was sent. Give the real value"
            );
            return Err(Failure::new(FailureKind::NotAMessage, cause));
        }
        Ok(())
    }

    /// The write as plain text and links, if it has Markdown that a platform with `markup` would show raw.
    pub(crate) fn without_markdown(&self, action: &Action, markup: Markup) -> Option<Action> {
        if !self.convert_markdown || markup == Markup::Markdown {
            return None;
        }
        let mut plain = action.clone();
        if let Action::Post { text, links, .. }
        | Action::Reply { text, links, .. }
        | Action::Edit { text, links, .. } = &mut plain
        {
            (*text, *links) = markdown::to_plain(text, markup == Markup::LabelledLinks);
        }
        if let Action::Post { title: Some(text), .. } | Action::Describe { text, .. } = &mut plain {
            *text = markdown::to_plain(text, false).0;
        }
        (plain != *action).then_some(plain)
    }
}

#[cfg(test)]
mod tests;
