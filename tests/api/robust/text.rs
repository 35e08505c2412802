//! Text that could be taken for something else.

use graflow::flow::parse_intrinsics;
use graflow::hetero::parse_table;

#[test]
fn a_decimal_comma_in_a_camera_matrix_is_refused() {
    for text in [
        "500 0 320,5\n0 510 240,5\n0 0 1",
        "500;0;320,5\n0;510;240,5\n0;0;1,0",
        "500,0 0 320\n0 510,0 240\n0 0 1",
        "500,0,320,5\n0,510,240,5\n0,0,1",
    ] {
        assert!(parse_intrinsics(text).is_err(), "{text}");
    }
    let quoted = parse_intrinsics("\"500\",\"0\",\"320.5\"\n0, 510, 240,\n0\t0\t1").unwrap();
    assert_eq!(quoted.to_array(), [500.0, 510.0, 320.5, 240.0]);
}

#[test]
fn a_spreadsheet_error_is_not_a_comment() {
    let error = parse_table("src,dst\n0,1\n#N/A,2\n", b',').unwrap_err();
    assert_eq!(error.to_string(), "line 3: \"#N/A\" is a spreadsheet's error");
    assert_eq!(parse_table("# no #N/A\n0,1\n", b',').unwrap().view().size().edges, 1);
}

#[test]
fn an_ascii_ply_takes_numbers_as_c_does_and_comments_in_any_encoding() {
    let parse = |row: &str| {
        let header =
            b"ply\nformat ascii 1.0\ncomment cr\xe9\xe9\nelement vertex 1\nproperty float x\n\
            property list uchar int ids\nproperty float y\nproperty short z\nend_header\n";
        let cloud = graflow::sparse::Cloud::parse_ply(&[header, row.as_bytes()].concat());
        cloud.map(|cloud| format!("{:?}", cloud.points().as_slice::<f32>().unwrap())).ok()
    };
    assert_eq!(parse("+2. 2 7 8 .5 3.0").unwrap(), "[2.0, 0.5, 3.0]");
    assert_eq!(parse("nan 0 -inf 1").unwrap(), "[NaN, -inf, 1.0]");
    for row in ["1 0 2 3 4", "1 1 2 3", "1e39 0 2 3", "1 0 2 3.5", "1 0 2 40000", "1,5 0 2 3"] {
        assert_eq!(parse(row), None, "{row}");
    }
}
