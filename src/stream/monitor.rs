//! The monitor: is each sensor behaving as it did in health?
//!
//! A filter says which state the machine is in. A column's *offset* is how far it lies from that state's mean, and its
//! *residual* is the offset less the one before, which drift does not change. Each column has five [`Sign`]s of a
//! fault, each as a share of its limit. The score is the greatest of them all, and above 1 it raises the alarm.
//!
//! The columns are the front end's integer signals, so cores with and without an FPU run the same code.

use crate::emission::front_end::{Column, Number};
use crate::model::check::MAX_STATES;
use crate::model::source::Source;
use crate::numeric::hint::cold;
use crate::numeric::multiply::product;
use crate::numeric::rows::row;
use crate::numeric::score::Score;
use crate::numeric::short::ONE;
use crate::numeric::words::{cast, take_many, words};

/// The most that any sign can be, and what a wild reading is.
const MOST: i32 = 1024 * ONE;

/// What a monitor says of one reading.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Alarm {
    /// Whether the score is above 1.
    pub raised: bool,
    /// The strongest sign of a fault, as a share of its limit. It is at most 1,024.
    pub score: f32,
    /// The number of the feature that shows it.
    pub cause: usize,
}

/// A way in which a column can show a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// One offset is large.
    Outlier,
    /// Offsets lie to one side: Page's cumulative sum, less an allowance for each.
    Shift,
    /// One residual is large.
    Jump,
    /// Residuals are larger than usual: the same sum of their sizes.
    Noise,
    /// One reading comes again and again.
    Stuck,
}

/// Each [`Sign`] of one column, in Q16.
pub type Signs = [i32; 5];

words! {
    /// A cumulative sum, whose terms are shares of the limit on one offset or residual, in Q16.
    pub struct Cusum {
        /// What is taken from each term.
        pub allowance: i32,
        /// What the sum is multiplied by to give a share of its own limit.
        pub weight: i32,
        /// The most that it can be, so that it soon falls when a fault ends.
        pub cap: i32,
    }
}

words! {
    /// How one column is watched.
    pub struct Watch {
        /// The sums of the offsets above the mean and below it: s = max(0, s + min(±offset / limit, 1) − allowance).
        pub shift: Cusum,
        /// The sum of the residuals' sizes: s = max(0, s + min(|residual| / limit, 1) − allowance).
        pub noise: Cusum,
    }
}

words! {
    /// What one column does in one state. A weight of 0 turns its signs off.
    pub struct Usual {
        /// As a signal.
        pub mean: i32,
        /// 2²⁸ over the limit on one offset.
        pub offset_weight: i32,
        /// 2²⁸ over the limit on one residual.
        pub residual_weight: i32,
        /// What each repeat adds, in Q16.
        pub repeat_weight: i32,
    }
}

words! {
    /// What a stream keeps for one column.
    struct Track {
        /// The offset that the next residual is taken from, and the residual weight of its state.
        offset: i32,
        weight: i32,
        /// 1 if the latest |residual| was the first in a row above its limit. That may be a glitch, so `offset` is then
        /// from the reading before.
        doubt: u32,
        /// The readings that have been missing since the last valid one.
        missed: u32,
        /// The length of the previous run of missing readings. If ⌊missed / 2⌋ > lapse + 1, the next has no residual.
        lapse: u32,
        /// The sums of [`Watch::shift`], for offsets above the mean and below it.
        above: i32,
        below: i32,
        /// The sum of [`Watch::noise`].
        noise: i32,
        /// The bits of the latest reading, and the sign that its repeats have added up to.
        latest: u32,
        stuck: i32,
    }
}

/// A monitor's record has its number of columns and of states, and then these.
#[derive(Clone, Copy, Debug)]
pub struct Monitor<'a, S = f32> {
    /// How each number of a reading becomes a signal.
    pub columns: &'a [Column<S>],
    /// How each column is watched.
    pub watches: &'a [Watch],
    /// For each state, a row with each column's usual behaviour.
    pub usual: &'a [Usual],
}

/// The size of a distance, as a share of its limit.
#[inline(always)]
fn share(distance: i32, weight: i32) -> i32 {
    let exact = product(distance.wrapping_abs(), weight) as u64;
    if exact >> 12 >= MOST as u64 {
        cold();
        return MOST;
    }
    (exact >> 12) as i32
}

impl Cusum {
    /// Adds a term, and returns the sum's sign.
    #[inline(always)]
    fn add(&self, sum: &mut i32, term: i32) -> i32 {
        *sum = sum.wrapping_add(term).wrapping_sub(self.allowance).max(0);
        if *sum == 0 {
            return 0;
        }
        cold();
        *sum = self.cap.min(*sum);
        self.sign(*sum)
    }

    #[inline(always)]
    fn sign(&self, sum: i32) -> i32 {
        (product(sum, self.weight) >> 16) as i32
    }
}

impl Track {
    /// Takes in an offset, and returns the residual's size as a share of its limit. Across a change of state, that is
    /// the wider limit. The first jump in a row may be a glitch, so the next residual is not taken from it.
    #[inline(always)]
    fn follow(&mut self, offset: i32, usual: &Usual) -> i32 {
        if self.missed != 0 {
            cold();
            // A slow sensor misses about as many each time.
            let is_long = self.missed / 2 > self.lapse.saturating_add(1);
            self.weight = if is_long { 0 } else { self.weight };
            self.lapse = self.missed;
            self.missed = 0;
        }
        let size = share(offset.wrapping_sub(self.offset), self.weight.min(usual.residual_weight));
        if size > ONE && self.doubt == 0 {
            cold();
            self.doubt = 1;
        } else {
            (self.offset, self.weight, self.doubt) = (offset, usual.residual_weight, 0);
        }
        size
    }

    /// Takes in a reading. One that is missing or wild leaves the sums as they are, and a wild one is an outlier.
    #[inline(always)]
    fn take<S: Number>(
        &mut self,
        value: S,
        column: &Column<S>,
        watch: &Watch,
        usual: &Usual,
    ) -> Signs {
        let Some(signal) = column.signal(value) else {
            cold();
            self.missed = self.missed.saturating_add(1);
            let outlier = if value.is_missing() { 0 } else { MOST };
            let shift = self.above.max(self.below);
            return [outlier, watch.shift.sign(shift), 0, watch.noise.sign(self.noise), self.stuck];
        };
        if core::mem::replace(&mut self.latest, value.bits()) == value.bits() {
            cold();
            self.stuck = self.stuck.wrapping_add(usual.repeat_weight).min(MOST);
        } else {
            self.stuck = 0;
        }
        let offset = signal.wrapping_sub(usual.mean);
        let (outlier, jump) = (share(offset, usual.offset_weight), self.follow(offset, usual));
        // A term adds at most 1, so that one glitch is soon forgotten.
        let [toward, away] = if offset < 0 {
            [&mut self.below, &mut self.above]
        } else {
            [&mut self.above, &mut self.below]
        };
        let shift = watch.shift.add(toward, outlier.min(ONE)).max(watch.shift.add(away, -outlier));
        [outlier, shift, jump, watch.noise.add(&mut self.noise, jump.min(ONE)), self.stuck]
    }
}

/// The columns of a reading that are outliers in one state.
#[derive(Clone, Copy)]
struct Outliers {
    count: usize,
    worst: usize,
}

/// The words that a stream keeps for a monitor of so many columns, besides its filter.
pub const fn monitor_words(columns: usize) -> usize {
    columns * size_of::<Track>() / 4
}

impl<'a, S: Number> Monitor<'a, S> {
    /// Takes the next record.
    #[inline(always)]
    pub fn read(source: &mut impl Source<'a>) -> Option<Self> {
        let [columns, states] = source.one::<[u32; 2]>()?.map(|own| usize::from(own as u16));
        Some(Self {
            columns: source.many(columns)?,
            watches: source.many(columns)?,
            usual: source.many(columns.checked_mul(states)?)?,
        })
    }

    /// Writes the record.
    pub fn write(&self, record: &mut impl Extend<u32>) {
        let states = self.usual.len().checked_div(self.columns.len()).unwrap_or(0);
        record.extend([self.columns.len() as u32, states as u32]);
        record.extend(
            [cast(self.columns), cast(self.watches), cast(self.usual)]
                .into_iter()
                .flatten()
                .copied(),
        );
    }

    /// Takes in a reading that came in a `state`, and shows `see` each column's signs. It fails only if a slice is
    /// too short, or there is no such state.
    #[inline(always)]
    pub fn push_signs(
        &self,
        mut words: &mut [u32],
        reading: &[S],
        state: usize,
        mut see: impl FnMut(usize, Signs),
    ) -> Option<()> {
        let len = self.columns.len();
        let tracks = take_many::<Track>(&mut words, len)?;
        let usual = self.usual.get(state.checked_mul(len)?..)?;
        let rules = self.columns.iter().zip(self.watches).zip(usual.get(..len)?);
        for (index, ((track, &value), ((column, watch), usual))) in
            tracks.iter_mut().zip(reading.get(..len)?).zip(rules).enumerate()
        {
            see(index, track.take(value, column, watch, usual));
        }
        Some(())
    }

    fn outliers(&self, reading: &[S], state: usize) -> Option<Outliers> {
        let usual = row(self.usual, state, self.columns.len())?;
        let (mut outliers, mut greatest) = (Outliers { count: 0, worst: 0 }, ONE);
        for (index, ((column, &value), usual)) in
            self.columns.iter().zip(reading).zip(usual).enumerate()
        {
            let offset = column.signal(value).map_or(0, |own| own.wrapping_sub(usual.mean));
            let size = share(offset, usual.offset_weight);
            outliers.count += usize::from(size > ONE);
            if size > greatest {
                (greatest, outliers.worst) = (size, index);
            }
        }
        Some(outliers)
    }

    /// A dead sensor may lead the filter to a `state` in which several sound ones are outliers. If just one column
    /// is an outlier in another state, that one is to blame.
    #[cold]
    #[inline(never)]
    fn odd_one_out(&self, reading: &[S], state: usize) -> Option<usize> {
        self.outliers(reading, state).filter(|own| own.count > 1)?;
        let mut each = (0..MAX_STATES).map_while(|other| self.outliers(reading, other));
        each.find(|own| own.count == 1).map(|own| own.worst)
    }

    /// Takes in a reading as [`push_signs`](Self::push_signs) does, and returns the alarm that the signs come to.
    #[inline(always)]
    pub fn push(&self, words: &mut [u32], reading: &[S], state: usize) -> Option<Alarm> {
        let (mut score, mut cause) = (0, 0);
        self.push_signs(
            words,
            reading,
            state,
            #[inline(always)]
            |column, signs| {
                let own = signs.into_iter().fold(0, i32::max);
                if own > score {
                    (score, cause) = (own, column);
                }
            },
        )?;
        if score > ONE {
            cause = self.odd_one_out(reading, state).unwrap_or(cause);
        }
        Some(Alarm { raised: score > ONE, score: i32::nats(score.min(MOST).into()), cause })
    }
}
