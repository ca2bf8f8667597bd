//! The models that training starts from: one, or one for each class.

use super::blank::{self, Blank};
use super::{Arguments, is_left_right, order, spotter};
use crate::input::{Labels, Log, Sequence};
use crate::model_file::{MAX_CLASSES, ModelFile};
use crate::output::{some_of, tell};
use anyhow::{Context, Result, ensure};

/// What to train, and for each model whether it is blank.
pub struct Plan {
    /// A file for each number of states that is to be tried.
    pub files: Vec<ModelFile>,
    pub is_new: Vec<bool>,
}

/// Gives a bank a model for each of the log's classes that it lacks, shaped like its first. A
/// spotter's background stays last. Returns which are new.
fn add_classes(bank: &mut ModelFile, log: &Log, new: &Labels) -> Result<Vec<bool>> {
    let (known, mut is_new) = (Labels::new(&bank.classes), vec![false; bank.classes.len()]);
    let added = Vec::from_iter(new.names.iter().filter(|name| known.find(name).is_none()).cloned());
    ensure!(
        bank.classes.len() + added.len() <= MAX_CLASSES,
        "{}: a bank has at most {MAX_CLASSES} classes",
        log.file
    );
    if !added.is_empty() {
        tell(format_args!("Adding {} to the bank.", some_of(&added)));
    }
    for name in added {
        let place = bank.classes.len() - usize::from(bank.spotter.is_some());
        bank.classes.insert(place, name);
        bank.models.insert(place, blank::like(&bank.models[0]));
        bank.spotter.iter_mut().for_each(|spotting| spotting.lengths.push([1, 2]));
        is_new.insert(place, true);
    }
    Ok(is_new)
}

impl Arguments {
    fn with_background_last(&self, classes: Labels, log: &Log) -> Result<Labels> {
        let Some(label) = &self.background else { return Ok(classes) };
        let (mut names, all) = (classes.names.clone(), some_of(&classes.names));
        let place = classes.find(classes.spell(label));
        let place = place.with_context(|| {
            format!("{}: --background {label:?} is not one of the classes: {all}", log.file)
        })?;
        ensure!(
            names.len() > 1,
            "{}: every row is background, so there is nothing to spot",
            log.file
        );
        names[place..].rotate_left(1);
        Ok(Labels::new(&names))
    }

    /// Starts `from` a file, or else from a `blank` for each number of states. It renumbers the log's classes.
    pub(super) fn plan(
        &self,
        log: &mut Log,
        from: Option<ModelFile>,
        blank: Option<Blank>,
    ) -> Result<Plan> {
        let counts = self.states.clone().map_or(vec![None], |range| range.map(Some).collect());
        let each = blank
            .iter()
            .flat_map(|blank| counts.iter().map(|&states| blank.model(self, log, states)));
        let blanks = each
            .map(|spec| Ok(ModelFile::new(Vec::new(), vec![spec?])))
            .collect::<Result<Vec<_>>>()?;
        let (mut is_new, mut files) =
            (vec![from.is_none()], from.map_or(blanks, |from| vec![from]));
        let left_right = self.is_left_right() || is_left_right(&files[0].models[0]);
        for spec in files.iter_mut().flat_map(|file| &mut file.models) {
            spec.emission.rename(&log.columns);
            // This log may go beyond them.
            spec.emission.set_scales(&[], &[]);
            spec.check().with_context(|| log.file.clone())?;
        }
        if self.class.is_none() && !self.class_from_name {
            ensure!(
                self.background.is_none(),
                "--background is one of the classes, so --class must name their column"
            );
            ensure!(
                !files[0].is_bank(),
                "the model to start from is a bank, so --class must name the column of classes"
            );
            files
                .iter_mut()
                .filter(|_| self.left_right)
                .for_each(|file| blank::make_left_right(&mut file.models[0]));
            return Ok(Plan { files, is_new });
        }

        let mut classes = log.classes.clone();
        order::sort(&mut classes);
        if files[0].is_bank() {
            is_new = add_classes(&mut files[0], log, &classes)?;
        } else {
            let names = self.with_background_last(classes, log)?.names;
            is_new = vec![is_new[0]; names.len()];
            let copies = files.iter().map(|file| ModelFile::copies(names.clone(), &file.models[0]));
            files = copies.collect::<Result<_>>()?;
        }
        let classes = Labels::new(&files[0].classes);
        for sequence in &mut log.sequences {
            sequence.class = classes.find(&log.classes.names[sequence.class.unwrap_or(0)]);
        }
        let is_spotter = self.background.is_some() || files[0].spotter.is_some();
        if is_spotter {
            spotter::leave_out_slips(log, &classes.names, files[0].models[0].states.len());
        }
        // A labelled path may stop anywhere.
        let mut shortest = vec![if self.state.is_some() { 1 } else { usize::MAX }; is_new.len()];
        for Sequence { class, rows, .. } in &log.sequences {
            shortest[class.unwrap_or(0)] = shortest[class.unwrap_or(0)].min(rows.len());
        }
        let gestures = is_new.len() - usize::from(is_spotter);
        for file in files.iter_mut().filter(|_| left_right) {
            // A class that joins models without ends has none either.
            let has_ends = is_new[0] || !file.models[0].end.is_empty();
            for (class, spec) in file
                .models
                .iter_mut()
                .enumerate()
                .take(gestures)
                .filter(|(class, _)| is_new[*class])
            {
                blank::make_left_right(spec);
                has_ends.then(|| blank::make_end(spec, shortest[class]));
            }
        }
        Ok(Plan { files, is_new })
    }
}
