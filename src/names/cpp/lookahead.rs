//! Looks past a list of template arguments, where what follows it decides on a rule.
//!
//! It must end a list just where the parser will. One that ran on would choose the wrong rule, take
//! quadratic time, and make a remembered list depend on what follows it.

use super::lexer::{Lexer, Word, ends_with_word};
use super::literal::Literal;

impl Lexer<'_> {
    /// Whether a class's name and `::*` come next.
    pub fn at_member_pointer(&self) -> bool {
        let mut ahead = self.clone();
        ahead.eat("::");
        while let Some(Word { text, keyword: None }) = ahead.word() {
            ahead.skip_component(text);
            if !ahead.eat("::") {
                break;
            }
            if ahead.at("*") {
                return true;
            }
        }
        false
    }

    /// Whether a scope and `::` come next.
    pub fn at_scope(&self) -> bool {
        let Some(Word { text, keyword: None }) = self.word() else { return false };
        let mut ahead = self.clone();
        ahead.skip_component(text);
        ahead.at("::")
    }

    /// Whether the `(` that comes next groups a declarator, and does not start parameters.
    pub fn at_grouping(&self) -> bool {
        let mut ahead = self.clone();
        ahead.eat("(");
        ahead.at("*") || ahead.at("&") || ahead.at_member_pointer()
    }

    /// Gets over the `word` that comes next, and its template arguments.
    fn skip_component(&mut self, word: &[u8]) {
        self.advance(word.len());
        let mut depth = usize::from(self.eat("<"));
        while depth != 0 {
            let Some(at) = memchr::memchr3(b'<', b'>', b'\'', self.rest()) else {
                return self.advance(self.rest().len());
            };
            if let Some(length) = operator_around(self.rest(), at) {
                self.advance(length);
                continue;
            }
            self.advance(at);
            if self.eat("<") {
                depth += 1;
            } else if self.eat(">") {
                depth -= 1;
            } else if Literal::read(self).is_none() {
                self.advance(1);
            }
        }
    }
}

/// If the byte `at` this place is part of an operator's symbol, where that ends.
fn operator_around(text: &[u8], at: usize) -> Option<usize> {
    let start = at - usize::from(text[..at].ends_with(b"-"));
    ends_with_word(text[..start].trim_ascii_end(), "operator").then_some(())?;
    Some(start + Lexer::new(&text[start..]).operator_symbol()?.len()).filter(|&end| end > at)
}
