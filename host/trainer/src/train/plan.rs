//! The models that training starts from: one, or one for each class.

use super::blank::Blank;
use super::bursts;
use super::options::{Kind, Options};
use super::suspects::first_few;
use crate::data::{DataSet, Sequence};
use crate::finding::Finding;
use crate::labels::Labels;
use crate::model::{MAX_CLASSES, ModelFile, Spec, Spotting};
use crate::text::{count, some_of};
use anyhow::{Result, ensure};

/// What to train.
pub struct Plan {
    /// Each file that is to be tried, the simplest first.
    pub files: Vec<ModelFile>,
    /// For each model, whether it is blank.
    pub is_new: Vec<bool>,
    /// Whether the last class is a background.
    pub is_spotter: bool,
}

/// The lengths of the sequences of each of so many models, in order.
pub fn lengths(sequences: &[Sequence], models: usize) -> Vec<Vec<usize>> {
    let mut each = vec![Vec::new(); models];
    for sequence in sequences.iter().filter(|sequence| sequence.model() < models) {
        each[sequence.model()].push(sequence.rows.len());
    }
    each.iter_mut().for_each(|own| own.sort_unstable());
    each
}

/// A blank model for each number of states that is asked for. It stops short of those that have more
/// parameters than the rows could settle.
fn blanks(
    data: &mut DataSet,
    kinds: &[Kind],
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Result<Vec<ModelFile>> {
    let (blank, mut files) = (Blank::new(data, kinds, options)?, Vec::new());
    for states in options.states.clone().map_or(vec![None], |range| range.map(Some).collect()) {
        let spec = blank.model(data, states)?;
        let mut chained = spec.clone();
        if options.left_right {
            chained.make_left_right();
        }
        if !files.is_empty() && !chained.is_settled_by(data.rows()) {
            findings.push(Finding::of_data(format_args!(
                "with only {} there is too little data for {} states, so no more than {} were tried",
                count(data.rows(), "row"),
                spec.states.len(),
                spec.states.len() - 1
            )));
            break;
        }
        // States that change quickly look like bursts, so held-out data must tell.
        let is_open =
            data.label_column.is_none() && data.classes.names.is_empty() && !options.left_right;
        let steady = bursts::steadied(&spec).filter(|_| is_open);
        files.extend(
            steady.into_iter().chain([spec]).map(|own| ModelFile::new(Vec::new(), vec![own])),
        );
    }
    Ok(files)
}

/// Gives a bank a model for each of some classes that it lacks, shaped like its first. A spotter's
/// background stays last. Returns which are new.
fn add_classes(
    bank: &mut ModelFile,
    classes: &Labels,
    findings: &mut Vec<Finding>,
) -> Result<Vec<bool>> {
    let (known, mut is_new) = (Labels::new(&bank.classes), vec![false; bank.classes.len()]);
    let added =
        Vec::from_iter(classes.names.iter().filter(|name| known.find(name).is_none()).cloned());
    ensure!(
        bank.classes.len() + added.len() <= MAX_CLASSES,
        Finding::of_data(format_args!("a bank has at most {MAX_CLASSES} classes"))
    );
    if !added.is_empty() {
        findings.push(Finding::general(format_args!("Adding {} to the bank.", some_of(&added))));
    }
    for name in added {
        let (place, Spec { states, emission, .. }) = (bank.class_count(), bank.models[0].clone());
        bank.classes.insert(place, name);
        bank.models.insert(place, Spec::with_even_chain(states, emission));
        bank.spotter.iter_mut().for_each(Spotting::add_class);
        is_new.insert(place, true);
    }
    Ok(is_new)
}

fn with_background_last(classes: &Labels, background: Option<&str>) -> Result<Vec<String>> {
    let mut names = classes.names.clone();
    if let Some(label) = background {
        let place = classes.find(classes.spell(label)).ok_or_else(|| {
            Finding::of_data(format_args!(
                "--background {label:?} is not one of the classes: {}",
                some_of(&names)
            ))
        })?;
        ensure!(
            names.len() > 1,
            Finding::of_data("every row is background, so there is nothing to spot")
        );
        names[place..].rotate_left(1);
    }
    Ok(names)
}

/// Leaves out a spotter's examples that are too short for a chain of `states`, and far shorter than their
/// class's others: a slip of the button, which would let the chain end anywhere.
fn leave_out_slips(data: &mut DataSet, classes: &[String], states: usize) -> Vec<Finding> {
    let (each, mut slips) = (lengths(&data.sequences, classes.len() - 1), Vec::new());
    data.sequences.retain(|sequence @ Sequence { rows, .. }| {
        let median = each.get(sequence.model()).map_or(0, |own| own[own.len() / 2]);
        let is_slip = rows.len() < states && 4 * rows.len() < median;
        if is_slip {
            let (name, length) = (&classes[sequence.model()], count(rows.len(), "row"));
            let cause =
                format!("left out an example of {name:?} with only {length}, since a typical one has {median}");
            slips.push(Finding::in_row(rows.start, &data.columns, cause));
        }
        !is_slip
    });
    first_few(slips.into_iter(), "short example")
}

/// Starts from the model that is given, or else from blank ones. It renumbers the data set's classes.
pub fn plan(
    data: &mut DataSet,
    kinds: &[Kind],
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Result<Plan> {
    let mut files = match &options.from {
        Some(from) => vec![from.clone()],
        None => blanks(data, kinds, options, findings)?,
    };
    for spec in files.iter_mut().flat_map(|file| &mut file.models) {
        spec.emission.rename(&data.columns);
        // This data set may go beyond them.
        spec.emission.set_scales(&[], &[]);
        spec.plausible.clear();
        spec.check().map_err(|error| Finding::of_data(format_args!("{error:#}")))?;
    }
    ensure!(
        options.background.is_none() || data.label_column.is_none(),
        "a spotter learns from --class, and takes no --state"
    );
    let is_spotter = options.background.is_some() || files[0].spotter.is_some();
    let mut plan = Plan { files, is_new: vec![options.from.is_none()], is_spotter };
    if !data.classes.names.is_empty() {
        plan.make_banks(data, options, findings)?;
        return Ok(plan);
    }
    ensure!(
        options.background.is_none(),
        "--background is one of the classes, so --class must name their column"
    );
    ensure!(
        !plan.files[0].is_bank(),
        "the model to start from is a bank, so --class must name the column of classes"
    );
    for file in plan.files.iter_mut().filter(|_| options.left_right) {
        file.models[0].make_left_right();
    }
    Ok(plan)
}

impl Plan {
    fn make_banks(
        &mut self,
        data: &mut DataSet,
        options: &Options,
        findings: &mut Vec<Finding>,
    ) -> Result<()> {
        let left_right = options.is_left_right() || self.files[0].models[0].is_left_right();
        let mut classes = data.classes.clone();
        classes.sort();
        if self.files[0].is_bank() {
            self.is_new = add_classes(&mut self.files[0], &classes, findings)?;
        } else {
            let names = with_background_last(&classes, options.background.as_deref())?;
            self.is_new = vec![self.is_new[0]; names.len()];
            let copies =
                self.files.iter().map(|file| ModelFile::copies(names.clone(), &file.models[0]));
            self.files = copies.collect::<Result<_>>()?;
        }
        let classes = Labels::new(&self.files[0].classes);
        for sequence in &mut data.sequences {
            sequence.class = classes.find(&data.classes.names[sequence.model()]);
        }
        if self.is_spotter {
            findings.extend(leave_out_slips(
                data,
                &classes.names,
                self.files[0].models[0].states.len(),
            ));
        }
        data.classes = classes;
        let each = lengths(&data.sequences, self.is_new.len() - usize::from(self.is_spotter));
        for file in self.files.iter_mut().filter(|_| left_right) {
            // A class that joins models without ends has none either.
            let has_ends = self.is_new[0] || !file.models[0].end.is_empty();
            for (class, lengths) in each.iter().enumerate().filter(|&(class, _)| self.is_new[class])
            {
                file.models[class].make_left_right();
                if has_ends {
                    // A labelled path may stop anywhere.
                    file.models[class].make_end(if data.label_column.is_some() {
                        1
                    } else {
                        lengths[0]
                    });
                }
            }
        }
        Ok(())
    }
}
