//! File names in a patch's headers: quoted, prefixed, and followed by dates.

use bstr::{BString, ByteSlice};
use docent_protocol::Sides;

/// Trying one split takes time in proportion to the line, and a line of prose can have any number of spaces.
const MAX_SPLITS: usize = 64;

/// The name on a `---`, `+++` or `rename` line.
pub(super) fn parse_name(field: &[u8]) -> BString {
    if let Some((name, _)) = parse_quoted(field) {
        return name;
    }
    let name = field.split_str("\t").next().unwrap_or(field);
    // An editor may have turned the tab before a date into spaces.
    match name.find_iter(" ").find(|at| starts_with_timestamp(&name[at + 1..])) {
        Some(at) => name[..at].trim_end().into(),
        None => name.into(),
    }
}

/// Whether `text` starts like `2024-01-31 12:`.
fn starts_with_timestamp(text: &[u8]) -> bool {
    let fits = |(byte, shape): (&u8, &u8)| if *shape == b'0' { byte.is_ascii_digit() } else { byte == shape };
    text.get(13) == Some(&b':') && text.iter().zip(b"0000-00-00 ").all(fits)
}

/// The two names after `diff --git`. Unquoted names can hold spaces, so this looks for the split
/// that gives one name twice. A rename has lines of its own that settle it.
pub(super) fn parse_git_pair(rest: &[u8]) -> Sides<BString> {
    if let Some((old, after)) = parse_quoted(rest) {
        return Sides { old, new: parse_name(after.trim_start()) };
    }
    let splits = || rest.find_iter(" ").map(|at| Sides { old: &rest[..at], new: &rest[at + 1..] });
    let same = splits().find(|names| {
        names.old == names.new || unprefixed(names.old).is_some_and(|old| Some(old) == unprefixed(names.new))
    });
    let names = same
        .or_else(|| splits().find(|names| names.new.starts_with(b"b/") || names.new.starts_with(b"\"")))
        .or_else(|| splits().next());
    match names {
        Some(names) => Sides::each(|side| parse_name(names[side])),
        None => Sides::each(|_| rest.into()),
    }
}

/// The two names on the line by which `diff -r` introduces a file: its options, and then one name in two folders.
pub(super) fn parse_diff_command(line: &[u8]) -> Option<Sides<BString>> {
    let words = line.strip_prefix(b"diff")?;
    let is_twin = |names: &Sides<BString>| names.old != names.new && file_name(&names.old) == file_name(&names.new);
    let mut splits = words.rfind_iter(" ").take(MAX_SPLITS).filter_map(|at| split_pair(&words[at + 1..], " "));
    splits.find(|names| is_twin(names) && names.old.contains(&b'/') && names.new.contains(&b'/'))
}

/// Splits two names that are joined by `between`. A name may contain that separator too, so a split at which both
/// paths end in the same file name is preferred.
pub(super) fn split_pair(both: &[u8], between: &str) -> Option<Sides<BString>> {
    let splits = || {
        let places = both.find_iter(between).take(MAX_SPLITS);
        places.map(|at| Sides { old: parse_name(&both[..at]), new: parse_name(&both[at + between.len()..]) })
    };
    splits().find(|names| file_name(&names.old) == file_name(&names.new)).or_else(|| splits().next())
}

/// Whether what follows a name says that there is no such file: Subversion's words, or the date that `diff -N` gives.
pub(super) fn is_absent(field: &[u8]) -> bool {
    let remark = field.split_once_str("\t").map_or(field, |(_, remark)| remark);
    let is_epoch = ["1970-01-01 ", "1969-12-31 "].iter().any(|date| remark.contains_str(date))
        || [("Jan  1 ", " 1970"), ("Dec 31 ", " 1969")]
            .iter()
            .any(|(day, year)| remark.contains_str(day) && remark.ends_with_str(year));
    is_epoch || remark.ends_with(b"(nonexistent)") || remark.ends_with(b"(revision 0)")
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
}

/// Takes off `a/` and `b/`, or whichever two folders were compared.
pub(super) fn strip_prefixes(names: Sides<BString>) -> Sides<BString> {
    let bare = Sides::each(|side| unprefixed(&names[side]));
    let usual = |name: &[u8], prefix: &[u8]| name.starts_with(prefix) || name == b"/dev/null";
    let mirrored = names.old != names.new && bare.old.is_some() && bare.old == bare.new;
    if mirrored || (usual(&names.old, b"a/") && usual(&names.new, b"b/")) {
        return Sides::each(|side| bare[side].map_or(names[side].clone(), BString::from));
    }
    names
}

fn unprefixed(name: &[u8]) -> Option<&[u8]> {
    let (prefix, rest) = name.split_once_str("/")?;
    if prefix.is_empty() { None } else { Some(rest) }
}

/// Unescapes a name that is quoted as a C string. Returns it with the text after the closing quote.
fn parse_quoted(field: &[u8]) -> Option<(BString, &[u8])> {
    let mut rest = field.strip_prefix(b"\"")?;
    let mut name = BString::default();
    loop {
        let (byte, after) = match rest {
            [b'"', after @ ..] => return Some((name, after)),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            [b'\\', letter, after @ ..] => (unescape(*letter), after),
            [byte, after @ ..] => (*byte, after),
            [] => return None,
        };
        name.push(byte);
        rest = after;
    }
}

fn unescape(letter: u8) -> u8 {
    match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 0x0b,
        b'f' => 0x0c,
        b'r' => b'\r',
        other => other,
    }
}
