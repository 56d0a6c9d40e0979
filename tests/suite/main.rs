//! The product's behaviour, through the real binary or the public API, against the sandbox.
//!
//! One test program, because each would otherwise link the whole of moltkeeper again.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking, as the test does")]

mod support;

mod agent;
mod alerts;
mod announcing;
mod arguments;
mod backups;
mod bad_machine;
mod big_answers;
mod breaker;
mod briefing;
mod budget;
mod catalogue;
mod clocks;
mod commands;
mod crashes;
mod cron;
mod dashboard;
mod declared_client;
mod declared_microblog;
mod declared_tools;
mod desk;
mod embedding;
mod extending;
mod formats;
mod holds;
mod http;
mod inbox;
mod init;
mod knowledge;
mod kv;
mod layers;
mod lean;
mod manual;
mod mastodon;
mod memory;
mod migrating;
mod moltbook_inbox;
mod names_in_data;
mod offer;
mod outbound;
mod overlap;
mod owner;
mod paging;
mod panics;
mod people;
mod reading;
mod released;
mod restraints;
mod results;
mod rich;
mod rotation;
mod runs;
mod schedule;
mod serve;
mod settings;
mod tasks;
mod telegram;
mod timezone;
mod told;
mod true_results;
mod ways_out;
mod when_needed;
mod write_data;
mod writing;
mod year;
