//! What the typed calls take in.

use super::model::ModelView;
use crate::emission::evidence::Emission;
use crate::emission::model::Model;
use crate::emission::scores::Scores;
use crate::emission::symbols::Symbols;
use crate::emission::training::Gather;
use crate::numeric::score::Score;

/// One observation for a model with `N` states:
///
/// - a `u8` is a symbol, or [`MISSING`](crate::MISSING);
/// - an `[f32; N]` holds scores: the log-likelihood of the observation in each state. They may be
///   positive, as densities are, or −∞. All zeros is a gap.
pub trait Observation<const N: usize, S: Score = f32>: 'static {
    #[doc(hidden)]
    type Emission<'m>: Gather<S>;
    #[doc(hidden)]
    fn model(model: ModelView<'_, S>) -> Model<'_, Self::Emission<'_>, S>;
    #[doc(hidden)]
    fn input<'m>(&self) -> <Self::Emission<'m> as Emission<S>>::Input<'_>;
}

impl<const N: usize, S: Score> Observation<N, S> for u8 {
    type Emission<'m> = Symbols<'m, S>;

    #[inline(always)]
    fn model(model: ModelView<'_, S>) -> Model<'_, Self::Emission<'_>, S> {
        model
    }

    #[inline(always)]
    fn input<'m>(&self) -> <Self::Emission<'m> as Emission<S>>::Input<'_> {
        *self
    }
}

impl<const N: usize, S: Score> Observation<N, S> for [S; N] {
    type Emission<'m> = Scores;

    #[inline(always)]
    fn model(model: ModelView<'_, S>) -> Model<'_, Self::Emission<'_>, S> {
        Model { chain: model.chain, emission: Scores { states: N } }
    }

    #[inline(always)]
    fn input<'m>(&self) -> <Self::Emission<'m> as Emission<S>>::Input<'_> {
        self
    }
}

/// A reading of `D` features to train on: an array, or an `Option` of one, where `None` is a gap.
/// NaN is a missing feature, and no other may be beyond ±1e17.
pub trait Reading<const D: usize> {
    /// The features, unless this is a gap.
    fn values(&self) -> Option<&[f32]>;
}

impl<const D: usize> Reading<D> for [f32; D] {
    fn values(&self) -> Option<&[f32]> {
        Some(self)
    }
}

impl<const D: usize> Reading<D> for Option<[f32; D]> {
    fn values(&self) -> Option<&[f32]> {
        self.as_ref().map(<[f32; D]>::as_slice)
    }
}
