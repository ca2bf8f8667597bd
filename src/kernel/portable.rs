//! What the loops compute, stated plainly. A core without an FPU runs these, and tests hold every faster
//! form to them, bit for bit.

#[cfg(any(test, doc))]
use super::matrix::Matrix;
use crate::numeric::exp::weight;
use crate::numeric::rows::{fill, rows};
use crate::numeric::score::Score;

/// sums(k) = Σᵢ vector(i)·entries(i, k), in the order of i.
pub fn sum_product(entries: &[f32], vector: &[f32], sums: &mut [f32]) {
    fill(sums, 0.0);
    for (value, row) in vector.iter().zip(rows(entries, vector.len())) {
        // This changes no sum, and saves a call for each entry without an FPU.
        if value.to_bits() != 0 {
            sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += value * entry);
        }
    }
}

/// values(k) = values(k)·exp(scores(k) − top).
pub fn weigh(values: &mut [f32], scores: &[f32], top: f32) {
    values.iter_mut().zip(scores).for_each(|(value, score)| *value *= weight(score - top));
}

/// Folds `len` values, at least one, in the order that every target uses: four interleaved partial
/// results, then those in pairs, and then any that are left.
#[inline(always)]
pub fn reduce<T: Copy>(len: usize, value: impl Fn(usize) -> T, combine: impl Fn(T, T) -> T) -> T {
    let (mut result, mut done) = (value(0), 1);
    if len >= 4 {
        let (mut a, mut b, mut c, mut d) = (result, value(1), value(2), value(3));
        done = 4;
        while done + 3 < len {
            (a, b) = (combine(a, value(done)), combine(b, value(done + 1)));
            (c, d) = (combine(c, value(done + 2)), combine(d, value(done + 3)));
            done += 4;
        }
        result = combine(combine(a, c), combine(b, d));
    }
    for index in done..len {
        result = combine(result, value(index));
    }
    result
}

/// A state's best way in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Way<S> {
    pub score: S,
    pub source: u8,
}

impl<S: Score> Way<S> {
    /// Whether it is better than another. In a tie the lowest source wins.
    #[inline(always)]
    pub fn beats(self, other: Self) -> bool {
        self.score >= other.score && (self.score > other.score || self.source < other.source)
    }

    /// The best of some ways.
    #[inline(always)]
    pub fn best(ways: impl Iterator<Item = Self>) -> Option<Self> {
        ways.reduce(|best, way| if way.beats(best) { way } else { best })
    }
}

/// best(k) = maxᵢ (matrix(i, k) − deficits(i)), and from(k) is the lowest i that reaches it. The chain mixes.
#[cfg(any(test, doc))]
pub fn max_plus<S: Score>(matrix: Matrix<S>, deficits: &[S], best: &mut [S], from: &mut [u8]) {
    let way = |(source, entry): (usize, S)| {
        let deficit = deficits.get(source).filter(|deficit| deficit.is_near_deficit())?;
        Some(Way { score: entry.wrapping_minus(*deficit), source: source as u8 })
    };
    let floors = matrix.floors().unwrap_or_default().iter().copied();
    let by_floor = Way::best(floors.enumerate().filter_map(way));
    for (state, (best, from)) in best.iter_mut().zip(from).enumerate() {
        let way = Way::best(matrix.sources(state).filter_map(way).chain(by_floor));
        (*best, *from) = way.map_or((S::IMPOSSIBLE, 0), |way| (way.score, way.source));
    }
}
