//! What a program or a shared library asks of the dynamic linker.

use gimli::{EndianSlice, Reader};
use object::elf;

use super::Elf;

/// More entries or longer strings than any linker writes. Entries may share one string.
const MAX_ENTRIES: usize = 4096;
const MAX_STRING: usize = 64 << 10;

#[derive(Default)]
pub struct Dynamic<'d> {
    pub interpreter: Option<&'d [u8]>,
    pub needed: Vec<&'d [u8]>,
    pub rpath: Option<&'d [u8]>,
    pub runpath: Option<&'d [u8]>,
}

impl Elf<'_> {
    /// As much as can be read. A static program asks for nothing.
    pub fn dynamic(&self) -> Dynamic<'_> {
        let interpreter =
            self.find(".interp").and_then(|at| string_at(self.raw(&self.sections[at]), 0));
        let mut dynamic = Dynamic { interpreter, ..Dynamic::default() };
        let section = self.sections.iter().find(|section| section.sh_type == elf::SHT_DYNAMIC);
        let Some(section) = section else { return dynamic };
        let Some(strings) = self.sections.get(section.sh_link as usize) else { return dynamic };

        let mut entries = EndianSlice::new(self.raw(section), self.byte_order());
        let mut word = || entries.read_address(if self.is_64 { 8 } else { 4 }).ok();
        for (tag, value) in std::iter::from_fn(|| word().zip(word())).take(MAX_ENTRIES) {
            let string = || string_at(self.raw(strings), value);
            match elf::DynamicTag(tag as _) {
                elf::DT_NULL => break,
                elf::DT_NEEDED => dynamic.needed.extend(string()),
                elf::DT_RPATH => dynamic.rpath = string(),
                elf::DT_RUNPATH => dynamic.runpath = string(),
                _ => {}
            }
        }
        dynamic
    }

    /// Whether both files could be loaded into one process.
    pub fn is_compatible_with(&self, other: &Elf<'_>) -> bool {
        (self.machine, self.is_64, self.endian) == (other.machine, other.is_64, other.endian)
    }
}

fn string_at(table: &[u8], offset: u64) -> Option<&[u8]> {
    let rest = table.get(usize::try_from(offset).ok()?..)?;
    Some(&rest[..memchr::memchr(0, &rest[..rest.len().min(MAX_STRING)])?])
}
