//! The online decoder for a typed model.

use super::emissions::Sensor;
use super::hmm::Hmm;
use super::model::ModelView;
use super::observation::Observation;
use super::work::rows;
use crate::emission::evidence::Emission;
use crate::emission::model::Model;
use crate::error::Error;
use crate::kernel::work::Work;
use crate::model::shape::Family;
use crate::model::sizes::{decoder_state_words, decoder_work_words, ring_words, total_words};
use crate::numeric::score::Score;
use crate::numeric::words::{Bytes, Join};
use crate::stream::decoder::{self, Decision, DecoderView, MAX_LAG};
use crate::stream::room::Room;

/// The rows of `N` bytes that a [`Decoder`] needs for a lag of `lag`.
pub const fn ring_rows(lag: usize) -> usize {
    lag.saturating_add(lag.saturating_add(6) / 8).saturating_add(3)
}

/// The words before the ring, and the one of the ring's that `ROWS` leaves out.
type Head<const N: usize> =
    Join<[[u32; N]; 3], [u32; decoder_state_words(0, 1) + total_words() + 1]>;

/// Decodes endless input. `ROWS` is [`ring_rows`] of the lag: the most observations by which a
/// decision may trail its own.
///
/// A state is given out as soon as all surviving paths agree on it, and is then exactly batch
/// Viterbi's. If the lag runs out first, the best path so far decides, and the decision is *forced*.
/// That never alters the scores, so a wrong guess cannot trap the decoder. Where the best path cannot
/// follow a forced state, the output takes the shortest possible way back to it, if that meets it
/// within 8 steps. Otherwise there is a *break*. So between breaks the path is always possible.
///
/// ```
/// use uhmm::{Decoder, Hmm, Tables, ring_rows};
///
/// let door = Hmm::new(&Tables {
///     start: [0.5, 0.5],
///     transition: [[0.95, 0.05], [0.05, 0.95]],
///     emission: [[0.8, 0.2], [0.2, 0.8]],
/// })?;
/// let mut decoder = Decoder::<2, 2, { ring_rows(16) }>::new(&door);
/// let mut path = heapless::Vec::<u8, 10>::new();
/// for reading in [0, 0, 1, 0, 0, 1, 1, 1, 1, 1] {
///     decoder.push(reading, |decision| path.extend([decision.state]))?;
/// }
/// decoder.flush(|decision| path.extend([decision.state]));
/// assert_eq!(path, [0, 0, 0, 0, 0, 1, 1, 1, 1, 1]);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Decoder<
    'm,
    const N: usize,
    const M: usize,
    const ROWS: usize,
    H: Decodable<N> = Hmm<N, M>,
> {
    hmm: &'m H,
    memory: Bytes<Head<N>, ROWS, N>,
}

/// A model of `N` states that a [`Decoder`] can follow: an [`Hmm`], or one in fixed point.
pub trait Decodable<const N: usize> {
    /// `f32` or `i32`.
    type Score: Score;
    #[doc(hidden)]
    fn model(&self) -> ModelView<'_, Self::Score>;
}

impl<const N: usize, const M: usize> Decodable<N> for Hmm<N, M> {
    type Score = f32;

    #[inline(always)]
    fn model(&self) -> ModelView<'_> {
        self.view()
    }
}

impl<'m, const N: usize, const M: usize, const ROWS: usize, H: Decodable<N>>
    Decoder<'m, N, M, ROWS, H>
{
    /// The lag that `ROWS` allows.
    pub const LAG: usize = {
        assert!(
            ROWS >= ring_rows(1) && ROWS <= ring_rows(MAX_LAG),
            "ROWS must be ring_rows(lag), for a lag from 1 to MAX_LAG"
        );
        let lag = (8 * (ROWS - 3) + 1) / 9;
        assert!(ROWS * N / 4 + 1 >= ring_words(N, lag, 1));
        lag
    };

    /// A decoder that has seen nothing.
    pub const fn new(hmm: &'m H) -> Self {
        Self { hmm, memory: Bytes::ZEROS }
    }

    #[inline(always)]
    fn decoder(&mut self) -> Result<decoder::Decoder<'_>, Error> {
        decoder::Decoder::over(self.memory.words(), N, Self::LAG, Room::Scored)
    }

    #[inline(always)]
    fn take_in<E: Emission<H::Score>>(
        &mut self,
        model: &Model<E, H::Score>,
        input: E::Input<'_>,
        decided: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let mut work = rows::<N, { decoder_work_words(1) }>();
        // Each arm is compiled for what it knows of the chain.
        match model.narrowed::<N>(Family::Dense) {
            Some(dense) => self.decoder()?.push(&dense, input, Work::<N>::new(&mut work), decided),
            None => self.decoder()?.push(model, input, Work::<N>::new(&mut work), decided),
        }
    }

    /// Takes in a symbol, a row of scores or [`MISSING`](crate::MISSING), and gives `decided` each
    /// state that this settles, oldest first: from none to the lag plus one.
    ///
    /// # Errors
    /// Exactly those of [`Filter::push`](crate::Filter::push). The decoder is then as it was.
    pub fn push<O: Observation<N, H::Score>>(
        &mut self,
        observation: O,
        decided: impl FnMut(Decision),
    ) -> Result<(), Error> {
        self.take_in(&O::model(self.hmm.model()), observation.input(), decided)
    }

    /// Gives out every undecided state, from the best path: at the end of the input, batch Viterbi's.
    /// More observations may follow, and their states continue from these.
    pub fn flush(&mut self, decided: impl FnMut(Decision)) {
        let chain = self.hmm.model().chain;
        let mut work = rows::<N, { decoder_work_words(1) }>();
        // Only memory that has been overwritten is refused.
        let _ = self
            .decoder()
            .and_then(|mut decoder| decoder.flush(&chain, Work::new(&mut work), decided));
    }

    /// The state that the best path is in now, with no delay, and that path's log-probability.
    /// There is none before the first observation.
    pub fn best(&self) -> Option<(u8, <H::Score as Score>::LogProb)> {
        let decoder = DecoderView::over(self.memory.head(), N, Room::Scored).ok()?;
        decoder.leader().map(|state| (state, decoder.log_prob::<H::Score>()))
    }

    /// How many features of the latest observation were missing or out of range.
    pub fn ignored(&self) -> usize {
        DecoderView::over(self.memory.head(), N, Room::Scored)
            .map_or(0, |decoder| decoder.ignored())
    }

    /// Forgets every observation, and the undecided states.
    pub fn reset(&mut self) {
        self.memory.words().fill(0);
    }
}

impl<const N: usize, const M: usize, const ROWS: usize> Decoder<'_, N, M, ROWS> {
    /// Like [`push`](Self::push), for a reading and the [`Sensor`] that explains it.
    pub fn push_reading<R, S: Sensor<N, R>>(
        &mut self,
        sensor: &S,
        reading: &R,
        decided: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let model = self.hmm.view();
        self.take_in(&model.with(sensor.emission(model.emission)?)?, S::input(reading), decided)
    }
}
