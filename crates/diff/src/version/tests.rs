use super::*;
use docent_protocol::{RowSelection, Sides, count_lines, join_ranges};
use fastrand::Rng;

/// One line for each word.
fn text(words: &str) -> Vec<u8> {
    words.split_whitespace().flat_map(|word| format!("{word}\n").into_bytes()).collect()
}

fn words(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(CONFLICT_MARK, "!").lines().collect::<Vec<_>>().join(" ")
}

/// The approved rows, the restored lines, and each withdrawn run after the line that it stood above.
fn standing(base: &str, version: &str, now: &str) -> String {
    let [base, version, now] = [base, version, now].map(text);
    let texts = Texts { base: &split_lines(&base), version: &split_lines(&version), now: &split_lines(&now) };
    let weave = Weave::new(texts, &diff_lines(texts.base, texts.now), None);
    let approved = weave.approved_lines();
    let withdrawn = weave.withdrawn(texts.version, |line| String::from_utf8_lossy(line).into());
    let withdrawn: Vec<_> = withdrawn.iter().map(|run| format!("{}:{}", run.before, run.lines.join(","))).collect();
    format!(
        "-{:?} +{:?} restored {:?} withdrawn [{}]",
        approved.old,
        approved.new,
        weave.restored_lines(),
        withdrawn.join(" ")
    )
}

#[test]
fn blob_ids_are_gits() {
    assert_eq!(ObjectFormat::Sha1.blob_id(b"new\n"), "3e757656cf36eca53338e520d134963a44f793f8");
    assert_eq!(ObjectFormat::Sha256.blob_id(b""), "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813");
}

#[test]
fn deleting_an_approved_line_withdraws_it() {
    assert_eq!(standing("a z", "a f check g z", "a f g z"), "-[] +[2..4] restored [] withdrawn [3:check]");
}

#[test]
fn the_old_line_beside_its_replacement_is_restored() {
    assert_eq!(standing("a old z", "a new z", "a old new z"), "-[] +[3..4] restored [2..3] withdrawn []");
}

#[test]
fn a_moved_line_is_withdrawn_in_one_place_and_unapproved_in_the_other() {
    assert_eq!(standing("a b c", "x a b c", "a b c x"), "-[] +[] restored [] withdrawn [1:x]");
}

#[test]
fn an_edit_that_two_diffs_place_differently_is_still_approved() {
    let [base, now] = ["a } b", "a } x } b"].map(text);
    let texts = Texts { base: &split_lines(&base), version: &split_lines(&now), now: &split_lines(&now) };
    let change = |old: std::ops::Range<u32>, new: std::ops::Range<u32>| Sides { old: old.into(), new: new.into() };
    let weave = Weave::new(texts, &[change(2..2, 2..4)], Some(&[change(3..3, 3..5)]));
    assert_eq!((count_lines(&weave.approved_lines().new), weave.restored_lines().len()), (2, 0));
}

fn edited(random: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut lines: Vec<_> = split_lines(bytes).into_iter().map(<[u8]>::to_vec).collect();
    for _ in 0..random.usize(0..4) {
        let at = random.usize(..=lines.len());
        let fresh: Vec<_> = (0..random.usize(0..4)).map(|_| format!("{}\n", random.u8(..6)).into_bytes()).collect();
        lines.splice(at..(at + random.usize(0..3)).min(lines.len()), fresh);
    }
    lines.concat()
}

#[test]
fn a_weave_spells_its_three_texts_and_agrees_with_the_rows_shown() {
    let mut random = Rng::with_seed(11);
    for _ in 0..5000 {
        let base = edited(&mut random, &text("0 1 2 3 4 5 0 1"));
        let version = edited(&mut random, &base);
        let parent = if random.bool() { &base } else { &version };
        let now = edited(&mut random, parent);
        let texts = Texts { base: &split_lines(&base), version: &split_lines(&version), now: &split_lines(&now) };
        let shown = diff_lines(texts.base, texts.now);
        let weave = Weave::new(texts, &shown, None);
        assert_eq!(weave.shown_changes(), shown);
        assert_eq!(weave.with_rows(texts, &RowSelection::default(), true).0, version);

        let withdrawn = weave.withdrawn(texts.version, |_| String::new()).iter().map(|run| run.id).collect();
        let everything =
            RowSelection { lines: Sides::each(|_| join_ranges([(1..99).into()])), withdrawn, header: true };
        assert_eq!(weave.with_rows(texts, &everything, true).0, now);
        assert_eq!(weave.with_rows(texts, &everything, false).0, base);
    }
}

fn merged(base: &str, ours: &str, theirs: &str, on_conflict: OnConflict) -> String {
    words(&merge(&text(base), &text(ours), &text(theirs), on_conflict).bytes)
}

#[test]
fn a_merge_takes_both_edits_and_marks_those_that_touch() {
    assert_eq!(merged("a b c d", "A b c d", "a b c D", OnConflict::Mark), "A b c D");
    assert_eq!(merged("a b c d", "A b c d", "A b c D", OnConflict::Mark), "A b c D");
    assert_eq!(merged("a b c", "a mine c", "a theirs c", OnConflict::Mark), "a !mine theirs c");
    assert_eq!(merged("a b c", "A b c", "a B c", OnConflict::Mark), "!A !b B c");
}

#[test]
fn their_part_of_our_edit_is_no_conflict() {
    assert_eq!(merged("a z", "a f g z", "a f z", OnConflict::TakeTheirs), "a f g z");
    assert_eq!(merged("a z", "a f z", "a f g z", OnConflict::TakeTheirs), "a f g z");
    assert_eq!(merged("a b c", "a mine c", "a theirs c", OnConflict::TakeTheirs), "a theirs c");
    assert_eq!(merged("a b c", "A b c", "a B c", OnConflict::TakeTheirs), "A B c");
}

#[test]
fn only_whole_hunks_may_be_staged() {
    let omitted = |staged: &str| {
        let [base, approved, staged] = ["a 1 2 3 4 5 6 7 z", "f check 1 2 3 4 5 6 7 Z", staged].map(text);
        omitted_hunks(&split_lines(&base), &split_lines(&approved), &split_lines(&staged)).map(|hunks| hunks.len())
    };
    assert_eq!(omitted("f check 1 2 3 4 5 6 7 Z"), Some(0));
    assert_eq!(omitted("a 1 2 3 4 5 6 7 Z"), Some(1));
    assert_eq!(omitted("f 1 2 3 4 5 6 7 Z"), None);
    assert_eq!(omitted("a f check 1 2 3 4 5 6 7 z"), None);
}
