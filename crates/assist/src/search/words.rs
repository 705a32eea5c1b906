//! Names in code, in any language: their parts, and the lines that define them.

/// Longer runs of letters are data, or prose in a script that has no spaces.
const MAX_NAME_BYTES: usize = 128;

#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "pub", "export", "default", "declare", "async", "static", "public", "private", "protected", "internal", "abstract",
    "final", "sealed", "override", "virtual", "inline", "unsafe", "extern", "open", "data", "suspend", "local", "typedef",
];
#[rustfmt::skip]
const DEFINITION_KEYWORDS: &[&str] = &[
    "fn", "def", "defp", "defmodule", "func", "fun", "function", "class", "struct", "enum", "union", "trait", "interface",
    "protocol", "type", "typealias", "record", "object", "mod", "module", "namespace", "macro_rules", "define", "sub",
];
const VARIABLE_KEYWORDS: &[&str] = &["const", "let", "var", "val"];
#[rustfmt::skip]
const STATEMENT_KEYWORDS: &[&str] = &[
    "if", "else", "for", "foreach", "while", "do", "switch", "match", "case", "when", "catch", "try", "return", "new",
    "throw", "await", "yield", "with", "using", "synchronized", "impl", "go", "defer", "assert", "function", "func",
];
/// The words that may follow the name in a definition, as in `class A extends B` and `type A struct`.
const WORDS_AFTER_NAME: &[&str] = &["extends", "implements", "where", "struct", "interface", "do"];

/// The identifiers in a text.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |word: &&str| word.len() <= MAX_NAME_BYTES && word.starts_with(|first: char| !first.is_ascii_digit());
    text.split(|character| !is_in_name(character)).filter(is_name)
}

/// Splits a name into its words. `parseHTTPRequest` and `parse_http_request` both have three.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split('_').flat_map(|mut rest| {
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let (part, after) = rest.split_at(first_part_length(rest.as_bytes()));
            rest = after;
            Some(part)
        })
    })
}

/// A new part starts at a capital that follows a small letter, or that is the last of an acronym and starts a word.
fn first_part_length(name: &[u8]) -> usize {
    let starts_part = |at: &usize| {
        let starts_word = || name.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        name[*at].is_ascii_uppercase() && (!name[at - 1].is_ascii_uppercase() || starts_word())
    };
    (1..name.len()).find(starts_part).unwrap_or(name.len())
}

/// A name in lower case and without underscores, which is the same for every style of writing it.
pub fn folded(name: &str) -> String {
    name.chars().filter(|character| *character != '_').map(|character| character.to_ascii_lowercase()).collect()
}

/// The name that a line defines, judged by its shape alone. Local variables do not count.
pub fn defined(line: &str) -> Option<&str> {
    // A line is taken to be outside any function if it is not indented, or has a modifier such as `pub`.
    let mut is_outer = !line.starts_with([' ', '\t']);
    let mut line = line.trim();
    if line.starts_with("#define ") {
        line = &line[1..];
    }
    // Each turn of the loop either decides, or skips one modifier.
    let mut rest = line;
    loop {
        let (word, after) = first_word(rest)?;
        let next_word = || first_word(after.trim_start_matches(['*', '!', ' ']).trim_start_matches("self."));
        if word == "pub" && after.starts_with('(') {
            rest = after_parentheses(after)?;
            is_outer = true;
        } else if word == "func" && after.starts_with('(') {
            // A method in Go has its receiver before its name.
            return first_word(after_parentheses(after)?).map(|(name, _)| name);
        } else if DEFINITION_KEYWORDS.contains(&word)
            && let Some((name, after_name)) = next_word()
        {
            // A further word means that this is prose, or that C's `struct a b` only uses the type.
            let further_word =
                first_word(after_name).map(|(word, _)| word).filter(|word| !WORDS_AFTER_NAME.contains(word));
            if DEFINITION_KEYWORDS.contains(&name) && further_word.is_some() {
                // There are two keywords, as in `enum class A`.
                return further_word;
            }
            if matches!(word, "struct" | "enum" | "union") && (further_word.is_some() || after_name.starts_with('*')) {
                return defined_function(line, is_outer);
            }
            return (further_word.is_none() || word == "define").then_some(name);
        } else if MODIFIERS.contains(&word) && next_word().is_some() {
            rest = after;
            is_outer = true;
        } else if VARIABLE_KEYWORDS.contains(&word)
            && let Some((name, after_name)) = next_word()
        {
            // In `const fn a` and `const int a`, the keyword is only a modifier.
            if !after_name.starts_with(['=', ':', ';']) && first_word(after_name).is_some() {
                rest = after;
                continue;
            }
            let is_constant = !name.contains(char::is_lowercase);
            return (is_outer || is_constant).then_some(name);
        } else if is_outer && is_assignment(after, line != rest) {
            return Some(word);
        } else {
            return defined_function(line, is_outer);
        }
    }
}

fn after_parentheses(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once(')')?;
    Some(rest.trim_start())
}

/// Whether the text after a name assigns to it. A type may come first only after a modifier, as in `static A: u8 = 1`.
fn is_assignment(after: &str, has_modifier: bool) -> bool {
    (after.starts_with('=') && !after.starts_with("=="))
        || (has_modifier && after.starts_with(':') && after.contains('='))
}

/// The function that a line defines with no keyword, as in C, Java and JavaScript's classes.
fn defined_function(line: &str, is_outer: bool) -> Option<&str> {
    let (head, tail) = line.split_once('(')?;
    let is_signature = head.chars().all(|character| is_in_name(character) || " *&<>[],:~?".contains(character));
    if !is_signature || names(head).any(|word| STATEMENT_KEYWORDS.contains(&word)) {
        return None;
    }
    let has_return_type = names(head).nth(1).is_some() && head.contains(' ');
    // A call that is passed a callback also ends in a brace, but has an arrow or a second parenthesis.
    let opens_body = tail.rsplit_once(')').is_some_and(|(inside, end)| {
        (end.ends_with('{') && !end.contains("=>") && !inside.contains('(')) || (has_return_type && end.contains('{'))
    });
    let continues_on_next_line =
        is_outer && has_return_type && !head.ends_with(' ') && (tail.is_empty() || tail.ends_with([')', ',']));
    if opens_body || continues_on_next_line { names(head).last() } else { None }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The name that `text` starts with, and the text after it.
fn first_word(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = text.split_at(text.find(|character| !is_in_name(character)).unwrap_or(text.len()));
    names(word).next().map(|word| (word, rest.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_have_the_same_parts_in_any_style() {
        assert_eq!(parts("parseHTTPRequest2").collect::<Vec<_>>(), ["parse", "HTTP", "Request2"]);
        assert_eq!(parts("__größe_ändern").collect::<Vec<_>>(), ["größe", "ändern"]);
        assert_eq!(folded("parseHTTPRequest"), folded("parse_http_request"));
    }

    #[test]
    fn definitions_are_told_from_uses() {
        for line in [
            "    pub(crate) async fn it<T>(a: T) {",
            "pub const fn it() {",
            "pub static it: u8 = 1;",
            "macro_rules! it {",
            "    def it(self):",
            "class it(Base):",
            "it = 3",
            "export default async function* it() {",
            "export const it = () => {",
            "  async it(a, b) {",
            "func (s *Server) it(a int) error {",
            "type it struct {",
            "    public static List<String> it(int a) throws Bad {",
            "static struct node *it(int a)",
            "enum class it {",
            "#define it OTHER",
        ] {
            assert_eq!(defined(line), Some("it"), "{line}");
        }
        for line in [
            "    it(a);",
            "    let it = 3;",
            "    if (it(a)) {",
            "    return it(a)",
            "test('it', () => {",
            "  it('a', function () {",
            "    type = it",
            "    class names are it",
            "// fn it() {",
            "    struct it *a;",
        ] {
            assert_eq!(defined(line), None, "{line}");
        }
    }
}
