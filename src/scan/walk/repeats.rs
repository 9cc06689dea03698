//! Passes over enumerators that an earlier unit has listed.
//!
//! Each unit repeats the enumerations of its headers, and these can be half of all its entries.
//! A run of enumerators takes one digest, where each would otherwise take an entry and a probe.

use std::hash::{BuildHasher, Hash, Hasher};
use std::iter::successors;

use foldhash::quality::RandomState;
use hashbrown::HashMap;

use super::{Context, Walker};
use crate::dwarf::UnitId;
use crate::scan::abbrev::Abbrev;
use crate::scan::entry::Text;

/// A shorter run is not worth its digest.
const SHORTEST: usize = 4;
/// Of a name that has no offset to stand for it, and so is read again for each run.
const LONGEST_SCOPE: u32 = 64;

/// The runs that one thread has met.
#[derive(Default)]
pub struct Repeats {
    /// By digest, the earliest unit to have each.
    units: HashMap<u64, UnitId>,
    hasher: RandomState,
}

/// Enumerators of one abbreviation that follow one another.
pub(super) struct Run {
    pub end: usize,
    pub is_repeat: bool,
}

impl Walker<'_, '_> {
    /// The run that starts with the enumerator at `die`.
    #[inline(never)]
    pub(super) fn run(&mut self, abbrev: &Abbrev, die: usize, context: &Context) -> Option<Run> {
        let mut digest = self.repeats.as_ref()?.hasher.build_hasher();
        let mut cursor = self.reader.cursor(die);
        let code = cursor.uleb128().ok()?;
        let first = self.molds.cast(abbrev, cursor).filter(|cast| cast.is_self_contained())?;
        let (mut next, mut end, mut count) = (Some(first), die, 0);
        while let Some(cast) = next {
            let (_, line, value) = cast.definition();
            (cast.name().raw, line << 32 | value).hash(&mut digest);
            (cursor.at, end, count) = (cast.end, cast.end, count + 1);
            next = cursor.uleb128().is_ok_and(|own| own == code).then(|| cast.at(cursor)).flatten();
        }
        if count < SHORTEST || self.add_scopes(context, &mut digest).is_none() {
            return Some(Run { end, is_repeat: false });
        }
        (first.flags, self.rules.style, context.surroundings).hash(&mut digest);

        let unit = self.reader.id;
        let earliest = self.repeats.as_mut()?.units.entry(digest.finish()).or_insert(unit);
        *earliest = unit.min(*earliest);
        Some(Run { end, is_repeat: *earliest < unit })
    }

    /// Fails if that would cost too much, or if the scopes may yet prove to lie within others.
    fn add_scopes(&self, context: &Context, digest: &mut impl Hasher) -> Option<()> {
        let entries = &self.out.entries;
        for id in successors(context.home.parent, |id| entries[id.index()].parent) {
            match entries[id.index()].name {
                Text::Copied { length, .. } if length > LONGEST_SCOPE => return None,
                Text::Copied { start, length } => self.out.copied_text(start, length).hash(digest),
                pooled => pooled.hash(digest),
            }
            if entries[id.index()].parent.is_none() {
                return self.out.origins_of(id).is_empty().then_some(());
            }
        }
        context.home.origins.is_empty().then_some(())
    }
}
