//! What an agent and an upstream do to a repository, at random.
//!
//! A file begins with upstream's lines, which all start with `# up`. The agent's functions follow.
//! Each statement is unique, except the `return None` that every function has.

use super::super::World;
use super::oracle::{Tree, UPSTREAM, read_tree};
use fastrand::Rng;
use std::collections::BTreeSet;
use std::ops::Range;

pub const TWIN: &str = "    return None";

pub struct Agent {
    pub random: Rng,
    /// The ref that upstream's commits go to.
    target: &'static str,
    /// Earlier versions of files, since the base last moved.
    history: Vec<(String, String)>,
    serial: u32,
}

impl Agent {
    /// With a repository that is on a topic branch, or on a default branch that has an upstream.
    pub fn start(seed: u64) -> (Agent, World) {
        let mut random = Rng::with_seed(seed);
        let is_on_topic = random.u8(..3) > 0;
        let target = if is_on_topic { "refs/heads/main" } else { "refs/remotes/origin/main" };
        let mut agent = Agent { random, target, history: Vec::new(), serial: 0 };
        let files = ["a.txt", "b.txt"].map(|path| {
            let heading: String = (0..6).map(|_| format!("{UPSTREAM} {}\n", agent.next())).collect();
            (path, heading + &(0..3).map(|_| agent.function().join("\n") + "\n").collect::<String>())
        });
        let world = World::new(&files.each_ref().map(|(path, content)| (*path, content.as_str())));
        if is_on_topic {
            world.git("switch --quiet --create topic");
        } else {
            world.sh("git remote add origin nowhere; git update-ref refs/remotes/origin/main HEAD; git branch -qu origin/main");
        }
        (agent, world)
    }

    pub fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        self.random.choice(choices.into_iter().collect::<Vec<_>>())
    }

    pub fn base(&self, world: &World) -> String {
        world.git(&format!("merge-base HEAD {}", self.target)).trim().into()
    }

    /// Changes the working tree, and says how.
    pub fn edit(&mut self, world: &World) -> String {
        let tree = read_tree(world);
        let Some(path) = self.pick(tree.keys()).filter(|_| self.random.u8(..12) > 0) else {
            let path = format!("new{}.txt", self.next());
            world.write(&path, &(self.function().join("\n") + "\n"));
            return format!("create {path}");
        };
        if self.random.u8(..5) == 0
            && let Some((path, content)) = self.history.pop()
        {
            world.write(&path, &content);
            return format!("undo in {path}");
        }
        self.history.push((path.clone(), tree[path].text.clone()));
        let script = match self.random.u8(..16) {
            0 => format!("rm {path}"),
            1 => format!("chmod {}x {path}", if tree[path].is_executable { '-' } else { '+' }),
            2 => format!("git checkout -q {} -- {path} || true", self.base(world)),
            _ => return self.edit_lines(world, path, &tree),
        };
        world.sh(&script);
        script
    }

    fn edit_lines(&mut self, world: &World, path: &str, tree: &Tree) -> String {
        let mut lines: Vec<_> = tree[path].text.lines().map(String::from).collect();
        let statement = self.pick((0..lines.len()).filter(|line| lines[*line].starts_with(' ')));
        let function = self.pick(functions(&lines));
        let kind = self.random.u8(..8);
        match (kind, statement, function) {
            (0 | 1, Some(at), _) => lines.insert(at, self.statement()),
            (2, Some(at), _) => lines[at] = self.statement(),
            (3, Some(at), _) => drop(lines.remove(at)),
            (4, Some(at), _) if lines[at] != TWIN => {
                let moved = lines.remove(at);
                let to = self.pick(functions(&lines)).map_or(at, |function| function.start + 1);
                lines.insert(to, moved);
            }
            (5, _, Some(function)) => drop(lines.drain(function)),
            (6, _, Some(function)) => {
                let moved: Vec<_> = lines.drain(function).collect();
                self.insert_function(&mut lines, moved);
            }
            _ => {
                let function = self.function();
                self.insert_function(&mut lines, function);
            }
        }
        world.write(path, &lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        format!("edit {kind} in {path}")
    }

    fn insert_function(&mut self, lines: &mut Vec<String>, function: Vec<String>) {
        let starts = functions(lines).into_iter().map(|function| function.start);
        let at = self.pick(starts.chain([lines.len()])).unwrap();
        lines.splice(at..at, function);
    }

    /// Returns the old name and the new.
    pub fn rename(&mut self, world: &World) -> Option<(String, String)> {
        let (from, to) = (self.pick(read_tree(world).into_keys())?, format!("renamed{}.txt", self.next()));
        if self.random.bool() || world.try_git(&format!("mv {from} {to}")).is_err() {
            world.sh(&format!("mv {from} {to}"));
        }
        // An undo would bring back the old name beside the new, and statements would no longer be unique.
        self.history.retain(|(path, _)| *path != from);
        Some((from, to))
    }

    /// Stages, commits, amends, stashes or branches, and says which.
    pub fn use_git(&mut self, world: &World) -> String {
        let has_commits = |agent: &Agent| world.git("rev-parse HEAD").trim() != agent.base(world);
        let script = match self.random.u8(..9) {
            0 => "git add --all".into(),
            1 => self.pick(read_tree(world).into_keys()).map_or("true".into(), |path| format!("git add {path}")),
            2 => "git commit -q --allow-empty -m Part".into(),
            3 if has_commits(self) => "git add --all; git commit -q --allow-empty --amend -m Again".into(),
            // Undoing a merge would make upstream's lines the agent's own.
            4 if has_commits(self) && world.try_git("rev-parse HEAD^2").is_err() => "git reset -q HEAD^".into(),
            5 | 6 if !world.git("stash list").is_empty() => {
                "git stash pop -q || { git reset -q --hard; git clean -qf; git stash drop -q; }".into()
            }
            5 => "git stash -q --include-untracked".into(),
            7 if self.target == "refs/heads/main" => format!("git switch -qc topic{}", self.next()),
            _ => "git add --all; git commit -q --allow-empty -m Work".into(),
        };
        world.sh(&script);
        script
    }

    /// Upstream edits a file, and the agent rebases or merges. A conflict is given up on.
    pub fn take_upstream(&mut self, world: &World) -> String {
        let (path, target) = (self.pick(["a.txt", "b.txt"]).unwrap(), self.target);
        let mut lines: Vec<_> = world.git(&format!("show {target}:{path}")).lines().map(String::from).collect();
        let (line, is_among_functions) = (format!("{UPSTREAM} {}", self.next()), self.random.u8(..5) == 0);
        match (is_among_functions, self.random.bool()) {
            (true, _) => lines.insert(self.random.usize(6..=lines.len()), line),
            (false, true) => lines.insert(self.random.usize(..3), line),
            (false, false) => lines[self.random.usize(..3)] = line,
        }
        let content = lines.join("\n") + "\n";
        let header = format!("commit {target}\ncommitter Up <up@example.invalid> 0 +0000\ndata 0\nfrom {target}^0\n");
        world.write("../import", &format!("{header}M 644 inline {path}\ndata {}\n{content}", content.len()));
        let command = self.pick(["rebase", "rebase", "merge"]).unwrap();
        let said = world.sh(&format!(
            "git fast-import --quiet < ../import; git add --all; git commit -q --allow-empty -m Work
             git {command} -q {target} > /dev/null 2>&1 || {{ git {command} --abort; echo conflict; exit; }}"
        ));
        self.history.clear();
        format!("{command} after {path} {said}")
    }

    fn function(&mut self) -> Vec<String> {
        vec![format!("def function_{}():", self.next()), self.statement(), self.statement(), TWIN.into()]
    }

    fn statement(&mut self) -> String {
        format!("    statement_{}()", self.next())
    }

    fn next(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }
}

fn functions(lines: &[String]) -> Vec<Range<usize>> {
    let starts: BTreeSet<_> = (0..lines.len()).filter(|line| lines[*line].starts_with("def ")).collect();
    starts.iter().map(|start| *start..starts.range(start + 1..).next().copied().unwrap_or(lines.len())).collect()
}
