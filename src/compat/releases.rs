//! Sets of gdb's major releases.

use std::fmt;

/// The oldest and the newest release that the tests run.
const OLDEST: u32 = 10;
const NEWEST: u32 = 18;

/// A bit for each release. One that is yet to come is taken to behave as the newest does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Releases(u64);

impl Releases {
    pub const ALL: Releases = Releases::since(OLDEST);
    /// The readers of an index that works around nothing, as gdb's own does.
    pub const NONE: Releases = Releases(0);

    pub const fn since(first: u32) -> Releases {
        Releases(u64::MAX << first)
    }

    pub const fn until(last: u32) -> Releases {
        Releases::between(OLDEST, last)
    }

    pub const fn between(first: u32, last: u32) -> Releases {
        Releases(Releases::since(first).0 & !Releases::since(last + 1).0)
    }

    pub const fn only(release: u32) -> Releases {
        Releases::between(release, release)
    }

    pub const fn and(self, other: Releases) -> Releases {
        Releases(self.0 | other.0)
    }

    /// Whether any of these releases has the quirk.
    pub fn have(self, quirk: Releases) -> bool {
        self.0 & quirk.0 != 0
    }

    pub fn first(self) -> u32 {
        self.0.trailing_zeros()
    }
}

/// As a message names them: "gdb 13 to 16".
impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, last) = (self.first(), self.0.checked_ilog2().unwrap_or(0));
        if first >= last.min(NEWEST) {
            write!(f, "gdb {first}")
        } else if last > NEWEST {
            write!(f, "gdb {first} and later")
        } else if *self != Releases::between(first, last) {
            write!(f, "gdb {first} and {last}")
        } else if first == OLDEST && last < NEWEST {
            write!(f, "gdb {last} and older")
        } else {
            write!(f, "gdb {first} to {last}")
        }
    }
}
