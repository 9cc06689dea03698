//! The words that gdb does not take for identifiers.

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

const KEYWORDS: &[(&[u8], Keyword)] = &[
    (b"const", Keyword::Const),
    (b"volatile", Keyword::Volatile),
    (b"restrict", Keyword::Restrict),
    (b"signed", Keyword::Signed),
    (b"unsigned", Keyword::Unsigned),
    (b"char", Keyword::Char),
    (b"short", Keyword::Short),
    (b"int", Keyword::Int),
    (b"long", Keyword::Long),
    (b"double", Keyword::Double),
    (b"void", Keyword::Builtin),
    (b"bool", Keyword::Builtin),
    (b"float", Keyword::Builtin),
    (b"wchar_t", Keyword::Builtin),
    (b"true", Keyword::Boolean),
    (b"false", Keyword::Boolean),
    (b"operator", Keyword::Operator),
    (b"struct", Keyword::Other),
    (b"class", Keyword::Other),
    (b"union", Keyword::Other),
    (b"enum", Keyword::Other),
    (b"template", Keyword::Other),
    (b"new", Keyword::Other),
    (b"delete", Keyword::Other),
    (b"sizeof", Keyword::Other),
    (b"static_cast", Keyword::Other),
    (b"dynamic_cast", Keyword::Other),
    (b"reinterpret_cast", Keyword::Other),
];

const SLOTS: usize = 128;

/// Each keyword in its [`slot`]. A `match` would jump by the word's length, and mispredict that.
static BY_SLOT: [(&[u8], Keyword); SLOTS] = {
    let (mut slots, mut at) = ([(&[] as &[u8], Keyword::Other); SLOTS], 0);
    while at < KEYWORDS.len() {
        let place = &mut slots[slot(KEYWORDS[at].0)];
        assert!(place.0.is_empty(), "two keywords share a slot, so the weights must change");
        *place = KEYWORDS[at];
        at += 1;
    }
    slots
};

#[inline]
const fn slot(word: &[u8]) -> usize {
    let (first, middle, last) = (word[0], word[word.len() / 2], word[word.len() - 1]);
    (5 * first as usize + middle as usize + 2 * last as usize + word.len()) % SLOTS
}

impl Keyword {
    /// `word` must not be empty.
    #[inline]
    pub fn of(word: &[u8]) -> Option<Keyword> {
        let (text, keyword) = BY_SLOT[slot(word)];
        (text == word).then_some(keyword)
    }
}
