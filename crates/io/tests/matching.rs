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
