//! The daemon's core, a feed and the real viewer, joined with no browser and no socket, on real git.
//!
//! No file events arrive here, as on a network drive. The core sees an edit when the clock has moved
//! on, which it does before the agent's next call and at each [`Tab::sync`].

mod commands;
mod screen;
mod tab;

pub use tab::Tab;

use crate::api::audit::Approvals;
use crate::api::open::{Open, OpenFor};
use crate::api::table::AnyRequest;
use crate::api::{Api, Format, Outcome, wire};
use crate::caller::{Resolver, Stdin};
use crate::cli::args::parse_opening;
use docent_assist::WindowAssistant;
use docent_error::Result;
use docent_git::{Base, Query, Repo, Tip};
use docent_review::ledger::Ledger;
use docent_review::{Audience, Hub, Reason, Surroundings, WaitState, ledger};
use docent_store::Input;
use docent_system::clock::Clock;
use docent_system::home::Home;
use serde_json::{Value, json};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

/// Only a test that is about to fail waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// Longer than the core ever waits before it looks at the files again.
const WHILE: Duration = Duration::from_secs(600);

pub struct World {
    pub api: Api,
    pub clock: Clock,
    pub home: Home,
    /// Where commands run.
    pub cwd: PathBuf,
    /// The window that opened sessions are meant for has these rows and columns.
    pub size: (u16, u16),
    pub folder: tempfile::TempDir,
    /// Files may have changed since the clock last moved on.
    is_edited: Cell<bool>,
}

/// Distinct lines, such as `word 1;`.
pub fn numbered(word: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{word} {number};\n")).collect()
}

impl World {
    /// With a repository named `repo`, on `main`, that has these files committed.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(folder.path()).unwrap();
        let (home, clock) = (Home::at(top.join("home")), Clock::default());
        let world = World {
            api: start(&home, &clock),
            clock,
            home,
            cwd: top.join("repo"),
            size: (50, 110),
            folder,
            is_edited: Cell::new(true),
        };
        std::fs::create_dir(&world.cwd).unwrap();
        world.git("init --quiet --template= --initial-branch=main");
        for (path, content) in files {
            world.write(path, content);
        }
        world.commit();
        world
    }

    /// Starts the core again on the same store.
    pub fn restart(&mut self) {
        self.api.hub.tick();
        self.api = start(&self.home, &self.clock);
    }

    pub fn try_git(&self, args: &str) -> std::result::Result<String, String> {
        self.is_edited.set(true);
        run(sealed("git", &self.cwd).args(args.split(' ')))
    }

    pub fn git(&self, args: &str) -> String {
        self.try_git(args).unwrap_or_else(|error| panic!("git {args}: {error}"))
    }

    pub fn sh(&self, script: &str) -> String {
        self.is_edited.set(true);
        run(sealed("sh", &self.cwd).args(["-ec", script])).unwrap_or_else(|error| panic!("{script}: {error}"))
    }

    pub fn commit(&self) {
        self.git("add --all");
        self.git("commit --quiet --allow-empty --message=Work");
    }

    pub fn write(&self, path: &str, content: &str) {
        self.is_edited.set(true);
        let path = self.cwd.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.cwd.join(path)).unwrap()
    }

    pub fn replace(&self, path: &str, from: &str, to: &str) {
        assert!(self.read(path).contains(from), "{path} has no {from}");
        self.write(path, &self.read(path).replacen(from, to, 1));
    }

    /// Runs an opening command, and returns the session's id.
    pub fn open(&self, args: &str) -> String {
        self.try_open(args).unwrap()
    }

    pub fn try_open(&self, args: &str) -> Result<String> {
        let words: Vec<_> = args.split_whitespace().map(String::from).collect();
        let open = Resolver::new(&self.home, &self.cwd, Stdin::Unavailable).resolve(parse_opening(&words)?)?;
        let opened: Value = serde_json::from_str(&self.answer(for_any_window(open), Format::Json)?).unwrap();
        Ok(opened["sessionId"].as_str().unwrap().into())
    }

    /// Starts a walk as MCP would, and returns its id.
    pub fn walk(&self, steps: Value) -> String {
        let started = self.call("walk", json!({ "action": "start", "cwd": self.cwd, "steps": steps }));
        started["sessionId"].as_str().unwrap().into()
    }

    /// An agent's request. A wait does not wait, and answers as if its time had run out.
    pub fn try_call(&self, command: &str, arguments: Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.answer(request(command, arguments), Format::Json)?).unwrap())
    }

    pub fn call(&self, command: &str, arguments: Value) -> Value {
        self.try_call(command, arguments).unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    pub fn call_for_text(&self, command: &str, arguments: Value) -> String {
        self.answer(request(command, arguments), Format::Text).unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    /// What `wait` says now.
    pub fn outcome(&self, session: &str) -> Value {
        self.call("wait", json!({ "sessionId": session }))["result"].take()
    }

    /// The files that `docent check` names, each with what is left of it. It is empty if the check passes.
    pub fn unapproved(&self) -> String {
        self.check(&Input::Review { repo: self.repo(), pathspecs: Vec::new() })
    }

    pub fn unapproved_staged(&self) -> String {
        self.check(&Input::Diff {
            repo: self.repo(),
            query: Query { base: Base::Head, tip: Tip::Index, pathspecs: Vec::new() },
        })
    }

    pub fn check(&self, input: &Input) -> String {
        let report = wire::to_value(&Approvals::new(&ledger::check(&self.ledger(), input).unwrap()));
        let describe = |file: &Value| {
            let stretch = |stretch: &Value| {
                let side = if stretch["withdrawn"] == true { "gone" } else { stretch["side"].as_str().unwrap() };
                format!(" {side}:{}-{}", stretch["start"], stretch["end"])
            };
            let stretches: String = file["unapproved"].as_array().unwrap().iter().map(stretch).collect();
            let reason = file["reason"].as_str().map_or(String::new(), |reason| format!(" ({reason})"));
            format!("{}{stretches}{reason}", file["path"].as_str().unwrap())
        };
        report["files"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    /// The rows of the next round: each file's path, and under it its removed and added lines.
    pub fn next_round(&self) -> Vec<String> {
        let input = Input::Since { repo: self.repo(), pathspecs: Vec::new(), range: None };
        let changeset = ledger::list(&self.ledger(), &input, Default::default()).unwrap();
        let mut rows = Vec::new();
        for file in changeset.complete().shown() {
            rows.push(
                file.previous_path.as_ref().map_or(file.path.clone(), |previous| format!("{previous} > {}", file.path)),
            );
            for line in file
                .load_patch_with_lines()
                .unwrap()
                .iter()
                .flat_map(|patch| patch.lines())
                .filter(|line| line.is_changed())
            {
                let sign = if line.numbers.new.is_some() { '+' } else { '-' };
                rows.push(format!("{sign}{}", String::from_utf8_lossy(line.bytes).trim_end()));
            }
        }
        rows
    }

    /// As a command that needs no daemon has it.
    pub fn ledger(&self) -> Ledger {
        Ledger::new(&self.home, &Arc::new(docent_store::Store::open(&self.home).unwrap()), &self.clock)
    }

    pub fn repo(&self) -> Repo {
        let git_dir = self.cwd.join(".git");
        match git_dir.is_dir() {
            true => Repo { root: self.cwd.clone(), common_dir: git_dir.clone(), git_dir, index: None },
            false => Repo::nested(&self.cwd).unwrap(),
        }
    }

    /// Runs an opening command, and opens a window on it.
    pub fn review(&self, args: &str) -> (String, Tab) {
        let session = self.open(args);
        let tab = self.tab(&session, &BTreeMap::new());
        (session, tab)
    }

    pub fn tab(&self, session: &str, storage: &BTreeMap<String, String>) -> Tab {
        Tab::open(self, session, storage)
    }

    pub fn answer(&self, request: AnyRequest, format: Format) -> Result<String> {
        if !matches!(request, AnyRequest::Wait(_)) && self.is_edited.take() {
            self.clock.advance(WHILE);
        }
        match request.handle(&self.api, &self.cwd, format)? {
            Outcome::Done(reply) => Ok(reply),
            Outcome::Wait { session, reply, .. } => match session.wait_state() {
                WaitState::Over(reason) => reply(reason),
                WaitState::Waiting { .. } => reply(Reason::Timeout),
            },
        }
    }
}

pub fn for_any_window(open: Open) -> AnyRequest {
    OpenFor { open, audience: Audience::AnyWindow }.into()
}

fn request(command: &str, mut arguments: Value) -> AnyRequest {
    arguments["command"] = command.into();
    serde_json::from_value(arguments).unwrap()
}

fn start(home: &Home, clock: &Clock) -> Api {
    Api {
        hub: Hub::new(
            home.clone(),
            Box::new(WindowAssistant::default()),
            Surroundings { clock: clock.clone(), has_no_file_events: true },
        )
        .unwrap(),
        port: 0,
    }
}

fn sealed(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_EDITOR", "true")]);
    command.envs([
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "maintenance.auto"),
        ("GIT_CONFIG_VALUE_0", "false"),
    ]);
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    command
}

fn run(command: &mut Command) -> std::result::Result<String, String> {
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() { Ok(stdout) } else { Err(stdout + &String::from_utf8_lossy(&output.stderr)) }
}
