//! The algorithms, each a short loop over a step.
//!
//! A step *predicts* through the chain, and then *updates* with the evidence. [`sum_product`] has the
//! step of the forward algorithm, and [`max_plus`] that of Viterbi. Each comes in a mixing form and a wide
//! one, which the chain's tables choose. [`costs`] has what the two wide forms share.

pub mod backward;
mod batch;
pub mod costs;
pub mod forecast;
pub mod forward;
pub mod joint;
pub mod max_plus;
pub mod posterior;
pub mod sum_product;
pub mod viterbi;
