//! Adler-32, the checksum at the end of a zlib stream, in a form that lets threads sum pieces
//! apart.

const MODULUS: u64 = 65521;

/// Sums without the 1 that the checksum starts from.
#[derive(Clone, Copy)]
pub struct Adler {
    /// Of the bytes.
    sum: u64,
    /// Of `sum` after each byte.
    sum_of_sums: u64,
    length: u64,
}

impl Adler {
    pub fn of(bytes: &[u8]) -> Adler {
        let (checksum, length) =
            (u64::from(libdeflater::adler32(bytes)), bytes.len() as u64 % MODULUS);
        Adler {
            sum: (checksum & 0xffff) + MODULUS - 1,
            sum_of_sums: (checksum >> 16) + MODULUS - length,
            length,
        }
    }

    pub fn then(self, next: Adler) -> Adler {
        Adler {
            sum: (self.sum + next.sum) % MODULUS,
            sum_of_sums: (self.sum_of_sums + self.sum * next.length + next.sum_of_sums) % MODULUS,
            length: (self.length + next.length) % MODULUS,
        }
    }

    pub fn get(self) -> u32 {
        ((((self.sum_of_sums + self.length) % MODULUS) << 16) | ((self.sum + 1) % MODULUS)) as u32
    }
}
