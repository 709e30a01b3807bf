//! Run-time choice of instruction set, and the vector type that kernels are written in.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, mask32x16, u32x16};

/// Values in a vector. Narrower instruction sets use several registers for one.
pub const LANES: usize = 16;

pub type Vector<S> = f32x16<S>;

/// A vector in memory: one cache line.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f32; LANES]);

pub const ZERO: &Line = &Line([0.0; LANES]);

impl Line {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Vector<S> {
        Vector::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: Vector<S>) {
        vector.store_array(&mut self.0);
    }
}

/// The values in one register.
#[inline(always)]
pub fn native_lanes<S: Simd>(_: S) -> usize {
    S::f32s::LEN
}

/// The vector that starts at `values[at]`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> Vector<S> {
    Vector::from_slice(simd, &values[at..at + LANES])
}

#[inline(always)]
pub fn store<S: Simd>(vector: Vector<S>, values: &mut [f32], at: usize) {
    vector.store_slice(&mut values[at..at + LANES]);
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> Vector<S> {
    Vector::splat(simd, value)
}

#[inline(always)]
pub fn lane_numbers<S: Simd>(simd: S) -> u32x16<S> {
    u32x16::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
}

/// A mask of the first `count` lanes.
#[inline(always)]
pub fn first_lanes<S: Simd>(simd: S, count: usize) -> mask32x16<S> {
    lane_numbers(simd).cast_signed().simd_lt(count.min(LANES) as i32)
}

/// `vector` with all but its first `count` lanes zeroed.
#[inline(always)]
pub fn keep<S: Simd>(simd: S, count: usize, vector: Vector<S>) -> Vector<S> {
    if count >= LANES { vector } else { first_lanes(simd, count).select(vector, splat(simd, 0.0)) }
}

/// The best instruction set that the processor has and `BELIEFNET_SIMD` allows, or else its value.
static LEVEL: LazyLock<Result<Level, String>> = LazyLock::new(|| {
    let (best, setting) = (Level::new(), std::env::var_os("BELIEFNET_SIMD").unwrap_or_default());
    match &*setting.to_string_lossy() {
        "portable" => Ok(Level::baseline()),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "avx2" => Ok(best.as_avx2().map_or(best, Level::Avx2)),
        "" | "avx512" | "neon" => Ok(best),
        other => Err(format!("{other:?}")),
    }
});

pub fn level() -> Level {
    *LEVEL.as_ref().unwrap_or(&Level::baseline())
}

/// Refuses an unknown `BELIEFNET_SIMD`. Every model has a parameter, so making one calls this.
pub fn check_instruction_set() -> crate::Result<()> {
    let rule = "portable, avx2, avx512 or neon, or not set";
    LEVEL.as_ref().map_or_else(
        |value| crate::Error::check_setting("BELIEFNET_SIMD", value, false, rule),
        |_| Ok(()),
    )
}

/// The instruction set in use: `"avx512"`, `"avx2"`, `"neon"` or `"portable"`.
///
/// It is chosen when the program runs. Setting `BELIEFNET_SIMD` to `avx2` or `portable` holds the
/// kernels to that set. With an unknown value, building or loading a model is an error.
pub fn instruction_set() -> &'static str {
    match level() {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx512(_) => "avx512",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx2(_) => "avx2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "neon",
        _ => "portable",
    }
}

/// Compiles `$body` for each instruction set and runs the chosen one. Whatever the body calls with
/// `$simd` must be `#[inline(always)]`, or it is compiled for the baseline. The body takes what it
/// uses by value, so that its loops keep those in registers.
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {{
        use fearless_simd::{Level, Simd};
        match $crate::compute::cpu::simd::level() {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(token) => vectorised!(@run token, $simd => $body),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(token) => vectorised!(@run token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            other => {
                let token = other.as_sse2().expect("x86-64 includes SSE2");
                vectorised!(@run token, $simd => $body)
            }
            #[cfg(not(target_arch = "x86_64"))]
            other => fearless_simd::dispatch!(other as Level, token => vectorised!(@run token, $simd => $body)),
        }
    }};
    (@run $token:ident, $simd:pat => $body:expr) => {
        $token.vectorize(
            #[inline(always)]
            move || {
                let $simd = $token;
                $body
            },
        )
    };
}

/// The [`native_lanes`] of the instruction set in use.
pub fn register_lanes() -> usize {
    static COUNT: LazyLock<usize> = LazyLock::new(|| vectorised!(simd => native_lanes(simd)));
    *COUNT
}
