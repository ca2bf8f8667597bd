//! Error codes, wild readings, missing cells, and numbers that must not change.

mod harness;

use harness::{Folder, assert_has};
use serde_json::Value;
use std::{fs, io::Write, process::Stdio};

/// Jitter from −0.5 to 0.5.
fn noise(row: usize) -> f64 {
    ((row * row * 31 + row * 17) % 101) as f64 / 100.0 - 0.5
}

/// A log of `mode`, `amps` and `shake`, where `cell` may replace each reading of `amps`.
fn log(cell: impl Fn(usize) -> Option<String>) -> String {
    let line = |row: usize| {
        let (mode, amps, shake) = [("off", 1.0, 0.0), ("on", 5.0, 3.0)][row / 50 % 2];
        let amps = cell(row).unwrap_or(format!("{:.2}", amps + noise(row)));
        format!("{mode},{amps},{:.2}\n", shake + noise(row + 7))
    };
    format!("mode,amps,shake\n{}", (0..1000).map(line).collect::<String>())
}

/// Trains m.json. Returns the report and the model.
fn train(folder: &Folder, log: String, flags: &str) -> (String, Value) {
    folder.write("log.csv", log);
    let report = folder.run(&format!("train log.csv {flags} -o m.json")).err;
    (report, serde_json::from_str(&folder.read("m.json")).unwrap())
}

#[test]
fn error_codes_are_trained_on_as_empty_cells() {
    let places: [fn(usize) -> bool; 3] =
        [|row| row == 77, |row| row % 20 == 3, |row| (130..175).contains(&row)];
    let folder = Folder::new();
    for (place, flags) in places
        .iter()
        .flat_map(|place| ["--state mode", "--states 2 --observe amps"].map(|flags| (place, flags)))
    {
        let (_, empty) = train(&folder, log(|row| place(row).then(|| "NA".into())), flags);
        for code in ["-999", "-127", "65535", "4294967296", "12345", "3.4e38"] {
            let (report, model) = train(&folder, log(|row| place(row).then(|| code.into())), flags);
            assert_eq!(model, empty, "{code}");
            assert_has(
                &report,
                &["column \"amps\": left out", &code.parse::<f32>().unwrap().to_string()[..3]],
            );
        }
    }
}

#[test]
fn real_extremes_stay() {
    let folder = Folder::new();
    let appliance = log(|row| (500..505).contains(&row).then(|| format!("{}", 997 + row % 5)));
    let saturated = log(|row| Some(format!("{:.0}", (30000.0 + 6000.0 * noise(row)).min(32767.0))));
    let flag = log(|row| Some(if row % 100 == 0 { "255" } else { "0" }.into()));
    let outage = log(|row| {
        Some(if (500..520).contains(&row) { "0".into() } else { format!("{}", 230.0 + noise(row)) })
    });
    for log in [appliance, saturated, flag, outage] {
        let (report, _) = train(&folder, log, "--states 2 --observe amps,shake");
        assert!(!report.contains("left out"), "{report}");
    }
    let labelled = log(|_| None) + &"tripped,9999,0\n".repeat(10);
    assert_eq!(train(&folder, labelled, "--state mode").1["emission"]["means"][2][0], 9999.0);
}

#[test]
fn missing_names_a_code_or_keeps_them_all() {
    let folder = Folder::new();
    let with = |code: &'static str| log(move |row| (row % 5 == 1).then(|| code.into()));
    let (_, empty) = train(&folder, with(""), "--state mode");
    assert_eq!(
        train(&folder, with("4.0"), "--state mode --missing -40,4").1["emission"]["means"][0][1],
        empty["emission"]["means"][0][1]
    );
    assert_eq!(train(&folder, with("-999"), "--state mode").1, empty);
    assert_eq!(train(&folder, with("-999"), "--state mode --missing -999").1, empty);
    let (_, kept) =
        train(&folder, log(|row| (row == 7).then(|| "-999".into())), "--state mode --missing none");
    assert!(kept["emission"]["variances"][0][0].as_f64().unwrap() > 1000.0);
}

#[test]
fn a_wild_or_missing_reading_leaves_the_rest_of_its_row() {
    let folder = Folder::new();
    for kind in ["gaussian", "codebook"] {
        train(&folder, log(|_| None), &format!("--state mode --emission {kind}"));
        for (cell, method) in ["", "65535", "-999"].into_iter().zip(["viterbi", "filter", "stream"])
        {
            folder.write("dead.csv", log(|_| Some(cell.into())));
            let report =
                folder.run(&format!("decode m.json dead.csv --truth mode --method {method}")).err;
            assert_has(&report, &["(1000 of 1000 rows)"]);
            assert_eq!(
                report.contains("Column \"amps\" has 1000 readings outside"),
                !cell.is_empty()
            );
        }
        assert_has(
            &folder.run("score m.json dead.csv").err,
            &["\"amps\" has 1000 readings", "-999"],
        );
    }
}

#[test]
fn a_reading_out_of_range_is_reported_once_with_what_became_of_it() {
    let folder = Folder::new();
    train(&folder, log(|_| None), "--state mode --plain");
    let rows = "amps,shake\n1,0\n30,0\n31,0\n65535,0\n1,900000\n";
    folder.write("wild.csv", rows);
    assert_has(
        &folder.run("decode m.json wild.csv").err,
        &[
            "\"amps\" has 2 readings outside",
            "weak evidence for the nearest state. The first is 30.",
            "treated as missing. The first is 65535.",
        ],
    );

    let mut command = folder.limited("decode m.json - --method filter");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(rows.as_bytes()).unwrap();
    let report = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert_has(&report, &["reads 30,", "reads 65535,", "In all, 3 readings of \"amps\""]);
    assert_eq!(report.matches("\"shake\"").count(), 1, "{report}");
}

#[test]
fn small_levels_and_a_constant_column_do_not_blur_the_states() {
    let line = |row: usize, device: u32| {
        let (mode, level, spread) =
            [("sleep", 5.0, 3.0), ("idle", 30.0, 9.0), ("radio", 1e6, 1e5)][row / 40 % 3];
        format!("{mode},{:.2},{device}\n", level + spread * noise(row))
    };
    let log = |device| {
        format!("mode,uA,device\n{}", (0..600).map(|row| line(row, device)).collect::<String>())
    };
    let folder = Folder::new();
    folder.write("other.csv", log(90_000));
    for flags in ["--state mode", "--states 3 --observe uA,device"] {
        train(&folder, log(4711), flags);
        assert_has(&folder.run("decode m.json other.csv --truth mode").err, &["(600 of 600 rows)"]);
    }
}

#[test]
fn exported_numbers_are_the_ones_that_firmware_has() {
    let folder = Folder::new();
    for (rows, expected) in [
        ("lo,0 lo,1 mid,3 hi,4 hi,4", &["M_SYMBOL_3 = 3", "M_SYMBOL_4 = 4", "M_STATE_HI = 2"][..]),
        (
            "a,c a,x b,a c,c c,a",
            &[
                "M_STATE_A = 0",
                "M_SYMBOL_A = 0",
                "M_STATE_C = 2",
                "M_SYMBOL_C = 2",
                "M_SYMBOL_X = 3",
            ],
        ),
        (
            "1,1 1,1 2,2 2,2 4,4 4,4",
            &["M_STATE_1 = 1", "M_SYMBOL_1 = 1", "M_STATE_4 = 4", "M_SYMBOL_4 = 4"],
        ),
    ] {
        train(&folder, format!("mode,x\n{}\n", rows.replace(' ', "\n")), "--state mode");
        folder.run("export m.json -o m.h");
        assert_has(&folder.read("m.h"), expected);
    }
    assert_has(&folder.run("decode m.json log.csv --truth mode").err, &["(6 of 6 rows)"]);
}

#[test]
fn a_number_in_a_model_file_is_the_nearest_float_and_a_tiny_probability_is_possible() {
    let folder = Folder::new();
    folder.write(
        "m.json",
        r#"{"format": 1, "states": ["a", "b"], "start": [1, 2e-166], "transition": [[1, 1e-60], [0.1, 0.9]],
        "emission": {"kind": "gaussian", "columns": ["x"], "means": [[7.038531e-26], [50]], "variances": [[1], [1]]}}"#,
    );
    folder.write("log.csv", "x\n50\n0\n50\n");
    let said = folder.run("decode m.json log.csv");
    assert_eq!(said.out, "state\nb\na\nb\n");
    assert_has(&said.err, &["raised 2 tiny values"]);
    folder.run("export m.json -o m.h");
    assert_has(&folder.read("m.h"), &[" 7.038531e-26f,"]);
}

#[test]
fn files_of_formats_1_and_2_give_the_states_and_scores_that_they_gave() {
    let (folder, released) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/released"));
    let stored = |name: String| fs::read_to_string(format!("{released}/{name}")).unwrap();
    folder.write("log.csv", stored("log.csv".into()));
    let first = ["categorical", "gaussian", "codebook", "classifier", "bank"];
    for name in first.into_iter().chain(["ranges", "mixed", "mixture", "full", "ends"]) {
        folder.write("m.json", stored(format!("{name}.json")));
        let class = if matches!(name, "bank" | "ends") { " --class a" } else { "" };
        assert_eq!(
            folder.run(&format!("decode m.json log.csv{class}")).out,
            stored(format!("{name}.states.csv"))
        );
        let texts = [
            folder.run("score m.json log.csv --sequence take").out,
            stored(format!("{name}.score.csv")),
        ];
        let [now, then] = texts.each_ref().map(|text| text.split([',', '\n']).collect::<Vec<_>>());
        assert_eq!(now.len(), then.len());
        for (now, then) in now.into_iter().zip(then).filter(|(now, then)| now != then) {
            let [now, then] = [now, then].map(|score| score.parse::<f64>().unwrap());
            assert!((now - then).abs() <= 1e-6 * then.abs().max(10.0), "{name}: {now} and {then}");
        }
    }
}

#[test]
fn a_command_that_is_killed_leaves_no_file() {
    let folder = Folder::new();
    let mut child = (folder.command("decode pump.json - --method filter -o out.csv"))
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // This is more than a pipe holds, so the command is at work when it returns.
    let rows = format!("sound\n{}", "click\n".repeat(100_000));
    child.stdin.as_mut().unwrap().write_all(rows.as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_is_an_error_with_advice() {
    let folder = Folder::new();
    let rows = format!("x\n{}", "a\nb\n".repeat(200_000));
    folder.write("log.csv", rows);
    let line = format!(
        "ulimit -v 400000; exec '{}' train log.csv --states 256 --restarts 1 --iterations 1 -o m.json",
        env!("CARGO_BIN_EXE_uhmm")
    );
    let output = std::process::Command::new("sh")
        .args(["-c", &line])
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stderr), &["out of memory"]);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_column_with_nothing_but_a_named_code_is_refused() {
    let folder = Folder::new();
    folder.write("log.csv", log(|_| Some("-1".into())));
    folder.refuses(
        "train log.csv --state mode --missing=-1 -o m.json",
        &["no row has a value in amps"],
    );
}
