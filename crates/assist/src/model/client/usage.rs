//! Tells from a server's count of tokens that it has dropped a part of the prompt, as Ollama does without a word.

/// A smaller count is of what a cache did not have, or is made up.
const SMALLEST_CONTEXT: usize = 500;
/// The instructions may have been cached, and then some servers do not count them.
const UNCOUNTED: usize = 256;

pub(super) fn is_truncated(prompt: &str, counted: usize) -> bool {
    // Ollama keeps just the size of its context, which is a power of two, or half of that and two more.
    let is_at_a_limit =
        counted >= 2047 && [counted + 1, counted, counted.saturating_sub(2)].iter().any(|size| size.is_power_of_two());
    let could_be_more = prompt.len() > 2 * counted;
    counted >= SMALLEST_CONTEXT && (counted + UNCOUNTED < fewest_tokens(prompt) || (is_at_a_limit && could_be_more))
}

/// No tokenizer joins two words or numbers, nor goes past the end of a line with one.
fn fewest_tokens(text: &str) -> usize {
    let words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    let tokens = |word: &str| {
        if word.bytes().all(|byte| byte.is_ascii_digit()) { word.len().div_ceil(3) } else { word.len().div_ceil(16) }
    };
    words.map(tokens).sum::<usize>() + text.lines().filter(|line| !line.trim().is_empty()).count()
}

#[test]
fn a_count_that_is_too_small_or_just_at_a_limit_is_a_truncation() {
    let prompt: String = (1000..1700).map(|line| format!("{line} + let total = price(item) * 2;\n")).collect();
    assert_eq!(fewest_tokens(&prompt), 700 * 8);
    let found = [0, 10, 2050, 4096, 5000, 5600, 8000, 8192, 16384].map(|counted| is_truncated(&prompt, counted));
    assert_eq!(found, [false, false, true, true, true, false, false, true, false]);
}
