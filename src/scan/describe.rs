//! Reads the attributes that an entry is made of.
//!
//! A DIE need not have them itself. A method's definition refers to its declaration for its name
//! and scope, and an inlined copy to an abstract instance, which may refer to a declaration in
//! turn. We follow such a chain as far as gdb does, and take the first value of each attribute.
//!
//! To read one more attribute, add a field to [`Description`] and a line to
//! [`Description::absorb`]. The compiler then asks whether it belongs in [`Description::digest`].

#![allow(non_upper_case_globals)]

use std::hash::BuildHasher;
use std::hint::select_unpredictable;
use std::ops::Range;

use foldhash::quality::FixedState;
use gimli::DebugTypeSignature;
use gimli::constants::*;

use super::classify::{Die, Reader, Units};
use crate::die::{Class, DieRef, ORIGIN, Str, Value};
use crate::dwarf::{Origin, text_digest};
use crate::error::Result;

#[derive(Clone, Copy, Default)]
pub struct Description<'a> {
    pub name: Option<Str<'a>>,
    pub linkage_name: Option<Str<'a>>,
    pub is_external: bool,
    pub is_main: bool,
    /// A digest of the declaring file's name, or zero.
    pub file: u64,
    pub line: u64,
    /// A constant's value or a type's size. If that is no number, a digest of it.
    pub size_or_value: u64,
}

/// Describes a DIE. The file, the line and the size are read only if it `wants_definition`.
///
/// With `origins`, the whole chain is followed, and its DIEs are added there: the first of them
/// that lies within a scope gives this DIE its scope.
#[inline(always)]
pub fn describe<'a>(
    units: &'a Units<'_>,
    reader: &'a Reader<'a>,
    die: &Die<'a>,
    wants_definition: bool,
    mut origins: Option<&mut Vec<DieRef>>,
) -> Result<Description<'a>> {
    let mut about = Description::of(units, reader, die, wants_definition)?;
    let Some(mut reference) = about.next_reference(reader, die, origins.is_some()) else {
        return Ok(about);
    };
    units.follow(
        reader,
        die.offset,
        reference,
        #[inline(always)]
        |reader, die| {
            // A stub for a type unit takes only its name from there.
            origins.take_if(|_| reference.class == Class::Signature);
            if let Some(origins) = &mut origins {
                origins.push(DieRef { unit: reader.id, offset: die.offset });
            }
            about.absorb(units, reader, die, wants_definition)?;
            Ok(about
                .next_reference(reader, die, origins.is_some())
                .inspect(|&next| reference = next))
        },
    )?;
    Ok(about)
}

impl<'a> Description<'a> {
    /// What the DIE itself says.
    #[inline(always)]
    pub fn of(
        units: &Units<'_>,
        reader: &'a Reader<'a>,
        die: &Die<'a>,
        wants_definition: bool,
    ) -> Result<Self> {
        let mut about = Description::default();
        about.absorb(units, reader, die, wants_definition).map(|()| about)
    }

    /// A digest of all that tells this definition from another of the same name.
    #[inline(always)]
    pub fn digest(self, surroundings: u64) -> u64 {
        let Description {
            file,
            line,
            size_or_value,
            name: _,
            linkage_name: _,
            is_external: _,
            is_main: _,
        } = self;
        FixedState::default().hash_one((file, line, size_or_value, surroundings))
    }

    /// Adds to that `digest` where a function or a variable lies. The linkage name counts too,
    /// since a linker may fold two overloads into one and gdb must still find both.
    #[inline]
    pub fn digest_at(self, range: Range<u64>, digest: u64) -> u64 {
        FixedState::default().hash_one((digest, range, self.linkage_name))
    }

    /// Takes from the DIE whatever is still missing.
    #[inline(always)]
    fn absorb(
        &mut self,
        units: &Units<'_>,
        reader: &'a Reader<'a>,
        die: &Die<'a>,
        wants_definition: bool,
    ) -> Result<()> {
        if let (None, Some(name)) = (self.name, die.get(DW_AT_name)) {
            self.name = reader.string(name)?;
        }
        if let (None, Some(name)) = (self.linkage_name, die.get(DW_AT_linkage_name)) {
            self.linkage_name = reader.string(name)?;
        }
        self.is_external |= die.flag(DW_AT_external);
        if die.abbrev.class.may_be_main {
            self.is_main |= die.flag(DW_AT_main_subprogram)
                || die.number(DW_AT_calling_convention) == u64::from(DW_CC_program.0);
        }
        if !wants_definition {
            return Ok(());
        }
        if self.file == 0 && die.has(DW_AT_decl_file) {
            self.file = units.file(reader, die.number(DW_AT_decl_file))?;
        }
        if self.line == 0 {
            self.line = die.number(DW_AT_decl_line);
        }
        if self.size_or_value == 0 {
            let (value, size) =
                (die.value_or_zero(DW_AT_const_value), die.value_or_zero(DW_AT_byte_size));
            let value = select_unpredictable(die.has(DW_AT_const_value), value, size);
            self.size_or_value = number_or_digest(reader, value)?;
        }
        Ok(())
    }

    /// The reference to follow from a DIE, if it has one and something is still missing.
    #[inline(always)]
    fn next_reference(
        &mut self,
        reader: &'a Reader<'a>,
        die: &Die<'a>,
        wants_scope: bool,
    ) -> Option<Value> {
        let reference = if let Some(origin) = die.get(ORIGIN) {
            let may_be_linked = matches!(
                die.abbrev.tag,
                DW_TAG_subprogram | DW_TAG_inlined_subroutine | DW_TAG_variable
            );
            let lacks_a_name = self.name.is_none() || may_be_linked && self.linkage_name.is_none();
            (lacks_a_name || wants_scope).then_some(origin)?
        } else if self.name.is_none() {
            die.get(DW_AT_signature)?
        } else {
            return None;
        };
        // A split type unit cannot be opened from here, but its type's name has been read ahead.
        if reference.class == Class::Signature && reader.unit.origin == Origin::Split {
            let name = reader.type_names?.get(&DebugTypeSignature(reference.raw))?.as_deref();
            self.name = self.name.or(name.map(Str::Bytes));
            return None;
        }
        Some(reference)
    }
}

#[inline(always)]
pub fn number_or_digest(reader: &Reader<'_>, value: Value) -> Result<u64> {
    if value.class == Class::Constant { Ok(value.raw) } else { digest(reader, value) }
}

#[cold]
fn digest(reader: &Reader<'_>, value: Value) -> Result<u64> {
    if value.class == Class::Block {
        return Ok(text_digest(0, reader.block(value)));
    }
    Ok(match reader.string(value)? {
        Some(string) => text_digest(0, reader.text(string)?),
        None => value.raw,
    })
}
