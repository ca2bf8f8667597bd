//! The sum-product step, in each of the forms that a vector of probabilities can take.
//!
//! The model's tables decide which form is safe: [`Mixing`] if the chain mixes and the emission is
//! moderate, and otherwise [`Guarded`]. In fixed point they are [`FixedMixing`] and [`Fixed`].

mod either;
mod fixed;
mod fixed_mixing;
pub mod guarded;
mod mixing;

use crate::Error;
use crate::emission::Evidence;
use crate::kernel::Matrix;
use crate::model::chain::{Chain, Domain, Products};
use crate::numeric::rows::copy;
use crate::numeric::score::Score;
use crate::numeric::total::Shift;
use core::fmt::Debug;
pub use either::Either;
pub use fixed::Fixed;
pub use fixed_mixing::FixedMixing;
pub use guarded::Guarded;
pub use mixing::Mixing;

/// One word of a vector.
pub type Word<F> = <<F as Form>::Domain as Domain>::Entry;
/// A factor that a step took out of a vector.
pub type Taken<F> = <Word<F> as Score>::Shift;
/// All that the steps took out.
pub type Total<F> = <Word<F> as Score>::Total;
/// The log-probability of a sequence.
pub type LogProb<F> = <Word<F> as Score>::LogProb;

/// A way to hold one probability a state, up to a factor that the caller keeps in a total.
///
/// A value of the type describes one vector, which lies in the caller's memory. Any bits are a safe
/// value. A method that returns `None` has found that no state can have produced the observations.
/// It gives `take` any factor that it takes out of the vector.
#[allow(missing_docs)]
pub trait Form: Copy + Debug + 'static {
    /// The chain's table that it reads.
    type Domain: Domain;
    /// The words that it needs for each state.
    const ROWS: usize;
    /// The value whose bits are all 0, which describes a row of plain entries.
    const PLAIN: Self;
    /// A mass of 1.
    const ONE: Word<Self>;
    /// Whether [`shortcut`](Self::shortcut) ever does anything.
    const HAS_SHORTCUT: bool = false;

    /// Tells the compiler what a chain that this form is safe for must be like, once for a whole loop.
    #[inline(always)]
    fn narrowed<'a, const N: usize>(
        chain: Chain<'a, N, Self::Domain>,
    ) -> Result<Chain<'a, N, Self::Domain>, Error> {
        Ok(chain)
    }

    /// vector(k) = π(k)·b(k, x).
    fn begin<const N: usize>(
        chain: &Chain<N, Self::Domain>,
        evidence: Evidence<Word<Self>>,
        vector: &mut [Word<Self>],
        take: impl FnMut(Taken<Self>),
    ) -> Option<Self>;

    /// to(k) = b(k, x)·Σᵢ from(i)·a(i, k). It may be a few steps before this notices that all are 0.
    fn step<const N: usize>(
        self,
        chain: &Chain<N, Self::Domain>,
        evidence: Evidence<Word<Self>>,
        from_and_to: (&[Word<Self>], &mut [Word<Self>]),
        take: impl FnMut(Taken<Self>),
    ) -> Option<Self>;

    /// The same step in place, with the same bits, where the form knows a faster way. Here `None`
    /// means only that it has done nothing.
    #[inline(always)]
    fn shortcut<const N: usize>(
        self,
        _: &Chain<N, Self::Domain>,
        _: Evidence<Word<Self>>,
        _: &mut [Word<Self>],
        _: impl FnMut(Taken<Self>),
    ) -> Option<Self> {
        None
    }

    /// vector(k) = vector(k)·e(k), if the chain has end probabilities.
    fn end<const N: usize>(
        self,
        chain: &Chain<N, Self::Domain>,
        vector: &mut [Word<Self>],
        take: impl FnMut(Taken<Self>),
    ) -> Option<Self>;

    /// Copies the rows of a vector that are in use. Any other holds what the work memory held.
    #[inline(always)]
    fn store(self, vector: &[Word<Self>], to: &mut [Word<Self>]) {
        copy(vector, to);
    }

    /// The sum of the entries: its *mass*.
    fn measure(
        self,
        vector: &mut [Word<Self>],
        take: impl FnMut(Taken<Self>),
    ) -> Option<Word<Self>>;

    /// Each entry of a measured vector as its share of the mass.
    fn shares(self, vector: &[Word<Self>], mass: Word<Self>, shares: &mut [Word<Self>]);

    /// The logarithm of one such share, however small it is.
    fn log_share(self, vector: &[Word<Self>], mass: Word<Self>, state: usize) -> Word<Self>;

    /// The logarithm of `mass` as a share of `before`, with `total` put back.
    fn log_mass(mass: Word<Self>, before: Word<Self>, total: Total<Self>) -> LogProb<Self>;
}

/// A form whose step comes in its two halves, which the backward pass takes in the other order.
#[allow(missing_docs)]
pub trait Reversible: Form<Domain = Products> {
    /// Through the chain: to(k) = Σᵢ from(i)·matrix(i, k).
    fn predict<const N: usize>(
        self,
        chain: (&Chain<N>, Matrix<N>),
        from: &[f32],
        to: &mut [f32],
    ) -> Self;

    /// With the evidence: vector(k) = vector(k)·b(k, x).
    fn update<const N: usize>(
        self,
        chain: &Chain<N>,
        evidence: Evidence,
        vector: &mut [f32],
        take: impl FnMut(Shift),
    ) -> Option<Self>;
}
