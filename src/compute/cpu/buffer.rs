//! Aligned memory that is recycled, so that a training step allocates nothing.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use super::simd::Line;

const MOST_SPARE_BUFFERS: usize = 160;
const MOST_SPARE_LINES: usize = (128 << 20) / size_of::<Line>();

thread_local! {
    /// Dropped buffers, oldest first.
    static SPARE: RefCell<Vec<Vec<Line>>> = const { RefCell::new(Vec::new()) };
}

/// Cache lines that go back to this thread's spares when dropped.
pub struct Buffer(Vec<Line>);

impl Buffer {
    /// A buffer that holds whatever its last user left there.
    pub fn dirty(len: usize) -> Self {
        let recycled = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            // The newest is the likeliest to be in cache. One of the same size probably had the
            // same shape, so each of its lines is in the cache of the thread that will write it.
            let fit = spare.iter().rposition(|lines| lines.len() == len)?;
            Some(spare.remove(fit))
        });
        Self(recycled.ok().flatten().unwrap_or_else(|| vec![Line::default(); len]))
    }

    pub fn zeros(len: usize) -> Self {
        let mut buffer = Self::dirty(len);
        buffer.fill(Line::default());
        buffer
    }

    /// The same memory as values of another type.
    #[inline(always)]
    pub fn cast<T: bytemuck::Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self)
    }

    #[inline(always)]
    pub fn cast_mut<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(self)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.0.len() > MOST_SPARE_LINES {
            return;
        }
        // While a thread is ending its spares may be gone, and the lines are simply freed.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            spare.push(std::mem::take(&mut self.0));
            let mut held: usize = spare.iter().map(Vec::len).sum();
            while spare.len() > MOST_SPARE_BUFFERS || held > MOST_SPARE_LINES {
                held -= spare.remove(0).len();
            }
        });
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::dirty(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Buffer {
    type Target = [Line];

    #[inline(always)]
    fn deref(&self) -> &[Line] {
        &self.0
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Line] {
        &mut self.0
    }
}
