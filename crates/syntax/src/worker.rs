//! The process that runs syntect. A grammar can loop for ever, and only a process can be stopped.

use docent_error::LogError;
use docent_protocol::Syntax;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::path::Path;
use syntect::parsing::{BasicScopeStackOp, ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// The command-line argument that makes a program run as the worker.
pub const ARGUMENT: &str = "--docent-colour-worker";

/// Grammars slow down badly on minified code, so a longer line is left plain.
pub const MAX_LINE_BYTES: usize = 2000;

/// A scope gets the colour of the first entry that is a prefix of it. If none is, it inherits its parent's colour.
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

/// Extensions that bat's grammars do not claim, or claim for a rarer language, each with the one to use in its place.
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
    /// Which parse the job continues. The worker keeps the state of one parse in each slot.
    pub slot: u8,
    /// The file's name and first line. If they are given, a new parse is begun in the slot.
    pub begin: Option<(String, String)>,
    /// How many of the first lines are parsed only to set up the parser's state, and are left out of the answer.
    pub run_up: usize,
    pub lines: Vec<String>,
}

/// A number of bytes that have one colour. A length of 0 marks the end of a line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run(pub u16, pub Syntax);

impl Run {
    const END_OF_LINE: Run = Run(0, Syntax::Plain);

    pub fn is_end_of_line(&self) -> bool {
        self.0 == 0
    }
}

/// `None` if no grammar fits, or it failed.
pub type Answer = Option<Vec<Run>>;

struct ParseSlot {
    state: ParseState,
    scopes: ScopeStack,
    /// The colour of each scope on the stack.
    colours: Vec<Syntax>,
}

struct Worker {
    syntaxes: SyntaxSet,
    rules: Vec<(Scope, Syntax)>,
    slots: HashMap<u8, ParseSlot>,
}

/// Answers jobs until its input closes.
pub fn run() -> io::Result<()> {
    // Colours matter less than the browser and git, so the worker runs at a lower priority.
    #[cfg(unix)]
    rustix::process::nice(5).or_debug("lowering the colour worker's priority");
    // Jobs are read on a thread of their own, which exits when the input closes. Otherwise, if the daemon were killed
    // while a grammar loops, nothing would ever stop this process.
    let (jobs, queue) = std::sync::mpsc::channel();
    docent_system::thread::dedicated("jobs", move || {
        while let Ok(job) = receive::<Job>(&mut io::stdin().lock()) {
            if jobs.send(job).is_err() {
                // The main thread has failed, and will exit with its own status.
                return;
            }
        }
        std::process::exit(0);
    });
    let mut worker = Worker::new();
    for job in queue {
        send(&mut io::stdout().lock(), &worker.answer(job))?;
    }
    Ok(())
}

/// Writes one message: its length in four bytes, and then the value in postcard's format.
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

    fn find_grammar(&self, name: &str, first_line: &str) -> Option<&SyntaxReference> {
        let by_extension = |extension: &str| {
            let alias = ALIASES.iter().find(|(from, _)| *from == extension);
            self.syntaxes.find_syntax_by_extension(alias.map_or(extension, |(_, to)| to))
        };
        let path = Path::new(name);
        let stem = path.file_stem().map(Path::new);
        // The last two guesses are for names like `config.h.in` and `Dockerfile.dev`. A short stem is not tried,
        // because it could equal some language's extension by chance.
        let guesses = [
            path.file_name(),
            path.extension(),
            stem.and_then(Path::extension),
            path.file_stem().filter(|stem| stem.len() > 6),
        ];
        let by_name = guesses.into_iter().flatten().find_map(|guess| by_extension(guess.to_str()?));
        by_name
            .or_else(|| self.syntaxes.find_syntax_by_first_line(first_line))
            .filter(|syntax| syntax.name != "Plain Text")
    }

    fn answer(&mut self, job: Job) -> Answer {
        if let Some((name, first_line)) = &job.begin {
            let state = ParseState::new(self.find_grammar(name, first_line)?);
            self.slots.insert(job.slot, ParseSlot { state, scopes: ScopeStack::new(), colours: Vec::new() });
        }
        let parse = self.slots.get_mut(&job.slot)?;
        let mut runs = Vec::new();
        for (index, line) in job.lines.into_iter().enumerate() {
            if index == job.run_up {
                runs.clear();
            }
            parse.colour_line(line, &self.syntaxes, &self.rules, &mut runs)?;
        }
        Some(runs)
    }
}

impl ParseSlot {
    /// Parses the next line, and appends its runs. `None` if the grammar failed.
    fn colour_line(
        &mut self,
        mut line: String,
        syntaxes: &SyntaxSet,
        rules: &[(Scope, Syntax)],
        runs: &mut Vec<Run>,
    ) -> Option<()> {
        let length = line.len();
        // The grammars expect each line to have its ending, but the runs do not count it.
        line.push('\n');
        let mut coloured = 0;
        for (offset, operation) in self.state.parse_line(&line, syntaxes).or_debug("parsing a line")? {
            let end = offset.clamp(coloured, length);
            push_run(runs, end - coloured, innermost(&self.colours));
            coloured = end;
            let track_colours = |step, _: &[Scope]| match step {
                BasicScopeStackOp::Push(scope) => {
                    let colour = match rules.iter().find(|(prefix, _)| prefix.is_prefix_of(scope)) {
                        Some((_, colour)) => *colour,
                        None => innermost(&self.colours),
                    };
                    self.colours.push(colour);
                }
                BasicScopeStackOp::Pop => {
                    self.colours.pop();
                }
            };
            self.scopes.apply_with_hook(&operation, track_colours).or_debug("following a line's scopes")?;
        }
        push_run(runs, length - coloured, innermost(&self.colours));
        runs.push(Run::END_OF_LINE);
        Some(())
    }
}

fn innermost(colours: &[Syntax]) -> Syntax {
    colours.last().copied().unwrap_or_default()
}

/// Appends a run, or lengthens the line's last one if that has the same colour.
fn push_run(runs: &mut Vec<Run>, bytes: usize, syntax: Syntax) {
    if bytes == 0 {
        return;
    }
    match runs.last_mut() {
        Some(last) if !last.is_end_of_line() && last.1 == syntax => last.0 += bytes as u16,
        _ => runs.push(Run(bytes as u16, syntax)),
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
        let language = |name, line| worker.find_grammar(name, line).map(|syntax| syntax.name.as_str());
        assert_eq!(language("a.mts", ""), Some("TypeScript"));
        assert_eq!(language("Cargo.toml", ""), Some("TOML"));
        assert_eq!(language("Dockerfile.dev", ""), Some("Dockerfile"));
        assert_eq!(language("run", "#!/usr/bin/env python3"), Some("Python"));
        assert_eq!(language("notes.txt", "hello"), None);
    }
}
