//! `.debug_names`, DWARF 5's index: a list of local names, each with entries that lead to a unit,
//! a DIE and a parent entry.
//!
//! These areas follow the header, in the target's byte order:
//!
//! | Area | Each item |
//! |---|---|
//! | Compile units, local type units | an offset |
//! | Foreign type units | a signature |
//! | Buckets and hashes, if any | the number of a bucket's first name; a name's hash |
//! | Names | an offset in `.debug_str`; after all of those, an offset in the pool |
//! | Abbreviations | a code, a tag, and the attributes that an entry has |
//! | Pool | for each name its entries, and a zero |

mod names;
mod pool;
mod read;
mod records;
mod shape;
mod write;

pub use self::read::{NameIndex, Producer, StoredEntry, StoredName, read};
pub use self::shape::Has;
pub use self::write::{Written, write};

pub const SECTION: &str = ".debug_names";

/// The name of an empty section that hides a `.debug_names` before it from gdb.
///
/// gdb takes both names for one section and keeps the last, while lldb reads only the first.
/// Without it, gdb 14 and older answer wrongly from a table that was written for lldb, and newer
/// ones warn.
pub const MARKER: &str = ".zdebug_names";
/// A size of zero and an empty zlib stream. elfutils rejects such a section if it has no bytes.
pub const MARKER_CONTENTS: &[u8] = b"ZLIB\0\0\0\0\0\0\0\0\x78\x9c\x03\0\0\0\0\x01";

/// The tables that we write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    /// gdb's newest dialect, with what lldb needs to stay right. It has no hash table, or gdb 14
    /// and older would use it and answer wrongly.
    Hybrid,
    /// As DWARF 5 and LLVM have it.
    Standard,
}

/// Whether the table is in one of gdb's dialects, which gdb would prefer to `.gdb_index`.
pub fn is_for_gdb(section: &[u8]) -> bool {
    // The augmentation string follows a length of 4 or 12 bytes and 32 bytes of counts.
    let augmentation = if section.starts_with(&[0xff; 4]) { 44 } else { 36 };
    section.get(augmentation..).is_some_and(|rest| rest.starts_with(b"GDB"))
}

/// The hash of a name, as LLVM computes it.
///
/// Both it and Rust take what is not UTF-8 for U+FFFD. But after the first character, LLVM drops
/// a last one whose lead byte promises more bytes than the name has left.
pub fn hash(name: &[u8]) -> u32 {
    if let Ok(text) = str::from_utf8(name) {
        return gimli::case_folding_djb_hash(text);
    }
    let (mut text, mut left) = (String::new(), name.len());
    for chunk in name.utf8_chunks() {
        text += chunk.valid();
        left -= chunk.valid().len();
        let Some(lead) = chunk.invalid().first() else { break };
        let promised = if lead.leading_ones() < 2 { 1 } else { lead.leading_ones().min(6) };
        if text.is_empty() || promised as usize <= left {
            text.push(char::REPLACEMENT_CHARACTER);
        }
        left -= chunk.invalid().len();
    }
    gimli::case_folding_djb_hash(&text)
}
