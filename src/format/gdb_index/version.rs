//! Which programs need version 9.

use super::main_function::MainFunction;
use crate::dwarf::Program;
use crate::scan::UnitFacts;

/// A way in which an index of version 8 or older changes an answer.
pub enum Harm<'m> {
    /// gdb has to guess the start, which is not what it would find without an index.
    WrongStart(&'m MainFunction),
    /// gdb 18 loads the start to learn its language, which it may do while it loads another unit.
    UnnamedValues,
    /// gdb 10 and 12 can crash on any index with DWARF 5 type units, but ignore version 9.
    TypeUnits,
}

pub fn harms_of_version_8<'m>(
    program: &Program<'_>,
    facts: &UnitFacts,
    main: Option<&'m MainFunction>,
) -> impl Iterator<Item = Harm<'m>> + use<'m> {
    let has_type_units = program.type_units().iter().any(|unit| !unit.in_debug_types);
    let harms = [
        main.filter(|main| main.name != b"main" || main.has_rival).map(Harm::WrongStart),
        (main.is_some() && facts.has_unnamed_values).then_some(Harm::UnnamedValues),
        has_type_units.then_some(Harm::TypeUnits),
    ];
    harms.into_iter().flatten()
}
