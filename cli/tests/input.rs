//! Files as people save them give the same result as clean ones, or a message that names the cause.

mod harness;

use harness::{Folder, PUMP, assert_has};
use uhmm_logs::{Columns, Log, Rows, Source, Timeline};

const CLEAN: &str = "Light,CO2,mode
1.5,400.25,idle
2.25,410.5,idle
-0.5,395,idle
430.5,1200.75,busy
445,1310.5,busy
420.125,1250,busy
3,420.5,idle
";

const TRAIN: &str = "train log.csv --state mode --observe Light,CO2 -o model.json";
const TRAIN_ON_ALL: &str = "train log.csv --states 2 -o model.json";

fn each_line(text: &str, change: impl Fn(usize, &str) -> String) -> String {
    text.lines().enumerate().map(|(index, line)| change(index, line) + "\n").collect()
}

fn quoted(line: &str, between: &str) -> String {
    format!("\"{}\"", line.replace(',', &format!("\"{between}\"")))
}

/// A clean log, as other programs and people would save it.
fn forms(clean: &str) -> Vec<(&'static str, Vec<u8>)> {
    let european = clean.replace(',', ";").replace('.', ",");
    let header = clean.lines().next().unwrap();
    let row_names = |index, line: &str| match index {
        0 => quoted(line, ","),
        _ => format!("\"{index}\",{line}"),
    };
    let named_row_names = |index, line: &str| match index {
        0 => format!("\"\",{}", quoted(line, ",")),
        _ => row_names(index, line),
    };
    let joined = |index, line: &str| match index {
        4 => format!("{header}\n{line}"),
        _ => line.to_owned(),
    };
    let texts = [
        ("semicolons", clean.replace(',', ";")),
        ("tabs", clean.replace(',', "\t")),
        ("decimal commas", european.clone()),
        ("decimal commas and tabs", european.replace(';', "\t")),
        ("quoted decimal commas", each_line(clean, |_, line| quoted(line, ",").replace('.', ","))),
        ("byte-order mark", format!("\u{FEFF}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("CR", clean.replace('\n', "\r")),
        ("no last newline", clean.trim_end().to_owned()),
        ("quotes", each_line(clean, |_, line| quoted(line, ","))),
        ("spaces", each_line(clean, |_, line| format!(" {} ", line.replace(',', " , ")))),
        ("spaces outside quotes", each_line(clean, |_, line| quoted(line, ", "))),
        ("blank lines", format!("\n{}", clean.replace('\n', "\n\n  \n"))),
        ("empty rows", clean.replace('\n', "\n,,\n")),
        ("quoted empty rows", clean.replace('\n', "\n\"\", \"\"\n")),
        ("empty columns", clean.replace('\n', ",,\n")),
        ("title", format!("Room 4\n{clean}")),
        ("padded title", format!("Room 4,,\n,,\n{clean}")),
        ("title with a comma", format!("Room 4, second floor\n\n{clean}")),
        ("comments", format!("# Exported: 2024-01-05\n# Source: bench, left\n{clean}")),
        ("settings", format!("Device,ABC,1,2,3\nRate\n{clean}")),
        ("Markdown fence", format!("```csv\n{clean}```\n")),
        ("R's row names", each_line(clean, row_names)),
        ("R's row names under an empty name", each_line(clean, named_row_names)),
        ("joined logs", each_line(clean, joined)),
        (
            "joined logs with marks",
            each_line(clean, joined).replace(header, &format!("\u{FEFF}{header}")),
        ),
        ("all at once", format!("\u{FEFF}Room 4;;\n;;\n{european};;\n").replace('\n', "\r\n")),
    ];
    let utf16 = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts.into_iter().map(|(form, text)| (form, text.into())).chain([("UTF-16", utf16)]).collect()
}

/// Checks that every form of a log gives the same `result`, and the same messages.
fn assert_forms_agree(clean: &str, arguments: &str, result: impl Fn(&Folder) -> String) {
    let folder = Folder::new();
    let run = |log: &[u8]| {
        folder.write("log.csv", log);
        let output = folder.command(arguments).output().unwrap();
        [output.stdout, output.stderr]
            .map(|text| String::from_utf8(text).unwrap())
            .concat()
            .replace("log.csv: skipped 1 repeat of the header\n", "")
            + &result(&folder)
    };
    folder.write("log.csv", clean);
    folder.run(arguments);
    let expected = run(clean.as_bytes());
    let wrong: Vec<_> = forms(clean)
        .into_iter()
        .map(|(form, log)| (form, run(&log)))
        .filter(|(_, found)| *found != expected)
        .collect();
    assert!(wrong.is_empty(), "expected {expected}, and found {wrong:#?}");
}

#[test]
fn every_form_trains_the_same_model() {
    assert_forms_agree(CLEAN, TRAIN, |folder| folder.read("model.json"));
}

#[test]
fn every_form_trains_the_same_model_when_no_column_is_named() {
    let unlabelled = each_line(CLEAN, |_, line| line.rsplit_once(',').unwrap().0.to_owned());
    assert_forms_agree(&unlabelled, TRAIN_ON_ALL, |folder| folder.read("model.json"));
}

#[test]
fn every_form_decodes_the_same() {
    let log =
        "time,sound,mode\n0.5,hum,idle\n1,click,idle\n1.5,roar,busy\n2,click,busy\n3,hum,idle\n";
    for method in ["posterior", "stream"] {
        let arguments = format!("decode pump.json log.csv --truth mode --method {method}");
        assert_forms_agree(log, &arguments, |_| String::new());
    }
}

#[test]
fn column_names_match_in_any_letter_case() {
    let folder = Folder::new();
    folder.write("log.csv", CLEAN);
    folder.run(TRAIN);
    folder.write("upper.csv", CLEAN.replace("Light,CO2,mode", "LIGHT,co2,Mode"));
    let [clean, upper] = ["log", "upper"]
        .map(|name| folder.run(&format!("decode model.json {name}.csv --truth mode")));
    assert_eq!((clean.out, clean.err), (upper.out, upper.err));
}

#[test]
fn one_column_may_have_decimal_commas() {
    let folder = Folder::new();
    let models = ["x\n1.5\n2.25\n9.5\n10\n", "x\n1,5\n2,25\n9,5\n10\n"].map(|log| {
        folder.write("log.csv", log);
        folder.run("train log.csv --states 2 --emission gaussian -o model.json");
        folder.read("model.json")
    });
    assert_eq!(models[0], models[1]);
}

#[test]
fn gaps_keep_their_rows_and_are_counted() {
    let folder = Folder::new();
    folder.write("log.csv", "t,sound\n1,roar\n2,\n\n3,NA\n,\n4,roar\n");
    for method in ["viterbi", "posterior", "filter", "stream"] {
        let said = folder.run(&format!("decode pump.json log.csv --method {method}"));
        assert_eq!(said.out.lines().skip(1).filter(|row| row.starts_with("busy")).count(), 4);
        assert_has(&said.err, &["2 gaps in 4 rows"]);
    }
    folder.write("log.csv", format!("{CLEAN},400,idle\n2,NA,idle\n"));
    assert_has(&folder.run(TRAIN).err, &["missing in 2 rows"]);
}

#[test]
fn an_unknown_symbol_is_placed_by_the_files_own_lines() {
    let folder = Folder::new();
    let log = "Pump 2\n\nt,Sound\n1,hum\n\n\n2,bang\n";
    for newline in ["\n", "\r\n", "\r"] {
        folder.write("log.csv", log.replace('\n', newline));
        folder.refuses(
            "decode pump.json log.csv",
            &["log.csv, line 7, column \"Sound\"", "\"bang\"", "hum, click, roar"],
        );
    }
}

#[test]
fn a_wrong_log_is_refused_with_its_place_and_cause() {
    let cases: [(&[u8], &[&str]); 11] = [
        (b"", &["empty"]),
        (b"Light,CO2,mode\n", &["no rows"]),
        (b"Lux,CO2,mode\n1,2,a\n", &["line 1", "no column \"Light\"", "Lux, CO2, mode"]),
        (b"Light,CO2,CO2,mode\n1,2,3,a\n", &["more than one column", "CO2"]),
        (b"Light,CO2,mode\n1,2,a\n1,high,a\n", &["line 3, column \"CO2\"", "not a number"]),
        (b"Light,CO2,mode\n1,2,a\n1e99,2,a\n", &["line 3, column \"Light\"", "too large"]),
        (b"Light,CO2,mode\n1,2,a\n1,2\n", &["line 3", "2 fields"]),
        (b"Light,CO2,mode\n1,2,a\n1,5,2,5,a\n", &["line 3", "decimal comma"]),
        (b"Light,CO2,mode\n1,2,\n1,2,\n", &["--state is empty"]),
        (b"Light,CO2,mode\n1,2,b\xFCsy\n", &["line 2, column \"mode\"", "UTF-8"]),
        (b"PK\x03\x04\0\0\n", &["not a text file"]),
    ];
    let folder = Folder::new();
    folder.refuses(TRAIN, &["log.csv"]);
    for (log, parts) in cases {
        folder.write("log.csv", log);
        folder.refuses(TRAIN, &[&["log.csv"], parts].concat());
    }
    assert!(!folder.path("model.json").exists());
}

#[test]
fn an_unclosed_quote_does_not_swallow_rows() {
    let folder = Folder::new();
    for log in ["sound,note\nhum,\nhum,\"oiled\nroar,\nroar,\n", "sound\nhum\n\"hum\nroar\nroar\n"]
    {
        folder.write("log.csv", log);
        folder.refuses("decode pump.json log.csv", &["log.csv, line 3", "quote"]);
    }
}

#[test]
fn an_unclosed_quote_does_not_fill_the_memory() {
    let folder = Folder::new();
    folder
        .write("log.csv", format!("sound,note\n\nhum,\"a\n{}hum,b\"\n", "roar,\n".repeat(1 << 19)));
    folder.refuses("decode pump.json log.csv", &["log.csv, line 3", "quote"]);
}

#[test]
fn thousands_may_be_grouped_by_no_break_spaces() {
    let folder = Folder::new();
    folder.write("log.csv", "Light;CO2;mode\n1\u{A0}000;1\u{202F}200,5;a\n3\u{A0}000;800,5;a\n");
    folder.run(TRAIN);
    assert_has(&folder.read("model.json"), &["[2000.0, 1000.5]"]);
    folder.write("log.csv", "Light;CO2;mode\n1\u{A0}5;2;a\n1;2;a\n");
    folder.refuses(TRAIN, &["line 2", "not a number"]);
}

#[test]
fn labels_that_are_nearly_the_same_are_pointed_out() {
    let folder = Folder::new();
    for twin in ["idle.", "ｉｄｌｅ"] {
        folder.write("log.csv", format!("{CLEAN}2,400,{twin}\n"));
        let pair = format!("\"idle\" and \"{twin}\"");
        assert_has(&folder.run(TRAIN).err, &[&pair, "3 states"]);
        assert_has(&folder.run(&format!("{TRAIN_ON_ALL} --observe mode")).err, &[&pair]);
    }
}

#[test]
fn a_note_may_run_over_several_lines() {
    let folder = Folder::new();
    folder.write("log.csv", "sound,note\nhum,\"oiled,\nand wiped\"\nroar,\"one\ntwo\n\"");
    assert_eq!(folder.run("decode pump.json log.csv").out, "state\nidle\nbusy\n");
}

#[test]
fn a_doubtful_decimal_mark_is_asked_for() {
    let folder = Folder::new();
    folder.write("log.csv", "Light\tCO2\tmode\n1\t1,250\ta\n2\t1,750\ta\n");
    folder.refuses(TRAIN, &["log.csv, line 2, column \"CO2\"", "--decimal"]);
    for (mark, means) in [("comma", "[1.5, 1.5]"), ("point", "[1.5, 1500.0]")] {
        folder.run(&format!("{TRAIN} --decimal {mark}"));
        assert_has(&folder.read("model.json"), &[means]);
    }
    folder.write("log.csv", "Light;CO2;mode\n1,5;2;a\n2.5;2;a\n");
    folder.refuses(TRAIN, &["line 3, column \"Light\"", "decimal mark"]);
}

#[test]
fn measurements_are_not_taken_for_symbols() {
    let folder = Folder::new();
    folder.write("log.csv", CLEAN);
    let train = "train log.csv --state mode --observe Light -o model.json";
    folder.run(&format!("{train} --emission gaussian"));
    let expected = folder.read("model.json");
    folder.run(train);
    assert_eq!(folder.read("model.json"), expected);
    folder.write("log.csv", "sound\n0.37\n");
    folder.refuses("decode pump.json log.csv", &["line 2", "gaussian", "codebook"]);
}

#[test]
fn a_sequence_in_two_pieces_is_refused() {
    let folder = Folder::new();
    folder.write("log.csv", "run,sound\na,hum\nb,hum\na,hum\n");
    folder.refuses("score pump.json log.csv --sequence run", &["line 4, column \"run\"", "Sort"]);
}

#[test]
fn limits_are_stated() {
    let folder = Folder::new();
    folder.write("log.csv", format!("sound\nhum\n{}", "x".repeat(2 << 20)));
    folder.refuses("decode pump.json log.csv", &["log.csv", "1 MiB"]);
    let rows: String = (0..300).map(|row| format!("w{row},1\n")).collect();
    folder.write("log.csv", format!("word,x\n{rows}"));
    folder.refuses("train log.csv --observe word --states 2 -o m.json", &["line 257", "255"]);
    folder.refuses("train log.csv --observe x --state word -o m.json", &["256 states"]);
}

#[test]
fn a_model_file_may_come_from_a_windows_editor() {
    let folder = Folder::new();
    folder.write("edited.json", format!("\u{FEFF}{}", PUMP.replace('\n', "\r\n")));
    assert_eq!(folder.run("show edited.json").out, folder.run("show pump.json").out);
}

#[test]
fn a_newer_model_format_is_refused_by_name() {
    let folder = Folder::new();
    folder.write("log.csv", "sound\nhum\n");
    folder.write("new.json", r#"{"layers": [], "format": 4}"#);
    for arguments in [
        "show new.json",
        "decode new.json log.csv",
        "score new.json log.csv",
        "sample new.json --steps 1",
        "train log.csv --from new.json -o m.json",
    ] {
        folder.refuses(arguments, &["new.json", "format 4", "newer uhmm"]);
    }
}

#[test]
fn a_wrong_model_file_is_refused() {
    let folder = Folder::new();
    for (old, new, cause) in [
        ("\"format\": 1,", "", "not a uhmm model"),
        ("]]}}", "]]", "line 4"),
        ("\"start\"", "\"begin\"", "begin"),
        ("\"busy\"", "\"idle\"", "two states"),
        ("[0.25, 0.75]", "[1]", "\"transition\" row of state \"busy\""),
        ("[0.25, 0.75]", "[0.25, 0.25]", "transition"),
        ("[0.25, 0.75]", "[-0.25, 1.25]", "transition"),
    ] {
        folder.write("wrong.json", PUMP.replace(old, new));
        folder.refuses("show wrong.json", &["wrong.json", cause]);
    }
}

#[test]
fn a_quoted_empty_cell_in_a_file_of_one_column_is_a_gap() {
    let folder = Folder::new();
    let train = |log: &str| {
        folder.write("log.csv", log);
        folder.run("train log.csv --states 2 -o model.json").err
    };
    let expected = train("sound\nhum\nNA\nroar\nhum\n");
    assert_has(&expected, &["1 gap"]);
    assert_eq!(train("sound\nhum\n\"\"\nroar\n\n \nhum\n"), expected);
    assert_eq!(train("sound\nhum\nN/A\nroar\nhum\n"), expected);
}

#[test]
fn an_early_gap_or_blank_line_does_not_move_the_header_of_one_column() {
    let folder = Folder::new();
    for log in ["x\nNA\n1\n2\n1\n", "x\nhum\n\nroar\nhum\nroar\n", "Pump 2\n\nx\na\nb\na\nb\n"] {
        folder.write("log.csv", log);
        let report = folder.run("train log.csv --states 2 -o model.json").err;
        assert_has(&report, &["Observing x", "from 4 rows"]);
    }
}

#[test]
fn one_column_is_found_under_a_title_or_the_doubt_is_named() {
    let (folder, log) = (Folder::new(), "sound\nhum\nroar\nhum\n");
    for title in ["Pump 2\n\n", "Pump 2\n\"\"\n", "# Exported: today\n# By: me\n", "sep=,\n"] {
        folder.write("log.csv", format!("{title}{log}"));
        assert_has(&folder.run(TRAIN_ON_ALL).err, &["Observing sound", "from 3 rows"]);
    }
    for log in [&format!("```\n{log}```\n"), "\"sound\"\n\"1\",hum\n\"2\",roar\n\"3\",hum\n"] {
        folder.write("log.csv", log);
        assert_has(&folder.run(TRAIN_ON_ALL).err, &["Observing sound", "from 3 rows"]);
    }
    for log in [&format!("Pump 2\n{log}"), "x\nerror\n1\n2\n", "x\n\nboot\na\na\n", "a\nb\na\n"] {
        folder.write("log.csv", log);
        folder.refuses(TRAIN_ON_ALL, &["log.csv: line 1", "--observe"]);
    }
}

#[test]
fn a_row_is_never_taken_for_the_header() {
    let folder = Folder::new();
    folder.write("log.csv", CLEAN);
    folder.refuses("train log.csv --state idle -o m.json", &["line 1", "no column \"idle\""]);
    folder.write("log.csv", format!("x,y,z\n1,NA,3\n{}", "1,2,\n".repeat(6)));
    assert_has(&folder.run(TRAIN_ON_ALL).err, &["Observing x, y, z.", "from 7 rows"]);
    folder.write("log.csv", "1,NA\n2,3\n4,5\n");
    assert_has(&folder.run(TRAIN_ON_ALL).err, &["Observing column1, column2.", "from 3 rows"]);
}

#[test]
fn a_title_may_be_the_name_of_a_column() {
    let folder = Folder::new();
    folder.write("log.csv", "Sound\nt,sound\n1,hum\n2,roar\n");
    assert_eq!(folder.run("decode pump.json log.csv").out, "state\nidle\nbusy\n");
}

#[test]
fn an_unnamed_field_is_a_row_name_only_if_it_counts_the_rows() {
    let (folder, decode) = (Folder::new(), "decode pump.json log.csv");
    for log in [
        "t,sound\n1,hum,\n2,roar,\n",
        "sound,n\n7,hum,0\n8,roar,0\n",
        "sound,n\n\"2\",hum,0\n\"9\",roar,0\n",
    ] {
        folder.write("log.csv", log);
        assert_eq!(folder.run(decode).out, "state\nidle\nbusy\n");
    }
    for (log, line) in [
        ("t,sound\n0.5,hum,roar\n", "line 2"),
        ("date,n,sound,mode\n140,2015-02-02 14:19,roar,hum,\n", "line 2"),
        ("t,sound\n10,hum,roar\n20,hum,roar\n", "line 2"),
        ("n,sound,mode\n\"1\",roar,hum,\n", "line 2"),
    ] {
        folder.write("log.csv", log);
        folder.refuses(decode, &[line, "one field more", "row names"]);
    }
}

#[test]
fn thousands_among_hundreds_are_not_taken_for_decimals() {
    let folder = Folder::new();
    folder.write("log.csv", "Light;CO2;mode\n1;900;a\n1;1.100;a\n");
    folder.refuses(TRAIN, &["line 3, column \"CO2\"", "--decimal"]);
    folder.run(&format!("{TRAIN} --decimal comma"));
    assert_has(&folder.read("model.json"), &["[1.0, 1000.0]"]);
}

#[test]
fn a_piped_log_is_searched_for_its_decimal_mark_too() {
    let folder = Folder::new();
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, b"x\ty\n1,250\t1\n1,75\t1\n").unwrap();
    drop(writer);
    let output = folder.command("train - --states 1 -o m.json").stdin(reader).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_has(&folder.read("m.json"), &["[1.5, 1.0]"]);
}

#[test]
fn words_that_could_be_labels_are_gaps_only_among_numbers() {
    let folder = Folder::new();
    folder.write("log.csv", "Light,CO2,mode\n1,2,null\nNULL,2,Na\n1,-nan,Na\n1,na,Na\n");
    assert_has(&folder.run(TRAIN).err, &["missing in 3 rows"]);
    assert_has(&folder.read("model.json"), &[r#"["null", "Na"]"#]);
    folder.write("log.csv", "sound,class\nhum,a\nhum,NA\n");
    folder.refuses(&format!("{TRAIN_ON_ALL} --class class"), &["line 3, column \"class\"", "NA"]);
}

#[test]
fn an_accent_may_be_a_character_of_its_own() {
    let folder = Folder::new();
    folder.write("log.csv", "e\u{301}tat,x\narrêt,a\narre\u{302}t,a\n");
    assert_has(&folder.run("train log.csv --state état -o m.json").err, &["1 state,"]);
}

#[test]
fn a_column_is_not_observed_twice() {
    let folder = Folder::new();
    folder.write("log.csv", CLEAN);
    folder.run(TRAIN);
    folder.write("twice.json", folder.read("model.json").replace("Light", "co2"));
    folder.refuses("decode twice.json log.csv", &["\"CO2\" would be observed twice"]);
    folder.refuses(&TRAIN.replace("Light", "co2"), &["\"CO2\" would be observed twice"]);
}

#[test]
fn a_file_of_too_many_rows_is_refused_before_any_is_parsed() {
    let folder = Folder::new();
    let names: Vec<String> = (0..4096).map(|column| format!("c{column}")).collect();
    let refuses = |rows, cause| {
        folder.write("log.csv", format!("{}\n{}", names.join(","), "1\n".repeat(rows)));
        folder.refuses(&format!("{TRAIN_ON_ALL} --observe {}", names.join(",")), &[cause]);
    };
    refuses(1 << 18, "line 2: the row has 1 field");
    refuses(1 << 19, "log.csv: at most 262144 rows of 4096 observed columns");
}

#[test]
fn a_pipe_is_refused_at_the_first_row_past_the_limit() {
    let collect = |most| {
        let columns = Columns { observed: &["x".into()], ..Columns::default() };
        let table = Source::default().read(
            "pipe",
            Box::new(&b"x\n1\n2\n3\n"[..]),
            columns.observed,
            false,
        )?;
        let mut log = Log { most: Some(most), ..Log::default() };
        log.append(Rows::new(table, columns, Vec::new())?, None, Timeline::default())?;
        anyhow::Ok(log.data.values)
    };
    assert_eq!(collect(3).unwrap(), [1.0, 2.0, 3.0]);
    assert!(collect(2).unwrap_err().to_string().starts_with("pipe: at most 2 rows"));
}

#[test]
fn a_sequence_of_too_many_rows_for_its_states_is_refused() {
    let folder = Folder::new();
    folder.write("log.csv", format!("x\n{}", "a\n".repeat((1 << 22) + 1)));
    folder.refuses(
        "train log.csv --states 256 -o m.json",
        &["log.csv: sequence \"1\" has 4194305 rows, too many for 256 states"],
    );
}

#[test]
fn a_model_file_past_its_limit_is_neither_read_nor_made() {
    let folder = Folder::new();
    let padded = |bytes: usize| PUMP.to_owned() + &" ".repeat(bytes - PUMP.len());
    folder.write("big.json", padded(64 << 20));
    folder.run("show big.json");
    folder.write("big.json", padded((64 << 20) + 1));
    folder.refuses("show big.json", &["big.json", "at most 64 MiB"]);

    let rows: String = (0..1000).map(|class| format!("{class},a\n")).collect();
    folder.write("log.csv", format!("class,x\n{rows}"));
    folder.refuses("train log.csv --class class --states 256 -o m.json", &["at most 64 MiB"]);
}

#[test]
fn a_line_like_the_header_is_counted_as_skipped_unless_it_has_a_symbol() {
    let folder = Folder::new();
    folder.write("log.csv", "state,sound\na,hum\nstate,sound\na,roar\n");
    let said = folder.run("decode pump.json log.csv");
    assert_eq!(said.out, "state\nidle\nbusy\n");
    assert_has(&said.err, &["log.csv: skipped 1 repeat of the header"]);
    folder.write("wide.csv", "state,sound\na,hum\nstate,sound,5\n");
    folder.refuses("decode pump.json wide.csv", &["line 3", "3 fields"]);
    folder.write("pump.json", PUMP.replace("click", "sound"));
    assert_eq!(folder.run("decode pump.json log.csv").out.lines().count(), 4);
}

#[test]
fn a_header_on_the_first_line_is_kept_though_rows_have_its_names() {
    let folder = Folder::new();
    folder.write("pump.json", PUMP.replace("click", "sound"));
    for rows in [
        ["state,sound"; 4],
        ["a,sound", "state,sound", "state,sound", "state,sound"],
        ["\"a\nb\",sound", "\"a\nb\",sound", "\"a\nb\",hum", "a,sound"],
        ["sound;a,hum", "1;a,hum", "2;a,hum", "3;a,hum"],
    ] {
        folder.write("log.csv", format!("state,sound\n{}\n", rows.join("\n")));
        let said = folder.run("decode pump.json log.csv --strict");
        assert_eq!(said.out.lines().count(), 1 + rows.len(), "{rows:?}");
    }
}

#[test]
fn a_title_is_not_the_name_of_one_column_above_a_header_that_repeats() {
    let folder = Folder::new();
    folder.write("log.csv", "Room 4\nx,y\n1,2\nx,y\n3,4\n5,6\n7,8\n9,1\n");
    assert_has(&folder.run(TRAIN_ON_ALL).err, &["Observing x, y.", "from 5 rows"]);
}

#[test]
fn the_last_name_may_end_in_a_semicolon() {
    let folder = Folder::new();
    folder.write("pump.json", PUMP.replace("\"sound\"", "\"sound;\""));
    folder.write("log.csv", "t,sound;\n1,hum\n2,roar\n");
    assert_eq!(folder.run("decode pump.json log.csv").out, "state\nidle\nbusy\n");
}

#[test]
fn a_row_of_labels_above_the_header_is_reported() {
    let folder = Folder::new();
    folder.write("log.csv", "a,hum\nstate,sound\na,roar\nb,hum\n");
    let report = folder.run("decode pump.json log.csv").err;
    assert_has(&report, &["skipped 1 stray line", "line 1", "above the header"]);
}

#[test]
fn the_rows_say_which_delimiter_a_header_has() {
    let folder = Folder::new();
    for (log, names) in [("a;b,c\n1,2\n3,4\n", "a;b, c."), ("a;b,c\n1;2\n3;4\n", "a, \"b,c\".")] {
        folder.write("log.csv", log);
        assert_has(&folder.run(TRAIN_ON_ALL).err, &[&format!("Observing {names}")]);
    }
}

#[test]
fn a_title_with_a_comma_is_not_a_header_of_two_columns() {
    let folder = Folder::new();
    for (log, names) in [
        ("x, y\n1, 2\n", "x, y."),
        ("mode,\"Light, lux\"\n1,2\n", "mode, \"Light, lux\"."),
        ("Light, lux\tb\n1\t2\n", "\"Light, lux\", b."),
        ("x\nc, d\nc, d\n", "x."),
    ] {
        folder.write("log.csv", format!("Room 4, second floor\n\n{log}"));
        assert_has(&folder.run(TRAIN_ON_ALL).err, &[&format!("Observing {names}")]);
    }
}
