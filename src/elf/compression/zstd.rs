//! Cuts a zstd stream into pieces.
//!
//! A stream is a series of frames, each of which stands alone. lld and mold write one for every
//! megabyte, and these are inflated side by side. objcopy and GNU ld write a single frame, which
//! only one decoder can read. Threads then take turns with it, and each works on the piece that it
//! has inflated while the next thread inflates.

use std::io::Read;

use zstd::bulk::Decompressor;
use zstd::stream::read::Decoder;
use zstd::zstd_safe::{find_frame_compressed_size, get_frame_content_size};

use super::pieces::{self, Relay};

/// The inflated bytes of a piece. A unit that lies in two pieces must be copied.
pub const PIECE: usize = 4 << 20;

pub enum Piece<'s> {
    /// Whole frames.
    Frames(&'s [u8]),
    /// The next [`PIECE`] bytes that the decoder gives, or all that are left.
    Turn(Relay<Decoder<'static, &'s [u8]>>),
}

pub fn has_small_frames(stream: &[u8]) -> bool {
    first_frames(stream).is_some()
}

pub fn cut(stream: &[u8], size: usize) -> Option<Vec<Piece<'_>>> {
    let (mut rest, mut pieces) = (stream, Vec::new());
    while let Some(length) = first_frames(rest) {
        pieces.push(Piece::Frames(rest.split_off(..length)?));
    }
    if rest.is_empty() {
        return Some(pieces);
    }
    // The last turn is short, which shows that the decoder has read and checked all.
    let turns = Relay::chain(Decoder::with_buffer(stream).ok()?).take(size / PIECE + 1);
    Some(turns.map(Piece::Turn).collect())
}

/// The length of as many frames as fit in a piece, unless that is none.
fn first_frames(stream: &[u8]) -> Option<usize> {
    let (mut length, mut room) = (0, PIECE as u64);
    while let rest = &stream[length..]
        && let Ok(compressed) = find_frame_compressed_size(rest)
        && let Some(left) = room.checked_sub(frame_size(&rest[..compressed]))
    {
        (length, room) = (length + compressed, left);
    }
    (length != 0).then_some(length)
}

/// At most how many bytes a frame inflates to.
fn frame_size(frame: &[u8]) -> u64 {
    get_frame_content_size(frame).ok().flatten().unwrap_or(u64::MAX)
}

impl pieces::Piece for Piece<'_> {
    type Inflater = (Decompressor<'static>, Vec<u8>);

    fn inflate(self, (decompressor, out): &mut Self::Inflater) -> Option<&[u8]> {
        out.clear();
        out.try_reserve_exact(PIECE).ok()?;
        match self {
            Piece::Frames(frames) => decompressor.decompress_to_buffer(frames, out).ok()?,
            Piece::Turn(relay) => {
                let mut decoder = relay.take()?;
                let length = (&mut decoder).take(PIECE as u64).read_to_end(out).ok()?;
                relay.hand_on(decoder);
                length
            }
        };
        Some(out)
    }
}

#[cfg(test)]
mod tests {
    use super::super::stream::{Method, Stream};
    use super::*;

    fn text(size: usize) -> Vec<u8> {
        (0..size as u32 / 4).flat_map(|number| (number / 7).to_le_bytes()).collect()
    }

    fn compressed(text: &[u8], frame: usize) -> Vec<u8> {
        let mut compressor = zstd::bulk::Compressor::new(1).unwrap();
        compressor.include_checksum(true).unwrap();
        text.chunks(frame).flat_map(|frame| compressor.compress(frame).unwrap()).collect()
    }

    fn inflated(bytes: &[u8], size: usize) -> Option<Vec<u8>> {
        let (stream, mut out) = (Stream { method: Method::Zstd, bytes, size }, vec![0; size]);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        pool.install(|| stream.for_each_piece(&mut [(); 3], &mut out[..], pieces::copy))?;
        Some(out)
    }

    #[test]
    fn pieces_come_to_the_whole_however_large_the_frames_are() {
        for text in [text(3 * PIECE), text(2 * PIECE + 12)] {
            for frame in [1 << 20, 1_000_003, PIECE, PIECE + 1, usize::MAX] {
                let stream = compressed(&text, frame);
                assert_eq!(has_small_frames(&stream), frame <= PIECE);
                assert!(inflated(&stream, text.len()).unwrap() == text, "{frame}");
            }
        }
    }

    #[test]
    fn a_large_frame_may_follow_small_ones() {
        let text = text(3 * PIECE);
        let stream = [compressed(&text[..99], 33), compressed(&text[99..], usize::MAX)].concat();
        assert!(inflated(&stream, text.len()).unwrap() == text);
    }

    #[test]
    fn what_is_damaged_is_left_to_the_ordinary_inflater() {
        let text = text(2 * PIECE);
        for stream in [compressed(&text, 1 << 20), compressed(&text, usize::MAX)] {
            for size in [0, PIECE, text.len() - 1, text.len() + 1] {
                assert!(inflated(&stream, size).is_none(), "a size of {size}");
            }
            for at in [0, stream.len() / 2, stream.len() - 1] {
                let mut damaged = stream.clone();
                damaged[at] ^= 0x10;
                assert!(inflated(&damaged, text.len()).is_none(), "a bit at {at}");
                assert!(inflated(&stream[..at], text.len()).is_none(), "the end at {at}");
            }
            assert!(inflated(&[&stream[..], b"more"].concat(), text.len()).is_none());
        }
    }
}
