//! Counter-based random streams.

use std::convert::Infallible;

use rand::{Rng, TryRng};

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's finaliser.
#[inline(always)]
fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// The randomness that layers and strategies draw from.
///
/// A public call takes one key from the user's generator. Each unit's draw is then a function of
/// that key, the draw's number, the row and the column, so results do not depend on how work is
/// divided between threads. `Noise` is also an ordinary [`Rng`].
#[derive(Clone, Debug)]
pub struct Noise(u64);

impl Noise {
    /// Starts a stream from one draw of `rng`.
    pub fn new(rng: &mut (impl Rng + ?Sized)) -> Self {
        Self(rng.next_u64())
    }

    /// The stream that [`new`](Self::new) starts when it draws `key`.
    pub(crate) fn from_key(key: u64) -> Self {
        Self(key)
    }

    /// The stream that `key` gives to one numbered purpose, such as a training step.
    pub(crate) fn derive(key: u64, purpose: u64, number: u64) -> Self {
        Self(Key(Key(key).at(purpose)).at(number))
    }

    /// A fresh key, for one batch of draws.
    pub(crate) fn key(&mut self) -> Key {
        self.0 = self.0.wrapping_add(GOLDEN);
        Key(mix(self.0))
    }
}

impl TryRng for Noise {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.key().0 >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.key().0)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

/// Seeds one batch of draws.
#[derive(Clone, Copy)]
pub(crate) struct Key(u64);

impl Key {
    /// The seed of one row.
    #[inline(always)]
    pub fn at(self, index: u64) -> u64 {
        mix(self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(GOLDEN)))
    }
}
