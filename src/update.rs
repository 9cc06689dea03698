//! `add-index` and `remove-index` on one file: decides which sections go and which come, and has
//! `embed` make the change. It also gives a dwz common file the index that gdb demands of it.

use std::path::Path;
use std::sync::OnceLock;

use object::elf;

use crate::dwarf::{self, Supplement};
use crate::elf::{Elf, FileId, Input};
use crate::embed::{Edit, Image, NewSection, Output, Target, WriteOptions};
use crate::error::{Printable, Result};
use crate::format::{aranges, debug_names, gdb_index};
use crate::pipeline::{self, Index};
use crate::util::bytes::Bytes;
use crate::util::contents::{Chain, Contents};
use crate::util::timer::Timer;
use crate::{Format, Options, Outcome, Report};

/// Indexes the file in place, or writes an indexed copy to `output`.
pub fn add_index(path: &Path, output: Option<Output<'_>>, options: &Options) -> Result<Report> {
    let is_likely = |target: &Target| {
        !target.has_tail()
            && !options.write_options.dry_run
            && target.other_than_itself(output).is_none()
            && reason_to_leave(target, options).is_none()
            && !dwarf::is_supplement(&target.original)
    };
    Target::change(path, is_likely, |target| {
        let report = if let Some(outcome) = reason_to_leave(target, options) {
            Report::new(outcome)
        } else if dwarf::is_supplement(&target.original) {
            let supplement = Supplement::read(&target.input)?;
            return add_stub(target, &supplement, output, options).map(Report::new);
        } else {
            let work = |options: &Options| {
                target.while_copying(output.filter(|_| !options.write_options.dry_run), || {
                    index(target, output, &keeping_format(target, options))
                })
            };
            match pipeline::in_fitting_format(&target.original, options, work)? {
                report if report.outcome == Outcome::Unindexable => report,
                report => return Ok(report),
            }
        };
        // A build that asked for an output still gets one.
        target.apply(None, output, options.write_options).map(|_| report)
    })
}

/// What [`add_index`] would make of a file that has these bytes.
pub fn indexed_copy(elf: &[u8], options: &Options) -> Result<(Vec<u8>, Report)> {
    let image = Image::new(Elf::parse(Bytes::Borrowed(elf))?)?;
    let (original, copy) = (&image.original, OnceLock::new());
    let write_options = WriteOptions { dry_run: false, ..options.write_options };
    let work = |options: &Options| {
        let options = &keeping_format(&image, options);
        pipeline::build(original, None, options, |index| {
            let mut report = index.report(Outcome::Unchanged);
            if let Some(supplement) = &index.supplement {
                index_supplement(supplement, false, options, &mut report)?;
            }
            let edit = edit_for(original, index, options.format_to_write())?;
            if let Some(plan) = image.plan(&edit, write_options)? {
                let mut bytes = Vec::with_capacity(original.data.len() + plan.size() as usize);
                image.write(Some(&plan), &mut bytes)?;
                (_, report.outcome) = (copy.set(bytes), Outcome::Written);
            }
            Ok(report)
        })
    };
    let report = match reason_to_leave(&image, options) {
        Some(outcome) => Report::new(outcome),
        None => pipeline::in_fitting_format(original, options, work)?,
    };
    Ok((copy.into_inner().unwrap_or_else(|| elf.to_vec()), report))
}

fn reason_to_leave(image: &Image<'_>, options: &Options) -> Option<Outcome> {
    let has = |name| image.live.find(name).is_some();
    let keeps = options.keep_existing && (has(gdb_index::SECTION) || has(debug_names::SECTION));
    pipeline::reason_to_skip(&image.original, options).or(keeps.then_some(Outcome::Unchanged))
}

/// Unless a format is named, a file keeps the table for lldb that an earlier run gave it. A
/// compiler's table is not in the tail.
fn keeping_format(Image { live, original, .. }: &Image<'_>, options: &Options) -> Options {
    let table = live.find(debug_names::SECTION).map(|at| &live.sections[at]);
    let has_ours = table.is_some_and(|table| {
        table.sh_offset >= original.data.len() as u64 && !debug_names::is_for_gdb(live.raw(table))
    });
    Options { format: options.format.or(has_ours.then_some(Format::Lldb)), ..options.clone() }
}

fn index(target: &Target, output: Option<Output<'_>>, options: &Options) -> Result<Report> {
    let original = &target.original;
    if let Some(units) = original.find(".debug_info") {
        target.take_crc_early(&original.sections[units], options.write_options);
    }
    pipeline::build(original, Some(&target.input.path), options, |mut index| {
        let _timer = Timer::start("embed");
        let (supplement, mut report) = (index.supplement.take(), index.report(Outcome::Written));
        let edit = edit_for(original, index, options.format_to_write())?;
        // This comes first, so that a file that is refused does not cause another to change.
        let plan = target.plan(&edit, options.write_options)?;
        if let Some(supplement) = &supplement {
            index_supplement(supplement, output.is_none(), options, &mut report)
                .map_err(|error| error.in_file(&supplement.path))?;
        }
        Ok(Report { outcome: target.apply(plan, output, options.write_options)?, ..report })
    })
}

pub fn remove_index(path: &Path, output: Option<Output<'_>>, options: &Options) -> Result<Report> {
    let work = |target: &Target| {
        if target.original.sections.is_empty() {
            return target.apply(None, output, options.write_options);
        }
        let edit = Edit { remove: index_sections(&target.original).collect(), add: Vec::new() };
        target.apply(target.plan(&edit, options.write_options)?, output, options.write_options)
    };
    Target::change(path, |_| false, work).map(Report::new)
}

fn index_sections(file: &Elf<'_>) -> impl Iterator<Item = usize> {
    file.find_all(gdb_index::SECTION).chain(file.find_all(debug_names::SECTION))
}

/// Replaces whatever index the file has, except for a table that serves lldb where we bring none.
fn edit_for<'a>(file: &Elf<'_>, index: Index<'a>, format: Format) -> Result<Edit<'a>> {
    let has_table = index.strings.is_some();
    let mut edit = Edit { remove: index_sections(file).collect(), add: index.sections };
    let marker =
        NewSection::plain(debug_names::MARKER, Bytes::Borrowed(debug_names::MARKER_CONTENTS));
    if format == Format::Lldb && has_table {
        edit.add.push(marker);
    } else if format == Format::GdbIndex
        && let Some(table) = file.find(debug_names::SECTION)
        && !debug_names::is_for_gdb(&file.contents(table)?)
    {
        // An empty section before the table is no marker, and its header is of no use to one.
        edit.remove
            .retain(|&at| at > table || file.is_named(&file.sections[at], gdb_index::SECTION));
        edit.add.push(marker);
    }
    if file.is_relocatable() {
        // Or a linker would copy an object file's index into its output.
        edit.add.iter_mut().for_each(|section| section.flags |= elf::SHF_EXCLUDE.0);
    }

    if let Some((strings, addition)) = index.strings.filter(|(_, added)| !added.is_empty()) {
        let flags = elf::SHF_MERGE.0 | elf::SHF_STRINGS.0;
        let data = Chain::of([strings]).then(addition);
        replace(file, [".debug_str", ".zdebug_str"], (flags, 1), data, &mut edit)?;
    }
    if let Some(aranges) = index.aranges {
        replace(file, [aranges::SECTION, ".zdebug_aranges"], (0, 0), aranges, &mut edit)?;
    }
    Ok(edit)
}

/// Adds a section. If it takes another's place, it is named and stored as that one is.
fn replace<'a>(
    file: &Elf<'_>,
    [mut name, older_name]: [&'static str; 2],
    (mut flags, mut entry_size): (u64, u64),
    data: impl Contents + 'a,
    edit: &mut Edit<'a>,
) -> Result<()> {
    let mut data: Box<dyn Contents> = Box::new(data);
    if let Some(at) = file.find(name).or(file.find_all(name).next()) {
        let old = &file.sections[at];
        edit.remove.push(at);
        if old.has_contents() {
            name = if file.is_named(old, older_name) { older_name } else { name };
            (flags, entry_size) = (old.sh_flags, old.sh_entsize);
            if file.is_compressed(old) {
                data = Box::new(file.compressed_like(old, data.gather()?)?);
            }
        }
    }
    edit.add.push(NewSection { name, flags, entry_size, data });
    Ok(())
}

/// Gives a dwz common file its index, or warns if that is not ours to do.
fn index_supplement(
    supplement: &Supplement,
    may_write: bool,
    options: &Options,
    report: &mut Report,
) -> Result<()> {
    let is_within = |root: &Path| {
        let real = supplement.path.canonicalize().and_then(|path| Ok((path, root.canonicalize()?)));
        real.is_ok_and(|(path, root)| path.starts_with(root))
    };
    if may_write && options.search.root.as_deref().is_none_or(is_within) {
        let work = |target: &Target| add_stub(target, supplement, None, options);
        let is_written = Target::change(&supplement.path, |_| false, work)? == Outcome::Written;
        report.also_written = FileId::at(&supplement.path).filter(|_| is_written);
        return Ok(());
    }
    let common = Input::open_to_inspect(&supplement.path)?;
    report.warnings.extend((!has_usable_stub(&common.elf, supplement)).then(|| {
        let path = Printable::path(&supplement.path);
        format!("gdb will ignore this index until the dwz common file {path} has one too; run add-index on it")
    }));
    Ok(())
}

fn add_stub(
    target: &Target,
    supplement: &Supplement,
    output: Option<Output<'_>>,
    options: &Options,
) -> Result<Outcome> {
    if has_usable_stub(&target.input.elf, supplement) {
        return target.apply(None, output, options.write_options);
    }
    let remove = index_sections(&target.original).collect();
    let edit = Edit { remove, add: vec![pipeline::stub(&supplement.units)] };
    target
        .apply(target.plan(&edit, options.write_options)?, output, options.write_options)
        .map(|_| Outcome::Written)
}

fn has_usable_stub(file: &Elf<'_>, supplement: &Supplement) -> bool {
    let stub = file.find(gdb_index::SECTION).map(|at| file.raw(&file.sections[at]));
    stub.is_some_and(|stub| gdb_index::serves_as_stub(stub, &supplement.units))
}
