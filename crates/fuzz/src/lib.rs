//! Feeds a parser damaged forms of good input. `DOCENT_FUZZ_SECONDS` makes it go on for that long, from a new seed.

use bstr::ByteSlice;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::time::Instant;

const ROUNDS: usize = 10_000;
const ODD: [&str; 9] = ["0", "-1", "4294967295", "2147483647", "99999999999999999999", "\0", "\r", "\n", "中"];

pub fn mutations(samples: &[&str], check: impl Fn(&[u8]) + RefUnwindSafe) {
    let seconds = std::env::var("DOCENT_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let (mut random, started) =
        (if seconds == 0 { fastrand::Rng::with_seed(1) } else { fastrand::Rng::new() }, Instant::now());
    let all = samples.concat().into_bytes();
    for _ in (0..).take_while(|round| *round < ROUNDS || started.elapsed().as_secs() < seconds) {
        let mut bytes: Vec<_> =
            (0..random.usize(1..3)).flat_map(|_| samples[random.usize(..samples.len())].bytes()).collect();
        for _ in 0..random.usize(1..6) {
            let (at, from) = (random.usize(..=bytes.len()), random.usize(..all.len()));
            let (byte, reach) = ([random.u8(..)], if random.u8(..8) == 0 { 200 } else { 4 });
            let piece = match random.u8(..4) {
                0 => ODD[random.usize(..ODD.len())].as_bytes(),
                1 => &byte,
                _ => &all[from..(from + random.usize(0..24)).min(all.len())],
            };
            bytes.splice(at..(at + random.usize(..reach)).min(bytes.len()), piece.iter().copied());
        }
        assert!(catch_unwind(|| check(&bytes)).is_ok(), "on {:?}", bytes.as_bstr());
    }
}
