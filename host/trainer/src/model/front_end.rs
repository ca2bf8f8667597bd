//! A model's front end, as a model file has it.

use super::features::Features;
use crate::kinds::{Emission, Gaussian, Part, Range, check_len, read};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use uhmm::raw::front_end::{MAX_COLUMNS, MAX_STRIDE};

/// What turns raw readings into an emission's features.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(from = "Members", into = "Members")]
pub struct FrontEnd {
    /// The columns of a reading, with their ranges and resolutions. It has no states.
    pub reads: Emission,
    /// The value that each column is measured from.
    pub origins: Vec<f32>,
    /// The least size in each column that is told from 0.
    pub floors: Vec<f32>,
    pub features: Features,
    /// The readings to a step of the chain.
    pub block: u32,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Members {
    columns: Vec<String>,
    #[serde(deserialize_with = "read")]
    ranges: Vec<Range>,
    #[serde(deserialize_with = "read")]
    resolutions: Vec<f32>,
    #[serde(deserialize_with = "read")]
    origins: Vec<f32>,
    #[serde(deserialize_with = "read")]
    floors: Vec<f32>,
    features: Features,
    block: u32,
}

/// How a log of measurements is read.
pub(crate) fn measurements(
    columns: Vec<String>,
    ranges: Vec<Range>,
    resolutions: Vec<f32>,
) -> Emission {
    let (means, variances) = Default::default();
    Emission::new(vec![Part::Gaussian(Gaussian { columns, means, variances, ranges, resolutions })])
}

impl From<Members> for FrontEnd {
    fn from(
        Members { columns, ranges, resolutions, origins, floors, features, block }: Members,
    ) -> Self {
        Self { reads: measurements(columns, ranges, resolutions), origins, floors, features, block }
    }
}

impl From<FrontEnd> for Members {
    fn from(FrontEnd { reads, origins, floors, features, block }: FrontEnd) -> Self {
        let part = &reads.parts()[0];
        let (ranges, resolutions) = (part.ranges().to_vec(), part.resolutions().to_vec());
        Self {
            columns: part.columns().to_vec(),
            ranges,
            resolutions,
            origins,
            floors,
            features,
            block,
        }
    }
}

impl FrontEnd {
    /// Refuses members that do not agree with each other.
    pub(crate) fn check(&self) -> Result<()> {
        self.reads.clone().check_shapes(&[])?;
        let (part, columns) = (&self.reads.parts()[0], self.reads.columns().len());
        ensure!(
            columns <= MAX_COLUMNS,
            "a front end reads at most {MAX_COLUMNS} columns, and there are {columns}"
        );
        check_len("\"ranges\"", part.ranges().len(), columns, "columns")?;
        check_len("\"resolutions\"", part.resolutions().len(), columns, "columns")?;
        check_len("\"origins\"", self.origins.len(), columns, "columns")?;
        check_len("\"floors\"", self.floors.len(), columns, "columns")?;
        let mut numbers = part.ranges().as_flattened().iter().chain(&self.origins);
        ensure!(
            numbers.all(|own| own.abs() <= 1e20)
                && self.floors.iter().all(|own| (1e-20..=1e20).contains(own)),
            "a front end's ranges and origins are within ±1e20, and its floors are from 1e-20 to 1e20"
        );
        let blocks = if self.features.has_blocks() { 2..=MAX_STRIDE } else { 1..=1 };
        ensure!(
            blocks.contains(&self.block),
            "a block has 2 to {MAX_STRIDE} readings, and a front end with no statistics has a \"block\" of 1"
        );
        self.signals().map(drop)
    }
}
