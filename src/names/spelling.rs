//! The canonical spellings of one component of a name.
//!
//! Releases of gdb parse C++ a little differently, and a name that one cannot parse it takes as
//! written. Those that agree form a *dialect*. An index holds the spelling of each dialect that
//! will read it.

/// The ways in which releases of gdb look for a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    /// gdb 17 and 18.
    Gdb17,
    /// gdb 15 and 16.
    Gdb15,
    /// gdb 10 to 14.
    Gdb10,
    /// A C++ function or its class without template arguments. Users may set a breakpoint so,
    /// but before gdb 18 an index must list that very name.
    Untemplated,
}

impl Dialect {
    pub const ALL: [Dialect; 4] =
        [Dialect::Gdb17, Dialect::Gdb15, Dialect::Gdb10, Dialect::Untemplated];
}

/// A name that at least one dialect does not take as written.
#[derive(Debug)]
pub struct Canonical {
    pub newest: Vec<u8>,
    pub gdb15: Older,
    pub gdb10: Older,
}

/// An older dialect's spelling.
#[derive(Debug, PartialEq, Eq)]
pub enum Older {
    AsNewest,
    AsWritten,
    Own(Vec<u8>),
}

impl Canonical {
    pub(super) fn same_in_all(spelling: Vec<u8>) -> Canonical {
        Canonical { newest: spelling, gdb15: Older::AsNewest, gdb10: Older::AsNewest }
    }

    pub fn get<'a>(&'a self, dialect: Dialect, written: &'a [u8]) -> &'a [u8] {
        let older = match dialect {
            Dialect::Gdb17 | Dialect::Untemplated => &Older::AsNewest,
            Dialect::Gdb15 => &self.gdb15,
            Dialect::Gdb10 => &self.gdb10,
        };
        match older {
            Older::AsNewest => &self.newest,
            Older::AsWritten => written,
            Older::Own(spelling) => spelling,
        }
    }
}
