//! Indexes the files that are named, and tells what became of each.
//!
//!     cargo run --example index_files -- a.out libx.so

use std::process::ExitCode;

use dwindex::{ErrorKind, Options};

fn main() -> ExitCode {
    let (options, mut status) = (Options::new(), ExitCode::SUCCESS);
    for path in std::env::args_os().skip(1) {
        match dwindex::add_index(&path, &options) {
            Ok(report) => {
                println!("{path:?}: {:?}", report.outcome());
                if let (Some(format), Some(counts)) = (report.format(), report.counts()) {
                    println!("  {format:?}: {} names in {} bytes", counts.names, counts.bytes);
                }
                report.warnings().for_each(|warning| println!("  {warning}"));
            }
            Err(error) if error.kind() == ErrorKind::NotElf => {}
            Err(error) => {
                eprintln!("{error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}
