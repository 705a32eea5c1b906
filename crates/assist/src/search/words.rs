//! Names in code, in any language: their parts, and the lines that define them.

/// Longer runs of letters are data, or prose in a script that has no spaces.
const MAX_NAME_BYTES: usize = 128;

#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "pub", "export", "default", "declare", "async", "static", "public", "private", "protected", "internal", "abstract",
    "final", "sealed", "override", "virtual", "inline", "unsafe", "extern", "open", "data", "suspend", "local", "typedef",
];
#[rustfmt::skip]
const DEFINERS: &[&str] = &[
    "fn", "def", "defp", "defmodule", "func", "fun", "function", "class", "struct", "enum", "union", "trait", "interface",
    "protocol", "type", "typealias", "record", "object", "mod", "module", "namespace", "macro_rules", "define", "sub",
];
const VARIABLES: &[&str] = &["const", "let", "var", "val"];
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "if", "else", "for", "foreach", "while", "do", "switch", "match", "case", "when", "catch", "try", "return", "new",
    "throw", "await", "yield", "with", "using", "synchronized", "impl", "go", "defer", "assert", "function", "func",
];

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |word: &&str| word.len() <= MAX_NAME_BYTES && word.starts_with(|first: char| !first.is_ascii_digit());
    text.split(|character| !is_in_name(character)).filter(is_name)
}

/// `parseHTTPRequest` and `parse_http_request` both have three.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split('_').flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let bytes = rest.as_bytes();
            let starts_part = |at: &usize| {
                let ends_acronym = || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
                bytes[*at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || ends_acronym())
            };
            let part;
            (part, rest) = rest.split_at((1..bytes.len()).find(starts_part).unwrap_or(bytes.len()));
            (!part.is_empty()).then_some(part)
        })
    })
}

/// The same for every spelling of a name.
pub fn folded(name: &str) -> String {
    name.chars().filter(|character| *character != '_').map(|character| character.to_ascii_lowercase()).collect()
}

/// The name that a line defines, judged by its shape alone. Local variables do not count.
pub fn defined(line: &str) -> Option<&str> {
    let (mut rest, mut is_outer) = (line.trim(), !line.starts_with([' ', '\t']));
    rest = rest.strip_prefix('#').filter(|rest| rest.starts_with("define ")).unwrap_or(rest);
    let whole = rest;
    loop {
        let (word, after) = first_word(rest)?;
        let next = || first_word(after.trim_start_matches(['*', '!', ' ']).trim_start_matches("self."));
        if word == "pub" && after.starts_with('(') {
            (rest, is_outer) = (after.split_once(')')?.1.trim_start(), true);
        } else if word == "func" && after.starts_with('(') {
            return first_word(after.split_once(')')?.1.trim_start()).map(|(name, _)| name);
        } else if DEFINERS.contains(&word)
            && let Some((name, after)) = next()
        {
            // Prose goes on with more words, and C's `struct a b` only uses the type.
            let goes_on = first_word(after).is_some_and(|(more, _)| {
                !["extends", "implements", "where", "struct", "interface", "do"].contains(&more)
            });
            match word {
                _ if DEFINERS.contains(&name) && goes_on => return first_word(after).map(|(name, _)| name),
                "struct" | "enum" | "union" if goes_on || after.starts_with('*') => return function(whole, is_outer),
                _ => return (!goes_on || word == "define").then_some(name),
            }
        } else if MODIFIERS.contains(&word) && next().is_some() {
            (rest, is_outer) = (after, true);
        } else if VARIABLES.contains(&word)
            && let Some((name, more)) = next()
        {
            if !more.starts_with(['=', ':', ';']) && first_word(more).is_some() {
                rest = after;
                continue;
            }
            return (is_outer || !name.contains(char::is_lowercase)).then_some(name);
        } else if is_outer && is_assignment(after, whole != rest) {
            return Some(word);
        } else {
            return function(whole, is_outer);
        }
    }
}

fn is_assignment(after: &str, has_modifier: bool) -> bool {
    (after.starts_with('=') && !after.starts_with("=="))
        || (has_modifier && after.starts_with(':') && after.contains('='))
}

/// A function with no keyword, as in C, Java and JavaScript's classes.
fn function(line: &str, is_outer: bool) -> Option<&str> {
    let (head, tail) = line.split_once('(')?;
    let is_plain = head.chars().all(|character| is_in_name(character) || " *&<>[],:~?".contains(character));
    let has_type = names(head).nth(1).is_some() && head.contains(' ');
    let has_body = tail.rsplit_once(')').is_some_and(|(inside, end)| {
        (end.ends_with('{') && !end.contains("=>") && !inside.contains('(')) || (has_type && end.contains('{'))
    });
    let goes_on = is_outer && has_type && !head.ends_with(' ') && (tail.is_empty() || tail.ends_with([')', ',']));
    let is_definition = is_plain && (has_body || goes_on) && !names(head).any(|word| STATEMENTS.contains(&word));
    names(head).last().filter(|_| is_definition)
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The name at the very start, and what follows it.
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
