//! How a matrix's columns are cut into strips, which are the unit of both storage and work.

use std::ops::Range;

use super::simd::LANES;

/// The most vectors across a strip.
pub const STRIP_WIDTH: usize = 8;

/// Nearly equal runs of vectors that each start on a word of bits. Unless there is only one word
/// their number is even, so that two threads get half each.
#[derive(Clone, Copy)]
pub struct Strips {
    vectors: u32,
    count: u32,
}

impl Strips {
    #[inline(always)]
    pub fn of(width: usize) -> Self {
        let vectors = width.div_ceil(LANES);
        let count = vectors.div_ceil(STRIP_WIDTH).next_multiple_of(2).min(vectors.div_ceil(2));
        Self { vectors: vectors as u32, count: count as u32 }
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.count as usize
    }

    /// The vectors of strip number `strip`.
    #[inline(always)]
    pub fn get(self, strip: usize) -> Range<usize> {
        self.start(strip)..self.start(strip + 1)
    }

    /// The vectors of the strip that has `vector`.
    #[inline(always)]
    pub fn holding(self, vector: usize) -> Range<usize> {
        self.get((((vector / 2 + 1) as u64 * u64::from(self.count) - 1) / self.words()) as usize)
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = Range<usize>> {
        (1..self.count() + 1)
            .scan(0, move |end, next| Some(std::mem::replace(end, self.start(next))..*end))
    }

    #[inline(always)]
    fn start(self, strip: usize) -> usize {
        (2 * (self.words() * strip as u64 / u64::from(self.count))).min(self.vectors.into())
            as usize
    }

    #[inline(always)]
    fn words(self) -> u64 {
        self.vectors.div_ceil(2).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strips_cover_each_vector_once_and_know_which_has_it() {
        for width in (0..3000).chain([1 << 24]) {
            let (strips, mut next) = (Strips::of(width), 0);
            for (number, strip) in strips.iter().enumerate() {
                assert!(strip.start == next && next % 2 == 0 && strips.get(number) == strip);
                assert!((1..=STRIP_WIDTH).contains(&strip.len()));
                assert!(strip.clone().all(|vector| strips.holding(vector) == strip));
                next = strip.end;
            }
            assert_eq!(next, width.div_ceil(LANES));
        }
    }
}
