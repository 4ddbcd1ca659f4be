//! Every form of a table gives the result of the clean one, or a message that names the cause.

use std::io::Write;

use eigene_io::{Decimal, Error, MatrixFile, Remedy, Table, TableOptions};
use eigene_model::Column;

const CLEAN: &str = "id\tgroup\tdose\ty\nNA\tNone\t1\t0.5\n007\twild type\t2\tNA\nc\tNone\t1\t-1234.25\nd\tNA\t2\t3\n";

fn open_with<T>(bytes: &[u8], open: impl Fn(&std::path::Path) -> T) -> T {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    open(file.path())
}

/// The IDs and the other three columns, as text that can be compared.
fn read_with(bytes: &[u8], options: &TableOptions) -> Result<String, Error> {
    let table = open_with(bytes, |path| Table::open(path, options))?;
    let frame = table.frame(&[table.column("group")?, table.column("dose")?, table.column("y")?], &["dose".into()])?;
    Ok(format!("{:?} {:?}", table.texts(&[0])?, frame.columns().map(|(_, column)| column).collect::<Vec<_>>()))
}

fn read(text: impl AsRef<[u8]>) -> Result<String, Error> {
    read_with(text.as_ref(), &TableOptions::default())
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_form_reads_as_the_clean_table() {
    let (csv, quoted) =
        (CLEAN.replace('\t', ","), format!("\"{}\"", CLEAN.trim_end().replace('\t', "\",\"").replace('\n', "\"\n\"")));
    let texts = [
        csv.clone(),
        quoted.clone(),
        quoted.replace('.', ","),
        CLEAN.replace('\t', ";").replace('.', ","),
        CLEAN.replace("1234", "1.234").replace(".5", ",5").replace(".25", ",25"),
        CLEAN.replace("-1234", "−1,234"),
        CLEAN.replace("wild type", "\"wild type\"").replace('\t', "   "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{csv}"),
        format!("My study, final\nExported 2024-01-31\n\n{csv}"),
        format!("My study,,,\nOperator:,A. B.,,\n,,,\n{csv},,,\n,,,\n"),
        format!("# made by a tool, in 2024, on Monday, at noon\n#{csv}"),
        format!("sep=,\n{csv}"),
        csv.replace('\n', ",\n"),
        csv.replace('\n', ",\n").replacen(",\n", "\n", 1),
        csv.replace('\n', "\n\n"),
        csv.replace(',', " , "),
        csv.replace("id,", ""),
        csv.replace("id,", ","),
        csv.replace(",NA", ","),
        csv.replace(",NA", ",N/A"),
        csv.replace(",NA", ",."),
        csv.replace(",NA", ",NaN"),
        csv.replacen(",1,", ",1.0,", 1),
        csv.replace("group", "Group"),
    ];
    let utf16 = [0xfeff].into_iter().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let expected = read(CLEAN).unwrap();
    assert!(
        expected.starts_with(r#"[["NA", "007", "c", "d"]] [Factor(Factor { levels: ["None", "wild type"]"#)
            && expected.ends_with("[0.5, NaN, -1234.25, 3.0])]")
    );
    for bytes in texts.map(String::into_bytes).into_iter().chain([
        utf16,
        gzip(CLEAN),
        zstd::encode_all(CLEAN.as_bytes(), 1).unwrap(),
    ]) {
        assert_eq!(
            read(&bytes).map_err(|error| error.to_string()).as_ref(),
            Ok(&expected),
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
    let options = TableOptions { missing: Some(vec!["-9".into()]), ..Default::default() };
    assert_eq!(read_with(CLEAN.replace("\tNA", "\t-9").as_bytes(), &options).unwrap(), expected);
}

#[test]
fn what_is_ambiguous_names_its_line_and_cause() {
    let (whole, latin) = (gzip(CLEAN), CLEAN.bytes().map(|byte| if byte == b'w' { 0xe9 } else { byte }).collect());
    for (bytes, message) in [
        (CLEAN.replace("\t2\tNA", "\t2").into_bytes(), "line 3: this row has 3 cells where the table has 4"),
        (CLEAN.replace("\t2\tNA", "\t2\t4\t5").into(), "line 3: this row has 5 cells"),
        (CLEAN.replace("c\tNone", "c\tnone").into(), "line 4: `none` and `None`"),
        (CLEAN.replace("0.5", "1,500").replace("-1234.25", "2,250").into(), "line 2: the decimal mark of `1,500`"),
        (CLEAN.replace("c\tNone", "c\tＮone.").into(), "typed two ways"),
        (CLEAN.replace("c\tNone", "c\t<NA>").into(), "line 4: `<NA>` in column `group` may mean missing"),
        (format!("{CLEAN}Mean\t\t\t-410.25\nSD\t\t\t713\n").into(), "line 6: this row is the total or the mean"),
        (CLEAN.replace("id\t", "y\t").into(), "two columns are named `y`"),
        (whole[..whole.len() - 9].to_vec(), "cut short"),
        (latin, "line 3: this is not UTF-8"),
        (Vec::new(), "empty"),
    ] {
        let found = read(&bytes).unwrap_err().to_string();
        assert!(found.contains(message), "{found}");
    }
    let options = TableOptions { decimal: Some(Decimal::Point), ..Default::default() };
    assert!(
        read_with(CLEAN.replace("0.5", "1,500").replace("-1234.25", "2,250").as_bytes(), &options)
            .unwrap()
            .contains("[1500.0, NaN, 2250.0, 3.0]")
    );
    let too_large = read_with(&gzip(&CLEAN.repeat(1000)), &TableOptions { memory: 10_000, ..options }).unwrap_err();
    assert_eq!(too_large.remedy(), Some(&Remedy::MoreMemory));
}

#[test]
fn genotype_codes_differ_by_case_and_one_column_may_have_decimal_commas() {
    let frame = |text: &str| Table::from_text("t", text.into(), &Default::default()).unwrap().frame(&[0], &[]).unwrap();
    assert_eq!(frame("g,y\nAA,1\nAa,2\naa,3\n").column("g").unwrap().to_factor().levels().len(), 3);
    assert_eq!(frame("y\n1,5\n2,25\n").column("y").unwrap(), &Column::from(vec![1.5, 2.25]));
}

#[test]
fn a_matrix_names_a_bad_cell_and_refuses_a_missing_header() {
    let read = |text: &str| {
        open_with(text.as_bytes(), |path| MatrixFile::open(path, &Default::default()))
            .and_then(|file| file.read(&[0, 1]))
    };
    let rows: String = (0..5000).map(|row| format!("g{row},{row},1.5\n")).collect();
    assert_eq!(read(&format!("id,a,b\n{rows}")).unwrap().values.row(4999), [4999.0, 1.5]);
    assert!(
        read(&format!("id,a,b\n{rows}late,#VALUE!,2\n"))
            .unwrap_err()
            .to_string()
            .contains("line 5002: `#VALUE!` in column `a`")
    );
    assert!(read(&rows).unwrap_err().to_string().contains("needs a header"));
}

#[test]
fn a_matrix_of_many_pieces_reads_every_form_of_cell_in_any_of_them() {
    const ROWS: usize = 40_000;
    let cells = ["1.5", "-2e3", "NA", "", "\"7\"", " 8 ", "nan", "+.5", "−1"];
    let values = [1.5, -2000.0, f64::NAN, f64::NAN, 7.0, 8.0, f64::NAN, 0.5, -1.0];
    // Notes that run over two lines fill the middle, so that some cross from one piece into the next.
    let note =
        |i: usize| if (10_000..30_000).contains(&i) { format!("{i}, continued\non a second line") } else { "x".into() };
    let row = |i: usize| format!("\"g {i}\",{i}.25,{},\"{}\",{}\n", cells[i % 9], note(i), cells[i / 9 % 9]);
    let text = format!("id,a,b,symbol,c\n{}", (0..ROWS).map(row).collect::<String>());
    let file = open_with(text.as_bytes(), |path| MatrixFile::open(path, &TableOptions::default())).unwrap();
    let matrix = file.read(&[0, 1, 2]).unwrap();
    assert_eq!(matrix.features.len(), ROWS);
    for i in 0..ROWS {
        assert_eq!(matrix.features[i], format!("g {i}"));
        assert_eq!(matrix.annotations[0].cells[i], note(i));
        let expected = [i as f64 + 0.25, values[i % 9], values[i / 9 % 9]];
        assert_eq!(format!("{:?}", matrix.values.row(i)), format!("{expected:?}"));
    }
}

#[test]
fn a_title_is_told_from_the_header_below_it() {
    let rows = "a\t1\t2\nb\t3\t4\nc\t5\t6\n";
    for above in ["", "Title\n", "Made by\tme\n\n", "# id\tof\tnote\n", "run\t7\t8\n\n", "!one\n!two\n"] {
        let table = Table::from_text("t", format!("{above}id\tx\ty\n{rows}"), &Default::default()).unwrap();
        assert_eq!(table.names(), ["id", "x", "y"], "{above:?}");
        assert_eq!(table.rows(), 3);
    }
}

#[test]
fn a_header_names_its_columns_in_each_layout() {
    for (text, names) in [
        ("#FID IID y\nf a 1\nf b 2\n", &["FID", "IID", "y"][..]),
        ("x y\nr1 1 2\nr2 3 4\n", &["", "x", "y"]),
        ("x\nr1\t1\nr2\t2\nr3\t3\n", &["", "x"]),
        ("x;y;;\n1,5;2;;\n3;4;;\n", &["x", "y"]),
        ("\"a\nb\",c\n1,2\n3,4\n", &["a b", "c"]),
    ] {
        assert_eq!(Table::from_text("t", text.into(), &Default::default()).unwrap().names(), names, "{text:?}");
    }
}

#[test]
fn a_bgzipped_table_needs_its_end_marker() {
    let mut writer = noodles_bgzf::io::Writer::new(Vec::new());
    writer.write_all(CLEAN.as_bytes()).unwrap();
    let whole = writer.finish().unwrap();
    assert_eq!(read(&whole).unwrap(), read(CLEAN).unwrap());
    assert!(read(&whole[..whole.len() - 28]).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn counts_with_points_between_thousands_are_not_taken_for_fractions() {
    let rows: String = (100..200).map(|count| format!("g{count}\t{count}\t1.{count}\n")).collect();
    let read = |decimal| {
        let table =
            Table::from_text("t", format!("id\ta\tb\n{rows}"), &TableOptions { decimal, ..Default::default() })?;
        MatrixFile::new(table)?.read(&[0, 1])
    };
    assert_eq!(read(None).unwrap_err().remedy(), Some(&Remedy::ChooseDecimal));
    assert_eq!(read(Some(Decimal::Comma)).unwrap().values.row(1), [101.0, 1101.0]);
}
