//! Applies a relocatable file's relocations to a debug section, as a debugger does on loading it.

use gimli::{Endianity, RunTimeEndian};
use object::read::elf::{Crel, CrelIterator, FileHeader, Sym};
use object::{Endianness, U32, elf, pod};

use super::{Elf, Elf32, Elf64, RELOCATION_TYPES, Section, damaged};
use crate::error::{Error, Printable, Result, refuse};
use crate::util::bytes::{Buffer, Bytes};

/// Each section's address. gdb places a relocatable file's allocated sections one after
/// another from zero.
pub fn addresses(file: &Elf<'_>) -> Vec<u64> {
    let relocatable = file.is_relocatable();
    let mut next = 0u64;
    let place = |section: &Section| {
        if !relocatable || !section.has(elf::SHF_ALLOC) {
            return section.sh_addr;
        }
        let address = next.checked_next_multiple_of(section.sh_addralign).unwrap_or(next);
        if section.sh_size != 0 {
            next = address.wrapping_add(section.sh_size);
        }
        address
    };
    file.sections.iter().map(place).collect()
}

/// `bytes`, the contents of section number `target`, with its relocations applied.
pub fn relocate<'a>(file: &Elf<'a>, target: usize, bytes: Bytes<'a>) -> Result<Bytes<'a>> {
    let applies =
        |s: &&Section| RELOCATION_TYPES.contains(&s.sh_type) && s.sh_info as usize == target;
    let mut tables = file.sections.iter().filter(applies);
    let Some(table) = tables.next() else { return Ok(bytes) };
    if tables.next().is_some() {
        refuse!("the section has more than one table of relocations");
    }
    let mut buffer = Buffer::zeroed(bytes.len() as u64)?;
    buffer.copy_from_slice(&bytes);
    let apply = if file.is_64 { apply_table::<Elf64> } else { apply_table::<Elf32> };
    apply(file, table, &mut buffer)?;
    buffer.freeze()
}

fn apply_table<H>(file: &Elf<'_>, table: &Section, bytes: &mut [u8]) -> Result<()>
where
    H: FileHeader<Endian = Endianness>,
{
    let symbols = Symbols::<H>::new(file, table.sh_link)?;
    let endian = file.byte_order();
    let (relocations, explicit_addends) = relocations::<H>(file, table)?;
    let target = Printable(file.name(&file.sections[table.sh_info as usize])).to_string();
    for relocation in relocations {
        let mut apply = || {
            let action = action(file.machine, relocation.r_type)?;
            let value = symbols.value(relocation.r_sym)?.wrapping_add_signed(relocation.r_addend);
            let at = usize::try_from(relocation.r_offset).unwrap_or(usize::MAX);
            let done = bytes.get_mut(at..).and_then(|place| match action {
                Action::Nothing => Some(()),
                Action::Set(field) if explicit_addends => field.update(place, endian, |_| value),
                Action::Set(field) | Action::Add(field) => {
                    field.update(place, endian, |old| old.wrapping_add(value))
                }
                Action::Subtract(field) => {
                    field.update(place, endian, |old| old.wrapping_sub(value))
                }
            });
            done.ok_or_else(|| Error::refused("a relocation lies outside its section"))
        };
        apply().map_err(|error| error.at(&target, relocation.r_offset))?;
    }
    Ok(())
}

/// The table's relocations, and whether they hold their addends.
fn relocations<H>(file: &Elf<'_>, table: &Section) -> Result<(Vec<Crel>, bool)>
where
    H: FileHeader<Endian = Endianness>,
{
    let raw = file.raw(table);
    Ok(match table.sh_type {
        elf::SHT_REL => {
            let entries = array::<H::Rel>(raw)?.iter();
            (entries.map(|entry| Crel::from_rel(entry, file.endian)).collect(), false)
        }
        elf::SHT_RELA => {
            let entries = array::<H::Rela>(raw)?.iter();
            (entries.map(|entry| Crel::from_rela(entry, file.endian, false)).collect(), true)
        }
        _ => {
            let entries = CrelIterator::new(raw).map_err(damaged)?;
            let explicit_addends = entries.is_rela();
            (entries.collect::<object::Result<_>>().map_err(damaged)?, explicit_addends)
        }
    })
}

fn array<T: pod::Pod>(raw: &[u8]) -> Result<&[T]> {
    pod::slice_from_all_bytes(raw).map_err(|()| damaged("a table ends within an entry"))
}

struct Symbols<'d, H: FileHeader> {
    endian: Endianness,
    symbols: &'d [H::Sym],
    /// Section numbers too large for `st_shndx`.
    extended: &'d [U32<Endianness>],
    addresses: Vec<u64>,
}

impl<'d, H: FileHeader<Endian = Endianness>> Symbols<'d, H> {
    fn new(file: &'d Elf<'_>, index: u32) -> Result<Self> {
        let contents = |section: Option<&Section>| section.map_or(&[][..], |s| file.raw(s));
        let extends = |s: &&Section| s.sh_type == elf::SHT_SYMTAB_SHNDX && s.sh_link == index;
        Ok(Symbols {
            endian: file.endian,
            symbols: array(contents(file.sections.get(index as usize)))?,
            extended: array(contents(file.sections.iter().find(extends)))?,
            addresses: addresses(file),
        })
    }

    fn value(&self, index: u32) -> Result<u64> {
        let Some(symbol) = self.symbols.get(index as usize) else {
            refuse!("a relocation names symbol {index}, which does not exist");
        };
        let section = match symbol.st_shndx(self.endian) {
            elf::SHN_XINDEX => self.extended.get(index as usize).map(|n| n.get(self.endian)),
            elf::SHN_COMMON => return Ok(0),
            number => (number.0 < elf::SHN_LORESERVE).then_some(number.0.into()),
        };
        let base = section.and_then(|number| self.addresses.get(number as usize));
        Ok(base.unwrap_or(&0).wrapping_add(symbol.st_value(self.endian).into()))
    }
}

#[derive(Clone, Copy)]
enum Action {
    /// The place holds nothing that an index needs, such as a thread-local offset.
    Nothing,
    Set(Field),
    Add(Field),
    Subtract(Field),
}

#[derive(Clone, Copy)]
enum Field {
    Bytes(usize),
    /// Keeps the length that it has.
    Uleb128,
}

impl Field {
    fn update(
        self,
        place: &mut [u8],
        endian: RunTimeEndian,
        new: impl Fn(u64) -> u64,
    ) -> Option<()> {
        match self {
            Field::Bytes(width) => {
                let field = place.get_mut(..width)?;
                let value = new({ endian }.read_uint(field)).to_le_bytes();
                field.copy_from_slice(&value[..width]);
                if endian.is_big_endian() {
                    field.reverse();
                }
            }
            Field::Uleb128 => {
                let last = place.iter().take(10).position(|byte| byte & 0x80 == 0)?;
                let field = &mut place[..=last];
                let mut value = new(field.iter().rfold(0, |sum, b| sum << 7 | u64::from(b & 0x7f)));
                for byte in field {
                    *byte = (*byte & 0x80) | (value as u8 & 0x7f);
                    value >>= 7;
                }
            }
        }
        Some(())
    }
}

/// What each relocation type that compilers put in debug sections does.
fn action(machine: elf::Machine, r_type: elf::RelocationType) -> Result<Action> {
    use Action::{Add, Nothing, Set, Subtract};
    use Field::{Bytes, Uleb128};
    use elf::*;

    Ok(match (machine, r_type) {
        (_, RelocationType(0)) => Nothing,

        (EM_X86_64, R_X86_64_32 | R_X86_64_32S)
        | (EM_386, R_386_32)
        | (EM_AARCH64, R_AARCH64_ABS32)
        | (EM_ARM, R_ARM_ABS32)
        | (EM_RISCV, R_RISCV_32 | R_RISCV_SET32)
        | (EM_PPC, R_PPC_ADDR32 | R_PPC_UADDR32)
        | (EM_PPC64, R_PPC64_ADDR32 | R_PPC64_UADDR32)
        | (EM_S390, R_390_32) => Set(Bytes(4)),

        (EM_X86_64, R_X86_64_64)
        | (EM_AARCH64, R_AARCH64_ABS64)
        | (EM_RISCV, R_RISCV_64)
        | (EM_PPC64, R_PPC64_ADDR64 | R_PPC64_UADDR64)
        | (EM_S390, R_390_64) => Set(Bytes(8)),

        (EM_X86_64, R_X86_64_DTPOFF32 | R_X86_64_DTPOFF64)
        | (EM_386, R_386_TLS_LDO_32)
        | (EM_AARCH64, R_AARCH64_TLS_DTPREL)
        | (EM_ARM, R_ARM_TLS_LDO32 | R_ARM_SBREL32)
        | (EM_RISCV, R_RISCV_TLS_DTPREL32 | R_RISCV_TLS_DTPREL64)
        | (EM_PPC, R_PPC_DTPREL32)
        | (EM_PPC64, R_PPC64_DTPREL64)
        | (EM_S390, R_390_TLS_LDO32 | R_390_TLS_LDO64) => Nothing,

        // RISC-V's linker shortens code, so every length is a pair of relocations.
        (EM_RISCV, R_RISCV_SET8) => Set(Bytes(1)),
        (EM_RISCV, R_RISCV_SET16) => Set(Bytes(2)),
        (EM_RISCV, R_RISCV_SET_ULEB128) => Set(Uleb128),
        (EM_RISCV, R_RISCV_ADD8) => Add(Bytes(1)),
        (EM_RISCV, R_RISCV_ADD16) => Add(Bytes(2)),
        (EM_RISCV, R_RISCV_ADD32) => Add(Bytes(4)),
        (EM_RISCV, R_RISCV_ADD64) => Add(Bytes(8)),
        (EM_RISCV, R_RISCV_SUB8) => Subtract(Bytes(1)),
        (EM_RISCV, R_RISCV_SUB16) => Subtract(Bytes(2)),
        (EM_RISCV, R_RISCV_SUB32) => Subtract(Bytes(4)),
        (EM_RISCV, R_RISCV_SUB64) => Subtract(Bytes(8)),
        (EM_RISCV, R_RISCV_SUB_ULEB128) => Subtract(Uleb128),
        (EM_RISCV, R_RISCV_SET6 | R_RISCV_SUB6 | R_RISCV_RELAX) => Nothing,

        _ => refuse!("relocation type {} of machine {} is not supported", r_type.0, machine.0),
    })
}
