//! The values among a template's arguments: numbers, characters and truth values.

use std::borrow::Cow;

use super::keyword::Keyword;
use super::lexer::{Lexer, Word};

pub struct Literal<'n> {
    /// The canonical name of its type. A cast replaces it.
    pub type_name: Cow<'n, [u8]>,
    /// The value as gdb 15 and later print it: in decimal.
    pub value: Cow<'n, [u8]>,
    /// The value as written, without a suffix, which is what older releases print.
    pub written: &'n [u8],
}

impl<'n> Literal<'n> {
    pub fn read(lexer: &mut Lexer<'n>) -> Option<Literal<'n>> {
        let (literal, length) = match lexer.word() {
            Some(Word { text, keyword: Some(Keyword::Boolean) }) => {
                let digit = if text == b"true" { b"1" } else { b"0" };
                (Literal::new("bool", digit, digit), text.len())
            }
            _ if lexer.at("'") => Literal::character(lexer.rest())?,
            _ => Literal::number(lexer.rest())?,
        };
        lexer.advance(length);
        Some(literal)
    }

    fn new(type_name: &'n str, value: impl Into<Cow<'n, [u8]>>, written: &'n [u8]) -> Literal<'n> {
        Literal { type_name: type_name.as_bytes().into(), value: value.into(), written }
    }

    fn character(text: &'n [u8]) -> Option<(Literal<'n>, usize)> {
        let (value, length) = match text[1..] {
            [b'\\', b'0'..=b'7', ..] => {
                let digits = text[2..].iter().take(3).take_while(|b| matches!(b, b'0'..=b'7'));
                digits.fold((0, 2), |(sum, length), b| (sum * 8 + i32::from(b - b'0'), length + 1))
            }
            [b'\\', letter, ..] => {
                let controls = b"abtnvfr".iter().position(|&control| control == letter);
                (controls.map_or(letter.into(), |at| 7 + at as i32), 3)
            }
            [byte, ..] if byte != b'\'' => (byte.cast_signed().into(), 2),
            _ => return None,
        };
        let written = text.get(..=length).filter(|written| written.ends_with(b"'"))?;
        Some((Literal::new("char", value.to_string().into_bytes(), written), written.len()))
    }

    fn number(text: &'n [u8]) -> Option<(Literal<'n>, usize)> {
        let sign = usize::from(text.starts_with(b"-"));
        text.get(sign).filter(|byte| byte.is_ascii_digit())?;
        let radix = match text[sign..] {
            [b'0', b'x' | b'X', ..] => 16,
            [b'0', b'0'..=b'9', ..] => 8,
            _ => 10,
        };
        let continues = |at: usize| match text[at] {
            b'+' | b'-' => radix != 16 && text[at - 1].eq_ignore_ascii_case(&b'e'),
            byte => byte.is_ascii_alphanumeric() || byte == b'.',
        };
        let length = (sign..text.len()).find(|&at| !continues(at)).unwrap_or(text.len());
        let token = &text[..length];

        if radix != 16 && token.iter().any(|byte| b".eE".contains(byte)) {
            let (type_name, written) = match token {
                [written @ .., b'f' | b'F'] => ("float", written),
                [written @ .., b'l' | b'L'] => ("long double", written),
                [.., b'0'..=b'9' | b'.'] => ("double", token),
                _ => return None,
            };
            return Some((Literal::new(type_name, written, written), length));
        }

        let suffix = token.iter().rev().take_while(|byte| b"uUlL".contains(byte)).count();
        let (written, suffix) = token.split_at(length - suffix);
        let longs = suffix.iter().filter(|byte| byte.eq_ignore_ascii_case(&b'l')).count();
        let type_name = match (longs, suffix.len() > longs) {
            (0, false) => "int",
            (0, true) => "unsigned int",
            (1, false) => "long",
            (1, true) => "unsigned long",
            (_, false) => "long long",
            (_, true) => "unsigned long long",
        };
        let digits = str::from_utf8(&written[sign + if radix == 16 { 2 } else { 0 }..]).ok()?;
        let magnitude = u128::from_str_radix(digits, radix).ok()?;
        if radix == 10 {
            return Some((Literal::new(type_name, written, written), length));
        }
        let value = [&written[..sign], magnitude.to_string().as_bytes()].concat();
        Some((Literal::new(type_name, value, written), length))
    }

    /// Prints `value` with the suffix or the cast that gives it this literal's type.
    pub fn print(&self, value: &[u8], out: &mut Vec<u8>) {
        let parts: &[&[u8]] = match (&self.type_name[..], value) {
            (b"int", _) => &[value],
            (b"unsigned int", _) => &[value, b"u"],
            (b"long", _) => &[value, b"l"],
            (b"unsigned long", _) => &[value, b"ul"],
            (b"long long", _) => &[value, b"ll"],
            (b"unsigned long long", _) => &[value, b"ull"],
            (b"bool", b"0") => &[b"false"],
            (b"bool", b"1") => &[b"true"],
            (name @ (b"float" | b"double" | b"long double"), _) => {
                let (sign, magnitude) = value.split_at(usize::from(value.starts_with(b"-")));
                &[b"(", name, b")", sign, b"[", magnitude, b"]"]
            }
            (name, _) => &[b"(", name, b")", value],
        };
        parts.iter().for_each(|part| out.extend_from_slice(part));
    }
}
