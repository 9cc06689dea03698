//! Parses one component of a C++ name, and prints it as gdb would while it goes.
//!
//! This is gdb's subset of C++, not the language: where gdb gives up, so must we. Each rule
//! returns `None` then. No rule backtracks, and every cycle of rules passes through
//! [`Parser::nested`], which bounds the stack.

use super::Features;
use super::keyword::Keyword;
use super::lexer::{Lexer, Word};
use super::literal::Literal;
use super::memo::Memo;

/// Deeper names stay as written.
const MAX_DEPTH: u32 = 512;

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    struct Qualifiers: u8 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
    }
}

#[derive(Clone, Copy)]
pub enum Literals {
    Normalized,
    Copied,
}

/// How a qualified name ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Identifier,
    Template,
    Operator,
    Conversion,
    Destructor,
    /// `::*`
    MemberPointer,
}

impl Ending {
    /// Whether gdb supplies `()` after such a name, if it has no parameters.
    fn implies_parameters(self) -> bool {
        matches!(self, Ending::Operator | Ending::Destructor)
    }
}

/// Whether a declarator may hold a name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    Allowed,
    Abstract,
}

enum Operand<'n> {
    /// Not printed yet, because a cast may still change its type.
    Literal(Literal<'n>),
    Printed,
}

/// A `memo` serves one kind of `literals`.
pub fn reprint<'n>(
    name: &'n [u8],
    literals: Literals,
    memo: &mut Memo<'n>,
) -> Option<(Vec<u8>, Features)> {
    let mut out = std::mem::take(&mut memo.spare);
    out.reserve(name.len() + 32);
    let mut parser = Parser {
        lexer: Lexer::new(name),
        out,
        features: Features::empty(),
        literals,
        depth: 0,
        deepest: 0,
        memo,
    };
    parser.item(false)?;
    // gdb means to take back the `()` that it supplied, but takes any that ends the name.
    if parser.features.contains(Features::IMPLIED_PARAMETERS) && parser.out.ends_with(b"()") {
        parser.out.truncate(parser.out.len() - 2);
    }
    parser.lexer.rest().is_empty().then_some((parser.out, parser.features))
}

struct Parser<'n, 'm> {
    lexer: Lexer<'n>,
    out: Vec<u8>,
    features: Features,
    literals: Literals,
    depth: u32,
    /// The greatest depth within the list of template arguments that is being parsed.
    deepest: u32,
    memo: &'m mut Memo<'n>,
}

impl<'n> Parser<'n, '_> {
    /// A whole component or a template argument: a type, a name, a type and a name, or a
    /// function, in whose scope another item may follow.
    fn item(&mut self, is_argument: bool) -> Option<()> {
        let new_if_argument = if is_argument { Features::NEW_IN_15 } else { Features::empty() };
        loop {
            let start = self.out.len();
            let (ending, qualifiers) = self.base_type()?;
            let is_type = matches!(ending, Ending::Identifier | Ending::Template);
            if is_type && qualifiers.is_empty() && matches!(self.lexer.rest(), [b',' | b'>', ..]) {
                return Some(());
            } else if self.lexer.at("(")
                && !(is_type && self.lexer.at_grouping())
                && self.lexer.word().is_none()
            {
                if let Some(last) = qualifiers.iter().last() {
                    // gdb loses the name of `const B(long)`, and looks for ` ( const)(long)`.
                    self.out.truncate(start);
                    self.print(if self.out.ends_with(b" ") { "(" } else { " (" });
                    self.print_qualifiers(last);
                    self.print(")");
                }
            } else if is_type {
                self.print_qualifiers(qualifiers);
                self.pointers(false)?;
                if matches!(self.lexer.rest(), [] | [b',' | b'>', ..]) {
                    return Some(());
                } else if self.lexer.word().is_none() {
                    return self.declarator(false, Naming::Allowed);
                }
                self.declared_name(" ")?;
                self.features |= new_if_argument;
                if !self.lexer.at("(") {
                    return Some(());
                }
            } else {
                if ending.implies_parameters() {
                    self.features |= Features::IMPLIED_PARAMETERS;
                    self.print("()");
                }
                self.features |= new_if_argument;
                return (ending != Ending::MemberPointer).then_some(());
            }
            self.features |= new_if_argument;
            self.parameters()?;
            if !self.copy("::") {
                return Some(());
            }
        }
    }

    /// A type where nothing else may stand: a parameter or a cast.
    fn type_id(&mut self) -> Option<()> {
        let (Ending::Identifier | Ending::Template, qualifiers) = self.base_type()? else {
            return None;
        };
        self.print_qualifiers(qualifiers);
        self.declarator(false, Naming::Abstract)
    }

    /// Prints a built-in type or a name, and returns the qualifiers on both sides of it.
    #[inline]
    fn base_type(&mut self) -> Option<(Ending, Qualifiers)> {
        let before = self.qualifiers();
        let ending = match self.lexer.word() {
            None => self.name()?,
            word @ Some(Word { keyword: None | Some(Keyword::Operator), .. }) => {
                self.name_from(word)?
            }
            Some(Word { text, keyword: Some(Keyword::Builtin | Keyword::Double) }) => {
                self.copy_word(text);
                Ending::Identifier
            }
            Some(_) => self.integer_type().map(|()| Ending::Identifier)?,
        };
        Some((ending, before | self.qualifiers()))
    }

    fn integer_type(&mut self) -> Option<()> {
        let [mut signed, mut unsigned, mut char, mut short, mut int, mut long, mut double] =
            [0u32; 7];
        while let Some(word) = self.lexer.word() {
            *match word.keyword {
                Some(Keyword::Signed) => &mut signed,
                Some(Keyword::Unsigned) => &mut unsigned,
                Some(Keyword::Char) => &mut char,
                Some(Keyword::Short) => &mut short,
                Some(Keyword::Int) => &mut int,
                Some(Keyword::Long) => &mut long,
                Some(Keyword::Double) => &mut double,
                _ => break,
            } += 1;
            self.lexer.advance(word.text.len());
        }
        let name = match (char, short, long, double) {
            (1, 0, 0, 0) if int == 0 && signed != 0 => "signed char",
            (1, 0, 0, 0) if int == 0 => "char",
            (0, 1, 0, 0) => "short",
            (0, 0, 0, 0) if signed + unsigned + int != 0 => "int",
            (0, 0, 1, 0) => "long",
            (0, 0, 2, 0) => "long long",
            (0, 0, 1, 1) if signed + unsigned + int == 0 => "long double",
            _ => return None,
        };
        if unsigned != 0 {
            self.print("unsigned ");
        }
        self.print(name);
        (signed == 0 || unsigned == 0).then_some(())
    }

    #[inline]
    fn qualifiers(&mut self) -> Qualifiers {
        let mut qualifiers = Qualifiers::empty();
        while let [b'c', b'o', ..] | [b'v', b'o', ..] | [b'r', b'e', ..] = self.lexer.rest()
            && let Some(word) = self.lexer.word()
        {
            qualifiers |= match word.keyword {
                Some(Keyword::Const) => Qualifiers::CONST,
                Some(Keyword::Volatile) => Qualifiers::VOLATILE,
                Some(Keyword::Restrict) => Qualifiers::RESTRICT,
                _ => break,
            };
            self.lexer.advance(word.text.len());
        }
        qualifiers
    }

    fn print_qualifiers(&mut self, qualifiers: Qualifiers) {
        for qualifier in qualifiers {
            self.print(match qualifier {
                q if q.contains(Qualifiers::CONST) => " const",
                q if q.contains(Qualifiers::VOLATILE) => " volatile",
                _ => " restrict",
            });
        }
    }

    /// A name with its scopes and template arguments.
    fn name(&mut self) -> Option<Ending> {
        self.lexer.eat("::");
        self.name_from(self.lexer.word())
    }

    /// The same, given the word that comes next.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn name_from(&mut self, mut word: Option<Word<'n>>) -> Option<Ending> {
        loop {
            let mut ending = Ending::Identifier;
            match word {
                Some(Word { text, keyword: None }) => self.copy_word(text),
                Some(Word { keyword: Some(Keyword::Operator), .. }) => return self.operator(),
                None if self.copy("~") => {
                    self.copy_word(self.lexer.word().filter(|word| word.keyword.is_none())?.text);
                    return Some(Ending::Destructor);
                }
                _ => return None,
            }
            if self.lexer.at("<") {
                self.template_arguments()?;
                ending = Ending::Template;
            }
            if !self.copy("::") {
                return Some(ending);
            }
            if self.copy("*") {
                return Some(Ending::MemberPointer);
            }
            word = self.lexer.word();
        }
    }

    #[inline(never)]
    fn operator(&mut self) -> Option<Ending> {
        self.copy("operator");
        match self.lexer.word() {
            Some(Word { text: text @ (b"new" | b"delete"), .. }) => {
                self.print(" ");
                self.copy_word(text);
                if self.copy("[") {
                    self.expect("]")?;
                }
            }
            Some(_) => return self.nested(Parser::conversion),
            None if self.copy("(") => self.expect(")")?,
            None if self.copy("[") => self.expect("]")?,
            None => self.expect(self.lexer.operator_symbol()?)?,
        }
        if self.lexer.at("<") {
            if self.out.ends_with(b"<") {
                self.print(" ");
            }
            self.template_arguments()?;
        }
        Some(Ending::Operator)
    }

    /// The type after `operator`.
    fn conversion(&mut self) -> Option<Ending> {
        self.print(" ");
        let (_, qualifiers) = self.base_type()?;
        self.print_qualifiers(qualifiers);
        self.pointers(false)?;
        if self.lexer.at("(") && self.lexer.at_grouping() {
            self.declarator(false, Naming::Abstract)?;
        }
        Some(Ending::Conversion)
    }

    #[inline(never)]
    fn template_arguments(&mut self) -> Option<()> {
        let (text, start) = (self.lexer.rest(), self.out.len());
        // What follows a list matters only if it makes `>>`.
        let stands_alone = |length: usize| text.get(length) != Some(&b'>');
        if let Some((list, printed)) = self.memo.find(text)
            && stands_alone(list.written.len())
            && self.depth + list.height <= MAX_DEPTH
        {
            self.out.extend_from_slice(printed);
            self.features |= list.features;
            self.deepest = self.deepest.max(self.depth + list.height);
            self.lexer.advance(list.written.len());
            return Some(());
        }
        let features = std::mem::replace(&mut self.features, Features::empty());
        let deepest = std::mem::replace(&mut self.deepest, self.depth);
        self.new_template_arguments()?;
        let written = text[..text.len() - self.lexer.rest().len()].trim_ascii_end();
        if stands_alone(written.len()) {
            self.memo.add(written, &self.out[start..], self.features, self.deepest - self.depth);
        }
        self.features |= features;
        self.deepest = self.deepest.max(deepest);
        Some(())
    }

    #[inline]
    fn new_template_arguments(&mut self) -> Option<()> {
        self.copy("<");
        loop {
            self.nested(Parser::template_argument)?;
            if !self.lexer.eat(",") {
                break;
            }
            self.print(", ");
        }
        if self.lexer.at(">>") {
            self.features |= Features::JOINED_BRACKETS;
        }
        if self.out.ends_with(b">") {
            self.print(" ");
        }
        self.expect(">")
    }

    fn template_argument(&mut self) -> Option<()> {
        match self.lexer.rest() {
            [b'&', ..] => self.address(),
            [b'(', ..] if self.lexer.word().is_none() => self.value(),
            [b'0'..=b'9' | b'-' | b'\'', ..] => self.value(),
            [b't' | b'f', ..] if self.lexer.keyword() == Some(Keyword::Boolean) => self.value(),
            _ => self.item(true),
        }
    }

    /// `&x` or `&x[1]`. gdb wraps anything but a plain or qualified name in parentheses, and drops
    /// a qualified function's parameters.
    fn address(&mut self) -> Option<()> {
        self.copy("&");
        let start = self.out.len();
        self.lexer.word()?;
        let is_qualified = self.lexer.at_scope();
        let ending = self.name()?;
        let name_end = self.out.len();
        let is_function = self.lexer.at("(");
        if is_function {
            self.parameters()?;
        } else if self.lexer.at("[") {
            self.subscripts()?;
        }
        let is_name = self.out.len() == name_end;
        if is_name && ending.implies_parameters() {
            self.features |= Features::IMPLIED_PARAMETERS;
        }
        if is_qualified && (is_name || is_function && self.out.ends_with(b")")) {
            self.out.truncate(name_end);
        } else if !is_name || ending != Ending::Identifier {
            self.out.insert(start, b'(');
            self.print(if is_name && ending.implies_parameters() { "())" } else { ")" });
        }
        Some(())
    }

    fn value(&mut self) -> Option<()> {
        if let Operand::Literal(literal) = self.operand()? {
            if *literal.value != *literal.written {
                self.features |= Features::NON_DECIMAL_LITERAL;
            }
            let value = match self.literals {
                Literals::Normalized => &literal.value,
                Literals::Copied => literal.written,
            };
            literal.print(value, &mut self.out);
        }
        // Here gdb reads `>>` as a shift.
        (!self.lexer.at(">>")).then_some(())
    }

    /// A literal or an address, within any parentheses and casts. Compilers write no other
    /// expression in a name.
    fn operand(&mut self) -> Option<Operand<'n>> {
        if !self.lexer.eat("(") {
            return Literal::read(&mut self.lexer).map(Operand::Literal);
        }
        let start = self.out.len();
        let operand = if self.lexer.at("&") {
            self.address().map(|()| Operand::Printed)?
        } else if self.lexer.word().is_none_or(|word| word.keyword == Some(Keyword::Boolean)) {
            self.nested(Parser::operand)?
        } else {
            self.print("(");
            self.type_id()?;
            let type_name = self.out[start + 1..].to_vec().into();
            self.expect(")")?;
            self.print("(");
            let Operand::Literal(literal) = self.nested(Parser::operand)? else {
                self.print(")");
                return Some(Operand::Printed);
            };
            self.out.truncate(start);
            return Some(Operand::Literal(Literal { type_name, ..literal }));
        };
        self.lexer.eat(")").then_some(operand)
    }

    /// Pointers, then arrays or a grouping such as the `(*)` of a pointer to a function.
    fn declarator(&mut self, in_grouping: bool, naming: Naming) -> Option<()> {
        self.pointers(in_grouping)?;
        if self.lexer.word().is_some() || self.lexer.at("(") && !self.lexer.at_grouping() {
            return (in_grouping && naming == Naming::Allowed).then(|| self.grouped_name())?;
        } else if self.lexer.at("(") {
            let start = self.out.len();
            let follows_star = in_grouping && self.out.ends_with(b"*");
            self.copy("(");
            let may_touch = follows_star && (self.lexer.at("*") || self.lexer.at("&"));
            self.nested(|parser| parser.declarator(true, naming))?;
            self.expect(")")?;
            if !may_touch || self.lexer.at("[") {
                self.out.insert(start, b' ');
            }
            if self.lexer.at("(") {
                return self.parameters();
            }
            self.lexer.at("[").then_some(())?;
        }
        self.subscripts()
    }

    /// The name within a grouping. gdb takes the parameter of `void (*(B))(int)` for one, too.
    fn grouped_name(&mut self) -> Option<()> {
        self.features |= Features::NEW_IN_15;
        if self.lexer.word().is_none() && self.lexer.eat("(") {
            self.name()?;
            return self.lexer.eat(")").then_some(());
        }
        self.declared_name("")?;
        if self.lexer.at("(") { self.parameters() } else { Some(()) }
    }

    /// A name after a type, and any bounds. gdb takes `__restrict` and `__int128` for such names.
    fn declared_name(&mut self, gap: &str) -> Option<()> {
        let start = self.out.len();
        self.name()?;
        let is_array = self.lexer.at("[");
        self.out.splice(start..start, if is_array { " (" } else { gap }.bytes());
        if is_array {
            self.print(")");
        }
        self.subscripts()
    }

    /// An array's bounds. gdb takes an element's indexes for those too.
    fn subscripts(&mut self) -> Option<()> {
        if self.lexer.at("[") {
            self.print(" ");
        }
        while self.copy("[") {
            if !self.lexer.at("]") {
                self.nested(Parser::value)?;
            }
            self.expect("]")?;
        }
        Some(())
    }

    fn pointers(&mut self, in_grouping: bool) -> Option<()> {
        loop {
            match self.lexer.rest() {
                [] | [b',' | b'>', ..] => return Some(()),
                [b'&', ..] => {
                    self.copy("&");
                    continue;
                }
                [b'*', ..] => self.expect("*")?,
                _ if self.lexer.at_member_pointer() => {
                    if !(in_grouping && self.out.ends_with(b"(")) {
                        self.print(" ");
                    }
                    self.name()?;
                }
                _ => return Some(()),
            }
            let qualifiers = self.qualifiers();
            self.print_qualifiers(qualifiers);
        }
    }

    /// A function's parameters and qualifiers.
    fn parameters(&mut self) -> Option<()> {
        self.copy("(");
        let start = self.out.len();
        if !self.lexer.at(")") {
            self.nested(Parser::type_id)?;
            while self.lexer.eat(",") {
                self.print(", ");
                if self.copy("...") {
                    break;
                }
                self.nested(Parser::type_id)?;
            }
        }
        if self.out[start..] == *b"void" {
            self.out.truncate(start);
        }
        self.expect(")")?;
        let qualifiers = self.qualifiers();
        self.print_qualifiers(qualifiers);
        Some(())
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        (self.depth < MAX_DEPTH).then_some(())?;
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let result = rule(self);
        self.depth -= 1;
        result
    }

    #[inline]
    fn print(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    /// Prints `text` if it comes next.
    #[inline]
    fn copy(&mut self, text: &str) -> bool {
        let found = self.lexer.eat(text);
        if found {
            self.print(text);
        }
        found
    }

    #[inline]
    fn expect(&mut self, text: &str) -> Option<()> {
        self.copy(text).then_some(())
    }

    #[inline]
    fn copy_word(&mut self, word: &[u8]) {
        match self.lexer.rest().first_chunk::<32>() {
            // Too much of a fixed size is copied faster than the right amount.
            Some(more) if word.len() <= more.len() => {
                self.out.extend_from_slice(more);
                self.out.truncate(self.out.len() - more.len() + word.len());
            }
            _ => self.out.extend_from_slice(word),
        }
        self.lexer.advance(word.len());
    }
}
