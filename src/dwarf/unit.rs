//! Reads the headers of units (DWARF 5, section 7.5.1). Each gives the unit's size, and so leads to
//! the next.

use gimli::{DebugInfo, DebugTypeSignature, DebugTypes, DwoId, Encoding, UnitHeader, UnitType};

use super::sections::{Sections, Slice};
use crate::error::{Error, Result, refuse};
use crate::limits::MAX_UNITS;

/// Before more units than this are kept, all are counted. A small file may inflate to gigabytes of
/// them.
pub const MANY_UNITS: usize = 1 << 18;

/// A unit's place in [`Program::units`](super::Program::units), and its number in `.gdb_index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(pub u32);

impl UnitId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Which file's sections hold a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Main,
    Supplement,
    /// A `.dwo` file or a `.dwp` package.
    Split,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    /// A compile, partial or skeleton unit. Before DWARF 5, only its root DIE tells which.
    Compile {
        dwo_id: Option<DwoId>,
    },
    Type {
        signature: DebugTypeSignature,
        type_offset: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub origin: Origin,
    pub in_debug_types: bool,
    pub offset: u64,
    /// With the header and its length field.
    pub size: u32,
    pub header_size: u32,
    pub encoding: Encoding,
    pub abbrev_offset: u64,
    pub kind: UnitKind,
}

impl Unit {
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.size)
    }

    pub fn is_type(&self) -> bool {
        matches!(self.kind, UnitKind::Type { .. })
    }

    pub fn section_name(&self) -> &'static str {
        section_name(self.in_debug_types)
    }

    /// The unit's bytes, from its header on.
    pub fn bytes<'d>(&self, sections: &Sections<'d>) -> &'d [u8] {
        let section = if self.in_debug_types { sections.types } else { sections.info };
        &section[self.offset as usize..self.end() as usize]
    }
}

fn section_name(in_debug_types: bool) -> &'static str {
    if in_debug_types { ".debug_types" } else { ".debug_info" }
}

/// The units of `.debug_info`, then those of `.debug_types`.
pub fn list(sections: &Sections<'_>, origin: Origin) -> Result<Vec<Unit>> {
    let info = DebugInfo::new(sections.info, sections.endian).units();
    let types = DebugTypes::new(sections.types, sections.endian).units();
    let (mut units, all) = (Vec::new(), info.clone().chain(types.clone()));
    let mut add = |headers: &mut dyn Iterator<Item = _>, in_debug_types| {
        let mut offset = 0;
        for header in headers {
            let unit = Result::map_err(convert(header, origin, in_debug_types, offset), |error| {
                sections.locate(error, section_name(in_debug_types), offset)
            })?;
            offset = unit.end();
            units.push(unit);
            if units.len() == MANY_UNITS
                && all.clone().map_while(|h| h.ok()).nth(MAX_UNITS).is_some()
            {
                refuse!("there are more units than the limit of {MAX_UNITS}");
            }
        }
        Ok::<(), Error>(())
    };
    add(&mut { info }, false)?;
    add(&mut { types }, true)?;
    Ok(units)
}

fn convert(
    header: gimli::Result<UnitHeader<Slice<'_>>>,
    origin: Origin,
    in_debug_types: bool,
    offset: u64,
) -> Result<Unit> {
    let header = header?;
    let Ok(size) = u32::try_from(header.length_including_self()) else {
        refuse!("the unit is larger than the limit of 4 GiB");
    };
    let kind = match header.type_() {
        UnitType::Compilation | UnitType::Partial => UnitKind::Compile { dwo_id: None },
        UnitType::Skeleton(id) | UnitType::SplitCompilation(id) => {
            UnitKind::Compile { dwo_id: Some(id) }
        }
        UnitType::Type { type_signature, type_offset }
        | UnitType::SplitType { type_signature, type_offset } => {
            if !(header.header_size()..size as usize).contains(&type_offset.0) {
                refuse!("the type unit's type lies outside it");
            }
            UnitKind::Type { signature: type_signature, type_offset: type_offset.0 as u64 }
        }
    };
    Ok(Unit {
        origin,
        in_debug_types,
        offset,
        size,
        header_size: header.header_size() as u32,
        encoding: header.encoding(),
        abbrev_offset: header.debug_abbrev_offset().0 as u64,
        kind,
    })
}
