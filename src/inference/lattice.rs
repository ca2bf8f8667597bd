//! How each form keeps an α, and later combines it with β into γ and ξ.
//!
//! ξₜ(i, k) = αₜ(i)·a(i, k)·ahead(k) / P(X), where ahead(k) = b(k, xₜ₊₁)·βₜ₊₁(k).

use super::backward::Held;
use super::sum_product::guarded::{TRUSTED, halves};
use super::sum_product::{Guarded, Mixing, Reversible};
use crate::kernel::{self, Matrix, lanes};
use crate::model::chain::Chain;
use crate::numeric::extended::Extended;
use crate::numeric::math::{floor_log2, flush, greatest, power_of_two};
use crate::numeric::rows::{copy, get, set};

/// The memory for one step's α, of which `values` becomes γ.
pub struct Row<'a> {
    pub values: &'a mut [f32],
    pub spare: &'a mut [f32],
}

/// Whatever wants each ξₜ. The unit type does not.
pub trait Transitions {
    const WANTED: bool;
    /// Takes ξ(i, k) = left(i)·a(i, k)·right(k), for one step. A product is below 2¹¹⁸.
    fn add_products<const N: usize>(&mut self, _: Matrix<N>, _left: &[f32], _right: &[f32]) {}
    /// Takes one ξ.
    fn add(&mut self, _source: usize, _destination: usize, _: f32) {}
}

impl Transitions for () {
    const WANTED: bool = false;
}

/// A form in which α and β can be multiplied.
pub trait Paired: Reversible {
    /// Stores an α.
    fn keep(self, alpha: &[f32], row: Row);

    /// Turns a stored α into γ. After this the vector `ahead` is not needed.
    fn combine<const N: usize, T: Transitions>(
        chain: &Chain<N>,
        alpha: Row,
        beta_and_ahead: (Held<Self>, Option<Held<Self>>),
        transitions: &mut T,
    );
}

/// The power of two that brings a positive normal `x` to between 1 and 2.
#[inline(always)]
fn normaliser(x: f32) -> f32 {
    power_of_two(-floor_log2(x))
}

/// Every β is within 2³⁰ of the first. So with α and β both brought to about 1, what is flushed here
/// is less than 2⁻³⁰ of a γ or a ξ, and no product of what is left is subnormal.
impl Paired for Mixing {
    #[inline(always)]
    fn keep(self, alpha: &[f32], row: Row) {
        let scale = normaliser(lanes::sum(alpha));
        lanes::zip_with(row.values, alpha, |_, alpha| flush(alpha * scale, power_of_two(-60)));
    }

    #[inline(always)]
    fn combine<const N: usize, T: Transitions>(
        chain: &Chain<N>,
        Row { values, spare }: Row,
        ((_, beta), ahead): (Held<Self>, Option<Held<Self>>),
        transitions: &mut T,
    ) {
        let unit = normaliser(get(beta, 0));
        let scale = 1.0 / lanes::sum_of(values.len(), |k| get(values, k) * (get(beta, k) * unit));
        if let Some((_, ahead)) = ahead.filter(|_| T::WANTED) {
            let mut own = [0.0; N];
            let (left, least) = (kernel::local(&mut own, spare), power_of_two(-63));
            lanes::zip_with(left, values, |_, alpha| flush(alpha * scale, least));
            ahead.iter_mut().for_each(|entry| *entry = flush(*entry * unit, least));
            transitions.add_products(chain.dense(), left, ahead);
        }
        lanes::zip_with(values, beta, |alpha, beta| alpha * (beta * unit) * scale);
    }
}

/// A γ below this is 0, so that it is the same on a core that has no subnormal numbers.
const LEAST_POSTERIOR: f32 = power_of_two(-90);

/// An extended α has its exponents in `spare`. A scaled one has +∞ in the first place.
impl Paired for Guarded<true> {
    #[inline(always)]
    fn keep(self, alpha: &[f32], row: Row) {
        copy(alpha, row.values);
        match alpha.get(row.values.len()..).filter(|_| !self.is_scaled()) {
            Some(exponents) => copy(exponents, row.spare),
            None => set(row.spare, 0, f32::INFINITY),
        }
    }

    #[inline(always)]
    fn combine<const N: usize, T: Transitions>(
        chain: &Chain<N>,
        Row { values, spare }: Row,
        ((form, beta), ahead): (Held<Self>, Option<Held<Self>>),
        transitions: &mut T,
    ) {
        let (matrix, ahead) = (chain.transitions().any_size(), ahead.filter(|_| T::WANTED));
        let alpha_is_scaled = get(spare, 0) == f32::INFINITY;
        if !alpha_is_scaled || !form.is_scaled() {
            form.extend(beta);
            if form.is_scaled() {
                *form = Self::EXTENDED;
            }
            combine_extended(alpha_is_scaled, (values, spare), beta);
            if let Some((form, ahead)) = ahead {
                count_extended(matrix, (values, spare), (beta, *form, ahead), transitions);
            }
            return;
        }
        let scale = 1.0 / lanes::sum_of(values.len(), |k| get(values, k) * get(beta, k));
        if let Some((_, ahead)) = ahead {
            // Where β is not 0 the factor is at most 1 / β. Elsewhere it could overflow.
            copy(values, spare);
            lanes::zip_with(
                spare,
                beta,
                |alpha, beta| if beta == 0.0 { 0.0 } else { alpha * scale },
            );
            transitions.add_products(matrix, spare, halves(ahead).0);
        }
        lanes::zip_with(values, beta, |alpha, beta| flush(alpha * beta * scale, LEAST_POSTERIOR));
    }
}

/// This also zeroes β where γ is 0. No path that matters runs through such a state, but a vast
/// score of its own could become the reference of the next step, and swamp those that do.
#[inline(never)]
fn combine_extended(
    is_scaled: bool,
    (values, exponents): (&mut [f32], &mut [f32]),
    beta: &mut [f32],
) {
    for (state, (value, exponent)) in values.iter_mut().zip(exponents.iter_mut()).enumerate() {
        let alpha = if is_scaled {
            Extended::from(*value)
        } else {
            Extended { value: *value, exponent: *exponent }
        };
        Extended { value: *value, exponent: *exponent } =
            alpha.times(Guarded::<true>::EXTENDED.entry(beta, state));
    }
    let top = greatest(exponents.iter().copied()).1;
    lanes::zip_with(values, exponents, |value, exponent| {
        Extended { value, exponent: exponent - top }.plain()
    });
    let scale = 1.0 / lanes::sum(values);
    for (value, exponent) in values.iter_mut().zip(halves(beta).1) {
        *value = flush(*value * scale, LEAST_POSTERIOR);
        if *value == 0.0 {
            *exponent = f32::NEG_INFINITY;
        }
    }
}

/// Here ξ(i, k) = γ(i)·a(i, k)·ahead(k) / β(i), where β(i) is the sum of those terms.
#[inline(never)]
fn count_extended(
    matrix: Matrix<0>,
    (posteriors, spare): (&[f32], &mut [f32]),
    (beta, form, ahead): (&[f32], Guarded<true>, &mut [f32]),
    transitions: &mut impl Transitions,
) {
    // As in a step, plain products serve the states that the leaders decide. Beyond 2²², an exponent
    // may have been rounded, and β is not quite the sum.
    let top = form.leaders(ahead, spare);
    let plain = |source| {
        let Extended { value, exponent } = Guarded::<true>::EXTENDED.entry(beta, source);
        let beta = Extended { value, exponent: exponent - top };
        Some(beta.plain())
            .filter(|&beta| matrix.is_dense() && beta >= TRUSTED && top.abs() < power_of_two(22))
    };
    for (source, &posterior) in posteriors.iter().enumerate() {
        if posterior == 0.0 || plain(source).is_some() {
            continue;
        }
        let term = |destination, probability| {
            let Extended { value, exponent } = form.entry(ahead, destination);
            let origin = get(beta, posteriors.len() + source);
            Extended { value, exponent: exponent - origin }.times(Extended::from(probability))
        };
        let mut sum = Extended::ZERO;
        matrix
            .row(source, |destination, probability| sum = sum.plus(term(destination, probability)));
        matrix.row(source, |destination, probability| {
            let Extended { value, exponent } = term(destination, probability);
            let share = Extended { value, exponent: exponent - sum.exponent }.plain() / sum.value;
            transitions.add(source, destination, flush(share * posterior, LEAST_POSTERIOR));
        });
    }
    if matrix.is_dense() {
        let left = halves(ahead).0;
        for (source, (left, posterior)) in left.iter_mut().zip(posteriors).enumerate() {
            *left = plain(source).map_or(0.0, |beta| posterior / beta);
        }
        transitions.add_products(matrix, left, spare);
    }
}
