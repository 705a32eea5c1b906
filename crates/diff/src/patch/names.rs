//! File names in a patch's headers: quoted, prefixed, and followed by dates.

use bstr::{BString, ByteSlice};
use docent_protocol::Sides;

/// A line of prose can have any number of spaces, and trying each takes as long as the line.
const MAX_SPLITS: usize = 64;

/// The name on a `---`, `+++` or `rename` line.
pub fn name(field: &[u8]) -> BString {
    if let Some((name, _)) = quoted(field) {
        return name;
    }
    let name = field.split_str("\t").next().unwrap_or(field);
    // An editor may have turned the tab before a date into spaces.
    let is_date = |at: &usize| {
        name[at + 1..].get(..11).is_some_and(|date| {
            date.iter().zip(b"0000-00-00 ").all(|(c, shape)| c == shape || (*shape == b'0' && c.is_ascii_digit()))
        })
    };
    let has_time = |at: &usize| name[at + 1..].get(13) == Some(&b':');
    match name.find_iter(" ").filter(is_date).find(has_time) {
        Some(at) => name[..at].trim_end().into(),
        None => name.into(),
    }
}

/// The two names after `diff --git`. Unquoted names can hold spaces, so this looks for the split
/// that gives one name twice. A rename has lines of its own that settle it.
pub fn pair(rest: &[u8]) -> Sides<BString> {
    if let Some((old, after)) = quoted(rest) {
        return Sides { old, new: name(after.trim_start()) };
    }
    let splits = || rest.find_iter(" ").map(|at| Sides { old: &rest[..at], new: &rest[at + 1..] });
    let same = splits().find(|names| {
        names.old == names.new || unprefixed(names.old).is_some_and(|old| Some(old) == unprefixed(names.new))
    });
    let names = same
        .or_else(|| splits().find(|names| names.new.starts_with(b"b/") || names.new.starts_with(b"\"")))
        .or_else(|| splits().next());
    Sides::each(|side| names.map_or(rest.into(), |names| name(names[side])))
}

/// The two names on the line by which `diff -r` introduces a file: its options, and then one name in two folders.
pub fn of_command(line: &[u8]) -> Option<Sides<BString>> {
    let words = line.strip_prefix(b"diff")?;
    let is_twin = |names: &Sides<BString>| names.old != names.new && file_name(&names.old) == file_name(&names.new);
    let mut splits = words.rfind_iter(" ").take(MAX_SPLITS).filter_map(|at| split_pair(&words[at + 1..], " "));
    splits.find(|names| is_twin(names) && names.old.contains(&b'/') && names.new.contains(&b'/'))
}

/// Two names with `between` them. Either may hold that too, so a split that gives one file's name twice wins.
pub fn split_pair(both: &[u8], between: &str) -> Option<Sides<BString>> {
    let splits = || {
        let places = both.find_iter(between).take(MAX_SPLITS);
        places.map(|at| Sides { old: name(&both[..at]), new: name(&both[at + between.len()..]) })
    };
    splits().find(|names| file_name(&names.old) == file_name(&names.new)).or_else(|| splits().next())
}

/// Whether what follows a name says that there is no such file: Subversion's words, or the date that `diff -N` gives.
pub fn is_absent(field: &[u8]) -> bool {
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
pub fn strip_prefixes(names: Sides<BString>) -> Sides<BString> {
    let bare = Sides::each(|side| unprefixed(&names[side]));
    let usual = |name: &[u8], prefix: &[u8]| name.starts_with(prefix) || name == b"/dev/null";
    let mirrored = names.old != names.new && bare.old.is_some() && bare.old == bare.new;
    if mirrored || (usual(&names.old, b"a/") && usual(&names.new, b"b/")) {
        return Sides::each(|side| bare[side].map_or(names[side].clone(), BString::from));
    }
    names
}

fn unprefixed(name: &[u8]) -> Option<&[u8]> {
    name.split_once_str("/").filter(|(prefix, _)| !prefix.is_empty()).map(|(_, rest)| rest)
}

/// A name in C's quotes, and what follows it.
fn quoted(field: &[u8]) -> Option<(BString, &[u8])> {
    let mut rest = field.strip_prefix(b"\"")?;
    let mut name = BString::default();
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'"', after @ ..] => return Some((name, after)),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            [b'\\', letter, after @ ..] => {
                (b"abtnvfr".find_byte(*letter).map_or(*letter, |index| 7 + index as u8), after)
            }
            [byte, after @ ..] => (*byte, after),
            [] => return None,
        };
        name.push(byte);
    }
}
