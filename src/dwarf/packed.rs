//! A `.debug_info` that stays compressed, and whose units are lent out as they are inflated.
//!
//! A large section then takes no memory of its own, and is read while it is in the cache. But each
//! unit must make sense without the others.

use std::ops::Range;

use gimli::constants::*;
use gimli::{Reader, RunTimeEndian};

use super::sections::Slice;
use super::{Origin, Sections, Unit, UnitId, supplement, unit};
use crate::elf::{Elf, Relay, Stream};
use crate::limits::MAX_UNITS;

/// The least size of units that are ever left packed.
pub const LEAST_PACKED: u64 = 32 << 20;

pub struct Packed<'a> {
    pub(super) file: Elf<'a>,
}

impl<'a> Packed<'a> {
    /// The choice only has a say in the speed.
    pub(super) fn if_worth_it(file: &Elf<'a>) -> Option<Packed<'a>> {
        let stream = file.stream_of(".debug_info")?;
        // The scan cannot start before the strings are inflated, and other threads wait for that.
        let idle = (rayon::current_num_threads() - 1) * file.stored(".debug_str").len();
        let is_worth_it = stream.size as u64 >= LEAST_PACKED
            && stream.bytes.len() / 8 >= idle
            && file.find(".debug_types").is_none()
            && !supplement::is_supplement(file)
            && !seems_to_link_units(&file.contents_of(".debug_abbrev").ok()?);
        is_worth_it.then(|| Packed { file: file.clone() })
    }

    /// Once inflated.
    pub fn size(&self) -> usize {
        self.file.stream_of(".debug_info").map_or(0, |stream| stream.size)
    }

    /// How many workers [`Packed::for_each_unit`] can use.
    pub fn threads(&self) -> usize {
        self.file.stream_of(".debug_info").map_or(0, Stream::threads).max(1)
    }

    /// Lends `work` the bytes of each unit, and returns all units. A worker gets its own in their order.
    pub fn for_each_unit<W: Send>(
        &self,
        workers: &mut [W],
        work: impl Fn(&mut W, UnitId, Unit, &[u8]) -> Option<()> + Sync,
    ) -> Option<Vec<Unit>> {
        let cutter =
            Cutter { endian: self.file.byte_order(), units: Vec::new(), pending: Vec::new() };
        let stream = self.file.stream_of(".debug_info")?;
        let cutter = stream.for_each_piece(workers, cutter, |worker, cut: Cut, piece| {
            let mut places = [&cut.joined, &piece[cut.whole]];
            (cut.first.0..).zip(cut.units).try_for_each(|(id, unit)| {
                let bytes =
                    places.iter_mut().find_map(|place| place.split_off(..unit.size as usize))?;
                work(worker, UnitId(id), unit, bytes)
            })
        })?;
        self.file.stored(".debug_info").set_aside();
        cutter.pending.is_empty().then_some(cutter.units)
    }
}

/// Whether some abbreviation leads the scan to another unit, as after dwz or LTO. Rust's standard
/// library does too, and to learn that from its units, which come last, would double the work.
fn seems_to_link_units(abbrev: &[u8]) -> bool {
    let links = [DW_AT_abstract_origin, DW_AT_specification, DW_AT_import];
    memchr::memchr_iter(DW_FORM_ref_addr.0 as u8, abbrev).any(|at| match abbrev[..at] {
        // After the end of an abbreviation, these bytes are a code and a tag.
        [.., 0, 0, _] | [] => false,
        [.., attribute] => links.contains(&DwAt(attribute.into())),
    })
}

/// Finds the units in pieces that end anywhere.
struct Cutter {
    endian: RunTimeEndian,
    units: Vec<Unit>,
    /// As much of the next unit as the pieces have had.
    pending: Vec<u8>,
}

/// The units that end in one piece.
struct Cut {
    first: UnitId,
    units: Vec<Unit>,
    /// The bytes of the first, if it started in an earlier piece.
    joined: Vec<u8>,
    /// Where the others lie.
    whole: Range<usize>,
}

impl Relay for Cutter {
    type Note = Cut;

    fn pass(&mut self, piece: &[u8]) -> Option<Cut> {
        let (mut rest, mut joined) = (piece, Vec::new());
        while !self.pending.is_empty() && !rest.is_empty() {
            let missing = self.unit_size(&self.pending)? - self.pending.len();
            self.keep(rest.split_off(..missing.min(rest.len()))?)?;
            if self.unit_size(&self.pending)? == self.pending.len() {
                joined = std::mem::take(&mut self.pending);
            }
        }
        let start = piece.len() - rest.len();
        while rest.split_off(..self.unit_size(rest)?).is_some() {}
        let whole = start..piece.len() - rest.len();
        self.keep(rest)?;
        let first = self.units.len();
        self.list(&joined)?;
        self.list(&piece[whole.clone()])?;
        Some(Cut { first: UnitId(first as u32), units: self.units[first..].into(), joined, whole })
    }
}

impl Cutter {
    /// Of the unit that starts with `bytes`. If they are too few to tell, one more than they are.
    fn unit_size(&self, bytes: &[u8]) -> Option<usize> {
        match Slice::new(bytes, self.endian).read_initial_length() {
            Ok((length, format)) => length.checked_add(format.initial_length_size().into()),
            Err(gimli::Error::UnexpectedEof(_)) => Some(bytes.len() + 1),
            Err(_) => None,
        }
    }

    fn keep(&mut self, bytes: &[u8]) -> Option<()> {
        self.pending.try_reserve(bytes.len()).ok().map(|()| self.pending.extend_from_slice(bytes))
    }

    /// Adds the units that `bytes` consist of.
    fn list(&mut self, bytes: &[u8]) -> Option<()> {
        let mut sections = Sections::default().with_units(bytes, &[]);
        sections.endian = self.endian;
        let units = unit::list(&sections, Origin::Main).ok()?;
        let start = self.units.last().map_or(0, Unit::end);
        self.units.extend(units.iter().map(|&unit| Unit { offset: start + unit.offset, ..unit }));
        // A type unit's id follows those of all others.
        (self.units.len() <= MAX_UNITS && !units.iter().any(Unit::is_type)).then_some(())
    }
}
