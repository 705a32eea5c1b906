//! What git and GNU diff print for generated changes, against what they say those changes are.

use crate::patch::{Patch, read_document, without_colours};
use bstr::ByteSlice;
use docent_protocol::{Side, Status};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::process::Command;
use tempfile::TempDir;

const NAMES: [&str; 6] = ["a.txt", "b and c.txt", "dir/d e.txt", "dir/地.txt", "dir/sub/-f", "g\"h"];
/// Lines that look like parts of a diff.
const LINES: [&str; 14] = [
    "",
    "    indented",
    "-- a/x",
    "++ b/x",
    "@@ -1 +1 @@",
    "diff --git a/x b/x",
    "--",
    "- ",
    "* star",
    "| bar",
    "\\ x",
    "1c1",
    "< x",
    "! y",
];
const MESSAGES: [&str; 7] = [
    "Plain",
    "- a dash",
    "+1 to this\n\n- a list\n- of things",
    "Quote a diff\n\ndiff --git a/q b/q\nindex 1111111..2222222 100644\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n-old\n+new",
    "Rule\n\n---\n a | 1 +\n 1 file changed\n\nOnly in tests: this\nBinary files a and b differ",
    "A hunk\n\n@@ -1,9 +1,9 @@\n--- a/q\n+++ b/q",
    "Index: x\n====\n\n* Unmerged path y\nSubmodule z 1234567..89abcde:",
];

struct Folder {
    top: TempDir,
    random: Rng,
}

impl Folder {
    fn new(seed: u64) -> Self {
        Folder { top: tempfile::tempdir().unwrap(), random: Rng::with_seed(seed) }
    }

    fn sh(&self, script: &str) -> Vec<u8> {
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.top).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("TZ", "America/New_York");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        command.output().unwrap().stdout
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        std::fs::read(self.top.path().join(path)).ok()
    }

    /// Adds, edits and deletes some of the files under `prefix`.
    fn edit(&mut self, prefix: &str) {
        for name in NAMES {
            let (path, old) = (self.top.path().join(prefix).join(name), self.read(&format!("{prefix}{name}")));
            let mut lines: Vec<_> =
                old.iter().flat_map(|old| old.lines()).map(|line| line.to_str_lossy().into_owned()).collect();
            match self.random.u8(..10) {
                0..4 if old.is_some() => continue,
                4 if old.is_some() => {
                    std::fs::remove_file(path).unwrap();
                    continue;
                }
                _ => {}
            }
            for _ in 0..if old.is_some() { 3 } else { 25 } {
                let at = self.random.usize(..=lines.len());
                let line = match self.random.u8(..3) {
                    0 => LINES[self.random.usize(..LINES.len())].into(),
                    _ => format!("  word {}", self.random.u16(..)),
                };
                let end = (at + self.random.usize(..3) * usize::from(old.is_some())).min(lines.len());
                lines.splice(at..end, (self.random.u8(..4) > 0).then_some(line));
            }
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, lines.join("\n") + ["\nend", "\n", "\n", "\n"][self.random.usize(..4)]).unwrap();
        }
    }

    fn commit(&mut self) {
        self.edit("");
        let extra = [
            "printf '\\0%s' $$ > picture",
            "chmod +x a.txt",
            "mv a.txt moved.txt",
            ": > empty",
            "ln -sf a.txt picture",
            ":",
        ];
        let extra = extra[self.random.usize(..extra.len())];
        let message = MESSAGES[self.random.usize(..MESSAGES.len())];
        self.sh(&format!(
            "rm -f picture; {extra}; git add -A; git commit -q --allow-empty --cleanup=verbatim -m '{message}\n'"
        ));
    }

    /// A history with a merge whose conflicts were committed as edited afterwards, and then one that is unresolved.
    fn history(seed: u64) -> Self {
        let mut folder = Folder::new(seed);
        folder.sh("git init -q --template= -b main");
        for step in [
            "",
            "git checkout -qb side",
            "",
            "git checkout -q main",
            "git merge --no-commit side",
            "git checkout -q side",
        ] {
            folder.sh(step);
            folder.commit();
        }
        folder.sh("git checkout -q main; git merge --no-commit side");
        folder
    }
}

fn read(printed: &[u8]) -> docent_error::Result<(String, Vec<Patch>)> {
    let mut patches = Vec::new();
    let preface = read_document(printed, &mut |patch| patches.push(patch))?;
    Ok((preface.ok_or(docent_error::Error::invalid("no diff"))?, patches))
}

fn counts(patches: &[Patch]) -> Vec<String> {
    let line = |patch: &Patch| match patch.binary {
        true => format!("-\t-\t{}", patch.path().as_bstr()),
        false => format!("{}\t{}\t{}", patch.counts().new, patch.counts().old, patch.path().as_bstr()),
    };
    // `--numstat` leaves out a conflict whose file was then not changed.
    let is_only_conflict = |patch: &Patch| patch.raw.lines().skip(1).all(|line| line.starts_with(b"remerge "));
    patches.iter().filter(|patch| !patch.hunks.is_empty() || !is_only_conflict(patch)).map(line).collect()
}

/// From `--numstat -z`, in which a rename has its two names in fields of their own.
fn numstat(printed: &[u8]) -> Vec<String> {
    let text = printed.to_str_lossy();
    let (mut fields, mut lines) = (text.split('\0').map(|field| field.trim_start_matches('\n')), Vec::new());
    while let Some(field) = fields.find(|field| !field.is_empty()) {
        lines.push(format!("{field}{}", if field.ends_with('\t') { fields.nth(1).unwrap() } else { "" }));
    }
    lines
}

/// Whatever its marks and margin, each line's own words must be somewhere that the window shows.
fn assert_nothing_dropped(printed: &[u8], preface: &str, patches: &[Patch], about: &str) {
    let shown = patches.iter().map(|patch| {
        format!(
            "{}\n{}\n{}",
            patch.raw.as_bstr(),
            super::quoted_words(patch).join(
                "
"
            ),
            patch.trail
        )
    });
    let shown = shown.chain([preface.into()]).collect::<Vec<_>>().join("\n");
    let mut is_binary_data = false;
    for line in without_colours(printed).lines() {
        let words = line.trim_start_with(|c| "*|/\\ \t+-<>!".contains(c)).trim_end().to_str_lossy();
        is_binary_data =
            words.starts_with("literal ") || words.starts_with("delta ") || (is_binary_data && !words.is_empty());
        let is_numbers = words.starts_with("@@@") || words.starts_with(|c: char| c.is_ascii_digit());
        assert!(is_binary_data || is_numbers || shown.contains(&*words), "{about} has lost {words:?}");
    }
}

#[test]
fn git_is_read_as_its_own_numstat_has_it() {
    for seed in 0..6 {
        let folder = Folder::history(seed);
        let check = |command: &str, options: &str| {
            let (printed, about) =
                (folder.sh(&format!("git {command} {options}")), format!("seed {seed}: git {command} {options}"));
            let plain = command.replace("format-patch --stdout", "log --reverse --no-merges").replace("--root", "");
            let expected = numstat(
                &folder.sh(&format!("git {} --numstat -z --format=", plain.replace("--graph", "--topo-order"))),
            );
            if expected.is_empty() {
                return;
            }
            let (preface, patches) =
                read(&printed).unwrap_or_else(|error| panic!("{about}: {error}\n{}", printed.as_bstr()));
            assert_eq!(counts(&patches), expected, "{about}\n{}", printed.as_bstr());
            assert_nothing_dropped(&printed, &preface, &patches, &about);
        };
        for options in [
            "",
            "--color",
            "-U0",
            "--stat --summary",
            "--raw",
            "--no-prefix",
            "--binary",
            "-W",
            "--oneline",
            "--format=%s",
            "--format=fuller",
            "--format=",
        ] {
            check("log", &format!("-p {options}"));
        }
        for command in [
            "log --graph --all",
            "log --graph -m",
            "log -m",
            "log --first-parent",
            "log -R",
            "log -C",
            "log --remerge-diff",
        ] {
            check(command, "-p");
        }
        for options in ["--color --oneline --stat", "--color", "--format=%s"] {
            check("log --graph --all", &format!("-p {options}"));
        }
        for options in ["", "--attach", "--cover-letter --interdiff=main~1", "--notes --no-signature"] {
            check("format-patch --stdout --root main", options);
        }
        check("diff main side", "--line-prefix='| '");
        check("diff HEAD", "");
    }
}

#[test]
fn a_merge_and_a_conflict_show_their_files_as_they_are() {
    for seed in 0..12 {
        let folder = Folder::history(seed);
        let check = |command: &str, content: &dyn Fn(&str, Side) -> Option<Vec<u8>>| {
            let (printed, about) = (folder.sh(&format!("git {command}")), format!("seed {seed}: git {command}"));
            let (preface, patches) = match read(&printed) {
                Err(_) if !printed.contains_str("\ndiff --") => return,
                read => read.unwrap_or_else(|error| panic!("{about}: {error}\n{}", printed.as_bstr())),
            };
            assert_nothing_dropped(&printed, &preface, &patches, &about);
            for patch in patches.iter().filter(|patch| patch.raw.starts_with(b"diff --c") && patch.path() != b"picture")
            {
                for side in Side::BOTH {
                    let Some(file) = content(&patch.path().to_str_lossy(), side) else { continue };
                    let file: Vec<_> = file.lines().collect();
                    for (number, line) in patch.lines().filter_map(|line| Some((line.numbers[side]?, line.bytes))) {
                        assert_eq!(
                            line.trim_end().as_bstr(),
                            file[number.index()].trim_end().as_bstr(),
                            "{about}\n{}",
                            printed.as_bstr()
                        );
                    }
                }
            }
        };
        let blob =
            |name: String| Some(folder.sh(&format!("git cat-file blob '{name}'"))).filter(|blob| !blob.is_empty());
        for options in ["--cc", "-c", "-c --combined-all-paths -M", "--cc -U1", "--cc --color"] {
            check(&format!("show {options} main"), &|path, side| {
                blob(format!("main{}:{path}", if side == Side::Old { "^" } else { "" }))
            });
        }
        let in_conflict =
            |path: &str, side| if side == Side::Old { blob(format!(":2:{path}")) } else { folder.read(path) };
        for step in ["", "git checkout --ours ."] {
            folder.sh(step);
            for options in ["", "--ours", "--cached"] {
                check(&format!("diff {options}"), &in_conflict);
            }
            let unmerged = folder.sh("git diff --name-only -z --diff-filter=U");
            let listed = read(&folder.sh("git diff")).map_or(Vec::new(), |(_, patches)| patches);
            for path in unmerged.split_str("\0").filter(|path| !path.is_empty()) {
                assert_eq!(
                    listed.iter().filter(|patch| patch.path() == path).count(),
                    1,
                    "seed {seed}: {}",
                    path.as_bstr()
                );
            }
        }
    }
}

#[test]
fn a_word_diff_is_refused() {
    for seed in 0..4 {
        let folder = Folder::history(seed);
        for options in ["--color-words", "--word-diff", "--word-diff=porcelain"] {
            let printed = folder.sh(&format!("git diff {options} main side"));
            assert!(read(&printed).is_err(), "seed {seed}: {options}");
        }
    }
}

#[test]
fn every_format_of_gnu_diff_is_read_or_refused() {
    for seed in 0..12 {
        let mut folder = Folder::new(seed);
        if !folder.sh("diff --version").contains_str("GNU") {
            return;
        }
        folder.edit("old/");
        folder.sh("cp -r old new; echo 1 > old/always; echo 2 > new/always");
        folder.edit("new/");
        let contents = |name: &str| (folder.read(&format!("old/{name}")), folder.read(&format!("new/{name}")));
        let status = |name: &'static str| match contents(name) {
            (old, new) if old == new => None,
            (None, _) => Some((name.to_owned(), Status::Added)),
            (_, None) => Some((name.to_owned(), Status::Deleted)),
            _ => Some((name.to_owned(), Status::Modified)),
        };
        let expected: BTreeMap<_, _> = NAMES.into_iter().chain(["always"]).filter_map(status).collect();
        let readable = [
            "",
            "-u",
            "-Nu",
            "-U0",
            "-up",
            "-c",
            "-Nc",
            "-C0",
            "-cp",
            "-q",
            "-us",
            "-cT",
            "-T",
            "-u --color=always",
            "--color=always",
        ];
        let suppressed = ["-u", "-c", ""].map(|format| format!("{format} --suppress-blank-empty"));
        for options in readable.into_iter().chain(suppressed.iter().map(String::as_str)) {
            let (printed, about) =
                (folder.sh(&format!("diff -r {options} old new")), format!("seed {seed}: diff -r {options}"));
            let (preface, patches) =
                read(&printed).unwrap_or_else(|error| panic!("{about}: {error}\n{}", printed.as_bstr()));
            let found: BTreeMap<_, _> =
                patches.iter().map(|patch| (patch.path().to_str_lossy().into_owned(), patch.status())).collect();
            assert_eq!(found, expected, "{about}\n{}", printed.as_bstr());
            assert_nothing_dropped(&printed, &preface, &patches, &about);
            for patch in patches.iter().filter(|patch| !patch.lacks_lines) {
                let (old, new) = contents(&patch.path().to_str_lossy());
                assert_eq!(
                    patch.apply(&old.unwrap_or_default()).as_bstr(),
                    new.unwrap_or_default().as_bstr(),
                    "{about}"
                );
            }
        }
        for options in ["-e", "-f", "-n", "-y", "-y --suppress-common-lines", "-u -l"] {
            for what in ["-r old new", "old/always new/always"] {
                let printed = folder.sh(&format!("diff {options} {what}"));
                let is_right = |(_, patches): (String, Vec<Patch>)| {
                    options == "-u -l" && patches.iter().any(|patch| patch.path() == b"always")
                };
                assert!(
                    read(&printed).map_or(true, is_right),
                    "seed {seed}: diff {options} {what}\n{}",
                    printed.as_bstr()
                );
            }
        }
        assert!(read(&folder.sh("diff -D X old/always new/always")).is_err());
        assert_eq!(counts(&read(&folder.sh("diff old/always new/always")).unwrap().1), ["1\t1\t(unnamed)"]);
    }
}
