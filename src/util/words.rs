//! Splits text into words, as gcc and clang do for a response file and gdb does for file names.

/// Splits at white space, except within quotes and after a backslash.
pub fn split(text: &[u8]) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                (quote, word) = (Some(byte), word.or(Some(Vec::new())))
            }
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_and_escaped_spaces_are_kept() {
        let words = split(b" -o\r\n'a b'\\ c\t\"it's\" '' x\\\\y");
        assert_eq!(words, [&b"-o"[..], b"a b c", b"it's", b"", b"x\\y"]);
    }
}
