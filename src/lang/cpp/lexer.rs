//! Reads a C++ name piece by piece, passing over the spaces between pieces.

use super::ANONYMOUS_NAMESPACE;

/// The words that gdb does not take for identifiers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    Const,
    Volatile,
    Restrict,
    Signed,
    Unsigned,
    Char,
    Short,
    Int,
    Long,
    Double,
    /// Any other built-in type.
    Builtin,
    Boolean,
    Operator,
    /// A word that has no place in a type's name.
    Other,
}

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

const IN_WORD: [bool; 256] = {
    let mut table = [true; 256];
    let mut byte = 0u8;
    while byte < 0x80 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

pub fn is_identifier(name: &[u8]) -> bool {
    name.iter().all(|&byte| IN_WORD[usize::from(byte)])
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
    #[inline(always)]
    pub fn word(&self) -> Option<Word<'n>> {
        let length = match self.rest.first()? {
            b'(' if self.rest.starts_with(ANONYMOUS_NAMESPACE) => ANONYMOUS_NAMESPACE.len(),
            b'0'..=b'9' => return None,
            _ => self.rest.iter().take_while(|&&byte| IN_WORD[usize::from(byte)]).count(),
        };
        let text = &self.rest[..length];
        (length != 0).then(|| Word { text, keyword: keyword(text) })
    }

    pub fn keyword(&self) -> Option<Keyword> {
        self.word()?.keyword
    }

    /// Whether a class's name and `::*` come next.
    pub fn at_member_pointer(&self) -> bool {
        let mut ahead = self.clone();
        ahead.eat("::");
        while let Some(Word { text, keyword: None }) = ahead.word() {
            ahead.advance(text.len());
            if ahead.at("<") {
                ahead.skip_template_arguments();
            }
            if !ahead.eat("::") {
                break;
            }
            if ahead.at("*") {
                return true;
            }
        }
        false
    }

    pub fn skip_template_arguments(&mut self) {
        let mut depth = 0usize;
        let close = memchr::memchr2_iter(b'<', b'>', self.rest).find(|&at| {
            depth = if self.rest[at] == b'<' { depth + 1 } else { depth - 1 };
            depth == 0
        });
        self.advance(close.map_or(self.rest.len(), |at| at + 1));
    }
}

#[inline]
fn keyword(word: &[u8]) -> Option<Keyword> {
    Some(match word {
        b"const" => Keyword::Const,
        b"volatile" => Keyword::Volatile,
        b"restrict" => Keyword::Restrict,
        b"signed" => Keyword::Signed,
        b"unsigned" => Keyword::Unsigned,
        b"char" => Keyword::Char,
        b"short" => Keyword::Short,
        b"int" => Keyword::Int,
        b"long" => Keyword::Long,
        b"double" => Keyword::Double,
        b"void" | b"bool" | b"float" | b"wchar_t" => Keyword::Builtin,
        b"true" | b"false" => Keyword::Boolean,
        b"operator" => Keyword::Operator,
        b"struct" | b"class" | b"union" | b"enum" | b"template" | b"new" | b"delete"
        | b"sizeof" | b"static_cast" | b"dynamic_cast" | b"reinterpret_cast" => Keyword::Other,
        _ => return None,
    })
}
