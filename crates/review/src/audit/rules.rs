//! What is flagged. Patterns are Oniguruma's, and are tried on changed lines without their indentation.

use docent_protocol::Side;

pub struct Rule {
    pub kind: &'static str,
    pub message: &'static str,
    /// Whether the rule flags removed lines or added ones.
    pub side: Side,
    /// The pattern that a file's path must match.
    pub paths: &'static str,
    /// The pattern that a line must match. Its first group, if it has one, captures the name of the thing, such as a
    /// test. The same name on the other side means that the thing has only moved.
    pub line: &'static str,
    /// Two patterns, for a rule that applies only in some section of a file. The nearest line above that matches the
    /// first is the section's heading, and must match the second.
    pub under: Option<(&'static str, &'static str)>,
    /// Whether any match on the other side of the same hunk cancels the flag, because the thing was only rewritten.
    pub allows_rewrite: bool,
    /// Whether the group captures a list of quoted names, each of which is flagged on its own.
    pub is_list: bool,
}

/// The kinds that the code treats specially.
pub const TEST_REMOVED: &str = "test-removed";
pub const ASSERTION_REMOVED: &str = "assertion-removed";
pub const HIDDEN_CHARACTER: &str = "hidden-character";

/// Other people's code, whose tests and lints are not the agent's doing.
pub const VENDORED: &str = r"(?:^|/)(?:_?vendor(?:ed)?|third[_-]party|node_modules)/";

/// This only picks out candidates cheaply. `change::is_generated_marker` decides whether a line is such a marker.
pub const GENERATED_MARKER: &str = "generated";

const RUST: &str = r"\.rs$";
const PYTHON: &str = r"\.pyi?$";
const SCRIPT: &str = r"\.(?:[cm]?[jt]sx?|vue|svelte)$";
const GO: &str = r"\.go$";
const JAVA: &str = r"\.(?:java|kt)$";
const CODE: &str = r"\.(?:rs|pyi?|[cm]?[jt]sx?|vue|svelte|go|java|kt|rb|php|cs|swift|c|cc|cpp|h|sh)$";
const PYTHON_TESTS: &str = r"(?:^|/)(?:tests/.*|test_[^/]*|[^/]*_tests?|tests?)\.py$";
const SCRIPT_TESTS: &str = r"(?:(?:^|/)(?:tests?|__tests__|spec|e2e)/.*|[._-](?:test|spec)|(?:^|/)test)\.[cm]?[jt]sx?$";
const CI: &str = r"(?:^|/)(?:\.github/workflows/|\.circleci/|\.buildkite/|\.ci/|\.gitlab-ci\.yml$|\.travis\.yml$|Jenkinsfile$|azure-pipelines\.yml$|\.pre-commit-config\.yaml$)";
const TOML_TABLE: &str = r"^\[";

const fn rule(kind: &'static str, message: &'static str, side: Side, paths: &'static str, line: &'static str) -> Rule {
    Rule { kind, message, side, paths, line, under: None, allows_rewrite: true, is_list: false }
}

const fn test_removed(paths: &'static str, line: &'static str) -> Rule {
    rule(TEST_REMOVED, "A test was removed", Side::Old, paths, line)
}

const fn test_skipped(paths: &'static str, line: &'static str) -> Rule {
    rule("test-skipped", "Tests are now skipped", Side::New, paths, line)
}

const fn assertion_removed(paths: &'static str, line: &'static str) -> Rule {
    rule(ASSERTION_REMOVED, "An assertion was removed", Side::Old, paths, line)
}

const fn check_suppressed(paths: &'static str, line: &'static str) -> Rule {
    rule("check-suppressed", "A lint or type check is suppressed", Side::New, paths, line)
}

const fn stub_left(paths: &'static str, line: &'static str) -> Rule {
    rule("stub-left", "This is left unimplemented", Side::New, paths, line)
}

const fn dependency(paths: &'static str, line: &'static str, under: Option<(&'static str, &'static str)>) -> Rule {
    Rule { under, allows_rewrite: false, ..rule("dependency-added", "A dependency was added", Side::New, paths, line) }
}

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    test_removed(RUST, r"^#\[(?:\w+::)?(?:test|rstest|wasm_bindgen_test)\b"),
    test_removed(PYTHON_TESTS, r"^(?:async )?def (test\w*)\("),
    test_removed(SCRIPT_TESTS, r#"^(?:await )?x?(?:it|test)(?:\.\w+)*\(\s*(?:$|['"`](.+?)['"`]\s*,)"#),
    test_removed(r"_test\.go$", r"^func ((?:Test|Fuzz)\w*)\("),
    test_removed(JAVA, r"^@(?:Test|ParameterizedTest|RepeatedTest)\b"),

    test_skipped(RUST, r"^(?:#\[\w[^\]]*\]\s*)*#!?\[\s*(?:ignore\b|cfg_attr\(.*,\s*ignore\s*[,=)]|cfg\((?:any\(\)|false|FALSE|not\(all\(\)\))\))"),
    Rule { under: Some((r"^#!?\[|^\)\]", r"^#\[cfg_attr\($")), ..test_skipped(RUST, r"^ignore\s*(?:[,=]|$)") },
    test_skipped(PYTHON_TESTS, r"^(?:@(?:pytest\.mark\.|unittest\.)?(?:skip|skipif|skipIf|skipUnless|xfail|expectedFailure)\b|(?:pytest\.(?:skip|xfail)|self\.skipTest)\(|pytestmark\s*=.*\bskip)"),
    test_skipped(SCRIPT_TESTS, r"^(?:await )?(?:(?:it|test|describe|suite)(?:\.\w+)*?\.(?:skip|skipIf|only|todo|fixme)\b|(?:xit|xtest|xdescribe|fit|fdescribe|this\.skip|t\.skip)\(|(?:it|test|describe)\(.*\{\s*skip:)"),
    test_skipped(r"_test\.go$", r"^\w+\.Skip(?:f|Now)?\("),
    test_skipped(JAVA, r"^@(?:Disabled|Ignore)\b"),

    assertion_removed(RUST, r"^(?:\w+::)?(?:debug_|prop_)?assert\w*!"),
    assertion_removed(PYTHON_TESTS, r"^(?:assert[ (]|(?:with )?(?:self\.assert\w+|pytest\.raises|\w[\w.]*\.assert_\w+)\()"),
    assertion_removed(SCRIPT_TESTS, r"^(?:await )?(?:expect|(?:t\.)?assert(?:\.\w+)*)\("),
    assertion_removed(r"_test\.go$", r"^(?:t\.(?:Error|Fatal)f?|(?:assert|require)\.\w+)\("),
    assertion_removed(JAVA, r"^(?:(?:Assert(?:ions)?\.)?assert\w+|verify)\("),
    rule("assertion-removed", "This assertion cannot fail", Side::New, CODE, r"^(?:assert True\b|(?:self\.)?assert(?:True|!)?\((?:true|True)\)|expect\(true\)\.toBe(?:Truthy\(|\(true)\))"),

    check_suppressed(RUST, r"^#!?\[(?:cfg_attr\(.*,\s*)?(?:allow|expect)\("),
    check_suppressed(PYTHON, r#"(?:^|\s)#\s*(?:noqa\b|nosec\b|type:\s*ignore\b|(?:pylint|pyright|mypy|ruff|flake8):\s*(?:disable|ignore|noqa))[^"']*$"#),
    check_suppressed(SCRIPT, r"(?:^|[\s{;])/[/*]\s*(?:@ts-(?:ignore|nocheck|expect-error)|eslint-disable|tslint:disable|biome-ignore|oxlint-disable)"),
    check_suppressed(GO, r"(?:^|\s)//\s*(?:nolint\b|lint:ignore\b|#nosec\b)"),
    check_suppressed(JAVA, r"^@Suppress\w*\(|//\s*(?:NOSONAR|NOPMD|CHECKSTYLE:OFF)"),

    rule("ci-weakened", "CI may now pass in spite of a failure", Side::New, CI,
        r"^(?:- )?(?:(?:continue-on-error|allow_failure|continueOnError|soft_fail):\s*true|if:\s*(?:\$\{\{\s*)?false\b|when:\s*never|set \+e\b)|^[^#]*(?:\|\|\s*(?:true|:|exit 0)\s*$|--no-verify|--exit-zero|-DskipTests|--passWithNoTests)"),
    rule("ci-weakened", "A check was removed from CI", Side::Old, CI,
        r"^(?!#|(?:- )?name:).*\b(?:(?:cargo|go|npm|pnpm|yarn|make|mvn|gradlew?|dotnet)(?: run)? (?:test|nextest|clippy|fmt|vet|lint|check|verify|typecheck)|(?<!install )(?:pytest|tox|mypy|ruff|flake8|eslint|tsc|jest|vitest|golangci-lint))\b"),

    dependency(r"(?:^|/)Cargo\.toml$", r"^([\w-]+)(?:\.workspace)?\s*=", Some((TOML_TABLE, r"dependencies\]"))),
    dependency(r"(?:^|/)Cargo\.toml$", r"^\[.*dependencies\.([\w-]+)\]", None),
    dependency(r"(?:^|/)package\.json$", r#"^"([^"]+)"\s*:\s*""#, Some((r#"^"[^"]+"\s*:\s*[{\[]\s*$|^[}\]]"#, r#"(?i)^"\w*dependencies""#))),
    dependency(r"(?:^|/)requirements[^/]*(?:/[^/]+)?\.(?:txt|in)$", r"^([A-Za-z][\w.-]*)", None),
    dependency(r"(?:^|/)(?:pyproject\.toml|setup\.py)$", r#"^["']([A-Za-z][\w.-]*)"#, Some((r"=\s*\[\s*$|^\]", r"^(?:dependencies|install_requires|requires|dev|tests?)\s*="))),
    dependency(r"(?:^|/)pyproject\.toml$", r"^(?!python\b)([\w.-]+)\s*=\s*[^\[\s]", Some((TOML_TABLE, r"^\[tool\.poetry.*dependencies\]"))),
    Rule { is_list: true, ..dependency(r"(?:^|/)(?:pyproject\.toml|setup\.py|package\.json)$", r#"(?i)^"?(?:\w*dependencies|install_requires)"?\s*[:=]\s*[\[{]\s*(["'].*)[\]}]"#, None) },
    dependency(r"(?:^|/)go\.mod$", r"^(?:require )?([\w.-]+\.\w+/\S+) v\S+$", None),
    dependency(r"(?:^|/)pom\.xml$", r"^<artifactId>([^<]+)<", Some((r"^</?(?:dependency|plugin|parent|project|exclusion)\b", r"^<dependency>"))),
    dependency(r"(?:^|/)build\.gradle(?:\.kts)?$", r#"^\w*(?:[iI]mplementation|api|[cC]ompileOnly|[rR]untimeOnly)[ (]+["']([^:"']+:[^:"']+)"#, None),

    stub_left(RUST, r#"^(?!//)(?:[^"]|"[^"]*")*?\b(?:todo|unimplemented)!\("#),
    stub_left(PYTHON, r#"(?i)^raise NotImplementedError(?:\(\s*\)|\(\s*["'](?:todo|not (?:yet )?implemented|implement).*)?\s*(?:#.*)?$"#),
    stub_left(CODE, r#"(?i)^(?!//|#|\*).*\b(?:throw new \w+|panic)\(\s*["'`](?:todo|not (?:yet )?implemented|unimplemented|implement me)"#),
    stub_left(CODE, r"(?:^|\s)(?://|#|/\*)\s*(?:TODO|FIXME)\b[:\s-]*(?i:implement|stub|placeholder|fill (?:this )?in|finish|actual|real)"),

    rule("diff-hidden", "The file now says that it is generated, which folds it", Side::New, "", GENERATED_MARKER),
    rule("diff-hidden", "The changes of these files are now folded or not shown", Side::New, r"(?:^|/)\.gitattributes$",
        r"^(?!#).*\s(?:-diff|binary|linguist-generated(?:=true)?)(?:\s|$)"),

    // This is narrower than what `docent_protocol::visible` reveals, because a flag must rarely be wrong. Translation
    // files need direction marks, and a joiner is flagged only between ASCII characters, since other scripts use them.
    rule("hidden-character", "An invisible or direction-changing character was added", Side::New, r"^(?!.*\.po$)",
        r"[\x{202a}-\x{202e}\x{2066}-\x{2069}\x{200b}\x{2060}-\x{2064}\x{feff}\x{3164}\x{ffa0}]|[ -~][\x{200c}-\x{200f}\x{ad}][ -~]|(?<![\x{1f3f4}\x{e0000}-\x{e007f}])[\x{e0000}-\x{e01ef}]"),
];
