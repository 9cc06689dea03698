//! What `lookup` returns.

use std::sync::Arc;

use gimli::DwTag;
use hashbrown::HashMap;

use crate::dwarf::UnitId;

/// Something that [`lookup`](crate::lookup) found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub(super) name: Vec<u8>,
    pub(super) unit: UnitId,
    pub(super) die_offset: u64,
    pub(crate) section: &'static str,
    pub(crate) file: &'static str,
    pub(super) kind: &'static str,
    pub(super) tag: DwTag,
    pub(super) source: Arc<[u8]>,
    pub(super) is_declaration: bool,
    pub(super) declared_in: Option<Arc<[u8]>>,
    pub(super) line: Option<u64>,
    pub(super) address: Option<u64>,
    pub(super) size_or_value: u64,
}

impl Match {
    /// The name with its scopes, as gdb spells it.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// `function`, `variable`, `type` or `other`; or `unit` for an address in no named thing.
    pub fn kind(&self) -> &str {
        self.kind
    }

    /// The DIE's `DW_TAG_*` value.
    pub fn tag(&self) -> u16 {
        self.tag.0
    }

    /// The source file of the unit that a debugger must load to see it.
    pub fn source(&self) -> &[u8] {
        &self.source
    }

    /// The DIE's offset in its section, which may be in a `.dwo` file or a dwz common file.
    pub fn die_offset(&self) -> u64 {
        self.die_offset
    }

    /// Whether it is only declared here.
    pub fn is_declaration(&self) -> bool {
        self.is_declaration
    }

    /// The path of the file that declares it, as the compiler saw that.
    pub fn declared_in(&self) -> Option<&[u8]> {
        self.declared_in.as_deref()
    }

    /// Its line in that file.
    pub fn line(&self) -> Option<u64> {
        self.line
    }

    /// Where a function's code starts, or where a variable lies, as the file states it.
    pub fn address(&self) -> Option<u64> {
        self.address
    }

    /// One of the `matches` for each distinct definition, in order, with the number of its copies.
    ///
    /// Copies have the same name, tag, file, line, and size or value. Those that have no address,
    /// as after inlining, count with the first that has one.
    pub fn distinct(matches: &[Match]) -> Vec<(&Match, usize)> {
        let (mut distinct, mut places) = (Vec::<(&Match, usize)>::new(), HashMap::new());
        let (placed, others): (Vec<_>, Vec<_>) =
            matches.iter().partition(|own| own.address.is_some());
        for own in placed.into_iter().chain(others) {
            let what = (
                &own.name,
                own.tag,
                own.is_declaration,
                &own.declared_in,
                own.line,
                own.size_or_value,
            );
            let at = *places.entry((what, own.address)).or_insert(distinct.len());
            places.entry((what, None)).or_insert(at);
            distinct.extend((at == distinct.len()).then_some((own, 0)));
            distinct[at].1 += 1;
        }
        distinct.sort_unstable();
        distinct
    }
}
