//! The types that cells can be given in.

use super::Cell;
use super::spelling::EXACT;

/// A number that a cell can be given in. NaN and `None` are missing cells.
pub trait Number: Copy + Send + Sync {
    /// Its value.
    fn to_f64(self) -> f64;

    /// The same slice, if this type is `f32`.
    #[doc(hidden)]
    fn as_singles(_cells: &[Self]) -> Option<&[f32]> {
        None
    }
}

impl Number for f32 {
    fn to_f64(self) -> f64 {
        self.into()
    }

    fn as_singles(cells: &[Self]) -> Option<&[f32]> {
        Some(cells)
    }
}

impl Number for bool {
    fn to_f64(self) -> f64 {
        self.into()
    }
}

impl<T: Number> Number for Option<T> {
    fn to_f64(self) -> f64 {
        self.map_or(f64::NAN, T::to_f64)
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
numbers!(i8, i16, i32, i64, u8, u16, u32, u64, usize, f64);

/// A type that a cell can be given in: a [`Number`], text, a [`Cell`], or an `Option` of one.
pub trait ToCell {
    /// The cell that it stands for.
    fn to_cell(&self) -> Cell<'_>;

    /// All its digits, if it is an integer too long for an `f64`.
    #[doc(hidden)]
    fn digits(&self) -> Option<String> {
        None
    }
}

macro_rules! number_cells {
    ($($type:ty),*) => {$(
        impl ToCell for $type {
            fn to_cell(&self) -> Cell<'_> {
                Cell::number(self.to_f64())
            }

            fn digits(&self) -> Option<String> {
                (EXACT..=u64::MAX as f64).contains(&self.to_f64().abs()).then(|| self.to_string())
            }
        }
    )*};
}
number_cells!(bool, i8, i16, i32, i64, u8, u16, u32, u64, usize, f32, f64);

impl ToCell for str {
    fn to_cell(&self) -> Cell<'_> {
        Cell::Text(self)
    }
}

impl ToCell for String {
    fn to_cell(&self) -> Cell<'_> {
        Cell::Text(self)
    }
}

impl ToCell for Cell<'_> {
    fn to_cell(&self) -> Cell<'_> {
        match *self {
            Self::Number(value) => Cell::number(value),
            other => other,
        }
    }
}

impl<T: ToCell + ?Sized> ToCell for &T {
    fn to_cell(&self) -> Cell<'_> {
        T::to_cell(self)
    }

    fn digits(&self) -> Option<String> {
        T::digits(self)
    }
}

impl<T: ToCell> ToCell for Option<T> {
    fn to_cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Missing, T::to_cell)
    }

    fn digits(&self) -> Option<String> {
        self.as_ref()?.digits()
    }
}
