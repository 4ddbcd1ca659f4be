//! The block solver against the dense one, on spectra that are hard for it.

use eigene_linalg::dense::{column, gram, product, symmetric_eigen, thin_svd};
use eigene_linalg::krylov::{Error, Options, solve};
use eigene_linalg::{ConjugateGradients, Lanczos, Mat, MatRef};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

const OPTIONS: Options = Options { count: 10, tolerance: 1e-8, negligible: 1e-12, flat: 0.0, most_passes: 300 };

fn noise(rows: usize, columns: usize) -> Mat<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    Mat::from_fn(rows, columns, |_, _| random.sample(StandardNormal))
}

fn with_spectrum(size: usize, value: impl Fn(usize) -> f64) -> Mat<f64> {
    let q = thin_svd(noise(size, size).as_ref()).unwrap().left;
    gram(Mat::from_fn(size, size, |i, j| q[(j, i)] * value(i).sqrt()).as_ref())
}

fn assert_agrees_with_dense(a: MatRef<f64>, expected_count: usize) {
    let found = solve(&mut { a }, Mat::new(), OPTIONS).unwrap().eigen;
    let exact = symmetric_eigen(a).unwrap();
    assert_eq!(found.values.len(), expected_count);
    let image = product(a, found.vectors.as_ref());
    for (j, value) in found.values.iter().enumerate() {
        assert!((value / exact.values[j] - 1.0).abs() < 1e-9, "value {j}: {value} against {}", exact.values[j]);
        let residual = (image.col(j) - found.vectors.col(j) * *value).norm_l2() / value;
        assert!(residual <= OPTIONS.tolerance, "residual {j}: {residual}");
    }
    assert!((gram(found.vectors.as_ref()) - Mat::<f64>::identity(expected_count, expected_count)).norm_max() < 1e-10);
}

#[test]
fn pure_noise_has_no_gap_and_still_converges() {
    assert_agrees_with_dense(gram(noise(900, 400).as_ref()).as_ref(), 10);
}

#[test]
fn tied_eigenvalues_are_each_found() {
    assert_agrees_with_dense(
        with_spectrum(300, |i| {
            if i < 4 {
                9.0
            } else if i < 25 {
                4.0
            } else {
                1.0 / i as f64
            }
        })
        .as_ref(),
        10,
    );
    assert_agrees_with_dense(Mat::identity(100, 100).as_ref(), 10);
}

#[test]
fn low_rank_gives_only_the_nonzero_pairs() {
    assert_agrees_with_dense(with_spectrum(300, |i| [1.0, 1.0, 1e-5].get(i).copied().unwrap_or(0.0)).as_ref(), 3);
    assert_agrees_with_dense(Mat::zeros(40, 40).as_ref(), 0);
}

#[test]
fn matrices_smaller_than_a_block_work() {
    for size in [1, 2, 11, 17, 40] {
        assert_agrees_with_dense(with_spectrum(size, |i| 1.0 + i as f64).as_ref(), size.min(10));
    }
}

#[test]
fn running_out_of_passes_is_an_error() {
    let a = gram(noise(900, 400).as_ref());
    let result = solve(&mut a.as_ref(), Mat::new(), Options { most_passes: 3, ..OPTIONS });
    assert!(matches!(result, Err(Error::Stalled { passes: 3, .. })));
}

#[test]
fn gradients_and_quadrature_agree_with_the_inverse() {
    let a = with_spectrum(200, |i| 1.0 + 300.0 / (1.0 + i as f64));
    let b = noise(200, 1);
    let times_a = |v: &[f64]| product(a.as_ref(), column(v)).col_as_slice(0).to_vec();

    let mut system = ConjugateGradients::new(b.col_as_slice(0).to_vec(), 1e-9, <[f64]>::to_vec);
    while let Some(direction) = system.next() {
        system.advance(&times_a(direction), <[f64]>::to_vec);
    }
    assert!((product(a.as_ref(), column(&system.solution)) - &b).norm_l2() < 2e-9);

    let mut run = Lanczos::new(b.col_as_slice(0));
    while let Some(vector) = run.next_until(40) {
        run.advance(times_a(vector));
    }
    let by_quadrature: f64 = run.nodes(40).unwrap().iter().map(|node| node.weight / node.value).sum();
    let exact = product(b.transpose(), column(&system.solution))[(0, 0)];
    assert!((by_quadrature / exact - 1.0).abs() < 1e-8);
}

#[test]
fn a_flat_stretch_can_be_left_rough_while_the_pairs_above_it_converge() {
    let a = with_spectrum(600, |i| if i < 3 { 6.0 - i as f64 } else { 2.0 - i as f64 / 400.0 });
    let whole = solve(&mut a.as_ref(), Mat::new(), OPTIONS).unwrap();
    let rough = solve(&mut a.as_ref(), Mat::new(), Options { flat: 0.15, ..OPTIONS }).unwrap();
    assert!(2 * rough.passes < whole.passes && rough.eigen.values.len() == 10);
    for j in 0..3 {
        assert!(
            rough.residuals[j] <= OPTIONS.tolerance && (rough.eigen.values[j] - whole.eigen.values[j]).abs() < 1e-12
        );
    }
}
