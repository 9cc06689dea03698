//! Checks a file's index, and fails if it would mislead a debugger.
//!
//!     cargo run --example check -- a.out

use std::error::Error;
use std::process::ExitCode;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a file")?;
    let verdict = dwindex::verify(path, &dwindex::Options::new())?;
    verdict.findings().iter().for_each(|finding| println!("{finding}"));
    Ok(ExitCode::from(u8::from(verdict.is_faulty())))
}
