//! The spotter that exported Rust wraps.

use crate::Error;
use crate::emission::Emission;
use crate::model::chain::{Chain, Logs};
use crate::numeric::score::Score;
use crate::stream::spotter::{Event, Rules, Spotter};

/// A spotter without its `K` models: plain data. See [`Spotter::push`] for `LINEAR`.
#[derive(Clone, Debug)]
pub struct PlainSpotter<const N: usize, const K: usize, const LINEAR: bool, S: Score = f32> {
    /// The price, once it has been set.
    pub price: Option<S>,
    /// The rest, but for the tokens.
    pub state: Spotter<S>,
    tokens: [[[S; N]; 2]; K],
}

#[allow(missing_docs)] // See their namesakes on `Spotter`.
impl<const N: usize, const K: usize, const LINEAR: bool, S: Score> PlainSpotter<N, K, LINEAR, S> {
    pub const NEW: Self = Self { price: None, state: Spotter::NEW, tokens: [[[S::ZERO; N]; 2]; K] };

    #[inline(always)]
    pub fn push<E: Emission<S>>(
        &mut self,
        rules: Rules<S>,
        models: &[(Chain<N, Logs<S>>, E); K],
        input: E::Input<'_>,
    ) -> Result<Option<Event>, Error> {
        let (tokens, mut work) = (self.tokens.as_flattened_mut(), [[S::ZERO; N]; 3]);
        let memory = (tokens.as_flattened_mut(), work.as_flattened_mut());
        let (&background, classes) = models.split_last().ok_or(Error::Size)?;
        self.state.push::<N, LINEAR, E>((rules, classes.iter().copied(), background), input, memory)
    }
}
