//! An ELF file's bytes, taken apart into the original and whatever an earlier run has appended. An
//! edit is planned from this alone, whether it is then made in a file or in memory.

use std::ops::Range;
use std::sync::OnceLock;

use crc32fast::Hasher;

use super::tail::{self, Trailer};
use super::{WriteOptions, crc};
use crate::elf::{Elf, Section, file_range};
use crate::error::Result;

pub struct Image<'a> {
    /// The file as it is.
    pub live: Elf<'a>,
    /// The file as it was before any run of ours, less the sections that one has removed.
    pub original: Elf<'a>,
    /// The sections of `original` with those still in place.
    pub(super) pristine: Vec<Section>,
    pub(super) trailer: Trailer,
    /// See [`Image::take_crc_early`].
    early_crc: OnceLock<(Range<usize>, Hasher)>,
}

impl<'a> Image<'a> {
    pub fn new(live: Elf<'a>) -> Result<Image<'a>> {
        let (mut original, trailer) = tail::strip(&live)?;
        let pristine = original.sections.clone();
        for (section, now) in original.sections.iter_mut().zip(&live.sections).skip(1) {
            // One that went with another section comes back with it.
            if *now == Section::NULL && section.subject().is_none() {
                *section = Section::NULL;
            }
        }
        Ok(Image { live, original, pristine, trailer, early_crc: OnceLock::new() })
    }

    /// Whether an earlier run has appended to the file.
    pub fn has_tail(&self) -> bool {
        self.trailer == Trailer::Tail
    }

    /// If the file must keep its CRC, takes that of this section now. The pages of a large section
    /// are unmapped once it has been read, and to map them twice would cost a tenth of a run.
    pub fn take_crc_early(&self, section: &Section, write_options: WriteOptions) {
        if self.keeps_crc(write_options) {
            self.early_crc
                .get_or_init(|| (file_range(section), crc::of(self.original.raw(section))));
        }
    }

    /// The CRC of the original file from `start` on.
    pub(super) fn crc_from(&self, start: usize) -> Hasher {
        let data = &self.original.data;
        match self.early_crc.get().filter(|(known, _)| known.start >= start) {
            Some((known, middle)) => crc::joined([
                &crc::of(&data[start..known.start]),
                middle,
                &crc::of(&data[known.end..]),
            ]),
            None => crc::of(&data[start..]),
        }
    }

    pub(super) fn keeps_crc(&self, write_options: WriteOptions) -> bool {
        write_options.keep_crc || self.original.is_debug_only()
    }
}
