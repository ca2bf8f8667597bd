//! Whether a sequence fits the class that a bank picks for it, by the library's filler.

use crate::compiled::{Compiled, Row};
use crate::model_file::ModelFile;
use uhmm::Error;
use uhmm::raw::{Emission, Filler, Thresholds};

/// A bank's thresholds as the library takes them, if it has any.
pub fn thresholds(file: &ModelFile) -> Option<Thresholds> {
    let classes = (file.models.len() - usize::from(file.spotter.is_some())) as u32;
    file.rejection.map(|least| Thresholds { lead: least.lead, score: least.score, classes })
}

/// The filler of a bank's `models` after some rows.
pub fn filler<'r>(
    models: &[Compiled],
    rows: impl Iterator<Item = Row<'r>>,
) -> Result<Filler, Error> {
    let mut theta = vec![0.0; models.iter().map(Compiled::states).sum()];
    let (mut filler, mut work) = (Filler::NEW, vec![0.0; uhmm::MAX_STATES]);
    for row in rows {
        let admitted = models[0].encoder.admit(row)?;
        filler.push(models.iter().map(|model| model.encoder), admitted, (&mut theta, &mut work));
    }
    Ok(filler)
}
