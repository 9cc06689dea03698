//! The short way to a function's description.
//!
//! Compilers put a function's names, and the reference to its declaration or abstract instance,
//! before any attribute of varying size. So a chain of these is followed without decoding its DIEs.

use super::abbrev::{Abbrev, ShortWay};
use super::attrs::{Slot, Slots, Value};
use super::describe::Description;
use super::entry::DieRef;
use super::field::{Field, fields, window};
use super::form::Class;
use super::reader::Reader;

/// An instance, its abstract instance and its declaration, and one to spare.
const LONGEST_CHAIN: usize = 4;

/// Where a function's DIE has all that is read of it.
#[derive(Default)]
pub struct Head {
    name: Option<(Class, Field)>,
    linkage_name: Option<(Class, Field)>,
    origin: Option<Field>,
    external: Field,
    inline: Field,
}

/// What [`describe`](super::describe::describe) makes of the function at `die`, and its
/// `DW_AT_inline`. Anything unusual or wrong gives `None`, and may leave some `origins` behind.
#[inline(always)]
pub fn describe<'a>(
    reader: &'a Reader<'a>,
    mut die: u32,
    wants_parent: bool,
    origins: &mut Vec<DieRef>,
) -> Option<(Description<'a>, u64)> {
    let (mut about, mut inline) = (Description::default(), None);
    for _ in 0..LONGEST_CHAIN {
        let mut cursor = reader.cursor(die as usize);
        let code = cursor.uleb128().ok()?;
        let ShortWay::Head(head) = &reader.abbrevs.get(code).ok()?.short_way else { return None };
        let window = window(cursor.data, cursor.at as u32)?;
        if let (None, Some((class, field))) = (about.name, head.name) {
            about.name = reader.name_in(Value { class, raw: field.read(window) }).ok()?;
        }
        if let (None, Some((class, field))) = (about.linkage_name, head.linkage_name) {
            let value = Value { class, raw: field.read(window) };
            about.linkage_name = reader.name_in(value).ok()?;
        }
        about.external |= head.external.read(window) != 0;
        let inline = *inline.get_or_insert(head.inline.read(window));

        let lacks = wants_parent || about.name.is_none() || about.linkage_name.is_none();
        let Some(origin) = head.origin.filter(|_| lacks) else { return Some((about, inline)) };
        die = origin.read(window) as u32;
        if die < reader.unit.header_size {
            return None;
        } else if wants_parent {
            origins.push(DieRef { unit: reader.id, offset: die });
        }
    }
    None
}

impl Head {
    pub fn new(abbrev: &Abbrev) -> Option<Head> {
        const UNFIT: Slots =
            Slots::of(&[Slot::Signature, Slot::MainSubprogram, Slot::CallingConvention]);
        if abbrev.present.has_any(UNFIT) {
            return None;
        }
        let mut head = Head::default();
        for (slot, class, field) in fields(abbrev) {
            match slot {
                Slot::Name => head.name = Some((class, field?)),
                Slot::LinkageName => head.linkage_name = Some((class, field?)),
                Slot::Origin if class != Class::UnitReference => return None,
                Slot::Origin => head.origin = Some(field?),
                Slot::External => head.external = field?,
                Slot::Inline => head.inline = field?,
                _ => {}
            }
        }
        Some(head)
    }
}
