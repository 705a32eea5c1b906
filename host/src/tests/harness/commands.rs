//! Commands as they are typed, for the tests that read better so than as JSON.

use super::World;
use crate::api::Format;
use crate::api::table::ParsedCommand;
use crate::caller::{Resolver, Stdin};
use crate::cli::args::{Cli, Command, parse_opening};
use clap::Parser;
use docent_error::Result;
use serde_json::{Value, json};

impl World {
    /// Runs `docent session LINE --json`, and returns the reply without its one outer key.
    #[track_caller]
    pub fn session(&self, line: &str) -> Value {
        match self.try_session(line) {
            Ok(reply) => reply,
            Err(error) => panic!("{line}: {error}"),
        }
    }

    pub fn try_session(&self, line: &str) -> Result<Value> {
        let Command::Session(command) = parse(&format!("session {line}")) else { unreachable!() };
        let ParsedCommand::Request(request) = command.0 else { panic!("{line} needs a daemon") };
        let reply: Value = serde_json::from_str(&self.answer(*request, Format::Json)?).unwrap();
        Ok(reply.as_object().unwrap().values().next().unwrap().clone())
    }

    /// Runs an opening command, and returns its whole reply.
    pub fn open_for_reply(&self, args: &str) -> Value {
        serde_json::from_str(&self.answer(super::for_any_window(self.resolve(args)), Format::Json).unwrap()).unwrap()
    }

    /// Runs `docent session reload SESSION -- ARGS`.
    pub fn reload(&self, session: &str, args: &str) {
        self.call("reload", json!({ "session": { "sessionId": session }, "open": self.resolve(args) }));
    }

    /// As [`World::unapproved`], for `docent check ARGS`.
    pub fn unapproved_in(&self, args: &str) -> String {
        let Command::Check(what) = parse(&format!("check {args}")) else { unreachable!() };
        self.check(&Resolver::new(&self.home, &self.cwd, Stdin::Unavailable).resolve_change(what).unwrap().input)
    }

    fn resolve(&self, args: &str) -> crate::api::open::Open {
        let opening = parse_opening(&shlex::split(args).unwrap()).unwrap();
        Resolver::new(&self.home, &self.cwd, Stdin::Unavailable).resolve(opening).unwrap()
    }
}

fn parse(line: &str) -> Command {
    Cli::try_parse_from(shlex::split(&format!("docent {line}")).unwrap()).unwrap().command.unwrap()
}
