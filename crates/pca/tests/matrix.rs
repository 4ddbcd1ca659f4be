//! The routes to the PCs of a matrix, and the planted structure.

use eigene_pca::matrix::{Route, Scale, Standardized};
use eigene_pca::simulate::Planted;
use eigene_pca::{Error, RowMatrix};

const ROUTES: [Route; 4] = [Route::Svd, Route::SampleGram, Route::FeatureGram, Route::Krylov];

#[test]
fn every_route_gives_the_same_components_and_their_identities_hold() {
    for (features, samples) in [(500, 40), (30, 420)] {
        let x =
            Standardized::new(Planted::sized(features, samples).generate().unwrap().values, Scale::Standard).unwrap();
        let by_svd = x.decompose_by(Route::Svd, Some(4)).unwrap();
        for route in ROUTES {
            let pca = x.decompose_by(route, Some(4)).unwrap();
            let (identities, tolerance) = (x.identities(&pca), if route == Route::Krylov { 1e-3 } else { 1e-7 });
            assert!(
                (&pca.eigenvectors - &by_svd.eigenvectors).norm_max() < tolerance
                    && (&*pca.loadings - &*by_svd.loadings).norm_max() < tolerance,
                "{route:?}"
            );
            assert!((&identities.recovered - &pca.eigenvectors).norm_max() < tolerance);
            for (pc, d) in by_svd.singular_values().into_iter().enumerate() {
                assert!(
                    [&identities.sample_side, &identities.feature_side, &identities.singular_squared]
                        .iter()
                        .all(|values| (values[pc] / (d * d) - 1.0).abs() < 1e-8)
                );
            }
        }
    }
}

#[test]
fn the_default_count_stops_at_the_rank_and_more_is_refused() {
    let values =
        RowMatrix::from_fn(300, 60, |i, j| (1..=3).map(|k| ((i * k) as f64).sin() * ((j * k) as f64).cos()).sum());
    let x = Standardized::new(values, Scale::Center).unwrap();
    for route in ROUTES {
        assert_eq!(x.decompose_by(route, None).unwrap().count(), 3, "{route:?}");
        assert!(matches!(x.decompose_by(route, Some(4)), Err(Error::AboveRank { wanted: 4, rank: 3 })));
    }
}

#[test]
fn two_pcs_separate_the_planted_groups_and_pick_out_their_rows() {
    let (seeds, mut right) = (30, 0);
    for seed in 0..seeds {
        let planted = Planted { seed, ..Planted::default() }.generate().unwrap();
        let pca = Standardized::new(planted.values, Scale::Standard).unwrap().decompose(Some(2)).unwrap();
        let (scores, groups) = (pca.scores(), &planted.groups);
        let members = |group| (0..100).filter(move |&i| groups[i] == group);
        let centres = [0, 1, 2].map(|group| {
            [0, 1].map(|pc| members(group).map(|i| scores[(i, pc)]).sum::<f64>() / members(group).count() as f64)
        });
        let distance =
            |i: usize, group: usize| (scores[(i, 0)] - centres[group][0]).hypot(scores[(i, 1)] - centres[group][1]);
        right += (0..100).filter(|&i| (0..3).all(|other| distance(i, groups[i]) <= distance(i, other))).count();
        assert!(pca.loadings.subrows(0, 500).squared_norm_l2() / 2.0 > 0.65, "seed {seed}");
    }
    println!("{right} of {} samples lie nearest their own group", 100 * seeds);
    assert!(right as u64 >= 96 * seeds);
}

#[test]
fn a_gram_matrix_that_one_pc_dwarfs_is_solved_like_the_svd() {
    let planted = Planted::sized(600, 420).generate().unwrap().values;
    for level in [1e1, 1e2, 1e3, 3e3, 1e4] {
        let raised = RowMatrix::from_fn(600, 420, |i, j| level + planted.row(i)[j]);
        let x = Standardized::new(raised, Scale::None).unwrap();
        let expected = x.decompose_by(Route::Svd, None).unwrap().eigenvalues;
        for route in [Route::SampleGram, Route::FeatureGram] {
            let found = x.decompose_by(route, None).unwrap().eigenvalues;
            assert_eq!(found.len(), expected.len());
            for (found, expected) in found.iter().zip(&expected) {
                assert!((found / expected - 1.0).abs() < 1e-5, "{level}: {found} is not {expected}");
            }
        }
    }
}
