//! Gets over DIEs and their children the long way, where the hops have stopped.

use super::abbrev::Abbrev;
use super::attrs::Value;
use super::cursor::{Cursor, truncated};
use super::form::Class;
use super::hop::{Level, Traits};
use super::reader::Reader;
use crate::error::{Error, Result};

impl<'d> Reader<'d> {
    /// Gets over a DIE whose code has been read. Returns whether its children come next.
    #[inline(always)]
    pub fn skip_die(&self, abbrev: &Abbrev, cursor: &mut Cursor<'d>) -> Result<bool> {
        abbrev.skip(cursor)?;
        if abbrev.sibling_width == 0 {
            return Ok(abbrev.has_children);
        }
        let sibling = cursor.fixed(abbrev.sibling_width)?;
        cursor.at = self.check_sibling(sibling, cursor.at)?;
        Ok(false)
    }

    /// Gets over the children that start at `at`, and returns where they end.
    pub fn skip_children(&self, at: usize) -> Result<usize> {
        let mut cursor = self.cursor(at);
        let mut level = Level::FIRST;
        loop {
            self.abbrevs.hops.over_all(&mut cursor, &mut level, Traits::LINKED);
            // Some producers leave out the null entries at a unit's end.
            if level.depth == 0 || cursor.at >= self.data.len() {
                return Ok(cursor.at);
            }
            let die = cursor.at;
            let mut step = || {
                match cursor.uleb128()? {
                    0 => level.step(-1, false),
                    code => {
                        let abbrev = self.abbrevs.get(code)?;
                        level.step(self.skip_die(abbrev, &mut cursor)?.into(), false);
                    }
                }
                if cursor.at > self.data.len() { Err(truncated()) } else { Ok(()) }
            };
            step().map_err(|error| self.locate(error, die))?;
        }
    }

    /// As [`Reader::skip_children`], for a DIE that has been read and may have a sibling link.
    #[inline]
    pub fn skip_children_of(&self, sibling: Option<Value>, at: usize) -> Result<usize> {
        match sibling {
            Some(Value { class: Class::UnitReference, raw }) => self.check_sibling(raw, at),
            _ => self.skip_children(at),
        }
    }

    #[inline(always)]
    fn check_sibling(&self, sibling: u64, at: usize) -> Result<usize> {
        if sibling < at as u64 || sibling > self.data.len() as u64 {
            return Err(bad_sibling(sibling < at as u64));
        }
        Ok(sibling as usize)
    }
}

#[cold]
fn bad_sibling(backward: bool) -> Error {
    let fault = if backward { "does not point forward" } else { "points past the unit's end" };
    Error::refused(format_args!("a sibling link {fault}"))
}
