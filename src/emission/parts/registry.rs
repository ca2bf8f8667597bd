//! Every kind of part.

use super::kind::Kind;

/// Calls a macro with the name, the type and the value of each kind.
macro_rules! with_kinds {
    ($callback:ident) => {
        $callback! {
            "categorical": Categorical = Categorical,
            "poisson": Poisson = Poisson,
            "mixture": Mixture = Mixture::KIND,
            "full_mixture": FullMixture = FullMixture::KIND,
            "negative_binomial": NegativeBinomial = NegativeBinomial,
        }
    };
}
#[cfg(feature = "ffi-exported")]
pub(crate) use with_kinds;

pub use super::categorical::Categorical;
pub use super::full::FullMixture;
pub use super::gaussian::Mixture;
pub use super::negative_binomial::NegativeBinomial;
pub use super::poisson::Poisson;

/// A kind, and what exported source calls it.
pub struct Entry {
    /// In C.
    pub name: &'static str,
    /// In Rust.
    pub type_name: &'static str,
    /// The kind itself.
    pub kind: &'static dyn Kind,
}

macro_rules! entries {
    ($($name:literal: $type:ty = $value:expr,)*) => {
        &[$(Entry { name: $name, type_name: stringify!($type), kind: &$value }),*]
    };
}

/// The kind that has a number. A program that calls this links them all.
pub fn entry(number: u8) -> Option<&'static Entry> {
    const ENTRIES: &[Entry] = with_kinds!(entries);
    ENTRIES.iter().find(|entry| entry.kind.number() == number)
}
