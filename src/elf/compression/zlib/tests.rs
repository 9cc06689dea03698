use libdeflater::{CompressionLvl, Compressor};

use super::*;

/// Random words that are replaced now and then. A refrain is copied from start to end.
fn text(has_refrain: bool) -> Vec<u8> {
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        state >> 32
    };
    let (mut words, mut text) = ([[1; 8]; 200], Vec::new());
    while text.len() < 6 << 20 {
        for word in &mut words {
            word.fill_with(|| 1 + random() as u8 % 64);
        }
        for _ in 0..10 {
            text.extend((0..1000).flat_map(|_| words[random() as usize % words.len()]));
            text.extend((100..=u8::MAX).filter(|_| has_refrain));
        }
    }
    text
}

fn deflated(text: &[u8], level: i32) -> Vec<u8> {
    let mut compressor = Compressor::new(CompressionLvl::new(level).unwrap());
    let mut stream = vec![0; compressor.zlib_compress_bound(text.len())];
    let length = compressor.zlib_compress(text, &mut stream).unwrap();
    stream[..length].to_vec()
}

fn inflated(stream: &[u8], size: usize, threads: usize, count: usize) -> Option<Vec<u8>> {
    let (pool, mut out) = (rayon::ThreadPoolBuilder::new().num_threads(4).build(), vec![0; size]);
    let pieces = (cut(stream, size, count)?, size);
    pool.unwrap()
        .install(|| pieces::for_each(pieces, &mut vec![(); threads], &mut out[..], pieces::copy))?;
    Some(out)
}

#[test]
fn pieces_come_to_the_whole() {
    for text in [text(false), text(true)] {
        let stream = deflated(&text, 1);
        for (threads, count) in [(1, 3), (2, 2), (4, 7)] {
            assert!(inflated(&stream, text.len(), threads, count).unwrap() == text);
        }
    }
}

#[test]
fn a_block_near_the_end_is_found_from_any_place_before_it() {
    let stream = deflated(&text(false), 1);
    let start = next_block(&stream, 1000).unwrap();
    let blocks = &stream[..start + 100];
    for from in start - 300..=start {
        assert_eq!(next_block(blocks, from), Some(start));
    }
    assert_eq!(next_block(blocks, start + 1), Some(blocks.len()));
}

#[test]
fn a_guess_is_corrected_however_far_it_is_wrong() {
    for has_refrain in [false, true] {
        let text = text(has_refrain);
        let stream = deflated(&text, 1);
        let blocks = &stream[2..stream.len() - 4];
        let run = next_block(blocks, blocks.len() / 3).unwrap()..blocks.len();
        let (blocks, mut inflater) =
            (Blocks { bytes: blocks, room: text.len() }, Inflater::default());
        let mut guess = inflater.inflate(blocks, &[0; WINDOW], run.clone()).unwrap().to_vec();
        let (before, right) = text.split_at(text.len() - guess.len());
        assert!(guess != right);
        assert_eq!(slide(&[], &guess) != slide(&[], right), has_refrain);
        reinflate(&mut guess, slide(&[], before), (blocks, run), &mut inflater).unwrap();
        assert!(guess == right);
    }
}

#[test]
fn what_is_damaged_is_left_to_the_ordinary_inflater() {
    let text = text(false);
    let stream = deflated(&text, 1);
    for size in [0, text.len() - 1, text.len() + 1] {
        assert_eq!(inflated(&stream, size, 4, 7), None);
    }
    for at in (0..=8).map(|eighths| (stream.len() - 1) * eighths / 8) {
        let mut damaged = stream.clone();
        damaged[at] ^= 0x10;
        assert!(inflated(&damaged, text.len(), 4, 7).is_none(), "a bit at {at}");
        assert!(inflated(&stream[..at], text.len(), 4, 7).is_none(), "the end at {at}");
    }
}

#[test]
fn a_stream_without_its_last_block_is_not_completed() {
    for (is_last, expected) in [(1, Some(b"a".to_vec())), (0, None)] {
        let stream = [0x78, 0x01, is_last, 1, 0, 0xfe, 0xff, b'a', 0, 0x62, 0, 0x62];
        assert_eq!(inflated(&stream, 1, 2, 2), expected);
    }
}

#[test]
fn a_block_within_a_stored_block_is_no_place_to_cut() {
    let inner = deflated(&text(false), 1);
    let outer = deflated(&inner, 0);
    assert!(next_block(&outer, outer.len() / 2).unwrap() < outer.len());
    assert!(inflated(&outer, inner.len(), 2, 2).is_none());
}

#[test]
fn the_checksums_of_pieces_join() {
    let text = text(false);
    for length in [1, 65520, 65521, 65522, 200_000] {
        let joined = text[..400_000].chunks(length).map(Adler::of).reduce(Adler::then).unwrap();
        assert_eq!(joined.get(), libdeflater::adler32(&text[..400_000]));
    }
}
