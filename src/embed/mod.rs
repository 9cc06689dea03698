//! The last stage: puts sections into a user's file. It knows nothing of DWARF.
//!
//! Nothing that the file had is moved or renumbered. The new sections, a grown name table and a
//! new section header table are appended as a [tail], and then one small write points the file
//! header at them. Until that write, the file is the old file.

mod commit;
mod copy;
mod crc;
mod inflated;
mod lease;
mod open;
mod plan;
mod privileges;
mod tail;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crc32fast::Hasher;

pub use self::commit::undo_all;
pub use self::copy::write_new_file;
pub use self::inflated::Inflated;
use self::plan::Plan;
use self::tail::Trailer;
use crate::elf::{Elf, FileId, Input, Lock, Section, file_range};
use crate::error::{Kind, Result};
use crate::report::Outcome;
use crate::util::contents::Contents;

/// A file that is locked against other runs.
pub struct Target {
    pub input: Input,
    is_writable: bool,
    /// Whether we have begun to change it.
    is_touched: AtomicBool,
    /// The file as it was before any run of ours, less the sections that one has removed.
    pub original: Elf<'static>,
    /// The sections of `original` with those still in place.
    pristine: Vec<Section>,
    trailer: Trailer,
    /// See [`Target::take_crc_early`].
    early_crc: OnceLock<(Range<usize>, Hasher)>,
    /// See [`Target::while_copying`].
    early_copy: OnceLock<Option<copy::Unnamed>>,
}

/// How a file is to differ from [`Target::original`].
pub struct Edit<'a> {
    /// Their headers become null, or serve a new section of the same name.
    pub remove: Vec<usize>,
    pub add: Vec<NewSection<'a>>,
}

pub struct NewSection<'a> {
    pub name: &'static str,
    pub flags: u64,
    pub entry_size: u64,
    pub data: Box<dyn Contents + 'a>,
}

impl<'a> NewSection<'a> {
    pub fn plain(name: &'static str, data: impl Contents + 'a) -> NewSection<'a> {
        NewSection { name, flags: 0, entry_size: 0, data: Box::new(data) }
    }
}

#[derive(Clone, Copy, Default)]
pub struct WriteOptions {
    pub preserve_dates: bool,
    /// Flush the tail to the disk before the header points at it.
    pub sync: bool,
    /// Keep the file's CRC-32 even if it is not a separate debug file.
    pub keep_crc: bool,
}

impl Target {
    /// For work that leaves the file itself as it is.
    pub fn open_to_read(path: &Path) -> Result<Target> {
        Target::new(Input::open_to_inspect(path)?, false)
    }

    /// Does `work`, which may change the file.
    ///
    /// A lease needs the file to be open only once, and so for writing from the start. But a file
    /// that stays as it is should not be opened so: it could not be run meanwhile, and an overlay
    /// would copy it. So unless a change `is_likely`, the work is first tried on a file that is
    /// only read.
    pub fn change<T>(
        path: &Path,
        is_likely: impl Fn(&Target) -> bool,
        work: impl Fn(&Target) -> Result<T>,
    ) -> Result<T> {
        let without_writing = |target: Target| match target.watch(&work) {
            Err(error) if error.kind() == Kind::ReadOnly => None,
            result => Some(result),
        };
        let target = Target::open_to_read(path)?;
        let tries_first = !is_likely(&target);
        if let Some(result) = tries_first.then_some(target).and_then(without_writing) {
            return result;
        }
        match Input::open_locked(path, open::open_for_writing, Lock::Exclusive) {
            Ok(input) => Target::new(input, true)?.watch(&work),
            Err(denied) if tries_first => Err(denied),
            Err(denied) => {
                Target::open_to_read(path).ok().and_then(without_writing).unwrap_or(Err(denied))
            }
        }
    }

    /// Does `work`. If another program changed the file meanwhile, that is the result, whatever
    /// else came of it.
    pub fn watch<T>(&self, work: impl FnOnce(&Target) -> Result<T>) -> Result<T> {
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(self)));
        if !self.is_touched.load(Relaxed) {
            self.input.check_unchanged()?;
        }
        result.unwrap_or_else(|cause| panic::resume_unwind(cause))
    }

    fn new(input: Input, is_writable: bool) -> Result<Target> {
        let (mut original, trailer) = tail::strip(&input.elf)?;
        let pristine = original.sections.clone();
        for (section, live) in original.sections.iter_mut().zip(&input.elf.sections).skip(1) {
            // One that went with another section comes back with it.
            if *live == Section::NULL && section.subject().is_none() {
                *section = Section::NULL;
            }
        }
        Ok(Target {
            input,
            is_writable,
            is_touched: false.into(),
            original,
            pristine,
            trailer,
            early_crc: OnceLock::new(),
            early_copy: OnceLock::new(),
        })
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

    /// Does `work`, which will end by writing to `output`. Another thread copies the original file
    /// meanwhile, which takes about as long as to index it.
    pub fn while_copying<T>(&self, output: Option<&Path>, work: impl FnOnce() -> T) -> T {
        rayon::in_place_scope(|scope| {
            if let Some(output) = self.other_than_itself(output) {
                scope.spawn(|_| {
                    _ = self.early_copy.get_or_init(|| copy::start_output(self, output))
                });
            }
            work()
        })
    }

    /// The CRC of the original file from `start` on.
    fn crc_from(&self, start: usize) -> Hasher {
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

    fn keeps_crc(&self, write_options: WriteOptions) -> bool {
        write_options.keep_crc || self.original.is_debug_only()
    }

    /// Refuses an edit that cannot be made safely. There is no plan if nothing needs to change.
    pub fn plan<'e>(&self, edit: &'e Edit<'e>) -> Result<Option<Plan<'e>>> {
        let plan = Plan::new(self, edit)?;
        if plan.is_in_place_already(self) {
            return Ok(None);
        }
        self.trailer.check()?;
        Ok(Some(plan))
    }

    /// Makes the edit, in place or in a copy at `output`.
    pub fn apply(
        &self,
        plan: Option<Plan<'_>>,
        output: Option<&Path>,
        write_options: WriteOptions,
    ) -> Result<Outcome> {
        let Some(mut plan) = plan else {
            return self.keep(output, write_options).map(|()| Outcome::Unchanged);
        };
        if self.keeps_crc(write_options) {
            plan.keep_crc(self);
        }
        match self.other_than_itself(output) {
            Some(output) => copy::to_output(self, Some(&plan), output, write_options)?,
            None => commit::in_place(self, &plan, write_options)?,
        }
        Ok(Outcome::Written)
    }

    /// Leaves the file as it is. A build that asked for an output still gets one.
    pub fn keep(&self, output: Option<&Path>, write_options: WriteOptions) -> Result<()> {
        let output = self.other_than_itself(output);
        output.map_or(Ok(()), |output| copy::to_output(self, None, output, write_options))
    }

    pub fn other_than_itself<'p>(&self, output: Option<&'p Path>) -> Option<&'p Path> {
        output.filter(|&path| FileId::at(path) != Some(self.input.id()))
    }
}
