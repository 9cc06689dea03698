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
    /// The readers of an index that works around nothing, as with `--exact-gdb`.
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

    pub const fn union(self, other: Releases) -> Releases {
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
        let (first, end) =
            (self.first(), self.first() + self.0.unbounded_shr(self.first()).trailing_ones());
        match (first, end.saturating_sub(1)) {
            (_, last) if first >= last.min(NEWEST) => write!(f, "gdb {first}")?,
            (_, last) if last > NEWEST => write!(f, "gdb {first} and later")?,
            (OLDEST, last) if last < NEWEST => write!(f, "gdb {last} and older")?,
            (_, last) => write!(f, "gdb {first} to {last}")?,
        }
        match Releases(self.0 & u64::MAX.unbounded_shl(end)) {
            Releases::NONE => Ok(()),
            rest => write!(f, " and {}", rest.to_string().trim_start_matches("gdb ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_of_releases_is_named() {
        let releases = Releases::until(11).union(Releases::only(13)).union(Releases::since(15));
        assert_eq!(releases.to_string(), "gdb 11 and older and 13 and 15 and later");
    }
}
