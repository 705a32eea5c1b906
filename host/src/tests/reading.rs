//! Reading a change: its counts, filters, layout and search.

use super::*;
use insta::assert_snapshot;

#[test]
fn the_view_has_the_counts_from_git_ignores_whitespace_and_follows_an_edit_under_a_filter() {
    let (alpha, beta, zeta) = (numbered("alpha", 200), numbered("beta", 50), numbered("zeta", 9));
    let mut world = World::new(&[("src/a.txt", &alpha), ("src/b.txt", &beta), ("z.txt", &zeta)]);
    world.size = (43, 142);
    world.replace("src/a.txt", "alpha 10;", "alpha ten;");
    world.replace("src/a.txt", "alpha 150;", "alpha many;");
    world.replace("src/b.txt", "beta 5;\n", "");
    world.replace("z.txt", "zeta 2;", "  zeta  2;");
    let (_, mut tab) = world.review("");
    tab.sees(&["alpha ten", "beta 5", "3 files", "+3 -4", "▾ src/"]);
    assert_in_order(&tab.row("M a.txt"), &["M a.txt +2 -2"]);
    tab.press("i").sees(&["Only whitespace changed"]);
    let filtered = tab.enter("f", "b.t").sees(&["filter: b.t", "beta 5"]);
    assert!(!filtered.contains("alpha") && !filtered.contains("zeta"), "{filtered}");
    world.replace("src/b.txt", "beta 6;", &format!("{}END", "long ".repeat(50)));
    assert!(!tab.sync().sees(&["long long"]).contains("END"));
    tab.viewer.resize(226, 35);
    assert!(!tab.press("esc").sees(&["a.txt"]).contains("filter: b.t"));
}

#[test]
fn a_wide_window_is_split_and_a_moved_block_is_told_from_new_code() {
    let block = "function carried(over) {\n  return over + somewhereElse;\n}\n";
    let mut world = World::new(&[("a.js", &format!("first();\n{block}")), ("b.js", "second();\n")]);
    world.size = (30, 226);
    world.write("a.js", "first();\n");
    world.write("b.js", &format!("second();\n{block}fresh();\n"));
    let (_, mut tab) = world.review("");
    assert_eq!(tab.row("first();").matches("first();").count(), 2);
    assert_in_order(&tab.row("moved to"), &["-»function carried", "moved to b.js:2"]);
    assert_in_order(&tab.row("moved from"), &["+»function carried", "moved from a.js:2"]);
    tab.sees(&["+ fresh"]);
    tab.click("return over").enter("c", "On the left");
    assert_eq!(column(&world.session("comment list"), "side"), "old");
}

#[test]
fn search_covers_what_is_not_loaded_even_in_a_file_of_190_000_lines() {
    let world = World::new(&[("a.txt", "Needle first\n")]);
    for index in 0..150 {
        world.write(&format!("m/{index}.txt"), &numbered("filler", 20));
    }
    world.write("a.txt", "plain\n");
    world.write("z.txt", &numbered("row", 190_000).replace("row 180000;", &format!("{}needle deep", "x ".repeat(200))));
    let (_, mut tab) = world.review("");
    tab.sees(&["plain"]);
    tab.enter("/", "needle").cursor_on("Needle first").sees(&["/needle: 2 lines"]);
    tab.press("n").cursor_on("needle deep").enter("c", "Deep down");
    world.session("navigate --file z.txt --new-line 180001");
    tab.cursor_on("row 180001;");
    assert_eq!(column(&world.session("comment list"), "line"), "180000");
    tab.press("n").cursor_on("Needle first");
    tab.press("esc n").cursor_on("filler 1;");
    tab.press("end").sees(&["row 190000;"]);
    tab.enter("/", "absent").sees(&["No match"]);
}

#[test]
fn what_has_no_lines_to_show_is_put_into_words() {
    let mut world = World::new(&[
        ("mode.sh", "x\n"),
        ("from.txt", &numbered("same", 5)),
        ("ends.txt", "e\n"),
        ("tail.txt", "t\n"),
        ("i.bin", "\0a"),
        ("latin.txt", "a\n"),
        ("gbk.txt", "a\n"),
        (".gitattributes", "gbk.txt encoding=gbk\n"),
    ]);
    world.size = (36, 100);
    world.sh(
        r"git mv from.txt to.txt; chmod 755 mode.sh; printf 'cr\352pe\n' > latin.txt; printf '\326\320\n' > gbk.txt",
    );
    for (path, content) in [("ends.txt", "e\r\n"), ("tail.txt", "t"), ("i.bin", "\0b"), ("yarn.lock", "hidden\n")] {
        world.write(path, content);
    }
    let (_, mut tab) = world.review("");
    assert_snapshot!(tab.screen(), @r"
    | repo uncommitted changes, against 0000000  8 files  +5 -4
    | M ends.txt      +1 -1 │ ▾ M ends.txt                                                         +1 -1
    | M gbk.txt       +1 -1 │  Line endings changed from LF to CRLF.
    | M i.bin               │▌  1      - e
    | M latin.txt     +1 -1 │       1  + e<CR>
    | M mode.sh             │
    | M tail.txt      +1 -1 │ ▾ M gbk.txt                                                          +1 -1
    | R to.txt              │   1      - a
    | A yarn.lock        +1 │       1  + 中
    |                       │
    |                       │ ▾ M i.bin
    |                       │  Binary file changed.
    |                       │
    |                       │ ▾ M latin.txt                                                        +1 -1
    |                       │  ⚠ Not valid UTF-8: � stands for the bytes that are not. Name the
    |                       │  encoding with `encoding=NAME` in .gitattributes, or with `encoding` in
    |                       │  docent's config.toml.
    |                       │   1      - a
    |                       │       1  + cr�pe
    |                       │
    |                       │ ▾ M mode.sh
    |                       │  Mode changed from 100644 (file) to 100755 (executable file).
    |                       │          ⋯ 1 line
    |                       │
    |                       │ ▾ M tail.txt                                                         +1 -1
    |                       │   1      - t
    |                       │       1  + t  \ No newline at end of file
    |                       │
    |                       │ ▾ R from.txt → to.txt  renamed
    |                       │  Renamed from from.txt, with the same content.
    |                       │          ⋯ 5 lines
    |                       │
    |                       │ ▸ A yarn.lock  untracked                                                +1
    |                       │  Generated file, folded. Enter or a click opens it.
    |                       │
    | c comment  a approve  ] next hunk  n next file  ? help  q finish           9 left  0 comments  1/8
    ");
    tab.click("Generated file").sees(&["+ hidden"]);
}
