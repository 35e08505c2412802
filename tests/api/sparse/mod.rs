//! Clouds in files.

use graflow::Array;
use graflow::sparse::{Cloud, write_colored_ply};

#[test]
fn a_label_too_long_for_a_float_is_written_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("labels.ply");
    let cloud = Cloud::new(Array::from_slice(&[1, 3], &[0.0f32; 3]).unwrap()).unwrap();
    write_colored_ply(&path, &cloud, Array::from_slice(&[1], &[16_777_217i64]).unwrap().view())
        .unwrap();
    assert_eq!(Cloud::read(&path, None).unwrap().column(6), [16_777_217.0]);
}
