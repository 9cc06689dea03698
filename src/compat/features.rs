//! The things in a program's DWARF that some debugger handles badly. The scan notes them.

use crate::dwarf::Program;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct Features: u32 {
        /// A unit that others import, as dwz makes them.
        const PARTIAL_UNIT = 1 << 0;
        /// A reference to another unit by its offset, as after dwz or LTO.
        const CROSS_REFERENCES = 1 << 1;
        /// A class whose name leaves out a value among its template arguments.
        const UNNAMED_TEMPLATE_VALUES = 1 << 2;
        /// An inlined copy whose name is two references away, as a method's is. Only DWARF 5's walk
        /// notes it.
        const INLINED_METHODS = 1 << 3;
        /// A class's constant that is described as a member. Only DWARF 5's walk notes it.
        const CLASS_CONSTANTS = 1 << 4;
        /// Type units in `.debug_types`.
        const DWARF4_TYPE_UNITS = 1 << 5;
        /// Type units in `.debug_info`.
        const DWARF5_TYPE_UNITS = 1 << 6;
        /// Type units in a `.dwo` file.
        const FOREIGN_TYPE_UNITS = 1 << 7;
        /// Type units in a `.dwp` package.
        const PACKAGED_TYPE_UNITS = 1 << 8;
    }
}

impl Features {
    /// Those that the headers of the units show.
    pub fn of(program: &Program<'_>) -> Features {
        let of_unit = |in_debug_types| match in_debug_types {
            true => Features::DWARF4_TYPE_UNITS,
            false => Features::DWARF5_TYPE_UNITS,
        };
        program.type_units().iter().map(|unit| of_unit(unit.in_debug_types)).collect()
    }
}
