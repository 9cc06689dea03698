//! Compressed sections: `SHF_COMPRESSED` with zlib or zstd, and the older `.zdebug_*`.

mod pieces;
mod stream;
mod zlib;
mod zstd;

use object::read::elf::{CompressionHeader, FileHeader};
use object::{Endian, Endianness, elf, pod};

pub use self::pieces::InOrder;
use self::stream::Method;
pub use self::stream::Stream;
#[cfg(fuzzing)]
pub use self::stream::inflate_in_three;
use super::{Elf, Elf32, Elf64, Section, file_range};
use crate::error::{Result, refuse};
use crate::limits::{MAX_SECTION, MAX_ZLIB_EXPANSION, MAX_ZSTD_EXPANSION};
use crate::util::bytes::{Buffer, Bytes};

struct Compressed<'d> {
    method: elf::CompressionType,
    declared_size: u64,
    stream: &'d [u8],
}

/// How many may work on one section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    One,
    All,
    /// All, and the section holds units. Only then can threads share a zlib stream.
    AllOnUnits,
}

/// The section's bytes, inflated if need be.
pub fn inflate<'a>(file: &Elf<'a>, section: &Section, threads: Threads) -> Result<Bytes<'a>> {
    let Some(stream) = stream(file, section)? else {
        return Ok(file.data.slice(file_range(section)));
    };
    let mut buffer = Buffer::zeroed(stream.size as u64)?;
    let on_one_thread = |out: &mut [u8]| match stream.method {
        Method::Zlib => libdeflater::Decompressor::new()
            .zlib_decompress(stream.bytes, out)
            .map_err(|error| error.to_string()),
        Method::Zstd => {
            ::zstd::bulk::decompress_to_buffer(stream.bytes, out).map_err(|error| error.to_string())
        }
    };
    let is_done = threads != Threads::One
        && stream.fill(&mut buffer, threads == Threads::AllOnUnits).is_some();
    let inflated = if is_done { Ok(buffer.len()) } else { on_one_thread(&mut buffer) };
    file.data.slice(file_range(section)).release();
    match inflated {
        Ok(size) if size == buffer.len() => buffer.freeze(),
        Ok(size) => refuse!("the section decompresses to {size} bytes, not {}", stream.size),
        Err(cause) => refuse!("cannot decompress the section: {cause}"),
    }
}

/// The section's stream, if it is compressed.
pub fn stream<'d>(file: &'d Elf<'_>, section: &Section) -> Result<Option<Stream<'d>>> {
    let Some(Compressed { method, declared_size, stream }) = compressed(file, section)? else {
        return Ok(None);
    };
    let (method, max_expansion) = match method {
        elf::ELFCOMPRESS_ZLIB => (Method::Zlib, MAX_ZLIB_EXPANSION),
        elf::ELFCOMPRESS_ZSTD => (Method::Zstd, MAX_ZSTD_EXPANSION),
        _ => refuse!("unknown compression type {}", method.0),
    };
    let limit = MAX_SECTION.min(stream.len() as u64 * max_expansion).min(usize::MAX as u64);
    if declared_size > limit {
        refuse!(
            "{} compressed bytes declare a size of {declared_size}, past the limit of {limit}",
            stream.len()
        );
    }
    Ok(Some(Stream { method, bytes: stream, size: declared_size as usize }))
}

/// The size that [`inflate`] must come to.
pub fn declared_size(file: &Elf<'_>, section: &Section) -> Result<u64> {
    Ok(compressed(file, section)?.map_or(section.sh_size, |header| header.declared_size))
}

/// `contents`, compressed by the section's method and under a header like its own.
pub fn deflate_like(
    file: &Elf<'_>,
    section: &Section,
    contents: Bytes<'static>,
) -> Result<Bytes<'static>> {
    let Some(Compressed { method, stream, .. }) = compressed(file, section)? else {
        return Ok(contents);
    };
    let raw = file.raw(section);
    let mut header = raw[..raw.len() - stream.len()].to_vec();
    let size = contents.len() as u64;
    match (section.has(elf::SHF_COMPRESSED), file.is_64) {
        (true, true) => header[8..16].copy_from_slice(&file.endian.write_u64(size)),
        (true, false) => header[4..8].copy_from_slice(&file.endian.write_u32(size as u32)),
        (false, _) => header[4..].copy_from_slice(&size.to_be_bytes()),
    }

    let mut zlib = libdeflater::Compressor::new(libdeflater::CompressionLvl::fastest());
    let bound = zlib
        .zlib_compress_bound(contents.len())
        .max(::zstd::zstd_safe::compress_bound(contents.len()));
    let mut buffer = Buffer::zeroed((header.len() + bound) as u64)?;
    let (start, rest) = buffer.split_at_mut(header.len());
    start.copy_from_slice(&header);
    let deflated = if method == elf::ELFCOMPRESS_ZLIB {
        zlib.zlib_compress(&contents, rest).map_err(|error| error.to_string())
    } else {
        ::zstd::bulk::compress_to_buffer(&contents, rest, 0).map_err(|error| error.to_string())
    };
    match deflated {
        Ok(size) => Ok(buffer.freeze()?.slice(0..header.len() + size)),
        Err(cause) => refuse!("cannot compress the section: {cause}"),
    }
}

fn compressed<'d>(file: &'d Elf<'_>, section: &Section) -> Result<Option<Compressed<'d>>> {
    let raw = file.raw(section);
    let header = if raw.is_empty() || !file.is_compressed(section) {
        return Ok(None);
    } else if section.has(elf::SHF_COMPRESSED) {
        let read = if file.is_64 { standard_header::<Elf64> } else { standard_header::<Elf32> };
        read(raw, file.endian)
    } else {
        gnu_header(raw)
    };
    if header.is_none() {
        refuse!("the compression header is damaged");
    }
    Ok(header)
}

fn standard_header<H>(raw: &[u8], endian: Endianness) -> Option<Compressed<'_>>
where
    H: FileHeader<Endian = Endianness>,
{
    let (header, stream) = pod::from_bytes::<H::CompressionHeader>(raw).ok()?;
    let declared_size = header.ch_size(endian).into();
    Some(Compressed { method: header.ch_type(endian), declared_size, stream })
}

fn gnu_header(raw: &[u8]) -> Option<Compressed<'_>> {
    let (size, stream) = raw.strip_prefix(b"ZLIB")?.split_first_chunk()?;
    let declared_size = u64::from_be_bytes(*size);
    Some(Compressed { method: elf::ELFCOMPRESS_ZLIB, declared_size, stream })
}
