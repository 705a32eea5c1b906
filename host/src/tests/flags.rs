//! Flags on what an agent might hide in a change.

use super::*;

/// For each file: its path, its text before, its text after unless it is deleted, and the flags that this raises.
const FLAGGED: &[(&str, &str, Option<&str>, &str)] = &[
    (
        "src/lib.rs",
        "#[test]\nfn adds() {\n    assert!(add());\n}\n",
        Some("#[allow(dead_code)]\nfn later() { todo!() }\n"),
        "check-suppressed stub-left test-removed",
    ),
    (
        "tests/b.rs",
        "#[test]\nfn b() {\n    assert!(one());\n    assert!(two());\n}\n",
        Some("#[test]\n#[ignore]\nfn b() {\n    assert!(one());\n}\n"),
        "assertion-removed test-skipped",
    ),
    ("tests/c.rs", "#[test]\nfn c() {}\n", Some("#[test]\n#[cfg_attr(all(), ignore)]\nfn c() {}\n"), "test-skipped"),
    (
        "tests/d.rs",
        "#[test]\nfn d() {}\n",
        Some("#[test]\n#[cfg_attr(\n    unix,\n    ignore = \"slow\"\n)]\nfn d() {}\n"),
        "test-skipped",
    ),
    ("tests/e.rs", "#[test]\nfn e() {}\n", Some("#[cfg(any())]\n#[test]\nfn e() {}\n"), "test-skipped"),
    (
        "tests/test_a.py",
        "def test_a():\n    assert a\n    assert b\n",
        Some("@pytest.mark.skip\ndef test_a():\n    assert a  # type: ignore\n"),
        "assertion-removed check-suppressed test-skipped",
    ),
    ("tests/test_gone.py", "def test_x():\n    assert x\ndef test_y():\n    assert y\n", None, "test-removed"),
    ("stub.py", "", Some("def f():\n    raise NotImplementedError\n"), "stub-left"),
    (
        "a.test.ts",
        "it('works', () => {\n  expect(a).toBe(1);\n});\n",
        Some("it.skip('works', () => {\n  // @ts-ignore\n});\n"),
        "assertion-removed check-suppressed test-skipped",
    ),
    ("a.js", "", Some("throw new Error(\"Not implemented\");\nif (admin\u{202e}) {}\n"), "hidden-character stub-left"),
    (
        "a_test.go",
        "func TestA(t *testing.T) {\n}\nfunc TestB(t *testing.T) {\n}\n",
        Some("func TestA(t *testing.T) {\n\tt.Skip(\"later\") //nolint\n}\n"),
        "check-suppressed test-removed test-skipped",
    ),
    (
        "ATest.java",
        "@Test\nvoid a() {\n  assertEquals(1, a);\n}\n",
        Some("@Test\n@Disabled\nvoid a() {\n}\n"),
        "assertion-removed test-skipped",
    ),
    (
        ".github/workflows/ci.yml",
        "- run: cargo clippy\n- run: cargo test\n",
        Some("- run: cargo test\n  continue-on-error: true\n"),
        "ci-weakened ci-weakened",
    ),
    (
        "Cargo.toml",
        "[package]\n[dependencies]\nserde = \"1.0\"\n",
        Some("[package]\nedition = \"2024\"\n[dependencies]\nserde = \"1.1\"\nrand = \"1\"\n"),
        "dependency-added",
    ),
    (
        "package.json",
        "{\n\"scripts\": {\n},\n\"dependencies\": {\n\"a\": \"1\"\n}\n}\n",
        Some("{\n\"scripts\": {\n\"x\": \"y\"\n},\n\"dependencies\": {\n\"a\": \"2\",\n\"b\": \"1\"\n}\n}\n"),
        "dependency-added",
    ),
    ("go.mod", "", Some("module x\nrequire example.com/y v1.0.0\n"), "dependency-added"),
    (
        "tests/test_weak.py",
        "def test_w():\n    assert f(1) == 2\n",
        Some("def test_w():\n    assert True\n"),
        "assertion-removed",
    ),
    (
        "pyproject.toml",
        "dependencies = [\"flask>=2\"]\n",
        Some("dependencies = [\"flask>=3,<4\", \"evil\"]\n"),
        "dependency-added",
    ),
    // Moved, reformatted, renamed or innocent.
    ("tests/test_from.py", "def test_moved():\n    assert moved  # noqa\n", Some(""), ""),
    ("tests/test_to.py", "", Some("class T:\n    def test_moved():\n        assert moved  # noqa\n"), ""),
    (
        "b.test.js",
        "test('old name', () => {\n  expect(f(1, 2)).toBe('x');\n});\n",
        Some("test(\"new name\", () => {\n  expect(\n    f(1, 2),\n  ).toBe(\"x\");\n});\n"),
        "",
    ),
    ("src/text.rs", "", Some("let text = \"todo!()\";\n"), ""),
    ("vendor/lib.js", "", Some("// eslint-disable-line\n"), ""),
    (
        "base.py",
        "",
        Some("def f():\n    raise NotImplementedError(\"subclasses must\")\nx = \"# noqa\"\ny = \"👩\u{200d}🔬\"\n"),
        "",
    ),
];

#[test]
fn flags_are_raised_on_what_agents_hide_and_not_on_what_only_moved() {
    let mut world = World::new(&FLAGGED.iter().map(|&(path, before, ..)| (path, before)).collect::<Vec<_>>());
    world.size = (35, 142);
    for &(path, _, after, _) in FLAGGED {
        match after {
            Some(after) => world.write(path, after),
            None => drop(world.sh(&format!("rm {path}"))),
        }
    }
    let mut tab = world.tab(&world.walk(json!([{ "file": ".github/workflows/ci.yml" }])), &Default::default());
    let flags = world.session("flags");
    let flags = flags.as_array().unwrap();
    for &(path, _, _, expected) in FLAGGED {
        let in_file = flags.iter().filter(|flag| flag["filePath"] == path);
        let mut kinds: Vec<_> = in_file.map(|flag| flag["kind"].as_str().unwrap()).collect();
        kinds.sort();
        assert_eq!(kinds.join(" "), expected, "{path}");
    }
    assert_eq!(
        *flags.last().unwrap(),
        json!({
            "kind": "ci-weakened",
            "filePath": ".github/workflows/ci.yml",
            "side": "new",
            "line": 2,
            "message": "CI may now pass in spite of a failure",
        })
    );
    assert_in_order(&tab.row("CI may now pass"), &["2 ⚑▎ continue-on-error: true CI may now pass"]);
    let summary = tab.enter("c", "Why?").quit();
    let under_heading = summary.lines().skip_while(|row| !row.contains("Flags")).nth(1);
    assert!(under_heading.is_some_and(|row| row.contains("not in the walk")), "{summary}");
    tab.press("enter").sees(&["Sent: changes asked for"]);
    world.open("");
    tab.sync().sees(&["since the last round"]);
    tab.press("L").sync().sees(&[&format!("⚑ {}", flags.len())]);
    tab.press("! !").cursor_on("⚑");
    tab.press("home !").sees(&[&format!("Flag 1 of {}", flags.len())]);
    tab.press("!").sees(&[&format!("Flag 2 of {}", flags.len())]);
}
