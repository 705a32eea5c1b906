//! The requests of agents: each is typed as its `docent session` command, and its reply is compared whole.

use super::harness::{World, for_any_window, numbered};
use crate::api::table::{AnyRequest, ParsedCommand};
use crate::api::walk::{Walk, WalkReply};
use crate::api::{Format, wire};
use crate::caller::{Resolver, Stdin};
use crate::cli::args::{Cli, Command, parse_opening};
use clap::Parser;
use serde_json::{Value, json};

/// The keys whose values differ from run to run, and what a transcript has in their place.
const CHANGING_KEYS: [(&str, &str); 10] = [
    ("sessionId", "SESSION"),
    ("commentId", "COMMENT"),
    ("noteId", "COMMENT"),
    ("id", "ID"),
    ("fileId", "ID"),
    ("selectedFileId", "ID"),
    ("createdAt", "TIME"),
    ("launchedAt", "TIME"),
    ("updatedAt", "TIME"),
    ("timestamp", "TIME"),
];

/// An agent at work on a change, and the transcript of what it has asked and been told.
struct Agent {
    world: World,
    session: String,
    transcript: String,
    /// Each value of [`CHANGING_KEYS`] that has been seen, with its placeholder.
    placeholders: Vec<(String, String)>,
}

impl Agent {
    /// The change has an edited, a deleted, a renamed and an untracked file.
    fn new() -> Self {
        let files = [("a.txt", &*numbered("a", 100)), ("gone.txt", "bye\n"), ("old.txt", &numbered("same", 9))];
        let world = World::new(&files);
        world.git("mv old.txt renamed.txt");
        world.git("rm --quiet gone.txt");
        world.replace("a.txt", "a 2;", "two 😀 words;");
        world.replace("a.txt", "a 50;\n", "");
        world.write("new.txt", "n1\nn2\n");
        let session = world.open("diff HEAD");
        let placeholders = vec![(session.clone(), "SESSION".into()), (world.cwd.display().to_string(), "/repo".into())];
        let outline = world.call("review", json!({}));
        let mut agent = Agent { world, session, transcript: String::new(), placeholders };
        agent.learn_placeholders(&outline);
        agent
    }

    /// Runs `docent session LINE`, and returns the reply if it is JSON.
    fn run(&mut self, line: &str) -> Value {
        let cli = Cli::try_parse_from(shlex::split(&format!("docent session {line}")).unwrap()).unwrap();
        let Some(Command::Session(command)) = cli.command else { unreachable!() };
        let ParsedCommand::Request(request) = command.0 else { panic!("{line} needs a daemon") };
        self.send(line, *request, Format::from_json_flag(cli.json))
    }

    fn send(&mut self, label: &str, request: AnyRequest, format: Format) -> Value {
        let mut value = Value::Null;
        let reply = match self.world.answer(request, format) {
            Ok(reply) if format == Format::Json => {
                value = serde_json::from_str(&reply).unwrap();
                self.learn_placeholders(&value);
                reply
            }
            Ok(text) => text,
            Err(error) => format!("{:?}: {error}", error.kind),
        };
        self.transcript += &format!("$ {label}\n{}\n\n", reply.trim_end());
        value
    }

    fn walk(&mut self, body: Value) -> Value {
        match Walk::from_http(body.clone()) {
            Ok(walk) => self.send(&body.to_string(), walk.into(), Format::Json),
            Err(error) => {
                self.transcript += &format!("$ {body}\n{:?}: {error}\n\n", error.kind);
                Value::Null
            }
        }
    }

    fn learn_placeholders(&mut self, value: &Value) {
        for (key, name) in CHANGING_KEYS {
            if let Some(seen) = value[key].as_str() {
                self.placeholders.push((seen.into(), name.into()));
            }
        }
        let children: Vec<_> = match value {
            Value::Array(items) => items.iter().collect(),
            Value::Object(object) => object.values().collect(),
            _ => Vec::new(),
        };
        for child in children {
            self.learn_placeholders(child);
        }
    }

    fn transcript(&self) -> String {
        let mut transcript = self.transcript.clone();
        for (value, placeholder) in &self.placeholders {
            transcript = transcript.replace(value, placeholder);
        }
        transcript
    }
}

#[test]
fn a_session_is_read_in_the_shapes_that_scripts_expect() {
    let mut agent = Agent::new();
    let listed = agent.run("list --json");
    assert_eq!(agent.run(&format!("get {} --json", agent.session))["session"], listed["sessions"][0]);
    for line in ["get", "context --json", "context", "review --json", "review", "approvals --json", "approvals"] {
        agent.run(line);
    }
    for name in ["new.txt", "./new.txt", agent.world.cwd.join("new.txt").to_str().unwrap()] {
        agent.run(&format!("review --file {name} --include-patch"));
    }
    for line in ["review --file old.txt --include-patch --json", "flags --json", "flags", "runs --json", "runs"] {
        agent.run(line);
    }
    agent.run("close --json");
    agent.run("list");
    insta::assert_snapshot!(agent.transcript());
}

#[test]
fn a_session_is_found_through_a_link_and_two_are_ambiguous() {
    let agent = Agent::new();
    let Agent { world, session, .. } = &agent;
    world.sh("mkdir src && ln -s repo/src ../link");
    let link = world.folder.path().join("link");
    assert_eq!(world.call("get", json!({ "repo": link }))["session"]["sessionId"], **session);

    let staged = world.open("diff --staged");
    let error = world.try_call("get", json!({})).unwrap_err();
    let root = world.cwd.display();
    assert_eq!(
        error.message,
        format!("several sessions match: {session} (repo HEAD, {root}), {staged} (repo staged changes, {root})")
    );
    assert_eq!(error.details["sessions"][0], json!({ "sessionId": session, "title": "repo HEAD", "root": world.cwd }));

    world.commit();
    let context = &world.call("context", json!({ "sessionId": staged }))["context"];
    assert_eq!((context.get("selectedFile"), context.get("selectedHunk")), (Some(&Value::Null), Some(&Value::Null)));
}

#[test]
fn a_request_that_is_refused_says_why() {
    let mut agent = Agent::new();
    for line in [
        "get nope",
        "get nope --repo .",
        "navigate",
        "navigate --file a.txt",
        "navigate --file a.txt --hunk 1 --new-line 1",
        "navigate --file a.txt --hunk 1 --next-comment",
        "navigate --hunk 1 --next-comment",
        "navigate --file a.txt --hunk 3",
        "navigate --file a.txt --hunk 0",
        "navigate --file a.txt --new-line 100",
        "navigate --file nope --hunk 1",
        "navigate --next-comment",
        "comment add --file a.txt --new-line 1 --summary=",
        "comment add --file new.txt --old-line 1 --summary x",
        "comment add --file a.txt --new-line 3 --end-line 2 --summary x",
        "comment add --file a.txt --summary x",
        "comment resolve nope --new-line 1",
        "comment rm nope",
        "comment clear",
        "highlight add --file a.txt --new-line 1 --start 2 --end 2",
        "highlight add --file a.txt --new-line 1 --start 50 --end 60",
        "receipts",
        "wait --timeout=-1",
    ] {
        agent.run(line);
    }
    insta::assert_snapshot!(agent.transcript());
}

#[test]
fn an_agent_moves_the_view_and_marks_lines() {
    let mut agent = Agent::new();
    agent.run("comment add --file a.txt --new-line 2 --summary first --json");
    let second = agent.run("comment add --file a.txt --old-line 50 --summary second --json")["result"].take();
    for line in [
        "navigate --file a.txt --new-line 80 --json",
        "navigate --file renamed.txt --hunk 1 --json",
        "navigate --file new.txt --hunk 1",
        "navigate --prev-comment --json",
        "navigate --prev-comment --json",
        "navigate --prev-comment --json",
        "navigate --next-comment --json",
        "navigate --next-comment --json",
        &format!("navigate --comment {} --json", second["commentId"]),
        "highlight add --file a.txt --new-line 2 --start 7 --end 12 --tone error --focus --json",
        "highlight add --file new.txt --new-line 1 --start 0 --end 1",
        "highlight clear --file a.txt --json",
        "highlight clear",
    ] {
        agent.run(line);
    }
    insta::assert_snapshot!(agent.transcript());
}

#[test]
fn comments_are_added_listed_changed_and_removed() {
    let mut agent = Agent::new();
    let add =
        "comment add --file a.txt --new-line 20 --end-line 21 --summary Why --rationale Because --author bot --json";
    let id = agent.run(add)["result"]["commentId"].take();
    for last in [json!({ "file": "a.txt", "newLine": 999, "summary": "x" }), json!({ "replyTo": id, "summary": "So" })]
    {
        let comments = json!([{ "filePath": "a.txt", "hunk": 2, "summary": "Deleted" }, last]);
        let request = json!({ "command": "comment-apply", "comments": comments });
        agent.send(&request.to_string(), serde_json::from_value(request).unwrap(), Format::Json);
    }
    for line in [
        "comment list --json",
        "comment list",
        "comment list --type agent --author bot --json",
        "comment list --no-author --file new.txt",
        &format!("comment edit {id} --summary Reworded --json"),
        &format!("comment resolve {id}"),
        &format!("comment rm {id} --json"),
        "comment clear --yes --file a.txt --all --json",
    ] {
        agent.run(line);
    }
    insta::assert_snapshot!(agent.transcript());
}

#[test]
fn a_wait_hands_over_the_verdict_and_the_comments() {
    let mut agent = Agent::new();
    let mut tab = agent.world.tab(&agent.session, &Default::default());
    super::comment(&agent.world, &mut tab, &agent.session, ("a.txt", 2), "Fix this");
    agent.run("wait --json");
    agent.run("wait");
    tab.finish();
    agent.run("wait --json");
    agent.run("wait");
    agent.world.replace("a.txt", "a 90;", "ninety;");
    agent.run("receipts --json");
    agent.run("receipts");
    insta::assert_snapshot!(agent.transcript());
}

#[test]
fn each_reply_of_the_walk_protocol_has_its_shape_and_survives_the_client() {
    let mut agent = Agent::new();
    let steps = json!([{ "file": "new.txt", "colour": "red" }, { "File": "a.txt", "start": 1, "end": 3 }]);
    let mut replies = vec![agent.walk(json!({ "action": "start", "cwd": agent.world.cwd, "steps": steps }))];
    agent.world.tab(replies[0]["sessionId"].as_str().unwrap(), &Default::default()).enter("c", "On the step").finish();
    for action in ["get-comments", "wait", "coverage", "next", "next", "prev", "stop"] {
        replies.push(agent.walk(json!({ "action": action })));
    }
    for body in [json!({ "action": "dance" }), json!({ "action": 1 }), json!({}), json!([])] {
        agent.walk(body);
    }
    insta::assert_snapshot!(agent.transcript());
    // The reply's enum is untagged, so a variant in the wrong place would lose keys on the way to MCP.
    for reply in replies {
        let parsed: WalkReply = serde_json::from_value(reply.clone()).unwrap();
        assert_eq!(wire::to_json(&parsed), reply.to_string());
    }
}

#[test]
fn a_note_that_cannot_be_placed_is_a_warning() {
    let mut agent = Agent::new();
    let notes = json!({ "files": [
        { "path": "new.txt", "annotations": [{ "summary": "Too far", "newRange": [8, 9], "mood": "sad" }, { "summary": "" }] },
        { "path": "nope.txt" },
    ] });
    agent.world.write("../notes.json", &notes.to_string());
    let words = ["diff", "HEAD", "--agent-context", "../notes.json"].map(String::from);
    let resolver = Resolver::new(&agent.world.home, &agent.world.cwd, Stdin::Unavailable);
    let open = resolver.resolve(parse_opening(&words).unwrap()).unwrap();
    agent.send(&words.join(" "), for_any_window(open), Format::Json);
    agent.run("comment list --type ai --json");
    insta::assert_snapshot!(agent.transcript());
}

#[test]
fn a_path_that_is_both_deleted_and_untracked_means_the_file_on_disk() {
    let world = World::new(&[("a.txt", "a\n")]);
    world.write("a.txt", "b\n");
    world.git("rm --quiet --cached a.txt");
    world.open("");
    let added = world.call("comment-add", json!({ "file": "a.txt", "newLine": 1, "summary": "Here" }));
    assert_eq!(added["result"]["line"], 1);
}

#[test]
fn a_file_with_no_hunks_has_no_selected_hunk_in_a_review() {
    let world = World::new(&[("a.bin", "\0a")]);
    world.write("a.bin", "\0b");
    world.open("");
    assert_eq!(world.call("review", json!({}))["review"].get("selectedHunk"), Some(&Value::Null));
    assert_eq!(world.call("context", json!({}))["context"]["selectedHunk"], json!({ "index": 0 }));
}
