//! The kinds of emission. All that the host knows of one is in its file, behind [`Kind`].

mod numbers;

mod shapes;

mod kind;

mod categorical;
mod classifier;
mod codebook;
mod gaussian;
mod mixture;
mod poisson;

mod emission;

pub use categorical::Categorical;
pub use classifier::Classifier;
pub use codebook::Codebook;
pub use emission::{Emission, Part};
pub use gaussian::Gaussian;
pub use kind::{Cell, Component, CorePart, Distribution, Kind, Quantised, Range, Rows, Table};
pub use mixture::{Covariance, Mixture};
pub use poisson::Poisson;
pub(crate) use {
    kind::even, kind::rounded, numbers::read, shapes::check_len, shapes::check_names,
    shapes::check_rows,
};
