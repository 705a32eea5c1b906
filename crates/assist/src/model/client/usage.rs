//! Detects from a server's token count that it has dropped a part of the prompt, which Ollama does silently.

/// No model's context is smaller. A lower count leaves out what the server had cached, or is made up, and is ignored.
const SMALLEST_CONTEXT_TOKENS: usize = 500;
/// How far the count may fall short, because some servers do not count the instructions once they are cached.
const UNCOUNTED_TOKENS: usize = 256;

/// Whether a server that reports `counted` tokens of `prompt` has read only a part of it.
pub(super) fn is_truncated(prompt: &str, counted: usize) -> bool {
    if counted < SMALLEST_CONTEXT_TOKENS {
        return false;
    }
    if counted + UNCOUNTED_TOKENS < fewest_tokens(prompt) {
        return true;
    }
    // Ollama cuts a prompt to the size of its context, which is a power of two, or to half of that plus two.
    let is_at_a_limit =
        counted >= 2047 && [counted + 1, counted, counted - 2].iter().any(|size| size.is_power_of_two());
    let could_be_more = prompt.len() > 2 * counted;
    is_at_a_limit && could_be_more
}

/// A lower bound on the tokens in `text`. No tokenizer puts two words or numbers in one token, or joins one to the end
/// of its line.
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
