//! Cuts a list into pieces for threads to take, and joins what they make.

use std::ops::{AddAssign, Range};

use rayon::prelude::*;

/// Where pieces of these sizes start if they follow one another, and where the last one ends.
pub fn starts<T: Copy + Default + AddAssign>(sizes: impl Iterator<Item = T>) -> Vec<T> {
    let mut end = T::default();
    let ends = sizes.map(|size| {
        end += size;
        end
    });
    [T::default()].into_iter().chain(ends).collect()
}

/// Cuts `items` into pieces of these lengths, which threads can then fill side by side.
pub fn split_by<T>(mut items: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|length| items.split_off_mut(..length).unwrap_or_default()).collect()
}

/// Joins the pieces, on all threads.
pub fn concat<T: Copy + Send + Sync>(pieces: Vec<Vec<T>>) -> Vec<T> {
    let Some(&blank) = pieces.iter().flatten().next() else { return Vec::new() };
    let mut whole: Vec<T> =
        rayon::iter::repeat_n(blank, pieces.iter().map(Vec::len).sum()).collect();
    let places = split_by(&mut whole, pieces.iter().map(Vec::len));
    places.into_par_iter().zip(pieces).for_each(|(place, piece)| place.copy_from_slice(&piece));
    whole
}

/// Cuts the numbers of some items into runs of about the same `weight`, for threads to take. A
/// few names have most of the entries.
pub fn runs(weights: impl Iterator<Item = usize>, weight: usize) -> Vec<Range<usize>> {
    let (mut runs, mut sum) = (Vec::<Range<usize>>::new(), 0);
    for (at, own) in weights.enumerate() {
        match runs.last_mut() {
            Some(run) if sum + own <= weight => (run.end, sum) = (at + 1, sum + own),
            _ => {
                runs.push(at..at + 1);
                sum = own;
            }
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_item_gets_a_run_of_its_own() {
        assert_eq!(runs([0, 2, 2, 9, 1, 3, 1].into_iter(), 4), [0..3, 3..4, 4..6, 6..7]);
    }
}
