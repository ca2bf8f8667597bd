//! The slips that a newcomer makes, in a log or on the command line.

mod harness;

use harness::{Folder, PUMP, assert_has};
use std::fs;

/// The state at a row, and a noisy reading of it.
fn reading(row: usize) -> (&'static str, f32) {
    let (state, level) = [("off", 2.0), ("on", 8.0)][row / 20 % 2];
    (state, level + (row * row * 7 % 11) as f32 / 8.0)
}

/// A log with runs of 8 rows, a sensor `x`, and one more column.
fn log(rows: usize, name: &str, cell: impl Fn(usize) -> String) -> String {
    let line = |row| format!("{},{},{},{}\n", row / 8, cell(row), reading(row).1, reading(row).0);
    format!("run,{name},x,mode\n{}", (0..rows).map(line).collect::<String>())
}

fn folder_with(log: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.write("log.csv", log);
    folder
}

/// Runs a command with more arguments, which may have spaces. Returns its status and its report.
fn run_with(folder: &Folder, arguments: &str, more: &[&str]) -> (Option<i32>, String) {
    let output = folder.command(arguments).args(more).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

const TRAIN: &str = "train log.csv --state mode --sequence run --emission gaussian -o m.json";

#[test]
fn a_counter_or_clock_is_left_out_unless_it_is_named() {
    type Cell = fn(usize) -> String;
    let clocks: [(usize, &str, Cell); 11] = [
        (2000, "a", |row| row.to_string()),
        (200, "a", |row| (row % 8).to_string()),
        (200, "a", |row| (row % 60).to_string()),
        (200, "a", |row| (900 - row).to_string()),
        (200, "a", |row| (1_800_000_000_000 + 10 * row as u64).to_string()),
        (200, "a", |row| (10 * row + row * row % 7).to_string()),
        (200, "a", |row| format!("\"{},{}\"", row / 10, row % 10)),
        (200, "a", |row| if row == 50 { "NA".into() } else { row.to_string() }),
        (200, "a", |row| format!("2026-03-01 10:{:02}:00", row % 60)),
        (200, "Time (s)", |row| (row / 3).to_string()),
        (5, "second", |row| row.to_string()),
    ];
    for (rows, name, cell) in clocks {
        let folder = folder_with(log(rows, name, cell));
        assert_has(&folder.run(TRAIN).err, &[&format!("Leaving out {name}:"), "Observing x."]);
        let chosen = folder.read("m.json");
        folder.run(&format!("{TRAIN} --observe x"));
        assert_eq!(folder.read("m.json"), chosen);
    }
    let folder = folder_with(log(200, "second", |row| row.to_string()));
    folder.run(&format!("{TRAIN} --observe second,x"));
    assert_has(&folder.read("m.json"), &["\"second\""]);
}

#[test]
fn a_total_or_a_session_number_is_left_out_as_such() {
    let total = folder_with(log(200, "energy", |row| (row * row).to_string()));
    assert_has(&total.run(TRAIN).err, &["Leaving out energy: taken for a running total"]);
    let session = folder_with(log(200, "session", |row| (row / 50).to_string()));
    assert_has(&session.run(TRAIN).err, &["session: taken for an ID or a session number"]);
}

#[test]
fn a_sensor_is_not_taken_for_a_counter() {
    for log in [
        log(5, "a", |row| row.to_string()),
        log(200, "a", |row| (row / 50).to_string()),
        log(200, "a", |row| (row % 8).pow(2).to_string()),
        log(200, "time", |row| (row * row % 7).to_string()),
        log(200, "a", |_| "1".into()),
    ] {
        assert!(!folder_with(log).run(TRAIN).err.contains("Leaving out"));
    }
}

#[test]
fn the_kind_of_emission_follows_from_the_columns_that_are_kept() {
    let rows = |line: fn(usize) -> String| (0..20).map(line).collect::<String>();
    let train = "train log.csv --states 2 -o m.json";
    let folder = folder_with(format!("a,sound\n{}", rows(|row| format!("{row},hum\n"))));
    assert_has(&folder.run(train).err, &["Observing sound", "categorical", "20 rows"]);
    folder.write("log.csv", format!("a\n{}", rows(|row| format!("{row}\n"))));
    assert_has(&folder.run(train).err, &["Observing a"]);
    folder.write("log.csv", format!("a,mode\n{}", rows(|row| format!("{row},on\n"))));
    folder.refuses("train log.csv --state mode -o m.json", &["counter or clock", "--observe"]);
}

#[test]
fn only_export_writes_source_and_only_csv_replaces_a_log() {
    let folder = folder_with("sound\nhum\n");
    let others = [
        "train log.csv --states 1 -o",
        "decode pump.json log.csv --plot",
        "show pump.json --graphviz",
    ];
    for name in ["old.h", "old.HPP", "old.c", "old.rs"] {
        folder.write(name, "precious");
        for command in others.iter().chain(&["score pump.json log.csv -o"]) {
            folder.refuses(&format!("{command} {name}"), &["uhmm export"]);
        }
        assert_eq!(folder.read(name), "precious");
    }
    for command in others {
        folder.refuses(&format!("{command} other.csv"), &["the extension of a log"]);
    }
}

#[cfg(unix)]
#[test]
fn an_output_never_replaces_the_file_on_standard_input() {
    let folder = Folder::new();
    folder.write("log", "sound\nhum\n");
    for command in ["train - --states 1 -o", "decode pump.json - --plot", "score pump.json - -o"] {
        let input = fs::File::open(folder.path("log")).unwrap();
        let output = folder.command(command).arg("log").stdin(input).output().unwrap();
        assert_has(&String::from_utf8_lossy(&output.stderr), &["is an input"]);
        assert_eq!(folder.read("log"), "sound\nhum\n");
    }
}

#[test]
fn a_column_with_a_comma_can_be_named() {
    let train = "train log.csv --state mode --emission gaussian -o m.json --observe";
    for log in ["x,\"Power, W\",mode\n1,2,a\n3,1,a\n", "Title\nx;Power, W;mode\n1;2;a\n3;1;a\n"] {
        let folder = folder_with(log);
        for list in ["Power, W", "x,power, w", "Power, W,x", "\"Power, W\",x", "x, \"Power, W\""] {
            let (status, report) = run_with(&folder, train, &[list]);
            assert_eq!(status, Some(0), "{list}: {report}");
            assert_has(&folder.read("m.json"), &["\"Power, W\""]);
            assert_eq!(folder.read("m.json").contains("\"x\""), list.contains('x'));
            let again = "train log.csv --from m.json -o n.json --observe";
            assert_eq!(run_with(&folder, again, &[list]).0, Some(0));
        }
        let report = run_with(&folder, train, &["Power, W,y"]).1;
        assert_has(&report, &["no column \"y\"", "x, \"Power, W\", mode"]);
    }
}

#[test]
fn a_rare_state_is_reported_at_its_first_line() {
    let clean = log(2000, "y", |row| (row * row % 7).to_string());
    assert!(!folder_with(&clean).run(TRAIN).err.contains("has only"));
    let report = folder_with(clean.replacen(",on\n", ",onn\n", 1)).run(TRAIN).err;
    assert_has(&report, &["line 22, column \"mode\": state \"onn\" has only 1 row of 2000"]);
}

#[test]
fn a_wild_reading_is_reported_by_column_and_line() {
    for (wild, scale) in [("9999", 1), ("-999", 1), ("-999", 250), ("412.5", 1)] {
        let cell =
            |row: usize| if row == 98 { wild.into() } else { (row * row % 7 * scale).to_string() };
        let folder = folder_with(log(400, "y", cell));
        for train in [TRAIN, "train log.csv --states 2 --observe x,y --restarts 1 -o m.json"] {
            let report = folder.run(train).err;
            assert_has(
                &report,
                &[&format!("line 100, column \"y\": left out {wild} as an error code")],
            );
            assert!(!report.contains("column \"x\""), "{report}");
            // No state is spent on it, or stretched by it.
            let model: serde_json::Value = serde_json::from_str(&folder.read("m.json")).unwrap();
            let (emission, most) = (&model["emission"], 4.0 * scale as f64);
            let y = emission["columns"]
                .as_array()
                .unwrap()
                .iter()
                .position(|name| name == "y")
                .unwrap();
            for state in 0..2 {
                let [mean, variance] =
                    ["means", "variances"].map(|table| emission[table][state][y].as_f64().unwrap());
                assert!(
                    (0.0..=most).contains(&mean) && variance <= most * most / 4.0,
                    "{emission}"
                );
            }
        }
    }
    // Neither a brief state's own readings nor a flag that is seldom set are wild.
    let usual = log(2000, "y", |row| usize::from(row == 9).to_string());
    let brief = usual + &"999,0,500,surge\n".repeat(8);
    assert!(!folder_with(brief).run(TRAIN).err.contains("left out"));
}

#[test]
fn a_slip_on_the_command_line_gets_its_remedy() {
    let folder = folder_with("sound\nhum\n");
    let (status, report) = run_with(&folder, "train log.csv --states Mode -o m.json", &[]);
    assert_eq!(status, Some(2));
    assert_has(&report, &["use --state \"Mode\""]);
    for command in ["decode", "score"] {
        let parts = ["the model comes first", "pump.json log.csv"];
        folder.refuses(&format!("{command} log.csv pump.json"), &parts);
    }
}

#[test]
fn csv_can_go_to_a_file_that_a_failure_leaves_alone() {
    let folder = folder_with("sound\nhum\nroar\n");
    for command in
        ["decode pump.json log.csv", "score pump.json log.csv", "sample pump.json --steps 3"]
    {
        assert_eq!(folder.run(&format!("{command} -o out.csv")).out, "");
        assert_eq!(folder.read("out.csv"), folder.run(command).out);
        assert_eq!(folder.read("out.csv"), folder.run(&format!("{command} -o -")).out);
        folder.refuses(&format!("{command} -o pump.json"), &["is an input"]);
    }
    folder.refuses("decode pump.json log.csv -o log.csv", &["is an input"]);
    folder.refuses("decode pump.json log.csv -o both --plot ./both", &["both name"]);
    let old = folder.read("out.csv");
    folder.write("log.csv", "sound\nhum\nbang\n");
    folder
        .refuses("decode pump.json log.csv --method filter -o out.csv", &["uhmm: log.csv, line 3"]);
    folder.refuses("decode pump.json absent.csv -o out.csv", &["uhmm: absent.csv"]);
    assert_eq!([folder.read("out.csv"), folder.read("pump.json")], [&old, PUMP]);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
fn counting_from_a_model_keeps_its_order_of_states_and_none_of_its_estimates() {
    let folder = folder_with("sound,mode\nroar,busy\nhum,idle\nclick,idle\nroar,busy\n");
    let train = |options: &str| {
        folder.run(&format!("train log.csv --state mode --pseudocount 0 -o m.json{options}"));
        serde_json::from_str::<serde_json::Value>(&folder.read("m.json")).unwrap()
    };
    assert_eq!(train("")["states"][0], "busy");
    let kept = train(" --from pump.json");
    assert_eq!(kept["states"][0], "idle");
    assert_eq!(kept["transition"][1][0].as_f64(), Some(1.0));
}

#[test]
fn an_empty_column_is_left_out_or_if_it_is_named_refused() {
    let folder = folder_with(log(40, "notes", |_| String::new()));
    assert_has(&folder.run(TRAIN).err, &["Leaving out notes: empty.", "Observing x."]);
    folder.refuses(&format!("{TRAIN} --observe notes,x"), &["no row has a value in notes."]);
}
