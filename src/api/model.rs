//! A chain with its symbols, laid out in one block of memory.

use crate::emission::model::Model;
use crate::emission::symbols::{Symbols, SymbolsMut};
use crate::error::Error;
use crate::model::build::ChainMut;
use crate::model::chain::Chain;
use crate::model::check::Probabilities;
use crate::model::sizes::{chain_words, fixed_chain_words, fixed_model_words, model_words};
use crate::numeric::random::Random;
use crate::numeric::rows::{front, front_mut, take};

/// A borrowed chain, with the probabilities of its symbols if it has any.
pub type ModelView<'a, S = f32> = Model<'a, Symbols<'a, S>, S>;

/// A chain and its symbols, in borrowed memory that training can change.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct ModelMut<'a> {
    pub chain: ChainMut<'a>,
    pub symbols: SymbolsMut<'a>,
}

/// Room for a model's tables, as [`Probabilities`] has them.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct TablesMut<'a> {
    pub start: &'a mut [f32],
    pub transition: &'a mut [f32],
    pub emission: &'a mut [f32],
}

/// One step of a sampled sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Drawn {
    pub state: u8,
    pub symbol: u8,
}

impl<'a> ModelMut<'a> {
    /// Builds a model in [`model_words`] of the caller's memory.
    ///
    /// ```
    /// use uhmm::raw::{ModelMut, Probabilities, Work, log_likelihood, sizes};
    ///
    /// let coin = Probabilities { symbols: 2, start: &[1.0], transition: &[1.0], emission: &[0.5, 0.5] };
    /// let (mut words, mut work) = ([0; sizes::model_words(1, 2)], [0_u32; sizes::likelihood_words(1)]);
    /// let model = ModelMut::build(&coin, &mut words)?;
    /// let log = log_likelihood(&model.view(), [0, 1, 1].into_iter(), Work::<0>::new(&mut work))?;
    /// assert!((log.exp() - 0.125).abs() < 1e-6);
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    pub fn build(probabilities: &Probabilities, mut words: &'a mut [u32]) -> Result<Self, Error> {
        probabilities.check()?;
        let (states, symbols) = (probabilities.start.len(), probabilities.symbols);
        let mut model =
            Self::over(states, symbols, take(&mut words, model_words(states, symbols))?);
        model.load(probabilities);
        model.complete();
        Ok(model)
    }

    /// Lays the tables out in just [`model_words`], which have the same layout each time.
    pub(crate) const fn over(states: usize, symbols: usize, mut words: &'a mut [u32]) -> Self {
        let chain = ChainMut::over(states, front_mut(&mut words, chain_words(states)));
        Self { chain, symbols: SymbolsMut::over(states, symbols, words) }
    }

    /// Copies in probabilities that have passed their check.
    pub(crate) const fn load(&mut self, from: &Probabilities) {
        self.chain.load(from.start, from.transition);
        self.symbols.load(from.emission);
    }

    /// Derives everything from the probabilities.
    pub(crate) fn complete(&mut self) {
        self.chain.complete();
        self.symbols.complete();
    }

    /// Like [`complete`](Self::complete), with logarithms that were worked out before.
    pub(crate) const fn complete_with(&mut self, logs: &Probabilities) -> Result<(), Error> {
        match self.chain.complete_with(logs.start, logs.transition) {
            Ok(()) => self.symbols.complete_with(logs.emission),
            error => error,
        }
    }

    /// The model as it is now.
    pub const fn view(&self) -> ModelView<'_> {
        Model { chain: self.chain.view(), emission: self.symbols.view() }
    }
}

impl<'a> ModelView<'a> {
    /// Like [`ModelMut::over`].
    #[inline(always)]
    pub(crate) const fn over(states: usize, symbols: usize, mut words: &'a [u32]) -> Self {
        let chain = Chain::over(states, front(&mut words, chain_words(states)));
        Self { chain, emission: Symbols::over(states, symbols, words) }
    }

    /// Writes the probabilities, to store and to build again.
    ///
    /// # Errors
    /// [`Error::Buffer`].
    pub fn probabilities(&self, tables: TablesMut) -> Result<(), Error> {
        let TablesMut { start, transition, emission } = self.trim(tables)?;
        self.chain.unpack(start, transition);
        self.emission.unpack(self.emission.probabilities, emission);
        Ok(())
    }

    /// Writes the logarithms of the probabilities.
    pub fn logarithms(&self, tables: TablesMut) -> Result<(), Error> {
        let TablesMut { start, transition, emission } = self.trim(tables)?;
        self.chain.unpack_logs(start, transition);
        self.emission.unpack(self.emission.logs, emission);
        Ok(())
    }

    fn trim<'t>(&self, mut tables: TablesMut<'t>) -> Result<TablesMut<'t>, Error> {
        Ok(TablesMut {
            start: take(&mut tables.start, self.states())?,
            transition: take(&mut tables.transition, self.states() * self.states())?,
            emission: take(&mut tables.emission, self.states() * self.emission.symbols())?,
        })
    }

    /// The state after `previous`, or else a first state, and a symbol that it emits.
    pub fn sample(&self, previous: Option<u8>, random: &mut Random) -> Result<Drawn, Error> {
        let state = self.chain.sample(previous, random)?;
        Ok(Drawn { state, symbol: self.emission.sample(state, random)? })
    }

    /// Converts it to fixed point, in [`fixed_model_words`].
    ///
    /// # Errors
    /// [`Error::Buffer`].
    pub fn to_fixed<'f>(&self, mut words: &'f mut [u32]) -> Result<ModelView<'f, i32>, Error> {
        let (states, symbols) = (self.states(), self.emission.symbols());
        let words = take(&mut words, fixed_model_words(states, symbols))?;
        self.write_fixed(words);
        Ok(ModelView::over_fixed(states, symbols, words))
    }

    /// Converts it to fixed point, in exactly [`fixed_model_words`].
    pub(crate) const fn write_fixed(&self, mut words: &mut [u32]) {
        self.chain.write_fixed(front_mut(&mut words, fixed_chain_words(self.states())));
        self.emission.write_fixed(words);
    }
}

impl<'a> ModelView<'a, i32> {
    /// The model that [`write_fixed`](ModelView::write_fixed) has written.
    #[inline(always)]
    pub(crate) const fn over_fixed(states: usize, symbols: usize, mut words: &'a [u32]) -> Self {
        let chain = Chain::over_fixed(states, front(&mut words, fixed_chain_words(states)));
        Self { chain, emission: Symbols::over(states, symbols, words) }
    }
}
