//! Gathers what is known of one DIE, following its references as far as gdb does.

use gimli::{DebugTypeSignature, DwTag};

use super::attrs::{Attrs, Slot, Value};
use super::entry::DieRef;
use super::form::Class;
use super::reader::Reader;
use super::strings::Str;
use super::units::Units;
use crate::dwarf::{Origin, text_digest};
use crate::error::{Result, refuse};
use crate::limits::MAX_REFERENCES;

/// The first of each fact along a chain of references.
#[derive(Default)]
pub struct Description<'a> {
    pub name: Option<Str<'a>>,
    pub linkage_name: Option<Str<'a>>,
    pub external: bool,
    pub is_main: bool,
    /// The digest of the declaring file's name, or zero.
    pub file: u64,
    pub line: u64,
    /// The size or the value: a constant as it is, as a mold reads it, and a digest of anything else.
    pub measure: u64,
}

/// The DIE at the start of a chain.
pub struct Subject<'a, 's> {
    pub reader: &'a Reader<'a>,
    pub offset: u32,
    pub tag: DwTag,
    pub attrs: &'s Attrs,
    /// Whether to find the file, the line and the measure.
    pub wants_definition: bool,
    /// Whether it stands outside every scope, in a language where it may belong to one.
    pub wants_parent: bool,
}

/// Describes `subject`, and adds to `origins` the DIEs whose scope it may belong to.
#[inline(always)]
pub fn describe<'a>(
    units: &'a Units<'_>,
    subject: &Subject<'a, '_>,
    origins: &mut Vec<DieRef>,
) -> Result<Description<'a>> {
    let mut description = Description::default();
    description.absorb(units, subject.reader, subject.attrs, subject.wants_definition)?;
    if let Some(reference) = description.next(subject.tag, subject.attrs, subject.wants_parent) {
        description.follow(units, subject, reference, origins)?;
    }
    Ok(description)
}

impl<'a> Description<'a> {
    #[inline(always)]
    fn absorb(
        &mut self,
        units: &Units<'_>,
        reader: &'a Reader<'a>,
        attrs: &Attrs,
        wants_definition: bool,
    ) -> Result<()> {
        if self.name.is_none() {
            self.name = reader.name(attrs, Slot::Name)?;
        }
        if self.linkage_name.is_none() {
            self.linkage_name = reader.name(attrs, Slot::LinkageName)?;
        }
        self.external |= attrs.flag(Slot::External);
        self.is_main |= attrs.flag(Slot::MainSubprogram)
            || attrs.number(Slot::CallingConvention) == Some(gimli::DW_CC_program.0.into());
        if !wants_definition {
            return Ok(());
        }
        if self.file == 0
            && let Some(number) = attrs.number(Slot::DeclFile)
        {
            self.file = units.file(reader, number)?;
        }
        if self.line == 0 {
            self.line = attrs.number(Slot::DeclLine).unwrap_or(0);
        }
        if self.measure == 0
            && let Some(value) = attrs.get(Slot::ConstValue).or(attrs.get(Slot::ByteSize))
        {
            self.measure =
                if value.class == Class::Constant { value.raw } else { digest(reader, value)? };
        }
        Ok(())
    }

    /// The reference to follow from a DIE, if it has one and something is still missing.
    #[inline(always)]
    fn next(&self, tag: DwTag, attrs: &Attrs, wants_parent: bool) -> Option<(Slot, Value)> {
        if let Some(origin) = attrs.get(Slot::Origin) {
            let is_linked = matches!(
                tag,
                gimli::DW_TAG_subprogram
                    | gimli::DW_TAG_inlined_subroutine
                    | gimli::DW_TAG_variable
            );
            let lacks =
                self.name.is_none() || is_linked && self.linkage_name.is_none() || wants_parent;
            return lacks.then_some((Slot::Origin, origin));
        }
        attrs
            .get(Slot::Signature)
            .filter(|_| self.name.is_none())
            .map(|value| (Slot::Signature, value))
    }

    #[inline(never)]
    fn follow(
        &mut self,
        units: &'a Units<'_>,
        subject: &Subject<'a, '_>,
        mut reference: (Slot, Value),
        origins: &mut Vec<DieRef>,
    ) -> Result<()> {
        let mut reader = subject.reader;
        let mut die = DieRef { unit: reader.id, offset: subject.offset };
        let mut wants_parent = subject.wants_parent;
        let mut attrs = Attrs::new();
        for _ in 0..MAX_REFERENCES {
            if reference.1.class == Class::Signature && reader.unit.origin == Origin::Split {
                let signature = DebugTypeSignature(reference.1.raw);
                let name = reader.type_names.and_then(|names| names.get(&signature)?.as_deref());
                self.name = self.name.or(name.map(Str::Bytes));
                return Ok(());
            }
            let target =
                reader.target(reference.1).map_err(|e| reader.locate(e, die.offset as usize))?;
            if target == die {
                return Ok(());
            }
            // A type unit's stub takes only its name from there.
            wants_parent &= reference.0 == Slot::Origin;
            if wants_parent {
                origins.push(target);
            }
            (reader, die) = (units.follow(reader, target.unit)?, target);
            let tag = reader.read_at(die.offset, &mut attrs)?.tag;
            self.absorb(units, reader, &attrs, subject.wants_definition)
                .map_err(|error| reader.locate(error, die.offset as usize))?;
            match self.next(tag, &attrs, wants_parent) {
                Some(next) => reference = next,
                None => return Ok(()),
            }
        }
        refuse!("references form a cycle, or a chain longer than the limit of {MAX_REFERENCES}")
    }
}

#[inline(never)]
fn digest(reader: &Reader<'_>, value: Value) -> Result<u64> {
    if value.class == Class::Block {
        return Ok(text_digest(0, reader.block(value)));
    }
    Ok(match reader.string(value)? {
        Some(string) => text_digest(0, reader.text(string)?),
        None => value.raw,
    })
}
