//! Feeds a parser damaged forms of good input. `DOCENT_FUZZ_SECONDS` makes it go on for that long, from a new seed.

use bstr::ByteSlice;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::time::Instant;

const ROUNDS: usize = 10_000;
/// Values that parsers tend to mishandle.
const EDGE_CASES: [&str; 9] = ["0", "-1", "4294967295", "2147483647", "99999999999999999999", "\0", "\r", "\n", "中"];

/// Calls `check` on damaged forms of `samples`. If it panics, the test fails with the input that caused it.
pub fn mutations(samples: &[&str], check: impl Fn(&[u8]) + RefUnwindSafe) {
    let seconds = match std::env::var("DOCENT_FUZZ_SECONDS") {
        Ok(seconds) => seconds.parse().expect("DOCENT_FUZZ_SECONDS should be a whole number"),
        Err(_) => 0,
    };
    let mut random = if seconds == 0 { fastrand::Rng::with_seed(1) } else { fastrand::Rng::new() };
    let corpus = samples.concat().into_bytes();
    let started = Instant::now();
    let mut round = 0;
    while round < ROUNDS || started.elapsed().as_secs() < seconds {
        let mut bytes = Vec::new();
        for _ in 0..random.usize(1..3) {
            bytes.extend_from_slice(samples[random.usize(..samples.len())].as_bytes());
        }
        for _ in 0..random.usize(1..6) {
            mutate(&mut bytes, &corpus, &mut random);
        }
        assert!(catch_unwind(|| check(&bytes)).is_ok(), "on {:?}", bytes.as_bstr());
        round += 1;
    }
}

/// Replaces a few bytes, or now and then many, with an edge case, a random byte or a piece of the corpus.
fn mutate(bytes: &mut Vec<u8>, corpus: &[u8], random: &mut fastrand::Rng) {
    let start = random.usize(..=bytes.len());
    let corpus_start = random.usize(..corpus.len());
    let random_byte = [random.u8(..)];
    let max_removed = if random.u8(..8) == 0 { 200 } else { 4 };
    let replacement = match random.u8(..4) {
        0 => EDGE_CASES[random.usize(..EDGE_CASES.len())].as_bytes(),
        1 => &random_byte,
        _ => {
            let corpus_end = (corpus_start + random.usize(0..24)).min(corpus.len());
            &corpus[corpus_start..corpus_end]
        }
    };
    let end = (start + random.usize(..max_removed)).min(bytes.len());
    bytes.splice(start..end, replacement.iter().copied());
}
