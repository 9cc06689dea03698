//! The tools that change nothing: they check an index, print it, search the DWARF and measure it.

#[cfg(feature = "cli")]
pub mod document;
#[cfg(feature = "cli")]
pub mod dump;
#[cfg(feature = "cli")]
pub mod html;
pub mod lookup;
#[cfg(feature = "field-profile")]
pub mod profile;
#[cfg(feature = "cli")]
pub mod stats;
pub mod verify;

use crate::dwarf::{Origin, Program, UnitId, UnitKind};
use crate::scan::UnitInfo;

/// What to call a unit: its source file, if it has one.
fn source(program: &Program<'_>, info: &UnitInfo, id: UnitId) -> Vec<u8> {
    let unit = info.holder(program, id);
    match (info.units.get(id.index()).map(|unit| &unit.source), unit.kind) {
        (Some(source), _) if !source.is_empty() => return source.clone(),
        (_, UnitKind::Type { signature, .. }) => format!("type unit {:#018x}", signature.0),
        _ if unit.origin == Origin::Supplement => format!("common unit at {:#x}", unit.offset),
        _ => format!("unit at {:#x}", unit.offset),
    }
    .into()
}

/// Bytes from a file as text. Whoever prints it must still escape it.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A constant of DWARF, which JSON gives by name.
#[derive(Clone, Copy)]
struct ByName<T>(T);

#[cfg(feature = "cli")]
impl<T: std::fmt::Display> serde::Serialize for ByName<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// Runs each tool on a file, for the fuzzer.
#[cfg(fuzzing)]
pub fn use_every_reader(path: &std::path::Path) {
    let (options, out) = (&crate::Options::new(), &mut std::io::sink());
    let _ = dump::Sections::open(path).and_then(|all| all.read().map(|all| all.write_text(out)));
    let _ = verify::verify(path, options, 3);
    let _ = stats::stats(path, options).map(|stats| html::write(&stats.document(), out));
    let _ = lookup::lookup(path, b"_ZN3geo6Canvas5paintEi", options);
}
