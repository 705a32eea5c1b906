//! The process that runs syntect. A grammar can loop for ever, and only a process can be stopped.

use docent_protocol::Syntax;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::io::{
    Read, Write, {self},
};
use std::path::Path;
use syntect::parsing::{BasicScopeStackOp, ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// The argument that makes a program be the worker.
pub const ARGUMENT: &str = "--docent-colour-worker";

/// Grammars slow down badly on minified code, so a longer line is left plain.
pub const MAX_LINE_BYTES: usize = 2000;

/// A scope takes the first entry that it starts with. With none, it has its parent's colour.
const SCOPES: &[(&str, Syntax)] = {
    use Syntax::*;
    &[
        ("comment", Comment),
        ("markup.quote", Comment),
        ("constant.character.escape", Special),
        ("string.regexp", Special),
        ("constant.other.placeholder", Special),
        ("punctuation.section.interpolation", Special),
        ("punctuation.definition.template-expression", Special),
        ("meta.interpolation", Plain),
        ("meta.template.expression", Plain),
        ("meta.embedded", Plain),
        ("string", String),
        ("markup.raw", String),
        ("markup.inserted", String),
        ("constant", Constant),
        ("support.constant", Constant),
        ("variable.language", Constant),
        ("markup.bold", Constant),
        ("keyword.operator.word", Keyword),
        ("keyword.operator.logical.python", Keyword),
        ("keyword.operator.new", Keyword),
        ("keyword.operator.expression", Keyword),
        ("keyword.operator", Plain),
        ("keyword", Keyword),
        ("storage", Keyword),
        ("markup.italic", Keyword),
        ("entity.name.function", Function),
        ("support.function", Function),
        ("variable.function", Function),
        ("support.macro", Function),
        ("markup.heading", Function),
        ("entity.name.section", Function),
        ("entity.name.tag", Tag),
        ("markup.deleted", Tag),
        ("variable.annotation", Special),
        ("entity.other.attribute-name", Special),
        ("markup.underline.link", Special),
        ("support.type.property-name", Special),
        ("entity.name", Type),
        ("entity.other.inherited-class", Type),
        ("support.type", Type),
        ("support.class", Type),
    ]
};

/// Endings that bat's grammars do not claim, or claim for a rarer language.
const ALIASES: &[(&str, &str)] = &[
    ("mjs", "js"),
    ("cjs", "js"),
    ("mts", "ts"),
    ("cts", "ts"),
    ("h", "cpp"),
    ("jsonc", "json"),
    ("jsonl", "json"),
    ("pyi", "py"),
    ("mdx", "md"),
];

#[derive(Serialize, Deserialize)]
pub struct Job {
    /// The worker keeps one parse in each slot, to go on with.
    pub slot: u8,
    /// The file's name and first line, to begin a new parse.
    pub begin: Option<(String, String)>,
    /// Lines to parse first and not report.
    pub run_up: usize,
    pub lines: Vec<String>,
}

/// So many bytes of one colour. A length of 0 ends a line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run(pub u16, pub Syntax);

/// `None` if no grammar fits, or it failed.
pub type Answer = Option<Vec<Run>>;

struct Parse {
    state: ParseState,
    scopes: ScopeStack,
    colours: Vec<Syntax>,
}

struct Worker {
    syntaxes: SyntaxSet,
    rules: Vec<(Scope, Syntax)>,
    slots: HashMap<u8, Parse>,
}

/// Answers jobs until its input closes.
pub fn run() -> io::Result<()> {
    // Colours can wait for the browser and for git.
    #[cfg(unix)]
    let _ = rustix::process::nice(5);
    // If the daemon is killed while a grammar loops, nobody else is left to stop it.
    let (jobs, queue) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(job) = receive::<Job>(&mut io::stdin().lock()) {
            let _ = jobs.send(job);
        }
        std::process::exit(0);
    });
    let mut worker = Worker::new();
    queue.iter().try_for_each(|job| send(&mut io::stdout().lock(), &worker.answer(job)))
}

pub fn send(output: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    output.write_all(&[&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat())?;
    output.flush()
}

pub fn receive<T: DeserializeOwned>(input: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    input.take(u32::from_le_bytes(length).into()).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

impl Worker {
    fn new() -> Self {
        let rules = SCOPES.iter().map(|(scope, syntax)| (Scope::new(scope).expect("a short scope"), *syntax)).collect();
        Worker { syntaxes: two_face::syntax::extra_newlines(), rules, slots: HashMap::new() }
    }

    fn grammar(&self, name: &str, first_line: &str) -> Option<&SyntaxReference> {
        let by_ending = |ending: &str| {
            let alias = ALIASES.iter().find(|(from, _)| *from == ending);
            self.syntaxes.find_syntax_by_extension(alias.map_or(ending, |(_, to)| to))
        };
        let path = Path::new(name);
        let stem = path.file_stem().map(Path::new);
        // The last two are for names like `Dockerfile.dev` and `config.h.in`.
        let guesses = [
            path.file_name(),
            path.extension(),
            stem.and_then(Path::extension),
            path.file_stem().filter(|stem| stem.len() > 6),
        ];
        let by_name = guesses.into_iter().flatten().find_map(|guess| by_ending(guess.to_str()?));
        by_name
            .or_else(|| self.syntaxes.find_syntax_by_first_line(first_line))
            .filter(|syntax| syntax.name != "Plain Text")
    }

    fn answer(&mut self, job: Job) -> Answer {
        if let Some((name, first_line)) = &job.begin {
            let state = ParseState::new(self.grammar(name, first_line)?);
            self.slots.insert(job.slot, Parse { state, scopes: ScopeStack::new(), colours: Vec::new() });
        }
        let Parse { state, scopes, colours } = self.slots.get_mut(&job.slot)?;
        let mut runs = Vec::new();
        for (index, mut line) in job.lines.into_iter().enumerate() {
            if index == job.run_up {
                runs.clear();
            }
            let (length, mut done) = (line.len(), 0);
            let mut reach = |end: usize, syntax: Option<&Syntax>| {
                let (added, syntax) = (end.min(length).saturating_sub(done), syntax.copied().unwrap_or_default());
                done += added;
                match runs.last_mut() {
                    Some(Run(bytes @ 1.., last)) if *last == syntax => *bytes += added as u16,
                    _ if added > 0 => runs.push(Run(added as u16, syntax)),
                    _ => {}
                }
            };
            line.push('\n');
            for (at, operation) in state.parse_line(&line, &self.syntaxes).ok()? {
                reach(at, colours.last());
                let follow = |step, _: &[Scope]| match step {
                    BasicScopeStackOp::Push(scope) => {
                        let own =
                            self.rules.iter().find(|(rule, _)| rule.is_prefix_of(scope)).map(|(_, syntax)| syntax);
                        colours.push(own.or(colours.last()).copied().unwrap_or_default());
                    }
                    BasicScopeStackOp::Pop => _ = colours.pop(),
                };
                scopes.apply_with_hook(&operation, follow).ok()?;
            }
            reach(length, colours.last());
            runs.push(Run(0, Syntax::Plain));
        }
        Some(runs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parse_goes_on_across_jobs() {
        let mut worker = Worker::new();
        worker.answer(Job {
            slot: 1,
            begin: Some(("a.rs".into(), String::new())),
            run_up: 0,
            lines: vec!["/* open".into()],
        });
        let runs = worker.answer(Job { slot: 1, begin: None, run_up: 0, lines: vec!["*/ if".into()] }).unwrap();
        assert_eq!(
            runs,
            [Run(2, Syntax::Comment), Run(1, Syntax::Plain), Run(2, Syntax::Keyword), Run(0, Syntax::Plain)]
        );
    }

    #[test]
    fn languages_are_known_by_name_or_first_line() {
        let worker = Worker::new();
        let language = |name, line| worker.grammar(name, line).map(|syntax| syntax.name.as_str());
        assert_eq!(language("a.mts", ""), Some("TypeScript"));
        assert_eq!(language("Cargo.toml", ""), Some("TOML"));
        assert_eq!(language("Dockerfile.dev", ""), Some("Dockerfile"));
        assert_eq!(language("run", "#!/usr/bin/env python3"), Some("Python"));
        assert_eq!(language("notes.txt", "hello"), None);
    }
}
