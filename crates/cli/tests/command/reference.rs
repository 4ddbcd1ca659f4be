//! The answers of R, emmeans, car, sandwich, limma, edgeR and PLINK 2 in `fixtures/`.

use rayon::prelude::*;
use serde_json::Value;

use crate::scratch::Scratch;

/// A number is held to the tolerance relative to itself or, if it is small by cancellation, to this
/// share of the largest number of its kind. P-values have no such floor.
const FLOOR: f64 = 1e-2;

fn largest<'a>(values: impl IntoIterator<Item = &'a Value>) -> f64 {
    values.into_iter().filter_map(Value::as_f64).fold(0.0, |most, value| most.max(value.abs()))
}

fn compare(path: &str, found: &Value, expected: &Value, size: f64, tolerance: f64, faults: &mut Vec<String>) {
    match (found, expected) {
        (Value::Object(_), Value::Object(fields)) => fields
            .iter()
            .for_each(|(key, value)| compare(&format!("{path}.{key}"), &found[key], value, 0.0, tolerance, faults)),
        (Value::Array(rows), Value::Array(wanted)) if rows.len() == wanted.len() => {
            for (index, (row, own)) in rows.iter().zip(wanted).enumerate() {
                match own.as_object() {
                    Some(fields) => fields.iter().for_each(|(key, value)| {
                        compare(
                            &format!("{path}[{index}].{key}"),
                            &row[key],
                            value,
                            largest(wanted.iter().map(|row| &row[key])),
                            tolerance,
                            faults,
                        );
                    }),
                    None => compare(&format!("{path}[{index}]"), row, own, largest(wanted), tolerance, faults),
                }
            }
        }
        (Value::Number(a), Value::Number(b)) => {
            let (a, b, is_p) =
                (a.as_f64().unwrap(), b.as_f64().unwrap(), ["p_value", "P.Val"].iter().any(|name| path.contains(name)));
            // A relative error in a statistic grows in its p-value with the depth of the tail.
            let scale = if is_p { b * (1.0 - b.ln()) } else { b.abs().max(FLOOR * size) };
            faults.extend(((a - b).abs() > tolerance * scale).then(|| format!("{path}: {a} is not {b}")));
        }
        _ => faults.extend((found != expected).then(|| format!("{path}: {found} is not {expected}"))),
    }
}

fn check(scratch: &Scratch, number: usize, case: &Value) -> Vec<String> {
    let line =
        shlex::try_join(case["arguments"].as_array().unwrap().iter().map(|word| word.as_str().unwrap())).unwrap();
    let (tolerance, mut faults) = (case["tolerance"].as_f64().unwrap(), Vec::new());
    if let Some(expected) = case.get("json") {
        compare("", &scratch.json(&line), expected, 0.0, tolerance, &mut faults);
    }
    let tables = case.get("tables").and_then(Value::as_object);
    tables.inspect(|_| drop(scratch.run(&format!("{line} --out case{number}"))));
    for (file, columns) in tables.into_iter().flatten() {
        let (table, mut columns) =
            (scratch.table(&format!("case{number}/{file}")), columns.as_object().unwrap().iter());
        let (key, wanted) = columns.next().unwrap();
        let keys = table.texts(key);
        let row_of = |wanted: &Value| {
            keys.iter()
                .position(|key| *key == wanted.to_string().trim_matches('"'))
                .unwrap_or_else(|| panic!("{line}: no row {wanted}"))
        };
        let rows: Vec<usize> = wanted.as_array().unwrap().iter().map(row_of).collect();
        for (name, expected) in columns {
            let cells = table.texts(name);
            let value = |&row: &usize| {
                if cells[row].ends_with("NA") {
                    Value::Null
                } else {
                    cells[row].parse::<f64>().map_or(cells[row].into(), Value::from)
                }
            };
            compare(
                &format!("{file}.{name}"),
                &rows.iter().map(value).collect(),
                expected,
                0.0,
                tolerance,
                &mut faults,
            );
        }
    }
    let count = faults.len();
    faults.into_iter().take(2).map(|fault| format!("{line}\n    {fault} (one of {count})")).collect()
}

fn check_set(set: &str, least_cases: usize) {
    let scratch = Scratch::with_fixtures(set);
    let cases: Vec<Value> =
        scratch.read("cases.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(cases.len() >= least_cases);
    let faults: Vec<String> =
        cases.par_iter().enumerate().flat_map_iter(|(number, case)| check(&scratch, number, case)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn linear_models_agree_with_r_emmeans_car_and_sandwich() {
    check_set("lm", 180);
}

#[test]
fn gene_tests_agree_with_limma_and_edger() {
    check_set("de", 25);
}

#[test]
fn genotype_analyses_agree_with_plink_and_r() {
    check_set("genotypes", 9);
}
