//! Seeded starting points and samples.

use super::emission::{parameters, uhmm_gaussians};
use super::handle::{AnyModel, Tagged};
use super::memory::{array_mut, object_mut};
use super::model::{tables_mut, uhmm_model};
use super::rows::Gapped;
use super::status::{Refusal, status, uhmm_status};
use crate::api::model::{Drawn, TablesMut};
use crate::model::check::valid_sizes;
use crate::train::start::{Topology, random_gaussians, random_tables};
use crate::{Error, MAX_FEATURES, Random};

/// A topology in which any state can start, and can follow any other.
pub const UHMM_DENSE: u32 = 0;
/// A topology in which state 0 starts, and each state stays or moves on to the next.
pub const UHMM_LEFT_TO_RIGHT: u32 = 1;

pub(super) unsafe fn generator<'a>(seed: *mut u64) -> Result<&'a mut Random, Refusal> {
    // SAFETY: the header's contract, and a generator is any `u64`.
    unsafe { object_mut(seed.cast()) }
}

/// Fills the three arrays that uhmm_model_init takes with a starting point for Baum-Welch. From a
/// uniform one, no iteration ever tells the states apart.
///
/// `seed` may hold any number. It is advanced, and gives the same results on every target.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_random_tables(
    states: usize,
    symbols: usize,
    topology: u32,
    seed: *mut u64,
    start: *mut f32,
    transition: *mut f32,
    emission: *mut f32,
) -> uhmm_status {
    status(|| {
        let topology = match topology {
            _ if !valid_sizes(states, symbols) => return Err(Error::Size.into()),
            UHMM_DENSE => Topology::Dense,
            UHMM_LEFT_TO_RIGHT => Topology::LeftToRight,
            _ => return Err(Error::Setting.into()),
        };
        // SAFETY: the header's contract.
        let (TablesMut { start, transition, emission }, random) = unsafe {
            (tables_mut(states, symbols, start, transition, emission)?, generator(seed)?)
        };
        random_tables(topology, symbols, start, transition, emission, random);
        Ok(())
    })
}

/// Fills the two arrays that uhmm_gaussians_init takes with a starting point: means spread among
/// `len` readings, with the variance of them all.
///
/// `readings` and `gaps` are as uhmm_counts_add_labelled_readings takes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_random_gaussians(
    states: usize,
    features: usize,
    readings: *const f32,
    gaps: *const u8,
    len: usize,
    seed: *mut u64,
    means: *mut f32,
    variances: *mut f32,
) -> uhmm_status {
    if !valid_sizes(states, 0) || !(1..=MAX_FEATURES).contains(&features) {
        return super::status::UHMM_ERROR_SIZE;
    }
    // SAFETY: the header's contract.
    status(|| unsafe {
        let means = array_mut(means, states * features)?;
        let variances = array_mut(variances, states * features)?;
        let readings = Gapped::new(readings, gaps, len, features)?.inputs();
        Ok(random_gaussians(readings, states, features, means, variances, generator(seed)?)?)
    })
}

/// Draws a sequence from a model: `len` states into `path`, and their symbols into `symbols`.
///
/// A model of no symbols gives UHMM_MISSING. `seed` is as for uhmm_random_tables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_sample(
    model: *const uhmm_model,
    seed: *mut u64,
    path: *mut u8,
    symbols: *mut u8,
    len: usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let model = uhmm_model::checked(model)?.view::<0>()?;
        let random = generator(seed)?;
        let mut previous = None;
        for (state, symbol) in array_mut(path, len)?.iter_mut().zip(array_mut(symbols, len)?) {
            Drawn { state: *state, symbol: *symbol } = model.sample(previous, random)?;
            previous = Some(*state);
        }
        Ok(())
    })
}

/// Draws one reading of `features` numbers from a state's Gaussian.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_gaussians_sample(
    gaussians: *const uhmm_gaussians,
    state: u8,
    seed: *mut u64,
    reading: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let own = uhmm_gaussians::checked(gaussians)?;
        let random = generator(seed)?;
        let own_parameters =
            parameters(own.states.into(), own.features.into(), own.means, own.variances)?;
        Ok(own_parameters.sample(state, random, array_mut(reading, own.features.into())?)?)
    })
}
