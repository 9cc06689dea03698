//! Tests of the program and the library, as users meet them.
//!
//! They need a C and a C++ compiler, binutils and gdb. A test that needs more says so and is
//! left out, unless `CI` is set: then it fails. `scripts/test` installs everything.

mod bad_input;
mod commands;
mod copies;
mod differential;
mod embedding;
mod exceptions;
mod gdb_command;
mod huge_units;
mod inspect;
mod interruptions;
mod kinds;
mod library;
mod link;
mod lldb;
mod other_files;
mod packages;
mod packaging;
mod programs;
mod properties;
mod real_inputs;
mod rivals;
mod snapshots;
mod spellings;
mod streamed;
mod support;
mod tables;
mod verify;
mod versions;
