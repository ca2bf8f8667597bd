//! Streams of parts and of integer readings give the command's bits on every board.

use super::streams::Board;
use super::*;

fn table<T>(states: usize, row: impl Fn(f64) -> T) -> Vec<T> {
    (0..states).map(|state| row(state as f64)).collect()
}

/// Gaussians on readings in sixteenths.
pub fn sixteenths(states: usize) -> Value {
    json!({
        "kind": "gaussian", "columns": ["x", "y"], "resolutions": [0.0625, 0.0625], "ranges": [[-1e9, 1e9], [-900, 900]],
        "means": table(states, |k| [k, -3.0 * k]), "variances": table(states, |k| [0.5 + k / 4.0, 9.0]),
    })
}

fn switch(states: usize) -> Value {
    let probabilities = rows(states, 3, |i, j| i != 1 || j != 2);
    json!({ "kind": "categorical", "columns": ["switch"], "symbols": ["0", "1", "2"], "probabilities": probabilities })
}

/// One part of each kind.
pub fn parts(states: usize) -> Value {
    let (weights, means) = (dense(states, 2), table(states, |k| [[k, 0.0], [-k, 2.0]]));
    let squares = table(states, |k| [[[2.0 + k, 1.0], [1.0, 1.0]], [[1.0, -0.5], [-0.5, 3.0]]]);
    json!([
        switch(states),
        { "kind": "poisson", "columns": ["few", "many"], "rates": table(states, |k| [0.5 + k, 400.0 + 9.0 * k]) },
        { "kind": "mixture", "columns": ["a", "b"], "weights": weights, "means": means, "variances": vec![[[1, 2], [3, 1]]; states] },
        { "kind": "mixture", "columns": ["c", "d"], "weights": weights, "means": means, "covariances": squares },
        sixteenths(states),
    ])
}

/// Each model's name and file, and whether it is for fixed point.
pub fn models() -> Vec<(String, Value, bool)> {
    let codebook = |states| {
        json!({
            "kind": "codebook", "columns": ["x", "y"], "resolutions": [0.0625, 0.0625], "ranges": [[-50, 50], [-900, 900]],
            "centres": [[0, 0], [1.5, 30], [-2.25, 7]], "weights": [1, 0.01], "probabilities": dense(states, 3),
        })
    };
    let classifier = |states: usize, outputs, kind| json!({ "kind": "classifier", "columns": numbered("p", outputs), "priors": dense(1, states)[0], "outputs": kind });
    let mut all = vec![("one_output".to_owned(), ergodic(2, classifier(2, 1, "uint8")), false)];
    let chains = [("dense", ergodic as fn(_, _) -> _), ("chain", left_right)];
    for ((chain, model), n) in
        chains.into_iter().zip([3, 4]).chain([(chains[0], 9), (chains[0], 17)])
    {
        let kinds = [
            ("parts", parts(n), false),
            ("columns", json!([sixteenths(n), switch(n)]), true),
            ("codebook", codebook(n), true),
            ("outputs", classifier(n, n, ["int8", "uint8", "int16"][n % 3]), true),
        ];
        all.extend(kinds.map(|(kind, emission, fixed)| {
            (format!("{kind}_{chain}{n}"), model(n, emission), fixed)
        }));
    }
    all.push(("one_fixed_output".into(), ergodic(2, classifier(2, 1, "int16")), true));
    all.push(("full_outputs".into(), ergodic(3, classifier(3, 3, "int16-full")), false));
    all.push(("full_fixed_outputs".into(), ergodic(3, classifier(3, 3, "int16-full")), true));
    all
}

pub fn uhmm(arguments: &str, directory: &Path) -> Vec<Vec<String>> {
    let csv = succeeds(run(Command::new(env!("CARGO_BIN_EXE_uhmm"))
        .args(arguments.split_whitespace())
        .current_dir(directory)));
    csv.lines().map(|row| row.split(',').map(String::from).collect()).collect()
}

/// Exports a model, and writes a log for it. Returns its C, and the lines that the command expects.
fn prepare(directory: &Path, (name, file, fixed): &(String, Value, bool)) -> (String, String) {
    let flag = if *fixed { "--fixed-point" } else { "" };
    succeeds(export_with(
        &directory.join(format!("{name}.h")),
        file,
        &["--lag=5", flag][..1 + usize::from(*fixed)],
    ));
    let (mut log, outputs) = (
        uhmm(&format!("sample {name}.json --steps 40"), directory),
        file["emission"]["outputs"].as_str(),
    );
    let (header, mut inputs) = (log.remove(0), Vec::new());
    for (t, row) in log.iter_mut().enumerate() {
        let each = row.iter_mut().zip(&header).skip(1).zip(0..).map(|((cell, column), place)| {
            let unit = if ["x", "y"].contains(&&**column) { 16.0 } else { 1.0 };
            let whole = match (t, (t + place) % 7) {
                _ if outputs.is_some() => return cell.clone(),
                (9, _) | (_, 0) => None,
                (20, _) => Some(2e9),
                (30, _) => Some(-65536.0),
                _ => Some((cell.parse::<f64>().unwrap() * unit).round()),
            };
            *cell = whole.map_or(String::new(), |whole| (whole / unit).to_string());
            match (whole, fixed) {
                (None, _) => if *fixed { "UHMM_FIXED_MISSING" } else { "NAN" }.into(),
                (Some(whole), true) => whole.to_string(),
                (Some(whole), false) => format!("{:?}f", (whole / unit) as f32),
            }
        });
        inputs.push(format!("{{{}}}", Vec::from_iter(each).join(", ")));
    }
    let text = String::from_iter([&header].into_iter().chain(&log).map(|row| row.join(",") + "\n"));
    fs::write(directory.join(format!("{name}.csv")), text).unwrap();

    let decode = |method: &str| {
        uhmm(&format!("decode {name}.json {name}.csv {flag} --method {method}"), directory)
            .into_iter()
            .skip(1)
    };
    let bits = |cell: &String| cell.parse::<f32>().unwrap().to_bits();
    let beliefs = String::from_iter(
        decode("filter --surprise")
            .map(|row| format!(" {:08x} {:08x}", bits(&row[1]), bits(&row[row.len() - 1]))),
    );
    let states = String::from_iter(decode("stream --lag 5").map(|row| format!(" {}", row[0])));
    let (upper, (number, one)) =
        (name.to_uppercase(), if *fixed { ("int32_t", "UHMM_FIXED_ONE") } else { ("float", "1") });
    let item =
        outputs.map_or(number.into(), |kind| format!("{}_t", kind.trim_end_matches("-full")));
    let inputs = format!(
        "static const {item} {name}_inputs[][{upper}_FEATURES] = {{{}}};",
        inputs.join(",\n")
    );
    (
        format!("#include \"{name}.h\"\n{inputs}\nSENSOR({name}, {upper}, {number}, {one})\n"),
        format!("{name} filter:{beliefs}\n{name} decoder:{states}\n"),
    )
}

#[test]
#[ignore = "needs the boards"]
fn filters_and_decoders_give_the_bits_of_the_command_on_every_board() {
    let (directory, models) = (directory("sensors"), models());
    let (definitions, expected): (String, Vec<String>) =
        models.iter().map(|model| prepare(&directory, model)).unzip();
    let main = String::from_iter(models.iter().map(|(name, ..)| format!("{name}_test();\n")));
    let source = directory.join("main.c");
    fs::write(&source, format!("#include \"sensors.h\"\n{definitions}int main(void) {{\n{main}return tests_failed != 0;\n}}\n")).unwrap();
    let host = Board("host").build_and_run(&source, LANGUAGES[1]);
    expected.iter().for_each(|lines| assert!(host.contains(lines), "{lines}is not in:\n{host}"));
    for board in ["m4f", "m0-large", "rv32"].into_iter().filter(|own| Board(own).is_listed()) {
        assert_eq!(Board(board).build_and_run(&source, LANGUAGES[0]), host, "{board}");
    }
}
