//! A model file's numbers as 32-bit floats.

use serde::{Deserialize, Deserializer};

/// A number, or a list of them to any depth, that JSON gives in 64 bits.
pub trait Narrow {
    type Wide: for<'de> Deserialize<'de>;
    fn narrow(wide: Self::Wide) -> Self;
}

impl Narrow for f32 {
    type Wide = f64;

    /// Rounding twice can go the wrong way, so this starts again from the digits. Only 0 becomes 0.
    fn narrow(wide: f64) -> Self {
        match ryu::Buffer::new().format(wide).parse() {
            Ok(narrow) if narrow != 0.0 || wide == 0.0 => narrow,
            _ => Self::from_bits(1).copysign(wide as Self),
        }
    }
}

impl<T: Narrow> Narrow for Vec<T> {
    type Wide = Vec<T::Wide>;

    fn narrow(wide: Self::Wide) -> Self {
        wide.into_iter().map(T::narrow).collect()
    }
}

impl Narrow for [f32; 2] {
    type Wide = [f64; 2];

    fn narrow(wide: Self::Wide) -> Self {
        wide.map(f32::narrow)
    }
}

/// For serde's `deserialize_with`.
pub fn read<'de, D: Deserializer<'de>, T: Narrow>(deserializer: D) -> Result<T, D::Error> {
    T::Wide::deserialize(deserializer).map(T::narrow)
}
