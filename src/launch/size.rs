//! The cache's size limit, as the user writes it.

use std::env;
use std::os::unix::ffi::OsStrExt;

use crate::error::{Error, Printable, Result};

const VARIABLE: &str = "DWINDEX_GDB_CACHE_SIZE";
pub const DEFAULT_LIMIT: u64 = 10 << 30;

/// In bytes.
pub fn size_limit() -> Result<u64> {
    let Some(text) = env::var_os(VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_LIMIT);
    };
    text.to_str().and_then(parse).ok_or_else(|| {
        let text = Printable(text.as_bytes());
        Error::refused(format_args!("{VARIABLE} is \"{text}\"; write a size such as 500M or 2.5G"))
    })
}

/// As for `du`, `G` and `GiB` are powers of 1024, and `GB` is one of 1000.
fn parse(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number: f64 = text[..text.len() - unit.len()].parse().ok()?;
    let unit = unit.trim_start();
    let power = unit.chars().next().and_then(|prefix| "kmgt".find(prefix)).map_or(0, |at| at + 1);
    let base: f64 = match (power, &unit[power.min(1)..]) {
        (_, "") | (1.., "ib") => 1024.0,
        (_, "b") => 1000.0,
        _ => return None,
    };
    Some((number * base.powi(power as i32)) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for (text, size) in [
            ("0", 0),
            ("12B", 12),
            ("1k", 1024),
            (" 2.5 GiB\r", 5 << 29),
            ("500MB", 500_000_000),
            ("99999999999999T", u64::MAX),
        ] {
            assert_eq!(parse(text), Some(size), "{text}");
        }
        for text in ["G", "-1G", "1,5G", "1.2.3", "1e9", "inf", "1 gig", "1ib", "1é"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
