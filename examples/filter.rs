//! Reads an ELF file from standard input, and writes it with an index to standard output.
//!
//!     cargo run --example filter <a.out >a.out.indexed

use std::error::Error;
use std::io::{self, Read, Write};

fn main() -> Result<(), Box<dyn Error>> {
    let mut elf = Vec::new();
    io::stdin().read_to_end(&mut elf)?;
    let (indexed, report) = dwindex::indexed_copy(&elf, &dwindex::Options::new())?;
    report.warnings().for_each(|warning| eprintln!("{warning}"));
    Ok(io::stdout().write_all(&indexed)?)
}
