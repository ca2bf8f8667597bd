//! A chain with its symbols, laid out in one block of memory.

use crate::Error;
use crate::emission::symbols::{Symbols, SymbolsMut};
use crate::model::build::{ChainMut, in_use, to_fixed};
use crate::model::chain::{Chain, Logs, Shape};
use crate::model::check::Probabilities;
use crate::model::sizes::{fixed_model_words, model_words};
use crate::numeric::random::Random;
use crate::numeric::rows::{set, take};

/// What a model has besides its tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub(crate) shape: Shape,
    /// That of the symbols.
    pub(crate) decay: u16,
    /// Whether it has end probabilities.
    pub(crate) ends: bool,
}

impl Header {
    pub(crate) const NEW: Self =
        Self { shape: Shape { states: 0, diagonals: 0, decay: 0, kind: 0 }, decay: 0, ends: false };
}

/// A borrowed model: a chain, and the probabilities of its symbols if it has any. `N` is the number
/// of states, or 0.
#[derive(Clone, Copy, Debug)]
pub struct Model<'a, const N: usize = 0> {
    /// For the sum-product algorithms.
    pub chain: Chain<'a, N>,
    /// For the max-plus ones.
    pub logs: Chain<'a, N, Logs>,
    /// For both.
    pub symbols: Symbols<'a, N>,
}

/// A model in borrowed memory, which training can change.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct ModelMut<'a> {
    pub chain: ChainMut<'a>,
    pub symbols: SymbolsMut<'a>,
}

/// A borrowed model in fixed point.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct FixedModel<'a, const N: usize = 0> {
    pub logs: Chain<'a, N, Logs<i32>>,
    pub symbols: Symbols<'a, N, i32>,
}

/// The room for a chain's probabilities, for its logarithms, and for each table of the symbols.
const fn room((states, symbols): (usize, usize)) -> [usize; 3] {
    [states * (1 + 2 * states), states * (2 + 2 * states), states * (symbols + 1)]
}

/// Defines `$name`, which splits a slice in a `const fn`.
macro_rules! splitter {
    ($name:ident, $split:ident, $($mutability:tt)?) => {
        #[inline(always)]
        const fn $name<T>(items: &$($mutability)? [T], at: usize) -> (&$($mutability)? [T], &$($mutability)? [T]) {
            match items.$split(at) {
                Some(parts) => parts,
                None => (&$($mutability)? [], &$($mutability)? []),
            }
        }
    };
}
splitter!(split, split_at_checked,);
splitter!(split_mut, split_at_mut_checked, mut);

impl<'a> ModelMut<'a> {
    /// Builds a model in the caller's memory: an offset a state, and [`model_words`] floats less one
    /// a state.
    ///
    /// ```
    /// use uhmm::raw::{Header, ModelMut, Probabilities, log_likelihood, sizes};
    ///
    /// let coin = Probabilities { symbols: 2, start: &[1.0], transition: &[1.0], emission: &[0.5, 0.5] };
    /// let (mut header, mut offsets, mut floats) = (Header::default(), [0], vec![0.0; sizes::model_words(1, 2)]);
    /// let model = ModelMut::build(&coin, &mut header, &mut offsets, &mut floats)?.into_view();
    /// let log = log_likelihood((model.chain, model.symbols), [0, 1, 1].into_iter(), &mut [0.0; 4])?;
    /// assert!((log.exp() - 0.125).abs() < 1e-6);
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    pub fn build(
        probabilities: &Probabilities,
        header: &'a mut Header,
        mut offsets: &'a mut [i16],
        mut floats: &'a mut [f32],
    ) -> Result<Self, Error> {
        probabilities.check()?;
        let (states, symbols) = (probabilities.start.len(), probabilities.symbols);
        let floats = take(&mut floats, model_words(states, symbols) - states)?;
        let mut model = Self::over((states, symbols), header, take(&mut offsets, states)?, floats);
        model.load(probabilities);
        model.complete();
        Ok(model)
    }

    /// Lays the tables out in memory of the right size, which has the same layout each time.
    pub(crate) const fn over(
        sizes @ (states, symbols): (usize, usize),
        Header { shape, decay, ends }: &'a mut Header,
        offsets: &'a mut [i16],
        floats: &'a mut [f32],
    ) -> Self {
        let (products, rest) = split_mut(floats, room(sizes)[0]);
        let (logs, rest) = split_mut(rest, room(sizes)[1]);
        let (probabilities, rest) = split_mut(rest, room(sizes)[2]);
        let (symbol_logs, rest) = split_mut(rest, room(sizes)[2]);
        let (end, log_end) = split_mut(rest, states);
        Self {
            chain: ChainMut { shape, offsets, products, logs, ends, end: [end, log_end] },
            symbols: SymbolsMut {
                states,
                symbols: symbols as u8,
                decay,
                probabilities,
                logs: symbol_logs,
            },
        }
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
    pub fn view(&self) -> Model<'_> {
        Model {
            chain: self.chain.products(),
            logs: self.chain.logs(),
            symbols: self.symbols.view(),
        }
    }

    /// The same, for as long as its memory lasts.
    pub fn into_view(self) -> Model<'a> {
        let (ChainMut { shape, offsets, products, logs, ends, end: [end, log_end] }, symbols) =
            (self.chain, self.symbols);
        let tables = (*symbols.decay, &*symbols.probabilities, &*symbols.logs);
        Model {
            chain: Chain::trusted(*shape, offsets, products).ending(in_use(*ends, end)),
            logs: Chain::trusted(*shape, offsets, logs).ending(in_use(*ends, log_end)),
            symbols: Symbols::from_parts((symbols.states, symbols.symbols), tables),
        }
    }
}

impl<'a, const N: usize> Model<'a, N> {
    /// Like [`ModelMut::over`].
    #[inline(always)]
    pub(crate) const fn over(
        sizes @ (states, symbols): (usize, usize),
        Header { shape, decay, ends }: Header,
        offsets: &'a [i16],
        floats: &'a [f32],
    ) -> Self {
        let (products, rest) = split(floats, room(sizes)[0]);
        let (logs, rest) = split(rest, room(sizes)[1]);
        let (probabilities, rest) = split(rest, room(sizes)[2]);
        let (symbol_logs, rest) = split(rest, room(sizes)[2]);
        let (end, log_end) = split(rest, states);
        Self {
            chain: Chain::trusted(shape, offsets, products).ending(in_use(ends, end)),
            logs: Chain::trusted(shape, offsets, logs).ending(in_use(ends, log_end)),
            symbols: Symbols::from_parts(
                (states, symbols as u8),
                (decay, probabilities, symbol_logs),
            ),
        }
    }

    /// Writes the probabilities as [`Probabilities`] has them, to store and to build again.
    pub fn probabilities(
        &self,
        [mut start, mut transition, mut emission]: [&mut [f32]; 3],
    ) -> Result<(), Error> {
        let states = self.chain.states();
        let (start, transition) =
            (take(&mut start, states)?, take(&mut transition, states * states)?);
        self.unpack([start, transition, take(&mut emission, states * self.symbols.symbols())?]);
        Ok(())
    }

    /// The same, into tables of the right sizes.
    pub(crate) fn unpack(&self, [start, transition, emission]: [&mut [f32]; 3]) {
        self.chain.unpack(start, transition);
        self.symbols.unpack(self.symbols.parts().1, emission);
    }

    /// Likewise, their logarithms.
    #[doc(hidden)]
    pub fn unpack_logs(&self, [start, transition, emission]: [&mut [f32]; 3]) {
        self.logs.unpack(start, transition);
        self.symbols.unpack(self.symbols.parts().2, emission);
    }

    /// The state after `previous`, or else a first state, and a symbol that it emits.
    pub fn sample(&self, previous: Option<u8>, random: &mut Random) -> Result<(u8, u8), Error> {
        let state = self.chain.sample(previous, random)?;
        Ok((state, self.symbols.sample(state, random)))
    }

    /// Converts the model, into an offset a state and [`fixed_model_words`] words less one a state.
    pub fn to_fixed<'f>(
        &self,
        mut offsets: &'f mut [i16],
        mut words: &'f mut [i32],
    ) -> Result<FixedModel<'f, N>, Error> {
        let sizes @ (states, symbols) = (self.chain.states(), self.symbols.symbols());
        let words = take(&mut words, fixed_model_words(states, symbols) - states)?;
        let offsets = take(&mut offsets, states)?;
        self.convert(offsets, words);
        Ok(FixedModel::over(sizes, self.header(), offsets, words))
    }

    pub(crate) const fn header(&self) -> Header {
        let (shape, decay) = (self.chain.parts().0, self.symbols.parts().0);
        Header { shape, decay, ends: !self.chain.end().is_empty() }
    }

    /// The same, into memory of the right size.
    pub(crate) const fn convert(&self, offsets: &mut [i16], words: &mut [i32]) {
        let (_, mut rest, table) = self.logs.parts();
        while let [earlier @ .., last] = rest {
            set(offsets, earlier.len(), *last);
            rest = earlier;
        }
        let (chain, rest) = split_mut(words, room((self.chain.states(), 0))[1]);
        let (end, symbols) = split_mut(rest, self.chain.states());
        to_fixed(table, chain);
        to_fixed(self.logs.end(), end);
        to_fixed(self.symbols.parts().2, symbols);
    }
}

impl<'a, const N: usize> FixedModel<'a, N> {
    #[inline(always)]
    pub(crate) const fn over(
        sizes @ (states, symbols): (usize, usize),
        Header { shape, ends, .. }: Header,
        offsets: &'a [i16],
        words: &'a [i32],
    ) -> Self {
        let (chain, rest) = split(words, room(sizes)[1]);
        let (end, logs) = split(rest, states);
        let symbols = Symbols::from_parts((states, symbols as u8), (0, &[], logs));
        Self { logs: Chain::trusted(shape, offsets, chain).ending(in_use(ends, end)), symbols }
    }
}
