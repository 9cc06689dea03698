//! What a caller can ask of a scan. Whatever nobody asks for is not read.

#[derive(Clone, Copy)]
pub struct ScanOptions {
    pub consumer: Consumer,
    /// Fill in [`Entry::definition`](super::Entry::definition).
    pub definitions: bool,
    /// With `definitions`, read where functions and variables lie, to tell their copies too.
    /// Without this, each is [`Flags::PER_UNIT`](super::Flags::PER_UNIT).
    pub storage: bool,
    /// Ask the sink about each run of enumerators, and leave out those that it has already.
    pub skip_repeats: bool,
    /// Find the entries of split type units. Without this, such a unit is an error.
    pub split_type_units: bool,
    /// Add the names by which gdb finds some things of C++ outside their scopes, such as `asm`
    /// labels.
    pub labels: bool,
    /// With `labels`, add the names of variable templates with their arguments.
    pub variable_templates: bool,
    /// Add an entry for each function that LTO has inlined into a unit from another.
    pub lto_copies: bool,
    /// Look at each name, and take an empty one for none as gdb does. Without this, an empty name
    /// in `.debug_str` gets an entry.
    pub check_names: bool,
    /// Take a [`Census`](super::Census) of all DIEs.
    pub census: bool,
}

impl ScanOptions {
    /// Asks for no more than the entries, wherever they lie.
    pub const fn new(consumer: Consumer) -> ScanOptions {
        ScanOptions {
            consumer,
            definitions: false,
            storage: false,
            skip_repeats: false,
            split_type_units: true,
            labels: false,
            variable_templates: false,
            lto_copies: false,
            check_names: false,
            census: false,
        }
    }
}

/// The debugger whose entries to find.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consumer {
    Gdb,
    /// It wants the entries that DWARF 5 demands, each within the scope that its DIE lies in.
    Lldb,
    /// gdb's entries, and without their scopes those that only lldb needs.
    Both,
}
