//! Which row of a sheet goes with each sample.

use eigene_io::{Error, Matching, NameRule, Remedy, SampleNames, Table};

fn names(names: &[&str]) -> SampleNames {
    SampleNames { names: names.iter().map(|&name| name.into()).collect(), ..SampleNames::default() }
}

fn matching(sheet: &str, samples: &SampleNames, id_column: Option<&str>) -> Result<Matching, Error> {
    Matching::new(&Table::from_text("sheet", sheet.into(), &Default::default())?, samples, id_column)
}

#[test]
fn rows_are_found_by_name_in_any_column_and_order() {
    let found = matching("group,name\nx,c\ny,a\nx,gone\n", &names(&["a", "b", "c"]), None).unwrap();
    assert_eq!(found.rows, [Some(1), None, Some(0)]);
    assert_eq!((found.column, found.rule), (1, NameRule::Exact));
    assert_eq!(found.unmatched_rows, ["gone"]);
}

#[test]
fn names_are_compared_loosely_only_where_that_matches_more() {
    for (samples, rule) in [
        (["1-a", "2-b"], NameRule::Exact),
        (["X1.a", "X2.b"], NameRule::Mangled),
        (["/runs/1-a.bam", "/runs/2-b.sorted.bam"], NameRule::FileStem),
    ] {
        let found = matching("id,y\n2-b,0\n1-a,1\n", &names(&samples), None).unwrap();
        assert_eq!((found.rows, found.rule), (vec![Some(1), Some(0)], rule));
    }
}

#[test]
fn a_loose_rule_that_would_confuse_two_samples_is_not_used() {
    let error = matching("id,y\na,0\nb,1\n", &names(&["one/a.bam", "two/a.bam", "b.bam"]), None).unwrap_err();
    assert!(error.to_string().contains("no column names the samples"), "{error}");
}

#[test]
fn ids_are_text() {
    let error = matching("id,y\n2003,0\n2004,1\n", &names(&["02003", "02004"]), None).unwrap_err();
    assert!(error.to_string().contains("the sheet has `2003`, and the data have `02003`"), "{error}");
}

#[test]
fn two_columns_that_disagree_need_one_named() {
    let sheet = "mouse,mate\na,b\nb,a\n";
    let samples = names(&["a", "b"]);
    assert_eq!(matching(sheet, &samples, None).unwrap_err().remedy(), Some(&Remedy::ChooseIdColumn));
    assert_eq!(matching(sheet, &samples, Some("mate")).unwrap().rows, [Some(1), Some(0)]);
}

#[test]
fn repeated_iids_are_told_apart_by_family() {
    let samples = SampleNames { by_family: true, ..names(&["f_1", "g_1"]) };
    assert_eq!(matching("FID,IID,y\ng,1,0\nf,1,1\n", &samples, None).unwrap().rows, [Some(1), Some(0)]);
}

#[test]
fn a_sample_with_two_rows_is_an_error_that_names_the_line() {
    let error = matching("id,y\na,0\nb,1\na,2\n", &names(&["a", "b"]), None).unwrap_err();
    assert!(error.to_string().contains("line 4: sample `a` has a second row"), "{error}");
}

#[test]
fn row_numbers_never_win_over_a_column_of_ids() {
    let samples = names(&["1", "2", "3"]);
    for counter in ["", "X", "Unnamed: 0", "row", "id"] {
        let sheet = format!("{counter},farm,weight,animal\n1,a,0.5,3\n2,b,0.7,1\n3,a,0.1,2\n");
        assert_eq!(matching(&sheet, &samples, None).unwrap_err().remedy(), Some(&Remedy::ChooseIdColumn), "{counter}");
        let by_name = matching(&sheet.replace("animal", "sample"), &samples, None).unwrap();
        assert_eq!(by_name.rows, [Some(1), Some(2), Some(0)]);
    }
    let foreign = matching(",sample\n1,c\n2,a\n3,b\n", &samples, None).unwrap_err();
    assert!(foreign.to_string().contains("only the row numbers"), "{foreign}");
    assert_eq!(matching("id,sire\n1,3\n2,3\n3,1\n", &samples, None).unwrap().column, 0);
}

#[test]
fn ids_survive_retyping_and_joining() {
    for (sheet, samples) in [
        ("id,y\nb2,0\na1,1\n", ["A1", "B2"]),
        ("id,y\n1e+05,0\n7.0,1\n", ["7", "100000"]),
        ("FID,IID,y\n2,2,0\n1,1,1\n", ["1_1", "2_2"]),
        ("FID,IID,y\ng,1,0\nf,1,1\n", ["f_1", "g_1"]),
        ("id,y\nA,0\na,1\n", ["a", "A"]),
    ] {
        assert_eq!(matching(sheet, &names(&samples), None).unwrap().rows, [Some(1), Some(0)], "{sheet}");
    }
}

#[test]
fn a_sheet_with_a_row_for_each_lane_must_agree_with_itself() {
    let text = "sample,fastq_1,group\na,a1.fq,x\na,a2.fq,x\nb,b1.fq,y\n";
    let sheet = Table::from_text("sheet", text.into(), &Default::default()).unwrap();
    let found = Matching::new(&sheet, &names(&["a", "b"]), None).unwrap();
    assert_eq!((&found.rows[..], found.unmatched_rows.len()), (&[Some(0), Some(2)][..], 0));
    assert!(found.require_lanes_agree(&sheet, &[2]).is_ok());
    assert!(found.require_lanes_agree(&sheet, &[1]).unwrap_err().to_string().contains("line 3"));
}

#[test]
fn a_plink_file_without_a_header_keeps_its_first_row() {
    let samples = names(&["a", "b", "c"]);
    for (text, header) in [
        ("0 a 0.9\n0 b 0.4\n0 c -3\n", &["FID", "IID", "PHENO1"][..]),
        ("a a 170 NA\nb b 180 1\nc c 165 2\n", &["FID", "IID", "PHENO1", "PHENO2"]),
        ("gone\t0.9\nb\t0.4\nc\t1\n", &["IID", "PHENO1"]),
    ] {
        let sheet = Table::from_text("sheet", text.into(), &Default::default()).unwrap();
        let whole = samples.supply_header(&sheet, "PHENO").unwrap().unwrap();
        assert_eq!(
            (whole.names(), whole.rows()),
            (&header.iter().map(|&name| name.into()).collect::<Vec<String>>()[..], 3)
        );
    }
    for text in ["eid 50 21001\na 1 2\nb 3 4\n", "animal 2019 2020\na 1 2\nb 3 4\n", "a y\nb 1\nc 2\n"] {
        let sheet = Table::from_text("sheet", text.into(), &Default::default()).unwrap();
        assert!(samples.supply_header(&sheet, "PHENO").unwrap().is_none(), "{text}");
    }
}
