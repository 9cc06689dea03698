//! The tail: what we append to a file, and how a later run knows it.
//!
//! It starts exactly where the original file ended, with this header, always little-endian:
//!
//! | Offset | Size | Field |
//! |---|---|---|
//! | 0 | 8 | [`MAGIC`] |
//! | 8 | 4 | version, 1 |
//! | 12 | 4 | spare bytes, chosen to keep the file's CRC-32 |
//! | 16 | 8 | the original file's length |
//! | 24 | 8 | the tail's length |
//! | 32 | 8 | the original `e_shoff` |
//! | 40 | 2 | the original `e_shnum` |
//! | 42 | 2 | the original `e_shstrndx` |
//! | 44 | 4 | zero |
//!
//! The section name table follows at once, which is how a whole tail is found. Then come the
//! new sections, and last the section header table. A tail that was never finished is found
//! where the ELF image and its padding end.

use byteorder::{ByteOrder, LittleEndian};

use crate::elf::{Elf, Section, SectionTable};
use crate::error::{Result, refuse};

const MAGIC: [u8; 8] = *b"\x89dwindex";
const VERSION: u32 = 1;
pub const HEADER_SIZE: usize = 48;
pub const SPARE: std::ops::Range<usize> = 12..16;
/// mold ends a separate debug file with this many bytes, which set its CRC.
const CRC_BYTES: usize = 4;

pub struct Header {
    pub original_length: u64,
    pub tail_length: u64,
    pub original_table: SectionTable,
}

impl Header {
    pub fn encode(&self) -> [u8; HEADER_SIZE] {
        let mut bytes = [0; HEADER_SIZE];
        let SectionTable { e_shoff, e_shnum, e_shstrndx } = self.original_table;
        bytes[..8].copy_from_slice(&MAGIC);
        LittleEndian::write_u32(&mut bytes[8..], VERSION);
        LittleEndian::write_u64_into(
            &[self.original_length, self.tail_length, e_shoff],
            &mut bytes[16..40],
        );
        LittleEndian::write_u16_into(&[e_shnum, e_shstrndx], &mut bytes[40..44]);
        bytes
    }

    /// The header at `offset`, if there is one that was written for that place.
    fn at(data: &[u8], offset: u64) -> Result<Option<Header>> {
        let bytes = data.get(offset as usize..).and_then(<[u8]>::first_chunk::<HEADER_SIZE>);
        let Some(bytes) = bytes.filter(|bytes| bytes.starts_with(&MAGIC)) else { return Ok(None) };
        let version = LittleEndian::read_u32(&bytes[8..]);
        if version != VERSION {
            refuse!("a newer dwindex indexed this file (tail version {version}); use that release");
        }
        let header = Header {
            original_length: LittleEndian::read_u64(&bytes[16..]),
            tail_length: LittleEndian::read_u64(&bytes[24..]),
            original_table: SectionTable {
                e_shoff: LittleEndian::read_u64(&bytes[32..]),
                e_shnum: LittleEndian::read_u16(&bytes[40..]),
                e_shstrndx: LittleEndian::read_u16(&bytes[42..]),
            },
        };
        Ok((header.original_length == offset).then_some(header))
    }
}

/// What follows the original file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trailer {
    Nothing,
    Tail,
    /// From a run that was killed. The file header does not point into it.
    UnfinishedTail,
    /// This many bytes that are neither ELF nor ours. They count as part of the original.
    Payload(usize),
}

impl Trailer {
    pub fn check(self) -> Result<()> {
        if let Trailer::Payload(length) = self {
            refuse!(
                "{length} bytes follow the ELF image (a signature or other appended data), and a \
                 change would spoil them; index the file before they are appended"
            );
        }
        Ok(())
    }
}

/// The file without our tail.
pub fn strip<'a>(live: &Elf<'a>) -> Result<(Elf<'a>, Trailer)> {
    let trailing = &live.data[live.image_end as usize..];
    if trailing.is_empty()
        && let Some(original) = before_whole_tail(live)?
    {
        return Ok((original, Trailer::Tail));
    }
    // Some linkers leave zeros, in any amount.
    let zeros = trailing.iter().take_while(|&&byte| byte == 0).count();
    let crc = (live.is_debug_only() && trailing.len() >= CRC_BYTES).then_some(CRC_BYTES);
    for padding in crc.into_iter().chain([zeros]) {
        let (start, rest) = (live.image_end as usize + padding, &trailing[padding..]);
        if rest.is_empty() {
            return Ok((live.clone(), Trailer::Nothing));
        }
        let is_ours = match Header::at(&live.data, start as u64)? {
            Some(header) => {
                header.original_table == live.table && rest.len() as u64 <= header.tail_length
            }
            None => rest.len() < HEADER_SIZE && rest.iter().zip(MAGIC).all(|(&a, b)| a == b),
        };
        if is_ours {
            return Ok((Elf::parse(live.data.slice(0..start))?, Trailer::UnfinishedTail));
        }
    }
    Ok((live.clone(), Trailer::Payload(trailing.len())))
}

/// Trusts a tail only if the live section table is one that we could have made from the
/// original: another tool may have rewritten the file since.
fn before_whole_tail<'a>(live: &Elf<'a>) -> Result<Option<Elf<'a>>> {
    let names = live.sections.get(live.names_index).filter(|names| names.has_contents());
    let Some(start) = names.and_then(|names| names.sh_offset.checked_sub(HEADER_SIZE as u64))
    else {
        return Ok(None);
    };
    let Some(header) = Header::at(&live.data, start)? else { return Ok(None) };
    let before = live.data.slice(0..start as usize);
    let Ok(original) = Elf::parse_with(before, Some(header.original_table)) else {
        return Ok(None);
    };

    let is_ours = |(index, section): (usize, &Section)| {
        original.sections.get(index) == Some(section)
            || *section == Section::NULL
            || section.sh_offset > start
    };
    let agrees = header.tail_length == live.data.len() as u64 - start
        && original.names_index == live.names_index
        && original.sections.len() <= live.sections.len()
        && live.sections.iter().enumerate().skip(1).all(is_ours);
    Ok(agrees.then_some(original))
}
