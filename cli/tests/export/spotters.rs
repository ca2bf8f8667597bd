//! An exported spotter, and its bank with thresholds, in each language and on each board.

use super::streams::{Board, Case, Chain, Chain::*, Input, Input::*};
use super::*;
use std::sync::LazyLock;

/// Every kind of input and chain, and each size that has code of its own.
fn cases() -> Vec<Case> {
    let sizes = (2..=9).chain([16, 17]).map(|states| (Gaussians, LeftRight, states));
    let kinds: [(Input, Chain, usize); 14] = [
        (Integers, LeftRight, 5),
        (Integers, Cycle, 3),
        (Parts, LeftRight, 4),
        (Parts, Holes, 3),
        (Symbols, LeftRight, 3),
        (Symbols, Holes, 4),
        (Fixed, LeftRight, 4),
        (Fixed, Dense, 3),
        (Codebook, LeftRight, 5),
        (Gaussians, Cycle, 6),
        (Float, Dense, 3),
        (Int8, LeftRight, 4),
        (Uint8, Holes, 3),
        (Int16, Cycle, 5),
    ];
    let case = |(input, chain, states)| {
        Case::new(input, &[(chain, states), (chain, states), (Dense, states)], None)
    };
    sizes.chain(kinds).map(case).collect()
}

fn export_all(directory: &Path, extension: &str) {
    for case in cases() {
        let (mut file, states) = (case.file(), case.models[0].1);
        let is_linear = matches!(case.models[0].0, LeftRight);
        for class in 0..2 {
            file["models"][class]["end"] =
                json!(rows(1, states, |_, k| k + 1 == states || (!is_linear && k % 2 == class))[0]);
        }
        // This background is poor, so that there are many events.
        let background = &mut file["models"][2]["emission"];
        if let Some(variances) = background.get_mut("variances") {
            *variances = match case.input {
                Parts => json!(vec![[[1e6, 1e12]; 2]; states]),
                _ => json!(vec![[1e6, 1e12]; states]),
            };
        }
        file["spotter"] =
            json!({ "price": 0.01, "wait": 2, "lengths": [[1, states + 3], [2, states + 5]] });
        file["rejection"] = json!({ "lead": -0.4, "score": -400.0 });
        case.export_file(&file, directory, extension);
    }
}

/// The C program's source, and what it prints on the host.
static HOST: LazyLock<(PathBuf, String)> = LazyLock::new(|| {
    let directory = directory("spotters");
    export_all(&directory, "h");
    let define = |case: &Case| {
        let (name, item, rows) = (&case.name, case.input.types()[0], case.source_rows("f", "NAN"));
        let value = if case.input.takes_symbols() { "[0]" } else { "" };
        let inputs =
            format!("{name}_inputs[][{}] = {{{{{}}}}}", case.rows[0].len(), rows.join("},\n{"));
        let upper = name.to_uppercase();
        (
            format!(
                "#include \"{name}.h\"\nstatic const {item} {inputs};\nSPOTTER({name}, {upper}, {value})\n"
            ),
            format!("{name}_test();\n"),
        )
    };
    let (definitions, main): (String, String) = cases().iter().map(define).unzip();
    let source = directory.join("main.c");
    fs::write(&source, format!("#include \"spotters.h\"\n{definitions}int main(void) {{\n{main}return tests_failed != 0;\n}}\n")).unwrap();
    let lines = Board("host").build_and_run(&source, LANGUAGES[0]);
    (source, lines)
});

#[test]
#[ignore = "needs the boards"]
fn c_and_cpp_give_the_same_bits_on_every_board() {
    let builds = [("host", 1), ("m4f", 0), ("m0-large", 1), ("rv32", 0)];
    for (board, language) in builds.into_iter().filter(|own| Board(own.0).is_listed()) {
        assert_eq!(Board(board).build_and_run(&HOST.0, LANGUAGES[language]), HOST.1, "{board}");
    }
}

#[test]
#[ignore = "needs the boards"]
fn the_events_and_the_pick_are_those_of_the_command() {
    let (mut events, mut verdicts) = (0, [0; 2]);
    for case in cases() {
        let log = case.write_log(&HOST.0, case.rows.len());
        let command = |arguments: &[&str]| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_uhmm"));
            let csv =
                succeeds(run(command.args(arguments).arg(log.with_extension("json")).arg(&log)));
            Vec::from_iter(
                csv.lines().skip(1).map(|row| Vec::from_iter(row.split(',').map(String::from))),
            )
        };
        let bits = |cell: &str| cell.parse::<f32>().unwrap().to_bits();
        let mut expected = format!("{}:", case.name);
        for row in command(&Vec::from_iter(["spot"].into_iter().chain(case.input.flag()))) {
            expected += &format!(
                " {} {} {} {} {:08x};",
                &row[0][1..],
                row[1],
                row[2],
                row[3],
                bits(&row[4])
            );
            events += 1;
        }
        if case.input.flag().is_some() {
            assert!(
                HOST.1.contains(&(expected.clone() + " pick")),
                "{expected} is not in:\n{}",
                HOST.1
            );
            continue;
        }
        let [plain, rejecting] =
            [&["score"][..], &["score", "--reject"]].map(|arguments| command(arguments).remove(0));
        let fits = usize::from(!rejecting[2].is_empty());
        expected += &format!(" pick {} {:08x} {fits}\n", &plain[2][1..], bits(&plain[1]));
        assert!(HOST.1.contains(&expected), "{expected}is not in:\n{}", HOST.1);
        verdicts[fits] += 1;
    }
    assert!(events > 30 && verdicts.iter().all(|&count| count > 0), "{events} {verdicts:?}");
}

#[test]
#[ignore = "needs the boards"]
fn rust_gives_the_bits_of_c() {
    let directory = directory("rust_spotters");
    export_all(&directory, "rs");
    let statement = |case: &Case| {
        let rows = case.source_rows("", "f32::NAN");
        let inputs = if case.input.takes_symbols() {
            rows.join(", ")
        } else {
            format!("&[{}]", rows.join("], &["))
        };
        (format!("mod {};\n", case.name), format!("spotter!({}, [{inputs}]);\n", case.name))
    };
    let (modules, main): (String, String) = cases().iter().map(statement).unzip();
    let include = format!("{ROOT}/tests/export/spotters.rs");
    let program =
        format!("#![deny(warnings)]\ninclude!({include:?});\n{modules}fn main() {{\n{main}}}\n");
    write_crate(&directory, "", "[[bin]]\nname = 'spotters'\npath = 'main.rs'", "");
    fs::write(directory.join("main.rs"), program).unwrap();
    assert_eq!(succeeds(run(cargo(&directory).arg("run"))), HOST.1);
}
