//! Least squares on problems whose answers are known exactly.

use eigene_linalg::{LeastSquares, Mat, OrderedQr};

#[test]
fn an_ill_conditioned_polynomial_is_recovered_to_the_last_digit() {
    let x = Mat::from_fn(21, 8, |i, j| (i as f64).powi(j as i32));
    let y: Vec<f64> = x.row_iter().map(|row| row.sum()).collect();
    assert_eq!(LeastSquares::solve(&x.as_ref(), &y, None).coefficients, [1.0; 8]);
}

#[test]
fn many_blocks_and_weights_give_the_weighted_group_means() {
    let rows = 40_000;
    // Sorted by group, so most blocks are rank deficient on their own.
    let group = |i: usize| i * 4 / rows;
    let x = Mat::from_fn(rows, 4, |i, j| f64::from(group(i) == j));
    let y: Vec<f64> = (0..rows).map(|i| (group(i) + 4 * (i % 2)) as f64).collect();
    let weights: Vec<f64> = (0..rows).map(|i| if i % 2 == 0 { 3.0 } else { 1.0 }).collect();
    let fit = LeastSquares::solve(&x.as_ref(), &y, Some(&weights));
    assert_eq!(fit.coefficients, [1.0, 2.0, 3.0, 4.0]);
    assert!((fit.residual_sum_sq / (6.0 * rows as f64) - 1.0).abs() < 1e-14);
}

#[test]
fn a_small_difference_of_large_columns_is_an_alias() {
    let start = |i: usize| 1e9 + (i * i % 101) as f64 * 1e5 + 0.1;
    let duration = |i: usize| (i % 7) as f64 + 0.3;
    let x = Mat::from_fn(50, 5, |i, j| [1.0, start(i), start(i) + duration(i), duration(i), 0.0][j]);
    let qr = OrderedQr::new(x.as_ref());
    assert_eq!(qr.kept(), [0, 1, 2]);
    assert!(qr.aliases()[1].combination.is_empty());
}

#[test]
fn estimability_follows_the_row_space() {
    let x = Mat::from_fn(6, 4, |i, j| f64::from(j == 0 || i % 3 == j - 1));
    let qr = OrderedQr::new(x.as_ref());
    assert!(qr.obstacle_to(&[0.0, 1.0, 0.0, -1.0]).is_none());
    assert!(qr.obstacle_to(&[1.0, 0.0, 0.0, 1.0]).is_none());
    assert_eq!(qr.obstacle_to(&[0.0, 1.0, 0.0, 0.0]).unwrap().column, 3);
}
