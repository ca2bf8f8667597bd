//! The log-likelihood of each sequence, and for a bank its class.

use crate::accuracy::Confusions;
use crate::data::DataSet;
use crate::finding::Finding;
use crate::image::{Arithmetic, Compiled, thresholds};
use crate::model::ModelFile;
use crate::run::{locate, too_short};
use crate::suit::suit;
use crate::wild::Wild;
use anyhow::{Result, ensure};
use std::borrow::Cow;
use uhmm::{Error, Pick};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to judge if each sequence [fits](Pick::fits) its class.
    pub reject: bool,
}

impl Options {
    /// Refuses a faulty model, and what a model cannot do.
    pub fn check(self, file: &ModelFile) -> Result<()> {
        file.clone().check()?;
        ensure!(
            !self.reject || file.rejection.is_some(),
            "--reject needs a bank with thresholds, which `uhmm train --class` sets. For an older bank, add --from"
        );
        Ok(())
    }
}

#[derive(Default)]
pub struct Scored {
    /// The best model for each sequence, unless all find it impossible.
    pub picks: Vec<Option<Pick>>,
    /// How those compare with the sequences' own classes.
    pub confusions: Confusions,
    pub findings: Vec<Finding>,
}

/// Scores each sequence under every model.
pub fn score(file: &ModelFile, data: &DataSet, options: Options) -> Result<Scored> {
    options.check(file)?;
    let data = &*suit(Cow::Borrowed(data), file.reads())?;
    let least = thresholds(file).filter(|_| options.reject);
    let compiled = Compiled::all(&file.models, Arithmetic::Floats)?;
    let (run, mut scored) = (compiled.runner()?, Scored::default());
    // To reject a spotter's background is to get it right.
    let background = Some(file.class_count()).filter(|_| file.spotter.is_some() && options.reject);
    for sequence in &data.sequences {
        let rows = data.slice(&sequence.rows);
        let pick = match file.is_bank() {
            true => run.bank(rows, least).and_then(|banked| banked.pick.ok_or(Error::Impossible)),
            false => Pick::from_log_likelihoods([run.log_likelihood(0, rows).map(|own| own.nats)]),
        };
        let pick = match pick {
            Ok(pick) => Some(pick),
            Err(Error::Impossible) => None,
            Err(error) => return Err(locate(&file.models[0], &*run, data, sequence, error).into()),
        };
        if pick.is_none()
            && let Some(cause) = too_short(&file.models, sequence)
        {
            let message = format!("in sequence {:?}, {cause}", sequence.name);
            scored.findings.push(data.finding(sequence.rows.start, message));
        }
        let class = pick.filter(|pick| pick.fits).map(|pick| pick.index);
        scored.confusions.add(sequence.class, class.or(background));
        scored.picks.push(pick);
    }
    let mut wild = Wild::new(&file.models[0], false);
    data.values.chunks(data.columns.len()).for_each(|row| wild.see(row, drop));
    scored.findings.extend(wild.findings());
    Ok(scored)
}
