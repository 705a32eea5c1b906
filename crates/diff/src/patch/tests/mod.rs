#[cfg(unix)]
mod differential;

use super::*;
use crate::text::Text;

const GIT: &str = "diff --git a/src/a b.rs b/src/a b.rs\nindex 1111111..2222222 100644\n--- a/src/a b.rs\t\n+++ b/src/a b.rs\t\n@@ -1,4 +1,4 @@ fn main\n one\n-two\n+\ttwo\n three\n \n";

fn parse(text: &str) -> Result<Vec<Patch>> {
    let mut patches = Vec::new();
    read_document(text.as_bytes(), &mut |patch| patches.push(patch))?;
    Ok(patches)
}

fn seen(text: &str) -> Vec<(String, String, String)> {
    let side = |patch: &Patch, side| String::from_utf8(patch.reconstruct_side(side).unwrap()).unwrap();
    parse(text)
        .unwrap()
        .iter()
        .map(|patch| (patch.path().to_str_lossy().into(), side(patch, Side::Old), side(patch, Side::New)))
        .collect()
}

#[test]
fn a_patch_reads_the_same_however_it_was_saved() {
    let clean = seen(GIT);
    assert_eq!(clean, [("src/a b.rs".into(), "one\ntwo\nthree\n\n".into(), "one\n\ttwo\nthree\n\n".into())]);
    let hunk = &GIT[GIT.find("@@").unwrap()..];
    for saved in [
        GIT.replace('\n', "\r\n"),
        GIT.replace("\n \n", "\n\n"),
        GIT.trim_end().into(),
        GIT.replace("a/src", "i/src").replace("b/src", "w/src"),
        GIT.replace("a/src", "src").replace("b/src", "src"),
        GIT.lines().map(|line| format!("\x1b[1;31m{line}\x1b[m\n")).collect(),
        format!(
            "From 1 Mon Sep 17\nSubject: [PATCH] x\n\n- a list\n--- and dashes\n---\n a | 2 +-\n\n{GIT}-- \n2.47.3\n"
        ),
        format!(
            "diff -ru old new\n--- old/src/a b.rs\t2026-01-01 10:00:00.0 +0100\n+++ new/src/a b.rs\t2026-01-02 10:00:00.0 +0100\n{hunk}"
        ),
        format!("--- src/a b.rs.orig    2026-01-01 10:00:00\n+++ src/a b.rs  2026-01-02 10:00:00\n{hunk}"),
        format!("```diff\n{GIT}```\n"),
        GIT.replace('\n', "\n    "),
        GIT.lines().map(|line| format!("{}\n", format!("> {line}").trim_end_matches(' '))).collect(),
    ] {
        assert_eq!(seen(&saved), clean, "{saved}");
    }
}

#[test]
fn a_files_own_crs_and_colours_stay() {
    let patch = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+\x1b[32ma\r\n--- a/y\n+++ b/y\n@@ -1 +1 @@\n-b\r\n+c\r\n";
    assert_eq!(
        seen(patch),
        [("x".into(), "a\n".into(), "\x1b[32ma\r\n".into()), ("y".into(), "b\r\n".into(), "c\r\n".into())]
    );
}

#[test]
fn a_files_own_colours_are_told_from_gits() {
    let head = "\x1b[1m--- a/x\x1b[m\n\x1b[1m+++ b/x\x1b[m\n\x1b[36m@@ -1 +1 @@\x1b[m\n";
    let lines =
        "\x1b[31m-\tp\x1b[31mred\x1b[0m\x1b[m\n\x1b[32m+\x1b[m\t\x1b[32mp\x1b[32mred\x1b[0m\x1b[m\x1b[41m \x1b[m\n";
    assert_eq!(
        seen(&format!("{head}{lines}")),
        [("x".into(), "\tp\x1b[31mred\x1b[0m\n".into(), "\tp\x1b[32mred\x1b[0m \n".into())]
    );
    // A word diff of a list in Markdown has lines that start like changed ones.
    let words = format!("{head}- a\x1b[m\n+ limit \x1b[31m10\x1b[m\x1b[32m99\x1b[m\n");
    assert!(parse(&words).unwrap_err().message.contains("whole lines"));
}

#[test]
fn an_encoded_mail_is_refused_and_an_unresolved_merge_is_a_conflict() {
    let mail = format!("Content-Transfer-Encoding: Quoted-Printable\n\n{GIT}");
    assert!(parse(&mail).unwrap_err().message.contains("quoted-printable"));
    let status =
        |id: &str| parse(&format!("diff --cc x\nindex 1111,2222..{id}\n--- a/x\n+++ b/x\n")).unwrap()[0].status();
    assert_eq!((status("0000"), status("3333")), (Status::Conflicted, Status::Modified));
}

#[test]
fn a_name_can_end_in_a_space() {
    let changed = "diff --git a/x  b/x \n--- a/x \t\n+++ b/x \t\n@@ -1 +1 @@\n-a\n+b\n";
    let reversed = "diff --git b/x  a/x \ndeleted file mode 100644\n--- b/x \t\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n";
    for text in [changed, reversed] {
        let patch = &parse(text).unwrap()[0];
        assert_eq!(patch.paths.old.as_ref().unwrap(), "x ", "{text}");
        assert_eq!(patch.path(), b"x ", "{text}");
    }
}

#[test]
fn quoted_names_renames_and_binaries() {
    let patches = parse(concat!(
        "diff --git \"a/\\345\\234\\260\\t\\\"\" \"b/\\345\\234\\260\\t\\\"\"\nnew file mode 100644\n",
        "diff --git a/p q b/r s\nsimilarity index 100%\nrename from p q\nrename to r s\n",
        "diff --git a/i.png b/i.png\nindex 1..2 100644\nGIT binary patch\nliteral 3\nKcmZQzWC8#H2LJ>B\n\n",
        "diff --git a/j b/j\ndeleted file mode 100644\n",
    ))
    .unwrap();
    let found: Vec<_> =
        patches.iter().map(|patch| (patch.path().to_str().unwrap(), patch.status(), patch.binary)).collect();
    assert_eq!(
        found,
        [
            ("地\t\"", Status::Added, false),
            ("r s", Status::Renamed, false),
            ("i.png", Status::Modified, true),
            ("j", Status::Deleted, false)
        ]
    );
}

#[test]
fn a_merge_is_read_against_its_first_parent() {
    let patch = "diff --cc x\nindex 1,2..3\n--- a/x\n+++ b/x\n@@@ -1,2 -1,2 +1,3 @@@\n  top\n- ours\n -theirs\n++both\n +more\n";
    assert!(parse(patch).is_err(), "the first parent has three lines, not two");
    assert_eq!(
        seen(&patch.replace("@@@ -1,2", "@@@ -1,3")),
        [("x".into(), "top\nours\nmore\n".into(), "top\nboth\nmore\n".into())]
    );
}

#[test]
fn a_miscounted_hunk_is_refused_and_not_cut_short() {
    for (hunk, cause) in [
        ("@@ -1 +1 @@\n-a\n+b\n+hidden\n", "line 6: the hunk that starts on line 3 has more lines"),
        ("@@ -1 +1 @@\n-a\n+b\n c\n+hidden\n", "more lines"),
        ("@@ -1,9 +1,8 @@\n-a\n+b\n", "ends inside the hunk"),
        ("@@ -1,2 +1,2 @@\n-a\n+b\ntext\n", "does not have the lines"),
        ("@@ ... @@\n-a\n", "no valid line numbers"),
    ] {
        let message = parse(&format!("--- a/x\n+++ b/x\n{hunk}")).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
}

/// What the patch itself says about a file, in its notes.
fn quoted_words(patch: &Patch) -> Vec<String> {
    let words = |note: &FileFact| match note {
        FileFact::Quoted(words) | FileFact::UncountedLines(words) | FileFact::OmittedByMerge { lines: words, .. } => {
            words.clone()
        }
        other => format!("{other:?}"),
    };
    patch.notes.iter().map(words).collect()
}

/// Each file's path, status and counts, with what is said of it.
fn listed(text: &str) -> Vec<String> {
    let line = |patch: &Patch| {
        let (path, counts) = (patch.path().as_bstr(), patch.counts());
        let said = [quoted_words(patch), vec![patch.trail.clone()]].concat().join("|");
        format!("{path} {:?} +{} -{} {said}", patch.status(), counts.new, counts.old)
            .trim_end_matches([' ', '|'])
            .into()
    };
    parse(text).unwrap().iter().map(line).collect()
}

#[test]
fn a_change_that_is_stated_in_words_is_a_file() {
    let hunk = "@@ -1 +1 @@\n-1\n+2\n";
    let text = format!(
        "Only in n/: new\ndiff -ru o/a n/a\n--- o/a\n+++ n/a\n{hunk}Files o/b and c and n/b and c differ\nOnly in o/d: e\n"
    );
    let expected = [
        "new Added +0 -0 Only in n/: new",
        "a Modified +1 -1",
        "b and c Modified +0 -0 Files o/b and c and n/b and c differ",
        "d/e Deleted +0 -0 Only in o/d: e",
    ];
    assert_eq!(listed(&text), expected);
    let text = format!(
        "* Unmerged path a\ndiff --git a/a b/a\n--- a/a\n+++ b/a\n{hunk}* Unmerged path b\nSubmodule c d contains modified content\nSubmodule c d 1234567..89abcde:\n  > Two\n"
    );
    let submodule =
        "c d Modified +1 -1 Submodule c d contains modified content|Submodule c d 1234567..89abcde:\n  > Two";
    assert_eq!(
        listed(&text),
        ["a Conflicted +1 -1 * Unmerged path a", "b Conflicted +0 -0 * Unmerged path b", submodule]
    );
    // In somebody's own words, the same is only text.
    assert_eq!(
        listed(&format!("{GIT}Note:\nOnly in production: retry\n")),
        ["src/a b.rs Modified +1 -1 Note:\nOnly in production: retry"]
    );
}

#[test]
fn a_file_whose_lines_are_left_out_is_not_called_empty() {
    let deleted =
        |id: &str| parse(&format!("diff --git a/a b/a\ndeleted file mode 100644\nindex {id}..0000000\n")).unwrap();
    assert_eq!((deleted("1234567")[0].lacks_lines, deleted("e69de29")[0].lacks_lines), (true, false));
    let mixed = format!("{GIT}{}", GIT.replace('\n', "\n  "));
    assert!(parse(&mixed).unwrap_err().message.contains("indented"));
}

#[test]
fn any_two_texts_survive_being_written_parsed_and_applied() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let texts = Sides::each(|_| {
            let lines = ["a\n", "b\n", "b\r\n", "\n", "-- a/x\n", "++ b/x\n", "@@ -1 +1 @@\n", "\\ x\n"];
            let text: String = (0..random.usize(0..30)).map(|_| lines[random.usize(..lines.len())]).collect();
            Text::new("x", text + ["", "end"][random.usize(..2)])
        });
        let both = Sides::each(|side| Some(&texts[side]));
        let made = Patch::between("x", both).with_raw_text(both);
        if !made.hunks.is_empty() {
            let read = parse(made.raw.to_str().unwrap()).unwrap().remove(0);
            assert_eq!((&read.hunks, &read.changes), (&made.hunks, &made.changes));
            assert_eq!(read.apply(texts.old.content.as_bytes()).as_bstr(), texts.new.content.as_str());
        }
    }
}

#[test]
fn damaged_patches_never_panic_or_hang() {
    let samples = [
        GIT,
        "diff --cc \"x\\1\"\n--- a/x\n+++ b/x\n@@@ -1 -1 +1 @@@\n- a\n -b\n++c\n\\ No newline\nBinary files a and b differ\n",
        "diff --git a/p b/r\nold mode 100644\nnew mode 120000\nrename from p\nrename to r\nGIT binary patch\nliteral 0\n",
        "diff -c o/x n/x\n*** o/x\n--- n/x\n***************\n*** 1,2 ****\n  a\n! b\n--- 1,3 ----\n  a\n! c\n+ d\nOnly in o: y\n",
        "diff -r o/x n/x\n1,2c1\n< a\n< b\n---\n> c\n\\ No newline\n4a4\n> d\nSubmodule s 1234..0000:\n  < t\n* Unmerged path u\n",
        "* 1a b\n| diff --git a/x b/x\n| --- a/x\n| +++ b/x\n| @@ -1 +1 @@\n| -a\n| +b\nIndex: x (added)\n====\nProperty changes on: x\n____\n",
        "\x1b[1m--- x 2026-01-01 10:00:00\r\n+++ /dev/null\r\n@@ -1,2 +0,0 @@\r\n-a\r\n-b\r\n@@ -9,0 +8 @@\r\n+c\r\n-- \n",
    ];
    docent_fuzz::mutations(&samples, |bytes| {
        let mut check = |patch: Patch| {
            let changed = patch.lines().filter(PatchLine::is_changed).count() as u32;
            assert_eq!(changed, patch.counts().old + patch.counts().new);
            assert!((0..patch.hunks.len()).all(|hunk| patch.header(hunk).starts_with("@@")));
            patch.apply(b"one\ntwo\n");
        };
        let _ = read_document(bytes, &mut check);
        let mut from_git = GitPatches::new(bytes).unwrap();
        while let Ok(Some(patch)) = from_git.next_patch() {
            check(patch);
        }
    });
}
