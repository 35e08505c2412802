//! Pickles, archives and checkpoints: what they hold, and the limits on what they may ask for.

use super::damage;
use graflow::core::memory::DType;
use graflow::{file, numpy};
use graflow_tests::{data, floats};

#[test]
fn a_checkpoint_gives_its_weights_as_pytorch_sees_them() {
    let found = numpy::read_state_dict(data("flow/numpy/checkpoint.pt")).unwrap();
    let expected = numpy::read_npz(data("flow/numpy/checkpoint.npz")).unwrap();
    assert_eq!(found.len(), expected.len());
    for ((name, array), (expected_name, expected)) in found.iter().zip(&expected) {
        assert_eq!((name, array.shape()), (expected_name, expected.shape()));
        assert_eq!(floats(array), floats(expected), "{name}");
    }
    assert_eq!(numpy::choose(found, "bf16").unwrap().dtype(), DType::Bf16);
}

#[test]
fn a_whole_module_is_refused_by_name() {
    let message = numpy::read_state_dict(data("flow/numpy/module.pt")).unwrap_err().to_string();
    assert!(message.contains("torch.nn.modules.linear.Linear") && message.contains("state_dict()"));
}

#[test]
fn nested_transposed_and_big_endian_arrays_are_normalised() {
    let found = numpy::read_pickle(data("flow/numpy/nested.pkl")).unwrap();
    assert_eq!(found, numpy::read_npz(data("flow/numpy/nested.npz")).unwrap());
    assert_eq!(found[1].1.as_slice::<i16>().unwrap()[..4], [0, 12, 1, 13]);
}

#[test]
fn a_pickle_past_a_limit_is_refused() {
    let doubling = [&b"N"[..], &b"2\x86".repeat(60), b"."].concat();
    let pickles: [(&[u8], _); 7] = [
        (&b"(".repeat(100_000), "levels of nesting"),
        (&[&b"N"[..], &[0x85; 500_000], b"."].concat(), "nests past the limit"),
        (b"]2a.", "nests past the limit"),
        (b"Nr\xff\xff\xff\xff.", "memo entries"),
        (&b"N".repeat(numpy::MAX_PICKLE_OBJECTS + 1), "objects"),
        (&doubling, "expands past the limit"),
        (b"\x8e\xff\xff\xff\xff\xff\xff\xff\x7f.", "truncated"),
    ];
    for (pickle, cause) in pickles {
        let message = numpy::parse_pickle(pickle).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_archive_past_the_limit_or_with_a_wrong_checksum_is_refused() {
    let archive = file::read(data("flow/numpy/checkpoint.npz")).unwrap();
    let find = |magic: &[u8]| archive.windows(magic.len()).position(|at| at == magic).unwrap();
    let mut huge = archive.clone();
    huge[find(b"PK\x01\x02") + 27] = 0x7F;
    assert!(numpy::parse_npz(&huge).unwrap_err().to_string().contains("past the limit"));
    let mut changed = archive.clone();
    changed[find(b"\x93NUMPY") + 130] ^= 1;
    assert!(numpy::parse_npz(&changed).unwrap_err().to_string().contains("checksum"));
}

#[test]
fn damaged_files_never_panic() {
    for name in ["py2_cpickle_p0", "np2_p2", "fortran_p5"] {
        let pickle = file::read(data(&format!("flow/frames/{name}/adjacency.pkl"))).unwrap();
        damage(&pickle, |bytes| {
            assert!(numpy::parse_pickle(bytes).is_err() || bytes.len() == pickle.len());
        });
    }
    let read = |name| file::read(data("flow/numpy").join(name)).unwrap();
    damage(&read("nested.pkl"), |bytes| drop(numpy::parse_pickle(bytes)));
    damage(&read("nested.npz"), |bytes| drop(numpy::parse_npz(bytes)));
    damage(&read("checkpoint.pt"), |bytes| drop(numpy::parse_state_dict(bytes)));
}
