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
        let each = |worker: &mut W, cut: Cut, piece: &[u8]| {
            cut.units(piece).try_for_each(|(id, unit, bytes)| work(worker, id, unit, bytes))
        };
        let stream = self.file.stream_of(".debug_info")?;
        let cutter = stream.for_each_piece(workers, Cutter::new(self.file.byte_order()), each)?;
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

impl Cut {
    fn units<'b>(&'b self, piece: &'b [u8]) -> impl Iterator<Item = (UnitId, Unit, &'b [u8])> {
        let mut places = [&self.joined, &piece[self.whole.clone()]];
        (self.first.0..).zip(&self.units).map_while(move |(id, &unit)| {
            let bytes =
                places.iter_mut().find_map(|place| place.split_off(..unit.size as usize))?;
            Some((UnitId(id), unit, bytes))
        })
    }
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
    fn new(endian: RunTimeEndian) -> Cutter {
        Cutter { endian, units: Vec::new(), pending: Vec::new() }
    }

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

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A unit of DWARF 4, in either format.
    fn unit_of(endian: RunTimeEndian, (is_64, body): (bool, u8)) -> Vec<u8> {
        let number = |value: usize, size: usize| match endian {
            RunTimeEndian::Little => (value as u64).to_le_bytes()[..size].to_vec(),
            RunTimeEndian::Big => (value as u64).to_be_bytes()[8 - size..].to_vec(),
        };
        let word = if is_64 { 8 } else { 4 };
        let rest = [number(4, 2), number(0, word), vec![8], vec![body; body.into()]].concat();
        [vec![0xff; word - 4], number(rest.len(), word), rest].concat()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn units_are_found_wherever_the_pieces_end(
            is_big: bool,
            shapes in vec((any::<bool>(), 0..20u8), 0..12),
            lengths in vec(1..70usize, 1..9),
        ) {
            let endian = if is_big { RunTimeEndian::Big } else { RunTimeEndian::Little };
            let units = Vec::from_iter(shapes.into_iter().map(|shape| unit_of(endian, shape)));
            let (section, mut cutter, mut found) = (units.concat(), Cutter::new(endian), Vec::new());
            let (mut rest, mut lengths) = (&section[..], lengths.into_iter().cycle());
            while !rest.is_empty() {
                let piece = rest.split_off(..lengths.next().unwrap().min(rest.len())).unwrap();
                for (id, unit, bytes) in cutter.pass(piece).unwrap().units(piece) {
                    prop_assert_eq!(id.index(), found.len());
                    prop_assert_eq!(bytes, &section[unit.offset as usize..unit.end() as usize]);
                    found.push(bytes.to_vec());
                }
            }
            prop_assert!(cutter.pending.is_empty());
            prop_assert_eq!((cutter.units.len(), found), (units.len(), units));
        }
    }

    #[test]
    fn a_code_and_a_tag_are_not_taken_for_a_link() {
        let (origin, ref_addr) = (DW_AT_abstract_origin.0 as u8, DW_FORM_ref_addr.0 as u8);
        let first = [1, DW_TAG_subprogram.0 as u8, 0];
        assert!(seems_to_link_units(&[&first[..], &[origin, ref_addr, 0, 0]].concat()));
        assert_eq!(DW_TAG_reference_type.0, u16::from(ref_addr));
        assert!(!seems_to_link_units(&[&first[..], &[0, 0, origin, ref_addr, 0, 0, 0]].concat()));
    }
}
