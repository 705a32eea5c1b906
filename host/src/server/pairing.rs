//! Lets in a page whose connection does not come from our user, as behind WSL2's relay.
//!
//! The person carries a code from a command to the page, which trades it for a key. Keys last only
//! as long as this daemon, since the page will offer its key to whoever has the port next.

use constant_time_eq::constant_time_eq;
use parking_lot::Mutex;
use std::time::{Duration, Instant};

const CODE_LIFE: Duration = Duration::from_secs(5 * 60);
/// No 0, 1, I or O, which are mistaken for one another. Ten of these are 50 bits, which cannot be guessed in time.
const CODE_LETTERS: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";

#[derive(Default)]
pub struct Pairing {
    /// Each with the time at which it was made.
    codes: Mutex<Vec<(String, Instant)>>,
    keys: Mutex<Vec<String>>,
}

impl Pairing {
    pub fn new_code(&self, now: Instant) -> String {
        let mut random = [0u8; 10];
        getrandom::fill(&mut random).expect("the system has randomness");
        let code: String = random.iter().map(|byte| char::from(CODE_LETTERS[usize::from(byte % 32)])).collect();
        self.codes.lock().push((code.clone(), now));
        format!("{}-{}", &code[..5], &code[5..])
    }

    /// The key, if the code is good. It is then used up.
    pub fn redeem(&self, typed: &str, now: Instant) -> Option<String> {
        let typed = typed.replace(|letter: char| !letter.is_ascii_alphanumeric(), "").to_uppercase();
        let mut codes = self.codes.lock();
        codes.retain(|(_, made)| now.saturating_duration_since(*made) < CODE_LIFE);
        let index = codes.iter().position(|(code, _)| constant_time_eq(code.as_bytes(), typed.as_bytes()))?;
        codes.remove(index);
        let key = docent_system::random_id(32);
        self.keys.lock().push(key.clone());
        Some(key)
    }

    pub fn has_key(&self, given: &str) -> bool {
        self.keys.lock().iter().any(|key| constant_time_eq(key.as_bytes(), given.as_bytes()))
    }
}

#[test]
fn a_code_works_once_and_not_for_long() {
    let (pairing, now) = (Pairing::default(), Instant::now());
    let [first, second] = [(); 2].map(|()| pairing.new_code(now));
    assert_eq!((pairing.redeem("", now), pairing.redeem("22222-22222", now)), (None, None));
    let key = pairing.redeem(&format!(" {}\n", first.to_lowercase()), now).unwrap();
    assert!(pairing.has_key(&key) && !pairing.has_key(&first) && !pairing.has_key(""));
    assert_eq!((pairing.redeem(&first, now), pairing.redeem(&second, now + CODE_LIFE)), (None, None));
}
