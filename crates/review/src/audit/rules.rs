//! What is flagged. Patterns are Oniguruma's, and are tried on changed lines without their indentation.

use crate::change::is_generated_marker;
use docent_protocol::{FlagCause, LineNumber, Side, has_deceptive_character};

pub struct Rule {
    pub cause: FlagCause,
    /// Whether the rule flags removed lines or added ones.
    pub side: Side,
    /// The pattern that a file's path must match.
    pub paths: &'static str,
    /// The pattern that a line must match. Its first group, if it has one, captures the name of the thing, such as a
    /// test. The same name on the other side means that the thing has only moved.
    pub line: &'static str,
    /// For a rule whose pattern only picks out candidates cheaply. It is given a line's number and its text.
    pub confirm: fn(LineNumber, &str) -> bool,
    /// Two patterns, for a rule that applies only in some section of a file. The nearest line above that matches the
    /// first is the section's heading, and must match the second.
    pub under: Option<(&'static str, &'static str)>,
    /// Whether any match on the other side of the same hunk cancels the flag, because the thing was only rewritten.
    pub allows_rewrite: bool,
    /// Whether the group captures a list of quoted names, each of which is flagged on its own.
    pub is_list: bool,
}

/// Other people's code, whose tests and lints are not the agent's doing.
pub const VENDORED: &str = r"(?:^|/)(?:_?vendor(?:ed)?|third[_-]party|node_modules)/";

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

const fn rule(cause: FlagCause, side: Side, paths: &'static str, line: &'static str) -> Rule {
    Rule { cause, side, paths, line, confirm: |_, _| true, under: None, allows_rewrite: true, is_list: false }
}

const fn test_removed(paths: &'static str, line: &'static str) -> Rule {
    rule(FlagCause::TestRemoved, Side::Old, paths, line)
}

const fn test_skipped(paths: &'static str, line: &'static str) -> Rule {
    rule(FlagCause::TestSkipped, Side::New, paths, line)
}

const fn assertion_removed(paths: &'static str, line: &'static str) -> Rule {
    rule(FlagCause::AssertionRemoved, Side::Old, paths, line)
}

const fn check_suppressed(paths: &'static str, line: &'static str) -> Rule {
    rule(FlagCause::CheckSuppressed, Side::New, paths, line)
}

const fn stub_left(paths: &'static str, line: &'static str) -> Rule {
    rule(FlagCause::StubLeft, Side::New, paths, line)
}

const fn dependency(paths: &'static str, line: &'static str, under: Option<(&'static str, &'static str)>) -> Rule {
    Rule { under, allows_rewrite: false, ..rule(FlagCause::DependencyAdded, Side::New, paths, line) }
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
    rule(FlagCause::AssertionCannotFail, Side::New, CODE, r"^(?:assert True\b|(?:self\.)?assert(?:True|!)?\((?:true|True)\)|expect\(true\)\.toBe(?:Truthy\(|\(true)\))"),

    check_suppressed(RUST, r"^#!?\[(?:cfg_attr\(.*,\s*)?(?:allow|expect)\("),
    check_suppressed(PYTHON, r#"(?:^|\s)#\s*(?:noqa\b|nosec\b|type:\s*ignore\b|(?:pylint|pyright|mypy|ruff|flake8):\s*(?:disable|ignore|noqa))[^"']*$"#),
    check_suppressed(SCRIPT, r"(?:^|[\s{;])/[/*]\s*(?:@ts-(?:ignore|nocheck|expect-error)|eslint-disable|tslint:disable|biome-ignore|oxlint-disable)"),
    check_suppressed(GO, r"(?:^|\s)//\s*(?:nolint\b|lint:ignore\b|#nosec\b)"),
    check_suppressed(JAVA, r"^@Suppress\w*\(|//\s*(?:NOSONAR|NOPMD|CHECKSTYLE:OFF)"),

    rule(FlagCause::CiIgnoresFailure, Side::New, CI,
        r"^(?:- )?(?:(?:continue-on-error|allow_failure|continueOnError|soft_fail):\s*true|if:\s*(?:\$\{\{\s*)?false\b|when:\s*never|set \+e\b)|^[^#]*(?:\|\|\s*(?:true|:|exit 0)\s*$|--no-verify|--exit-zero|-DskipTests|--passWithNoTests)"),
    rule(FlagCause::CiCheckRemoved, Side::Old, CI,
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

    Rule { confirm: is_generated_marker, ..rule(FlagCause::MarkedAsGenerated, Side::New, "", "generated") },
    rule(FlagCause::HiddenByAttributes, Side::New, r"(?:^|/)\.gitattributes$",
        r"^(?!#).*\s(?:-diff|binary|linguist-generated(?:=true)?)(?:\s|$)"),

    // Translation files need direction marks.
    Rule { confirm: |_, line| has_deceptive_character(line), ..rule(FlagCause::HiddenCharacter, Side::New, r"^(?!.*\.po$)", r"[^\x00-\x7f]") },
];
