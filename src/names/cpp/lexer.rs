//! Reads a C++ name piece by piece, skipping the spaces between pieces.

use wide::u8x16;

use super::ANONYMOUS_NAMESPACE;
use super::keyword::Keyword;

#[derive(Clone, Copy)]
pub struct Word<'n> {
    pub text: &'n [u8],
    pub keyword: Option<Keyword>,
}

#[derive(Clone)]
pub struct Lexer<'n> {
    /// What is left to read. It never starts with a space.
    rest: &'n [u8],
}

#[inline]
fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'$') | !byte.is_ascii()
}

/// The same for each byte, as a mask.
#[inline]
fn are_in_word(bytes: u8x16) -> u8x16 {
    let are_within = |bytes: u8x16, first: u8, last: u8| (bytes - first).simd_le(last - first);
    let alphanumeric =
        are_within(bytes | u8x16::splat(0x20), b'a', b'z') | are_within(bytes, b'0', b'9');
    alphanumeric | bytes.simd_eq(b'_') | bytes.simd_eq(b'$') | bytes.simd_gt(0x7f)
}

/// Looks at 16 bytes side by side, since the end of a loop over single bytes is hard to predict.
#[inline]
fn word_length(text: &[u8]) -> usize {
    let (chunks, rest) = text.as_chunks::<16>();
    for (number, &chunk) in chunks.iter().enumerate() {
        let length = are_in_word(u8x16::from_array(chunk)).to_bitmask().trailing_ones() as usize;
        if length < chunk.len() {
            return 16 * number + length;
        }
    }
    16 * chunks.len() + rest.iter().take_while(|&&byte| is_in_word(byte)).count()
}

pub fn is_identifier(name: &[u8]) -> bool {
    word_length(name) == name.len()
}

pub fn ends_with_word(text: &[u8], word: &str) -> bool {
    let before = text.strip_suffix(word.as_bytes());
    before.is_some_and(|before| !before.last().copied().is_some_and(is_in_word))
}

impl<'n> Lexer<'n> {
    pub fn new(name: &'n [u8]) -> Lexer<'n> {
        Lexer { rest: name.trim_ascii_start() }
    }

    pub fn rest(&self) -> &'n [u8] {
        self.rest
    }

    pub fn advance(&mut self, length: usize) {
        self.rest = &self.rest[length..];
        while let [b' ', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    #[inline]
    pub fn at(&self, text: &str) -> bool {
        self.rest.starts_with(text.as_bytes())
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance(text.len());
        }
        found
    }

    /// The identifier or keyword that comes next, which is not consumed.
    // Inlined but not optimized, its copies would overflow the stack of the recursive parser.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn word(&self) -> Option<Word<'n>> {
        let length = match self.rest.first()? {
            b'(' if self.rest.starts_with(ANONYMOUS_NAMESPACE) => ANONYMOUS_NAMESPACE.len(),
            b'0'..=b'9' => return None,
            _ => word_length(self.rest),
        };
        let text = &self.rest[..length];
        (length != 0).then(|| Word { text, keyword: Keyword::of(text) })
    }

    pub fn keyword(&self) -> Option<Keyword> {
        self.word()?.keyword
    }

    /// The symbol that comes next, as it would after `operator`.
    pub fn operator_symbol(&self) -> Option<&'static str> {
        /// Longest first.
        const SYMBOLS: [&str; 37] = [
            "->*", "<<=", ">>=", "<=>", "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
            "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "+", "-", "*", "/", "%", "&",
            "|", "^", "~", "!", "=", "<", ">", ",",
        ];
        SYMBOLS.into_iter().find(|symbol| self.at(symbol))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_ends_a_word_in_every_place_or_in_none() {
        for (byte, at) in (0..=u8::MAX).flat_map(|byte| (0..40).map(move |at| (byte, at))) {
            let mut text = [b'x'; 40];
            text[at] = byte;
            let expected = if is_in_word(byte) { text.len() } else { at };
            assert_eq!(word_length(&text), expected, "{byte:#x} at {at}");
        }
    }
}
