//! The model reader: a model that it accepts can be saved, shown, exported, sampled and decoded. An
//! input that begins with `%` is a recipe for a model file, and any other is one.
#![cfg_attr(feature = "libfuzzer", no_main)]

#[macro_use]
#[path = "../replay.rs"]
mod replay;

mod recipe;

use std::collections::HashSet;
use std::io::Cursor;
use uhmm_cli::{decode, sample, sheet::Csv, show};
use uhmm_logs::{Columns, Input, Observed, Rows, Source, Timeline};
use uhmm_trainer::decode::{DEFAULT_LAG, Method};
use uhmm_trainer::export::{self, Language};
use uhmm_trainer::kinds::{Codebook, Emission, Part};
use uhmm_trainer::model::{ModelFile, Spec};

const STEPS: usize = 6;

fn written(write: impl FnOnce(&mut Vec<u8>) -> anyhow::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn assert_printable(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text}");
}

/// Source without its string literals, each of which must end on its own line.
fn code(source: &str) -> String {
    assert_printable(source);
    let (mut code, mut inside, mut chars) = (String::new(), false, source.chars());
    while let Some(c) = chars.next() {
        assert!(!inside || c != '\n', "{source}");
        match c {
            '"' => inside = !inside,
            '\\' if inside => drop(chars.next()),
            _ if inside => {}
            _ => code.push(c),
        }
    }
    assert!(code.is_ascii(), "{source}");
    code
}

/// Whether a codebook has centres too near to tell apart. What it draws may then be impossible.
fn has_twin_centres(emission: &Emission) -> bool {
    let Some(Part::Codebook(Codebook { centres, weights, .. })) = emission.only() else {
        return false;
    };
    let are_twins = |a: &[f32], b: &[f32]| {
        let mut terms = a.iter().zip(b).zip(weights);
        terms.all(|((a, b), weight)| (a - b) * (a - b) * weight.min(1.0) < f32::MIN_POSITIVE)
    };
    (1..centres.len()).any(|b| centres[..b].iter().any(|a| are_twins(a, &centres[b])))
}

fn check_export(file: &ModelFile, name: &str, options: export::Options) {
    let states = |spec: &Spec| spec.states.len();
    let uneven = file.models.iter().any(|spec| states(spec) != states(&file.models[0]));
    let language = if name == "m.h" { Language::C { name: "m" } } else { Language::Rust };
    let source = export::export(file, language, options).map(|exported| exported.source);
    let is_alone = file.emission().only().is_some();
    let is_float = |part: &Part| {
        matches!(part, Part::Poisson(_)) || matches!(part, Part::Mixture(_)) && !is_alone
    };
    if (options.fixed_point && file.emission().parts().iter().any(is_float))
        || (uneven && name == "m.rs")
    {
        return assert!(source.is_err());
    }
    let source = match source.map_err(|error| format!("{error:#}")) {
        Err(error) if has_twin_centres(file.emission()) && error.contains("are the same") => return,
        Err(error) if file.emission().has_variances() && error.contains("fixed point") => return,
        source => source.unwrap_or_else(|error| panic!("{error}\n{file:?}")),
    };
    let code = code(&source).replace("In a reading, NaN is missing.", "");
    let mut words = code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    assert!(!words.any(|word| ["inf", "inff", "NaN", "NaNf"].contains(&word)), "{source}");
    assert!(name != "m.h" || (source.is_ascii() && !source.contains("??")), "{source}");
    let constants: Vec<&str> = (code.lines())
        .filter_map(|line| line.strip_prefix("    M_").or(line.strip_prefix("    pub const ")))
        .filter(|line| line.contains(" = "))
        .filter_map(|line| line.split([' ', ':']).next())
        .collect();
    assert!(!constants.is_empty(), "{source}");
    assert_eq!(HashSet::<&&str>::from_iter(&constants).len(), constants.len(), "{source}");
}

/// Whether the cells of a log could tell these names apart.
fn are_plain(names: &[String]) -> bool {
    let key = |name: &String| name.to_lowercase().replace(['\'', '"'], "");
    let is_plain = |name: &String| {
        name.is_ascii()
            && name.trim() == name
            && !name.contains(|c: char| c.is_control() || c == '"')
    };
    names.iter().all(is_plain)
        && HashSet::<_>::from_iter(names.iter().map(key)).len() == names.len()
}

/// What a model drew is possible under it.
fn check_decoding(spec: &Spec, choice: usize) {
    let observed = spec.reads().columns();
    let log = match spec.front_end {
        // It cannot draw readings, and any are possible.
        Some(_) => written(|out| {
            let mut log = csv::Writer::from_writer(out);
            log.write_record(observed)?;
            let row = |step: usize| {
                (0..observed.len()).map(move |column| format!("{}.5", (choice + step * column) % 7))
            };
            Ok((0..STEPS).try_for_each(|step| log.write_record(row(step)))?)
        }),
        None => written(|out| sample::sample(spec, STEPS as u64, choice as u64, out)),
    };
    let parts = spec.emission.parts();

    // Among numbers, a row that spells the header is skipped, and the command says so.
    let repeats = spec.emission.only().is_none_or(|part| part.symbols().is_empty())
        && log.lines().skip(1).any(|row| log.starts_with(row));
    if repeats
        || !are_plain(observed)
        || !parts.iter().all(|part| are_plain(part.symbols()))
        || log.contains('\0')
    {
        return;
    }
    let method =
        [Method::Viterbi, Method::Posterior, Method::Filter, Method::Stream { lag: DEFAULT_LAG }]
            [choice % 4];
    let columns = Columns { observed, ..Columns::default() };
    let plot = choice.is_multiple_of(7);
    let surprise = choice.is_multiple_of(3);
    let decoding = uhmm_trainer::decode::Options { method, surprise, fixed_point: false };
    let options = decode::Options { decoding, names_logs: false, plot };
    let mut out = Vec::new();
    let input = Source::default()
        .read("log", Box::new(Cursor::new(log.clone())), &columns.names(), false)
        .and_then(|table| Rows::new(table, columns, Observed::of(spec.reads())))
        .map(|rows| Input { rows, timeline: Timeline::default() });
    let decoded = decode::decode(spec, [input].into_iter(), options, &mut Csv::new(&mut out));
    let svg = match decoded {
        Ok(outcome) => outcome.svg.unwrap_or_default(),
        // The states' names can fill most lines with control characters.
        Err(error) if format!("{error:#}").contains("not a text file") => {
            let binary = log.lines().filter(|line| line.contains(|c| c < '\t')).count();
            return assert!(2 * binary > STEPS, "{log}");
        }
        Err(error) if has_twin_centres(&spec.emission) => {
            return assert!(error.to_string().contains("probability 0"), "{error:#}\n{log}");
        }
        Err(error) => panic!("{error:#}\n{spec:?}\n{log}"),
    };
    assert_printable(&svg);
    assert!(!svg.contains("<script"), "{svg}");

    let rows: Vec<_> = csv::Reader::from_reader(&out[..]).into_records().flatten().collect();
    assert_eq!(rows.len(), STEPS, "{log}");
    for row in rows {
        let is_state = |name: &String| *name == row[0] || format!("'{name}") == row[0];
        assert!(
            spec.label_names().iter().any(is_state) && !row[0].starts_with(['=', '@']),
            "{row:?}"
        );
        let mut numbers =
            Vec::from_iter(row.iter().skip(1).map(|cell| cell.parse::<f32>().unwrap()));
        assert!(!surprise || numbers.pop().unwrap().is_finite(), "{row:?}");
        assert!(numbers.is_empty() || (numbers.iter().sum::<f32>() - 1.0).abs() < 1e-3, "{row:?}");
    }
}

/// `choice` picks a job and its options, because doing them all for each model would be slow.
fn check(file: &ModelFile, choice: usize) {
    let (job, choice) = (choice % 5, choice / 5);
    match job {
        0 => {
            let again = ModelFile::parse(file.to_json().unwrap().as_bytes()).unwrap();
            let contents = |file: &ModelFile| format!("{:?} {:?}", file.classes, file.models);
            assert_eq!(contents(&again), contents(file));
        }
        1 => {
            assert_printable(&written(|out| show::show(file, out)));
            let diagram = code(&show::diagram(file).unwrap());
            assert_eq!(diagram.matches('{').count(), diagram.matches('}').count());
        }
        2 | 3 => {
            let [fixed_point, self_test] = [1, 2].map(|bit| choice & bit != 0);
            let name = if job == 2 { "m.h" } else { "m.rs" };
            check_export(
                file,
                name,
                export::Options { fixed_point, self_test, ..Default::default() },
            );
        }
        _ => check_decoding(&file.models[choice / 4 % file.models.len()], choice),
    }
}

fn run(input: &[u8]) {
    let made = input.strip_prefix(b"%").map(recipe::model_file);
    if let Ok(file) = ModelFile::parse(made.as_ref().map_or(input, String::as_bytes)) {
        check(&file, input.iter().map(|&byte| usize::from(byte)).sum());
    }
}

target!(run, recipes: ["%"]);
