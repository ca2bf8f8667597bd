//! Times the bio crate's algorithms for bench/host_symbols.py.

use bio::stats::hmm::{self, discrete_emission::Model};
use ndarray::{Array1, Array2};
use std::{hint::black_box, slice, time::Instant};

/// The seconds that one job takes: 0 is the likelihood, 1 Viterbi, 2 the forward and backward passes,
/// and 3 a Baum-Welch iteration. The first two store their score.
///
/// # Safety
/// The tables are those of a model of these sizes, and there are `len` observations.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn time_bio(
    job: usize,
    states: usize,
    symbols: usize,
    tables: &[*const f64; 3],
    observations: *const usize,
    len: usize,
    score: &mut f64,
) -> f64 {
    // SAFETY: the caller's promise.
    let table = |index: usize, width| {
        unsafe { slice::from_raw_parts(tables[index], states * width) }.to_vec()
    };
    let matrix =
        |index, width| Array2::from_shape_vec((states, width), table(index, width)).unwrap();
    let model =
        Model::with_float(&matrix(1, states), &matrix(2, symbols), &Array1::from(table(0, 1)))
            .unwrap();
    // SAFETY: as above.
    let observations = unsafe { slice::from_raw_parts(observations, len) };

    let begun = Instant::now();
    match job {
        0 => *score = *hmm::forward(&model, observations).1,
        1 => *score = *hmm::viterbi(&model, observations).1,
        2 => drop(black_box((
            hmm::forward(&model, observations),
            hmm::backward(&model, observations),
        ))),
        _ => drop(black_box(hmm::baum_welch(&model, observations))),
    }
    begun.elapsed().as_secs_f64()
}
