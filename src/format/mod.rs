//! The fifth stage: from the name table to the bytes of a section, and for the inspecting commands
//! back. Nothing here touches a file.

pub mod aranges;
pub mod debug_names;
pub mod gdb_index;
mod output;
