//! Logs as serial ports and SD cards give them read as clean ones do, and any damage is reported.

mod harness;

use harness::{Folder, assert_has};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

const MOTOR: &str = r#"{"format": 1, "states": ["off", "on"], "start": [0.5, 0.5],
    "transition": [[0.9, 0.1], [0.1, 0.9]],
    "emission": {"kind": "gaussian", "columns": ["amps", "shake"],
        "means": [[2, 20], [4, 30]], "variances": [[2, 50], [2, 50]]}}"#;

/// Posteriors change with every number that is read.
const DECODE: &str = "decode motor.json log.txt --method posterior";
const TRAIN: &str = "train log.txt --states 2 --restarts 1 -o m.json";

const BANNER: &str = "ets Jun  8 2016 00:22:57

rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)
configsip: 0, SPIWP:0xee
mode:DIO, clock div:1
load:0x3fff0030,len:1184
load:0x40078000,len:13260
entry 0x400805e4
I (312) wifi: connected
";

const ROWS: usize = 60;

fn state(row: usize) -> &'static str {
    ["off", "on"][row / 10 % 2]
}

/// Each row as a `form` spells its number, its amps and its shake.
fn lines(form: impl Fn(usize, String, usize) -> String) -> Vec<String> {
    let line = |row: usize| {
        let level = row / 10 % 2;
        let amps = format!("{}.{:02}", 1 + 2 * level + row % 2, row * row * 7 % 100);
        form(row, amps, 15 + 10 * level + row * 5 % 11) + "\n"
    };
    (0..ROWS).map(line).collect()
}

/// A log whose rows are `form` with `A` and `S` for the readings, `N` for a count and `L` for a label.
fn log(top: &str, form: &str) -> String {
    let spell = |row: usize, amps: String, shake: usize| {
        let part = |c| match c {
            'A' => amps.clone(),
            'S' => shake.to_string(),
            'X' => format!("{shake:#04X}"),
            'N' => (row + 1).to_string(),
            'L' => state(row).into(),
            _ => c.into(),
        };
        form.chars().map(part).collect()
    };
    top.to_owned() + &lines(spell).concat()
}

/// A log with `text` in place of `replaced` rows, from the 30th.
fn with(log: &str, replaced: usize, text: &str) -> String {
    let mut lines: Vec<&str> = log.lines().collect();
    let at = lines.len() - ROWS + 29;
    lines.splice(at..at + replaced, [text.trim_end_matches('\n')]);
    lines.join("\n") + "\n"
}

fn clean() -> String {
    log("amps,shake\n", "A,S")
}

fn folder_with(log: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.write("motor.json", MOTOR);
    folder.write("log.txt", log);
    folder
}

/// Ways to write the clean log that name its columns.
fn named_forms() -> Vec<String> {
    let padded = format!("\0\0{}{}", clean(), "\0".repeat(2 << 20));
    let forms = [
        ("amps shake\n", "A S"),
        ("Motor log\n  amps   shake\n", "  A   S "),
        ("amps\t\tshake\n", "A\tS"),
        ("", "amps:A,shake:S"),
        ("", "amps:A shake:S"),
        ("", "amps:A\tshake:S"),
        ("Motor log\n", "amps: A, shake: S"),
        ("amps log\n", "amps: A shake: S"),
        ("", "amps=A;shake=S"),
        ("", "N,amps:A,shake:S"),
        ("", "amps: A %\tshake: S *c"),
        ("", "10:42:07.315 -> amps:A,shake:S"),
        ("10:42:07.315 -> amps,shake\n10:42:07.315 -> \n", "10:42:07.315 -> A,S"),
        ("amps,shake\nmV,mV\namps,shake\nmV,mV\n", "A,S"),
        (BANNER, "amps:A,shake:S"),
        ("# amps,shake\n", "A,S"),
        ("#amps,shake\n", "A,S"),
        ("# bench, left\n# amps shake\n", "A S"),
        ("amps,shake\nA,mm/s\n", "A,S"),
        ("time,amps,shake\n[s],[A],[mm/s]\n", "N,A,S"),
        ("amps,shake\n", "Aa,S g"),
        ("amps shake\n", "A°c S%"),
        ("amps,shake\n", "A,S;"),
        ("amps,shake;\n", "A,S;"),
        ("amps shake\n", "A S ;"),
        ("amps,shake,\n", "A,S,ok"),
        ("amps,shake\n", "A,S,ok"),
        ("second,amps,shake\n", "N,A,S,21.5"),
        ("amps,shake\n", "A,X"),
        ("kind,amps,shake\n", "$imu,A,S"),
        ("Rate,1.5Hz\namps,shake\n", "A,S"),
        ("\"amps\",\"shake\",\n", "\"N\",A,S,"),
        ("amps,shake\r\r\n", "A,S\r\r"),
        (&format!("{BANNER}amps,shake\n"), "A,S"),
        (&format!("amps,shake\n{BANNER}"), "A,S"),
    ];
    let swapped = with(&log("", "amps:A,shake:S"), 1, "shake:17,amps:2.87");
    forms.iter().map(|(top, form)| log(top, form)).chain([padded, swapped]).collect()
}

fn unnamed_forms() -> Vec<String> {
    let forms = [
        ("", "A,S"),
        ("", "A S"),
        ("", "A, S"),
        ("", "A;S;"),
        ("", "A\tS"),
        ("", "10:42:07.315 -> A S"),
        ("Starting...\n", "A,S"),
        (BANNER, "A,S"),
        (BANNER, "A S"),
    ];
    forms.iter().map(|(top, form)| log(top, form)).collect()
}

/// Runs a command on a log that comes down a pipe.
fn piped(folder: &Folder, arguments: &str) -> String {
    let mut command = folder.command(&arguments.replace("log.txt", "-"));
    let output = command.stdin(std::fs::File::open(folder.path("log.txt")).unwrap()).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{}: {output:?}", folder.read("log.txt").trim_matches('\0'));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_form_decodes_as_the_clean_log_does_from_a_file_or_live() {
    let named = named_forms().into_iter().map(|log| (log, ""));
    let unnamed = unnamed_forms().into_iter().map(|log| (log, " --columns amps,shake"));
    let renamed = [log("a,b\n", "A,S"), log("shake,amps\n", "S,A")];
    let filter = "decode motor.json log.txt --method filter";
    let expected = folder_with(clean()).run(filter).out;
    for (log, flags) in
        named.chain(unnamed).chain(renamed.map(|log| (log, " --columns amps,shake")))
    {
        let (folder, arguments) = (folder_with(&log), format!("{filter}{flags}"));
        assert!(piped(&folder, &arguments) == expected, "live: {}", &log[..200]);
        assert!(folder.run(&arguments).out == expected, "{}", &log[..200]);
    }
}

#[test]
fn every_form_trains_as_the_clean_log_does_when_no_column_is_named() {
    let train = |log: &str| {
        let folder = folder_with(log);
        folder.run(TRAIN);
        folder.read("m.json")
    };
    let expected = train(&clean());
    for log in named_forms() {
        assert_eq!(train(&log), expected, "{}", &log[..200]);
    }
    let by_position = expected.replace("amps", "column1").replace("shake", "column2");
    for log in unnamed_forms() {
        assert_eq!(train(&log), by_position, "{}", &log[..200]);
    }
}

#[test]
fn a_log_without_a_header_keeps_its_first_row() {
    for (form, observed) in [
        ("A", "column1."),
        ("S,S", "column1, column2."),
        ("01/02/2012 10:S:00;A;S", "column2, column3."),
    ] {
        let folder = folder_with(log("", form));
        let parts = ["no header", &format!("Observing {observed}"), "from 60 rows"];
        assert_has(&folder.run(TRAIN).err, &parts);
        let decode = "decode m.json log.txt --method filter";
        assert_eq!(piped(&folder, decode), folder.run(decode).out);
        assert_eq!(folder.run(decode).out.lines().count(), 1 + ROWS);
    }
    let folder = folder_with(log("", "L,A"));
    for flags in ["--state column1", "--columns mode,amps --state mode"] {
        let report = folder.run(&format!("train log.txt {flags} -o m.json")).err;
        assert_has(&report, &["2 states, gaussian", "from 60 rows"]);
    }
    folder.write("log.txt", "hum\nroar\nhum\n");
    assert_eq!(folder.run("decode pump.json log.txt --columns sound").out.lines().count(), 4);
}

#[test]
fn a_name_may_look_like_a_number_with_a_unit() {
    let report = folder_with(log("0.3um,2.5um\n", "A,S")).run(TRAIN).err;
    assert_has(&report, &["Observing 0.3um, 2.5um.", "from 60 rows"]);
}

#[test]
fn named_columns_ask_for_names_in_a_log_that_has_none() {
    let folder = folder_with(log("", "A,S"));
    folder.refuses(DECODE, &["no header", "\"amps\"", "--columns"]);
    folder.refuses(&format!("{DECODE} --columns t,amps,shake"), &["2 fields", "--columns names 3"]);
    folder.refuses(&format!("{DECODE} --columns amps,x"), &["no column \"shake\""]);
}

#[test]
fn a_field_that_could_be_first_or_last_shifts_nothing() {
    let expected = folder_with(clean()).run(DECODE).out;
    for (top, form, names) in [
        ("n,amps,shake\n", "N,A,S,21.5", "n,amps,shake,x"),
        ("time,amps,shake\n", "N,N.5,A,S", "x,time,amps,shake"),
        ("amps,shake\n", "N00,A,S", "x,amps,shake"),
        ("amps,shake\n", "4711,A,S", "x,amps,shake"),
    ] {
        let folder = folder_with(log(top, form));
        folder.refuses(DECODE, &["line 2", "one field more", "--columns"]);
        assert_eq!(folder.run(&format!("{DECODE} --columns {names}")).out, expected);
    }
    let said = folder_with(log("amps,shake\n", "N,A,S")).run(DECODE);
    assert_has(&said.err, &["row names"]);
    assert_eq!(said.out, expected);
}

#[test]
fn a_header_that_changes_its_order_is_refused() {
    folder_with(with(&clean(), 0, "shake,amps")).refuses(DECODE, &["line 31", "order"]);
}

#[test]
fn a_line_that_is_no_row_is_skipped_and_reported() {
    let expected = folder_with(clean()).run(DECODE).out;
    let forms = [
        clean(),
        log("amps shake\n", "A S"),
        log("mode,amps,shake\n", "L,A,S"),
        log("time,amps,shake\n", "10:00:S,A,S"),
        log("\n", "amps:A,shake:S"),
    ];
    let strays = ["wifi connected", "Found 3 sensors", "3 sensors found", ".....", "# 1,2", BANNER];
    for (log, stray) in forms.iter().flat_map(|log| strays.map(|stray| (log, stray))) {
        let folder = folder_with(with(log, 0, stray));
        let said = folder.run(DECODE);
        assert!(said.out == expected, "{stray} in {}: {}", &log[..30], said.err);
        let count = stray.lines().filter(|line| !line.is_empty()).count();
        assert_has(&said.err, &[&format!("skipped {count} stray line"), "line 31"]);
        folder.refuses(&format!("{DECODE} --strict"), &["line 31", "not a row"]);
    }
}

#[test]
fn rows_above_the_header_are_reported() {
    let report = folder_with(format!("1.5,20\n1.5,21\n{}", clean())).run(DECODE).err;
    assert_has(&report, &["skipped 2 stray lines", "line 1", "above the header"]);
}

#[test]
fn a_damaged_row_is_a_gap_and_is_reported() {
    let expected = folder_with(with(&clean(), 1, "NA,NA")).run(DECODE).out;
    let plain = clean();
    let (keyed, labelled) = (log("\n", "amps:A,shake:S"), log("mode,amps,shake\n", "L,A,S"));
    let (units, quoted) = (log("amps,shake\n", "Av,S"), log("mode,amps,shake\n", "\"L\",A,S"));
    let torn =
        ["2.", "-", "2.87,12.5,17", "2.8.1,17", "2.87,#DIV/0!", "2.\0\0\x0087,17", "2.87,1wifi"];
    let others = [
        (&plain, "ERR,ERR"),
        (&plain, "--,--"),
        (&keyed, "amps:2."),
        (&keyed, "ps:2.87,shake:17"),
        (&keyed, "amps:2.87,amps:1.5,shake:17"),
        (&labelled, "of"),
        (&labelled, "off,2."),
        (&units, "2870mv,17"),
        (&quoted, "\"off\",\"2."),
    ];
    for (log, row) in torn.map(|row| (&plain, row)).into_iter().chain(others) {
        let folder = folder_with(with(log, 1, row));
        let said = folder.run(DECODE);
        assert!(said.out == expected, "{row}: {}", said.err);
        assert_has(&said.err, &["1 damaged row", "line 31"]);
        folder.refuses(&format!("{DECODE} --strict"), &["line 31"]);
    }
    for row in ["ovf,ovf", "inf,-inf"] {
        let said = folder_with(with(&clean(), 1, row)).run(&format!("{DECODE} --strict"));
        assert_eq!(said.out, expected);
        assert_has(&said.err, &["1 gap in 60 rows"]);
    }
}

#[test]
fn a_last_line_that_is_cut_short_is_a_gap() {
    let expected = folder_with(clean() + "NA,NA\n").run(DECODE).out;
    for end in ["2.", "2.87,1", "2.87,1\0\0\0"] {
        let said = folder_with(clean() + end).run(DECODE);
        assert_eq!(said.out, expected);
        assert_has(&said.err, &["1 damaged row", "line 62"]);
    }
    let folder = folder_with(log("amps,shake,mode\n", "A,S,L") + "2.87,17,of");
    let report = folder.run("train log.txt --state mode -o m.json").err;
    assert_has(&report, &["cut short", "2 states", "61 rows"]);
}

#[test]
fn in_training_a_damaged_row_keeps_the_state_and_the_sequence_above_it() {
    let train = |top: &str, row: &str| {
        let folder = folder_with(with(&log(top, "a,L,A,S"), 1, row));
        folder.run("train log.txt --state mode --sequence run -o m.json");
        folder.read("m.json")
    };
    let expected = train("run,mode,amps,shake\n", "a,off,NA,NA");
    assert_eq!(train("run,mode,amps,shake\n.5,20\n", "a,o"), expected);
    assert_eq!(train("run,mode,amps,shake\n", "a,o\u{FFFD}f,2.87,17"), expected);
}

#[test]
fn too_much_damage_is_refused() {
    let torn = |every: usize| {
        let row = |row: usize, amps, shake| match row % every {
            1 => amps,
            _ => format!("{amps},{shake}"),
        };
        folder_with("amps,shake\n".to_owned() + &lines(row).concat())
    };
    assert_has(&torn(5).run(DECODE).err, &["12 damaged rows", "line 3:", "line 8:", "line 13:"]);
    torn(4).refuses(DECODE, &["line 3", "15 of 60 rows", "misread"]);
}

#[test]
fn a_live_pipe_carries_on_through_damage() {
    let folder = folder_with("");
    let rows =
        ["4.1,30\n", &format!("{BANNER}4.2,31\n"), "4.\n", "4.\n", "ovf,30\n", "\x004.0,29\n"];
    let symbols = ["roar\n", "wifi connected\nroar\n", "ro\n", "xx\n", "roar\n"];
    for (model, top, rows, state) in [
        ("motor.json", "amps,shake\n", &rows[..], "on"),
        ("motor.json --columns amps,shake", BANNER, &rows, "on"),
        ("motor.json", BANNER, &["amps:4,shake:30\n", "amps:4\n", "amps:4,shake:30\n"], "on"),
        ("pump.json", "sound\n", &symbols, "busy"),
    ] {
        let mut command = folder.limited(&format!("decode {model} - --method filter"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let mut answers = BufReader::new(output).lines().skip(1);
        input.write_all(top.as_bytes()).unwrap();
        for row in rows {
            input.write_all(row.as_bytes()).unwrap();
            let answer = answers.next().unwrap().unwrap();
            assert!(answer.starts_with(state), "{model}, {row}: {answer}");
        }
        drop(input);
        assert_eq!(answers.count(), 0);
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_has(&String::from_utf8_lossy(&output.stderr), &["so far", "damaged row"]);
    }
}

#[test]
fn a_column_is_of_the_type_that_nearly_all_its_cells_have() {
    let train = |form: fn(usize) -> String, odd: &str| {
        let log = "mode,x\n".to_owned() + &lines(|row, _, _| format!("on,{}", form(row))).concat();
        let folder = folder_with(with(&log, 1, &format!("on,{odd}")));
        folder.run("train log.txt --state mode -o m.json");
        folder.read("m.json")
    };
    let measured = train(|row| (row * row % 97).to_string(), "NA");
    assert_has(&measured, &["gaussian"]);
    assert_eq!(train(|row| (row * row % 97).to_string(), "ovf"), measured);
    assert_eq!(train(|row| (row * row % 97).to_string(), "ERR"), measured);
    assert_eq!(train(|row| format!("{:#x}", row * row % 97), "NA"), measured);
    let levels = train(|row| (row * row % 5).to_string(), "NA");
    assert_has(&levels, &[r#"["0", "1", "2", "3", "4"]"#]);
    assert_eq!(train(|row| (row * row % 5).to_string(), "ovf"), levels);
    assert_has(&train(|row| (row * row % 5).to_string(), "*"), &["\"*\""]);

    let hex = lines(|row, _, _| format!("{:X}", row * row % 157)).concat();
    folder_with(format!("x\n{hex}")).refuses(TRAIN, &["0x"]);
}

#[test]
fn a_message_among_symbols_is_pointed_out() {
    let report = folder_with(with(&log("mode\n", "L"), 0, "wifi connected")).run(TRAIN).err;
    assert_has(&report, &["line 31", "\"wifi connected\" was learnt as a symbol"]);
}
