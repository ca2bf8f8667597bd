//! Hidden Markov models for microcontrollers.
//!
//! Nothing here allocates, panics or uses `f64`, results do not drift however long the input is,
//! and they are the same to the bit on every target. Start at [`Hmm`].
//!
//! ```
//! use uhmm::{Hmm, Tables};
//!
//! // A casino sometimes swaps its fair die (state 0) for one that favours sixes (state 1).
//! let casino = Hmm::new(&Tables {
//!     start: [0.5, 0.5],
//!     transition: [[0.95, 0.05], [0.1, 0.9]],
//!     emission: [[1.0 / 6.0; 6], [0.1, 0.1, 0.1, 0.1, 0.1, 0.5]],
//! })?;
//! let rolls = [0, 2, 1, 3, 0, 4, 2, 1, 5, 5, 5, 5, 5, 5];
//!
//! let mut dice = [0; 14];
//! casino.viterbi(&rolls, &mut [[0; 2]; 14], &mut dice)?;
//! assert_eq!(dice, [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1]);
//! # Ok::<(), uhmm::Error>(())
//! ```
//!
//! The docs write π for the start probabilities, a(i, k) for the probability of moving from state
//! i to state k, and b(k, x) for the probability that state k emits x. Every logarithm is natural.
//!
//! # Features
//! - `defmt`: `defmt::Format` for [`Error`], [`Table`], [`Decision`], [`Pick`], [`Event`], [`Alarm`], [`Fit`], [`Stop`],
//!   [`Note`] and [`PerTable`].
//! - `micromath`: one shared `exp`, not inlined ones. Results then differ from the default build in their last bits.
#![cfg_attr(not(test), no_std)]
#![deny(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]
#![cfg_attr(
    not(test),
    deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

// Each imports only from those before it.
mod error;

mod numeric;

mod kernel;

mod model;

mod emission;

mod inference;

mod stream;

mod image;

mod train;

mod api;

#[cfg(feature = "ffi")]
#[allow(unsafe_code)]
pub mod ffi;

pub use api::bank::Bank;
pub use api::counts::Counts;
pub use api::decoder::{Decoder, ring_rows};
pub use api::emissions::{Classifier, Codebook, Gaussians, Sensor};
pub use api::filter::Filter;
pub use api::fixed;
pub use api::hmm::{Hmm, Tables};
pub use api::observation::{Observation, Reading};
pub use api::path::PathBuffer;
pub use emission::classifier::DEFAULT_FLOOR;
pub use emission::symbols::MISSING;
pub use error::{Error, Table};
pub use image::layout::LAYOUT;
pub use model::check::{MAX_FEATURES, MAX_STATES, MAX_SYMBOLS};
pub use model::settings::{CONSTANT_VARIANCE, Note, PerTable, Training};
pub use numeric::random::Random;
pub use stream::decoder::{Decision, MAX_LAG};
pub use stream::monitor::Alarm;
pub use stream::pick::Pick;
pub use stream::spotter::Event;
pub use train::fit::{Fit, Stop};

/// Emissions that are a product of parts: symbols, counts, and Gaussian mixtures with diagonal or full
/// covariance, each over its own columns. Start at [`PartMut`](parts::PartMut).
///
/// [`Product::scores`](parts::Product::scores) gives rows that any method of [`Hmm`] takes, and
/// [`Hmm::fit_parts`] trains them.
pub mod parts {
    pub use crate::api::product::Product;
    pub use crate::emission::parts::full::MAX_CORRELATED;
    pub use crate::emission::parts::kind::{Kind, Sizes};
    pub use crate::emission::parts::mixture::MAX_COMPONENTS;
    pub use crate::emission::parts::product::{Part, PartView};
    pub use crate::emission::parts::registry::{
        Categorical, FullMixture, Mixture, NegativeBinomial, Poisson,
    };
    pub use crate::emission::parts::train::{PartMut, ProductMut};
    pub use crate::model::sizes;
}

/// The algorithms with sizes known only at run time, in flat slices that the caller owns.
///
/// Each takes a [`Model`](raw::Model), which is a chain with an [`Emission`](raw::Emission). [`Hmm`], the C API
/// and exported source are all thin layers over these. Tools that load models from files use them directly;
/// firmware seldom needs to. They may change in any release.
pub mod raw {
    pub use crate::api::model::{Drawn, ModelMut, ModelView, TablesMut};
    pub use crate::emission::classifier::{ClassifierView, Int16Full, Output, write_classifier};
    pub use crate::emission::codebook::{CodebookView, Nearest, Quantised, Quantiser};
    pub use crate::emission::evidence::{Emission, Evidence, Inputs, Missing, Unit};
    pub use crate::emission::fixed::codebook::FixedCodebook;
    pub use crate::emission::fixed::columns::{Column, FixedColumns};
    pub use crate::emission::fixed::mixtures::FixedMixtures;
    pub use crate::emission::fixed::mixtures_record::MixtureTables;
    pub use crate::emission::fringes::Fringe;
    pub use crate::emission::front_end;
    pub use crate::emission::model::Model;
    pub use crate::emission::parts::kind::{Record, Scorer, Scoring};
    pub use crate::emission::parts::plain::{GaussianParameters, GaussianView, GaussiansMut};
    pub use crate::emission::parts::product::{Parts, Readings, Stored};
    pub use crate::emission::parts::registry;
    pub use crate::emission::scores::Scores;
    pub use crate::emission::statistics::Dimensions;
    pub use crate::emission::symbols::{Symbols, SymbolsMut};
    pub use crate::emission::tempered::{Density, Tempered, Tempering};
    pub use crate::emission::training::{Estimate, Gather};
    pub use crate::image::calls::Call;
    pub use crate::image::check::{Image, StoredParts, TemperedMixtures, TemperedParts};
    pub use crate::image::layout::{
        Census, Header, Input, Job, Purpose, Section, Settings, checksum,
    };
    pub use crate::image::personalise::personalise;
    pub use crate::image::program::Program;
    pub use crate::image::read::{Printed, Recorded, Sections};
    pub use crate::image::sealed::{Sealed, Unfit, amend};
    pub use crate::image::update::{Replaceable, check_front_end, check_update};
    pub use crate::image::write::{Contents, Entry, PartRecords, Records};
    pub use crate::inference::backward::log_backward;
    pub use crate::inference::forward::log_likelihood;
    pub use crate::inference::joint::log_joint;
    pub use crate::inference::posterior::{posterior_decode, posteriors};
    pub use crate::inference::sum_product::Arithmetic;
    pub use crate::inference::viterbi::viterbi;
    pub use crate::kernel::work::Work;
    pub use crate::model::build::ChainMut;
    pub use crate::model::chain::Chain;
    pub use crate::model::check::Probabilities;
    pub use crate::model::shape::{Family, Shape};
    pub use crate::model::sizes;
    pub use crate::numeric::score::Score;
    pub use crate::stream::bank::{Bank, BankView, Judge};
    pub use crate::stream::decoder::{Decoder, DecoderView};
    pub use crate::stream::filler::{Filler, FillerView, Thresholds};
    pub use crate::stream::filter::{Filter, FilterView};
    pub use crate::stream::labels::Labels;
    pub use crate::stream::learner::{Learner, Learnt};
    pub use crate::stream::monitor;
    pub use crate::stream::room::Room;
    pub use crate::stream::spotter::{ClassRules, Models, Rules, Spotter, SpotterView};
    pub use crate::stream::surprise::AlarmRules;
    pub use crate::train::baum_welch::Expected;
    pub use crate::train::counts::CountsView;
    pub use crate::train::fit::Tally;
    pub use crate::train::start::{Topology, random_gaussians, random_tables};
}
