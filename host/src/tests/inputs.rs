//! What the opening commands show. Those that upload their content to the daemon are in `tests/e2e`.

use super::*;

/// The outline of a session, with each file's patch.
fn outline(world: &World, session: &str) -> Value {
    world.session(&format!("review {session} --include-patch"))
}

#[test]
fn awkward_repositories() {
    let mut world = World::new(&[]);
    world.size = (35, 142);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/awkward_repos.py");
    world.sh(&format!("python3 {} ../cases", shlex::try_quote(script).unwrap()));
    let cases: Vec<Value> = serde_json::from_str(&world.read("../cases/cases.json")).unwrap();
    assert_eq!(cases.len(), 32);
    let top = world.cwd.with_file_name("cases");
    let strings = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap();
    let shapes = |files: &Value, hunks: &str| {
        let shape = |file: &Value| {
            json!([file["path"], file["previousPath"], file["additions"], file["deletions"], file[hunks]]).to_string()
        };
        let mut shapes: Vec<_> = files.as_array().unwrap().iter().map(shape).collect();
        shapes.sort();
        shapes
    };
    for case in cases {
        // A test's output is shown when it fails, so this names the case.
        println!("{}", case["name"]);
        world.cwd = top.join(case["cwd"].as_str().unwrap());
        let (session, mut tab) = world.review(&strings(&case["args"]).join(" "));
        let found = outline(&world, &session);
        assert_eq!(shapes(&found["files"], "hunkCount"), shapes(&case["files"], "hunks"));
        tab.sees(&[found["title"].as_str().unwrap()]);
        tab.sees(&strings(&case["shows"]).iter().map(String::as_str).collect::<Vec<_>>());
        world.session(&format!("close {session}"));
    }
}

#[test]
fn revisions_and_paths_have_gits_meanings() {
    let mut world = World::new(&[("base.txt", "base\n"), ("src/[id].js", "1\n"), ("src/i.js", "1\n")]);
    world.sh(
        "git switch -qc topic; echo topic > topic.txt; git add .; git commit -qm 'Add a topic' -m 'With a reason.'",
    );
    world.sh("git switch -q main; echo main > main.txt; git add .; git commit -qm Main");
    world.sh("echo stashed > base.txt; git stash; echo s > staged.txt; git add .");
    world.sh("echo 2 | tee 'src/[id].js' src/i.js; echo l > loose.txt");
    for (args, expected) in [
        ("", "src/[id].js, src/i.js, staged.txt, loose.txt"),
        ("diff", "src/[id].js, src/i.js, loose.txt"),
        ("diff --exclude-untracked", "src/[id].js, src/i.js"),
        ("diff --cached", "staged.txt"),
        ("diff --staged HEAD~1", "main.txt, staged.txt"),
        ("diff HEAD~1 -- *.txt", "main.txt, staged.txt, loose.txt"),
        ("diff main topic", "main.txt, topic.txt"),
        ("diff ..topic", "main.txt, topic.txt"),
        ("diff main...topic", "topic.txt"),
        ("diff HEAD src", "src/[id].js, src/i.js"),
        ("diff -- src/[id].js", "src/[id].js"),
        ("-- :!src", "staged.txt, loose.txt"),
        ("show", "main.txt"),
        ("show HEAD~1 -- base.txt", "base.txt"),
        ("stash show", "base.txt"),
        ("stash show 0", "base.txt"),
    ] {
        assert_eq!(column(&outline(&world, &world.open(args))["files"], "path"), expected, "{args}");
    }
    let screen = world.review("show topic").1.sees(&["+ topic"]);
    assert_in_order(&screen, &["Add a topic", "With a reason.", "Test <test@example.invalid>", "+ topic"]);
    for (args, refusal) in [("show HEAD:base.txt", "not a commit"), ("stash show 7", "no stash 7")] {
        assert_in_order(&world.try_open(args).unwrap_err().message, &[refusal]);
    }

    world.cwd.push("src");
    assert_eq!(paths(&world, &world.open("diff -- i.js ../loose.txt")), "src/i.js, loose.txt");
    world.cwd = world.folder.path().into();
    assert_in_order(&world.try_open("").unwrap_err().message, &["not in a git repository"]);
}

#[test]
fn one_file_that_git_cannot_read_is_one_error_and_a_clean_filter_is_obeyed() {
    let mut world = World::new(&[(".gitattributes", "f15.txt filter=broken\nf16.txt filter=upper\n")]);
    world.size = (50, 142);
    let write_all = |content| (10..22).for_each(|number| world.write(&format!("f{number}.txt"), content));
    write_all("OLD\n");
    world.commit();
    write_all("newer\n");
    world.sh("git config filter.broken.clean false; git config filter.broken.required true");
    world.sh("git config filter.upper.clean 'tr a-z A-Z'");
    let (session, mut tab) = world.review("");
    let found = outline(&world, &session);
    let files = found["files"].as_array().unwrap();
    let failed: Value = files.iter().filter(|file| file["error"].is_string()).cloned().collect();
    assert_eq!(column(&failed, "path"), "f15.txt");
    assert_eq!(files.iter().filter(|file| file["additions"] == 1).count(), 11);
    let screen = tab.sees(&["+ NEWER", "⚠ git: "]);
    assert_in_order(&tab.row("⚠ git: "), &["⚠ git: ", "filter"]);
    assert!(screen.lines().nth(tab.find("⚠ git: ").row - 1).unwrap().contains("f15.txt"), "{screen}");
}

#[test]
fn a_change_too_big_to_keep_in_memory_and_partly_staged_is_the_same_as_in_git() {
    let world = World::new(&[]);
    let write_all = |word: &str, kept: usize| {
        for index in 0..30 {
            let name = format!("src/f{index}.js");
            let (body, tail) = (numbered(&format!("  {word} {name}"), 400), numbered(&format!("  {name} stays"), kept));
            world.write(&name, &format!("function f{index}() {{\n{body}}}\n{tail}"));
        }
    };
    write_all("old", 20);
    world.commit();
    world.replace("src/f0.js", "old", "staged");
    world.sh("git add .; git update-index --chmod=+x src/f1.js");
    write_all("new", 19);
    let (session, mut tab) = world.review("");
    let found = outline(&world, &session);
    let files = found["files"].as_array().unwrap();
    let expected = world.git("diff HEAD --full-index");
    assert_eq!(files.iter().map(|file| file["patch"].as_str().unwrap()).collect::<String>(), expected);
    let hunks = files.iter().flat_map(|file| file["hunks"].as_array().unwrap());
    assert_eq!(
        hunks.map(|hunk| hunk["header"].as_str().unwrap()).collect::<Vec<_>>(),
        expected.lines().filter(|line| line.starts_with("@@")).collect::<Vec<_>>()
    );
    tab.enter("/", "new src/f9.js 400").cursor_on("new src/f9.js 400;");
}

#[test]
fn folders_outside_the_repository_are_compared() {
    let world = World::new(&[]);
    world.write("../d1/x", "one\n");
    world.write("../d2/x", "two\n");
    assert_eq!(paths(&world, &world.open("diff ../d1 ../d2")), "x");
}

#[test]
fn a_stash_names_the_commit_that_has_its_untracked_files() {
    let mut world = World::new(&[("a.txt", "a\n")]);
    world.size = (35, 142);
    world.write("kept.txt", "kept\n");
    world.git("stash --include-untracked");
    let screen = world.review("stash show").1.sees(&["untracked files too"]);
    let commit: String =
        screen.split_once("docent show ").unwrap().1.chars().take_while(char::is_ascii_hexdigit).collect();
    assert_eq!(paths(&world, &world.open(&format!("show {commit}"))), "kept.txt");
}

#[test]
fn the_tree_has_each_folder_once() {
    let mut world = World::new(&[("src/a.txt", "a\n"), ("z.txt", "z\n")]);
    world.size = (13, 100);
    world.sh("echo b > src/a.txt; echo y > z.txt; echo new > src/0.txt");
    insta::assert_snapshot!(world.review("").1.screen(), @r"
    | repo uncommitted changes, against 0000000  3 files  +3 -2
    | ▾ src/                │ ▾ M src/a.txt                                                        +1 -1
    |  M a.txt        +1 -1 │▌  1      - a
    |  A 0.txt           +1 │       1  + b
    | M z.txt         +1 -1 │
    |                       │ ▾ M z.txt                                                            +1 -1
    |                       │   1      - z
    |                       │       1  + y
    |                       │
    |                       │ ▾ A src/0.txt  untracked                                                +1
    |                       │       1  + new
    |                       │
    | c comment  a approve  ] next hunk  n next file  ? help  q finish           5 left  0 comments  1/3
    ");
}
