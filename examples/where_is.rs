//! Scans a file once, and then says where each name or address on standard input is declared.
//!
//!     echo main | cargo run --example where_is -- a.out

use std::error::Error;
use std::io::{self, BufRead};

use dwindex::{Match, Options, Symbols};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a file")?;
    let symbols = Symbols::scan(path, &Options::new())?;
    for query in io::stdin().lock().split(b'\n') {
        for (found, _copies) in Match::distinct(&symbols.lookup(query?)) {
            let file = found.declared_in().unwrap_or(b"?").escape_ascii();
            println!("{} {file}:{}", found.name().escape_ascii(), found.line().unwrap_or(0));
        }
    }
    Ok(())
}
