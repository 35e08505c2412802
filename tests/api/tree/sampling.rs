use graflow::ErrorKind;
use graflow::core::memory::Padded;
use graflow::core::random::Random;
use graflow::tree::{Feature, Forest, LayerSampler, Links, NONE, OwnedTree, PathSampler, Rows};

/// The root has four children. The first has two of its own, and the rest are leaves.
fn ragged(ids: [u64; 7]) -> OwnedTree {
    OwnedTree::from_rows(&Rows::new(&ids, Links::Parents(&[NONE, 0, 0, 0, 0, 1, 1]))).unwrap()
}

#[test]
fn negatives_are_uniform_over_the_rest_of_the_layer() {
    let sampler = LayerSampler { negatives: &[3000], start_layer: 1, with_hierarchy: false };
    let (owned, mut rows) = (ragged([0, 1, 2, 3, 4, 5, 6]), vec![0; 2 * 3001]);
    assert_eq!(
        sampler.sample(&owned.view(), &[], 0, &[2], &mut Random::new(0), &mut rows),
        Ok(3001)
    );
    let times = |row: [u64; 2]| rows.chunks(2).filter(|&other| other == row).count();
    assert_eq!((times([2, 1]), times([2, 0])), (1, 0));
    assert!([1, 3, 4].iter().all(|&id| (900..1100).contains(&times([id, 0]))));
}

#[test]
fn users_rise_with_the_target_and_failures_write_nothing() {
    let owned = ragged([10, 11, 12, 13, 14, 15, 16]);
    let mut sampler = LayerSampler { negatives: &[0, 0, 1], start_layer: 0, with_hierarchy: true };
    let mut rows = [0; 20];
    let sample = |sampler: LayerSampler<'_>, target, rows: &mut [u64]| {
        sampler.sample(&owned.view(), &[16, 12, 99], 3, &[target], &mut Random::new(0), rows)
    };
    assert_eq!(sample(sampler, 11, &mut rows).unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(sample(sampler, 15, &mut rows[1..]).unwrap_err().needed, 4);
    assert_eq!(rows, [0; 20]);
    assert_eq!(sample(sampler, 15, &mut rows), Ok(4));
    let expected =
        [[16, 12, 99, 15, 1], [16, 12, 99, 16, 0], [11, 12, 0, 11, 1], [10, 10, 0, 10, 1]];
    assert_eq!(rows, expected.as_flattened());
    sampler.negatives = &[];
    assert!(sample(sampler, 15, &mut rows).unwrap_err().what.contains("alone in its layer"));
}

#[test]
fn records_are_copied_along_the_first_tree_that_has_their_leaf() {
    let (a, b) = (ragged([10, 11, 12, 13, 14, 15, 16]), ragged([20, 21, 15, 23, 24, 25, 26]));
    let (trees, twice) = ([("a", a.view()), ("b", b.view())], [("a", a.view()); 2]);
    let forest = Forest::new(&trees).unwrap();
    assert_eq!(forest.get("b").unwrap().id(0), Some(20));
    assert!(forest.get("c").is_err() && Forest::new(&twice).is_err());

    let sample = |above_level, record: &[(u32, u64)]| {
        let record: Vec<_> = record.iter().map(|&(slot, value)| Feature { slot, value }).collect();
        let mut buffer = [Feature::default(); 9];
        let mut out = Padded::new("features", &mut buffer);
        let sampler = PathSampler { sample_slot: 1, type_slot: 2, above_level };
        sampler.sample(forest.trees(), &record, &mut out).map_err(|error| error.kind)?;
        Ok(Vec::from_iter(out.iter().map(|feature| feature.value)))
    };
    assert_eq!(sample(1, &[(2, 4), (9, 7), (1, 15)]), Ok(vec![503, 7, 15, 502, 7, 11]));
    assert_eq!(sample(0, &[(1, 23), (2, 0)]), Ok(vec![23, 102, 20, 101]));
    assert_eq!(sample(0, &[(1, 11), (2, 0)]), Ok(vec![]));
    assert_eq!(sample(0, &[(2, 0)]), Ok(vec![]));
    assert_eq!(sample(0, &[(1, 15)]), Err(ErrorKind::NotFound));
    assert_eq!(sample(0, &[(1, 15), (2, u64::MAX / 100)]), Err(ErrorKind::Invalid));
    assert_eq!(sample(0, &[(1, 15), (2, 0), (3, 0), (3, 0)]), Err(ErrorKind::Capacity));
}
