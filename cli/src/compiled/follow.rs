//! The library's filter on a log's rows, in whichever form a device would have.

use super::{Compiled, Fixed, Number, OfRows, Row};
use bumpalo::Bump;
use uhmm::Error;
use uhmm::exported::{self, Either, FixedMixing, Form};
use uhmm::raw::{Chain, Domain, FilterView};

pub trait Follow {
    /// Takes in a row, which may start a sequence.
    fn push(&mut self, row: Row, starts: bool) -> Result<(), Error>;
    /// Writes each state's probability.
    fn belief(&mut self, belief: &mut [f32]) -> Result<(), Error>;
    /// Minus the log-probability of the latest row, given those before it.
    fn surprise(&self) -> f32;
    /// The same in fixed point, with all its digits.
    fn fixed_surprise(&self) -> i64;
}

type Word<F> = <<F as Form>::Domain as Domain>::Entry;

struct Follower<'a, F: Form, E> {
    filter: FilterView<'a, F>,
    chain: Chain<'a, 0, F::Domain>,
    emission: E,
    belief: Vec<Word<F>>,
}

impl<F: Form<Domain: Domain<Entry: Number>>, E: OfRows<Word<F>>> Follow for Follower<'_, F, E> {
    fn push(&mut self, row: Row, starts: bool) -> Result<(), Error> {
        if starts {
            self.filter.reset();
        }
        self.filter.push((&self.chain, &self.emission), row)
    }

    fn belief(&mut self, belief: &mut [f32]) -> Result<(), Error> {
        self.filter.belief(&self.chain, &mut self.belief)?;
        belief.iter_mut().zip(&self.belief).for_each(|(share, own)| *share = own.value());
        Ok(())
    }

    fn surprise(&self) -> f32 {
        0.0 - Word::<F>::in_nats(self.filter.latest_log_likelihood())
    }

    fn fixed_surprise(&self) -> i64 {
        -Word::<F>::in_fixed_point(self.filter.latest_log_likelihood())
    }
}

fn boxed<'a, F: Form<Domain: Domain<Entry: Number>>>(
    chain: Chain<'a, 0, F::Domain>,
    emission: impl OfRows<Word<F>> + 'a,
    arena: &'a Bump,
) -> Box<dyn Follow + 'a> {
    let states = chain.states();
    let filter = FilterView::new(states, arena.alloc_slice_fill_default(5 * states))
        .expect("it has five rows");
    Box::new(Follower::<F, _> { filter, chain, emission, belief: vec![Default::default(); states] })
}

impl<'a> Compiled<'a> {
    pub fn filter(&self, arena: &'a Bump) -> Box<dyn Follow + 'a> {
        boxed::<Either>(self.model.chain, self.encoder, arena)
    }
}

impl<'a> Fixed<'a> {
    pub fn filter(&self, arena: &'a Bump) -> Box<dyn Follow + 'a> {
        match self.shorts {
            Some(chain) => boxed::<FixedMixing>(chain, self.factors(), arena),
            None => boxed::<exported::Fixed>(self.model.logs, self.encoder, arena),
        }
    }
}
