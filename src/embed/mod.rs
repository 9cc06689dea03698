//! The last stage: puts sections into a user's file. It knows nothing of DWARF.
//!
//! Nothing that the file had is moved or renumbered. The new sections, a grown name table and a
//! new section header table are appended as a [tail], and then one small write points the file
//! header at them. Until that write, the file is the old file.

mod commit;
mod copy;
mod crc;
mod image;
mod inflated;
mod lease;
mod open;
mod plan;
mod privileges;
mod tail;

use std::io;
use std::ops::Deref;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use self::commit::undo_all;
pub use self::copy::write_new_file;
pub use self::image::Image;
pub use self::inflated::Inflated;
use self::plan::Plan;
use crate::elf::{FileId, Input, Lock};
use crate::error::{Error, Result, Retry};
use crate::report::Outcome;
use crate::util::contents::Contents;

/// A file that is locked against other runs.
pub struct Target {
    pub input: Input,
    image: Image<'static>,
    is_writable: bool,
    /// Whether we have begun to change it.
    is_touched: AtomicBool,
    /// See [`Target::while_copying`].
    early_copy: OnceLock<Option<copy::Unnamed>>,
}

/// How a file is to differ from [`Image::original`].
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

/// Where an edited copy goes.
#[derive(Clone, Copy)]
pub enum Output<'p> {
    File(&'p Path),
    Standard,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Write nothing.
    pub dry_run: bool,
    /// Keep the dates or fail, and give them to a copy too.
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
            Err(error) if error.retry() == Some(Retry::Writable) => None,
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
        let image = Image::new(input.elf.clone())?;
        Ok(Target {
            input,
            image,
            is_writable,
            is_touched: false.into(),
            early_copy: OnceLock::new(),
        })
    }

    /// Does `work`, which will end by writing to `output`. Another thread copies the original file
    /// meanwhile, which takes about as long as to index it.
    pub fn while_copying<T>(&self, output: Option<Output<'_>>, work: impl FnOnce() -> T) -> T {
        rayon::in_place_scope(|scope| {
            if let Some(Output::File(output)) = self.other_than_itself(output) {
                scope.spawn(|_| {
                    _ = self.early_copy.get_or_init(|| copy::start_output(self, output))
                });
            }
            work()
        })
    }

    /// Makes the edit, in place or in the `output`.
    pub fn apply(
        &self,
        plan: Option<Plan<'_>>,
        output: Option<Output<'_>>,
        write_options: WriteOptions,
    ) -> Result<Outcome> {
        let plan = plan.as_ref();
        match (self.other_than_itself(output), plan) {
            _ if write_options.dry_run => {}
            (Some(Output::File(path)), _) => copy::to_output(self, plan, path, write_options)?,
            (Some(Output::Standard), _) => self.write(plan, &mut io::stdout().lock())?,
            (None, Some(plan)) => commit::in_place(self, plan, write_options)?,
            (None, None) => {}
        }
        Ok(if plan.is_some() { Outcome::Written } else { Outcome::Unchanged })
    }

    pub fn other_than_itself<'p>(&self, output: Option<Output<'p>>) -> Option<Output<'p>> {
        output.filter(|output| !matches!(output, Output::File(path) if FileId::at(path) == Some(self.input.id())))
    }
}

impl Deref for Target {
    type Target = Image<'static>;

    fn deref(&self) -> &Image<'static> {
        &self.image
    }
}

impl Image<'_> {
    /// Refuses an edit that cannot be made safely. There is no plan if nothing needs to change.
    pub fn plan<'e>(
        &self,
        edit: &'e Edit<'e>,
        write_options: WriteOptions,
    ) -> Result<Option<Plan<'e>>> {
        let mut plan = Plan::new(self, edit)?;
        if plan.is_in_place_already(self) {
            return Ok(None);
        }
        self.trailer.check()?;
        if self.keeps_crc(write_options) && !write_options.dry_run {
            plan.keep_crc(self);
        }
        Ok(Some(plan))
    }

    /// Writes the edited file from start to end, or without a plan the file as it is.
    pub fn write(&self, plan: Option<&Plan<'_>>, out: &mut dyn io::Write) -> Result<()> {
        let written = match plan {
            None => out.write_all(&self.live.data),
            Some(plan) => {
                let (header, tail) = (plan.file_header(&self.original), plan.tail().gather()?);
                let parts = [&header, &self.original.data[header.len()..], &tail];
                parts.into_iter().try_for_each(|part| out.write_all(part))
            }
        };
        written.and_then(|()| out.flush()).map_err(|error| Error::io("write", error))
    }
}
