//! Merges lists of address ranges, of which the earlier win where they overlap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Some ranges that follow one another in a list, as far as they lie within `bounds`.
pub struct Run {
    pub list: usize,
    pub ranges: Range<usize>,
    pub bounds: Range<u64>,
}

/// Gives each byte to the first list that has it, in order. Each list must be
/// [normalized](super::normalize).
pub fn sweep(lists: &[&[Range<u64>]]) -> Vec<Run> {
    // A list waits until its next range starts. That it has ended is seen only when its turn comes.
    let waiting_for =
        |list: usize, next: usize| Some(Reverse((lists[list].get(next)?.start, list)));
    let mut waiting: BinaryHeap<_> = (0..lists.len()).filter_map(|n| waiting_for(n, 0)).collect();
    let mut started = BinaryHeap::new();
    let (mut places, mut runs, mut at) = (vec![0; lists.len()], Vec::<Run>::new(), 0);
    loop {
        while let Some(&Reverse((start, list))) = waiting.peek()
            && (start <= at || started.is_empty())
        {
            waiting.pop();
            started.push(Reverse(list));
            at = at.max(start);
        }
        let Some(&Reverse(list)) = started.peek() else { return runs };
        let (ranges, place) = (lists[list], &mut places[list]);
        *place += ranges[*place..].iter().take_while(|range| range.end <= at).count();
        if ranges.get(*place).is_none_or(|range| range.start > at) {
            started.pop();
            waiting.extend(waiting_for(list, *place));
            continue;
        }

        let (first, start) = (*place, at);
        let next_start = waiting.peek().map_or(u64::MAX, |&Reverse((start, _))| start);
        // If it is alone, no other list has what lies between its ranges.
        if started.len() == 1 {
            *place += ranges[first + 1..].iter().take_while(|next| next.start < next_start).count();
        }
        at = ranges[*place].end.min(next_start);
        match runs.last_mut() {
            // No other list has won a byte since.
            Some(run) if run.list == list => (run.ranges.end, run.bounds.end) = (*place + 1, at),
            _ => runs.push(Run { list, ranges: first..*place + 1, bounds: start..at }),
        }
    }
}
