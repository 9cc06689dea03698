//! A compressed `.debug_info` whose units are scanned as they are inflated.
//!
//! Only a few pieces of a large section are then in memory at a time. That needs each unit to make
//! sense without the others, so it is not tried after dwz or LTO, with type units, or with split
//! DWARF.

use std::ops::Range;

use gimli::constants::*;
use gimli::{Reader, RunTimeEndian};

use super::sections::Slice;
use super::{Origin, Sections, Unit, UnitId, supplement, unit};
use crate::elf::{Elf, InOrder, Stream, Threads};
use crate::error::Result;
use crate::util::bytes::Bytes;

/// Whether units of this `total` size can be scanned as a stream, and so must be taken in their
/// order. A unit that makes up much of the total is better taken first, which a stream cannot do.
pub fn could_be_streamed(total: u64, largest: u64) -> bool {
    total >= 32 << 20 && largest <= total / 4
}

pub struct StreamedInfo<'a> {
    file: Elf<'a>,
}

impl<'a> StreamedInfo<'a> {
    /// The choice changes only the speed.
    pub(super) fn if_worth_it(file: &Elf<'a>) -> Option<StreamedInfo<'a>> {
        let stream = file.stream_of(".debug_info")?;
        // The scan cannot start before the strings are inflated, and other threads wait for that.
        let idle = (rayon::current_num_threads() - 1) * file.stored(".debug_str").len();
        let is_worth_it = could_be_streamed(stream.size as u64, 0)
            && stream.bytes.len() / 8 >= idle
            && file.find(".debug_types").is_none()
            && !supplement::is_supplement(file)
            && !seems_to_link_units(&file.contents_of(".debug_abbrev").ok()?);
        is_worth_it.then(|| StreamedInfo { file: file.clone() })
    }

    pub(super) fn inflate(&self) -> Result<Bytes<'a>> {
        self.file.contents_on_threads(".debug_info", Threads::AllOnUnits)
    }

    /// Once inflated.
    pub fn size(&self) -> usize {
        self.file.stream_of(".debug_info").map_or(0, |stream| stream.size)
    }

    /// How many workers [`StreamedInfo::for_each_unit`] can use.
    pub fn threads(&self) -> usize {
        self.file.stream_of(".debug_info").map_or(0, Stream::threads).max(1)
    }

    /// Gives `work` the bytes of each unit, and returns all units. A worker gets its own in order.
    pub fn for_each_unit<W: Send>(
        &self,
        workers: &mut [W],
        work: impl Fn(&mut W, UnitId, Unit, &[u8]) -> Option<()> + Sync,
    ) -> Option<Vec<Unit>> {
        let each = |worker: &mut W, cut: PieceUnits, piece: &[u8]| {
            cut.units(piece).try_for_each(|(id, unit, bytes)| work(worker, id, unit, bytes))
        };
        let stream = self.file.stream_of(".debug_info")?;
        let splitter = UnitSplitter::new(self.file.byte_order(), stream.size as u64);
        let splitter = stream.for_each_piece(workers, splitter, each)?;
        self.file.stored(".debug_info").release();
        splitter.pending.is_empty().then_some(splitter.units)
    }
}

/// Whether some abbreviation leads the scan out of its unit: after dwz or LTO, or to a type unit or
/// a `.dwo` file. To learn that from the last units, such as those of Rust's standard library,
/// would double the work. This only looks for bytes, which is quick and can be wrong either way.
fn seems_to_link_units(abbrev: &[u8]) -> bool {
    const REF_ADDR: u8 = DW_FORM_ref_addr.0 as u8;
    const GNU_DWO_NAME: [u8; 2] =
        [DW_AT_GNU_dwo_name.0 as u8 | 0x80, (DW_AT_GNU_dwo_name.0 >> 7) as u8];
    let links = [DW_AT_abstract_origin, DW_AT_specification, DW_AT_import];
    let [type_unit, skeleton] = [DW_TAG_type_unit, DW_TAG_skeleton_unit].map(|tag| tag.0 as u8);
    // Two zeros end an abbreviation, and a code and a tag follow.
    let is_link = |at: usize| match abbrev[..=at] {
        [.., 0, 0, 1..0x80, tag] | [_, tag] => tag != REF_ADDR,
        [.., attribute, REF_ADDR] => links.contains(&DwAt(attribute.into())),
        _ => false,
    };
    memchr::memchr3_iter(REF_ADDR, type_unit, skeleton, abbrev).any(is_link)
        || memchr::memmem::find(abbrev, &GNU_DWO_NAME).is_some()
}

/// Finds the units in pieces that end anywhere.
struct UnitSplitter {
    endian: RunTimeEndian,
    /// The section's size.
    total: u64,
    units: Vec<Unit>,
    /// As much of the next unit as the pieces have had.
    pending: Vec<u8>,
}

/// The units that end in one piece.
struct PieceUnits {
    first: UnitId,
    units: Vec<Unit>,
    /// The bytes of the first, if it started in an earlier piece.
    joined: Vec<u8>,
    /// Where the others lie.
    whole: Range<usize>,
}

impl PieceUnits {
    fn units<'b>(&'b self, piece: &'b [u8]) -> impl Iterator<Item = (UnitId, Unit, &'b [u8])> {
        let mut places = [&self.joined, &piece[self.whole.clone()]];
        (self.first.0..).zip(&self.units).map_while(move |(id, &unit)| {
            let bytes =
                places.iter_mut().find_map(|place| place.split_off(..unit.size as usize))?;
            Some((UnitId(id), unit, bytes))
        })
    }
}

impl InOrder for UnitSplitter {
    type Note = PieceUnits;

    fn pass(&mut self, piece: &[u8]) -> Option<PieceUnits> {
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
        Some(PieceUnits {
            first: UnitId(first as u32),
            units: self.units[first..].into(),
            joined,
            whole,
        })
    }
}

impl UnitSplitter {
    fn new(endian: RunTimeEndian, total: u64) -> UnitSplitter {
        UnitSplitter { endian, total, units: Vec::new(), pending: Vec::new() }
    }

    /// Of the unit that starts with `bytes`. If they are too few to tell, one more than they are.
    fn unit_size(&self, bytes: &[u8]) -> Option<usize> {
        match Slice::new(bytes, self.endian).read_initial_length() {
            Ok((length, format)) => (length.checked_add(format.initial_length_size().into()))
                .filter(|&size| could_be_streamed(self.total, size as u64)),
            Err(gimli::Error::UnexpectedEof(_)) => Some(bytes.len() + 1),
            Err(_) => None,
        }
    }

    /// Makes room for the whole unit at once. To grow would copy megabytes while later pieces wait.
    fn keep(&mut self, bytes: &[u8]) -> Option<()> {
        let is_start = self.pending.is_empty() && !bytes.is_empty();
        let room = if is_start { self.unit_size(bytes)? } else { bytes.len() };
        self.pending.try_reserve(room).ok().map(|()| self.pending.extend_from_slice(bytes))
    }

    /// Adds the units that `bytes` consist of.
    fn list(&mut self, bytes: &[u8]) -> Option<()> {
        let mut sections = Sections::default().with_units(bytes, &[]);
        sections.endian = self.endian;
        let units = unit::list(&sections, Origin::Main).ok()?;
        let start = self.units.last().map_or(0, Unit::end);
        self.units.extend(units.iter().map(|&unit| Unit { offset: start + unit.offset, ..unit }));
        // A type unit's id follows those of all others.
        (self.units.len() < unit::MANY_UNITS && !units.iter().any(Unit::is_type)).then_some(())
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
            let (section, mut splitter, mut found) = (units.concat(), UnitSplitter::new(endian, u64::MAX), Vec::new());
            let (mut rest, mut lengths) = (&section[..], lengths.into_iter().cycle());
            while !rest.is_empty() {
                let piece = rest.split_off(..lengths.next().unwrap().min(rest.len())).unwrap();
                for (id, unit, bytes) in splitter.pass(piece).unwrap().units(piece) {
                    prop_assert_eq!(id.index(), found.len());
                    prop_assert_eq!(bytes, &section[unit.offset as usize..unit.end() as usize]);
                    found.push(bytes.to_vec());
                }
            }
            prop_assert!(splitter.pending.is_empty());
            prop_assert_eq!((splitter.units.len(), found), (units.len(), units));
        }
    }

    #[test]
    fn links_are_told_from_codes_tags_and_values_with_the_same_bytes() {
        for (second, is_link) in [
            // A subprogram whose origin is in any unit, and then in its own.
            (&[2, 0x2e, 0, 0x31, 0x10][..], true),
            (&[2, 0x2e, 0, 0x31, 0x13], false),
            (&[2, 0x41, 1], true),
            (&[2, 0x4a, 0], true),
            (&[2, 0x11, 0, 0xb0, 0x42, 0x0e], true),
            // A reference type with the code 0x31, the code 0x41, and the constant 0x4a.
            (&[0x31, 0x10, 0], false),
            (&[0x41, 0x2e, 0], false),
            (&[2, 0x2e, 0, 0x39, 0x21, 0x4a], false),
        ] {
            let table = [&[1, 0x11, 1, 0, 0], second, &[0, 0, 0]].concat();
            assert_eq!(seems_to_link_units(&table), is_link, "{second:x?}");
        }
        assert!(seems_to_link_units(&[1, 0x41, 1, 0, 0, 0]));
    }
}
