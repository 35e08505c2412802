//! Flow, masks, depth and intrinsics in files.

use super::{Trickle, damage};
use graflow::core::flow::{Flow, FlowRows, INVALID, Layout, Size};
use graflow::flow::{self, FlowField};
use graflow::{Array, file};
use graflow_tests::data;

fn pixels(flow: &Flow<'_>) -> Vec<Option<[f32; 2]>> {
    let Size { width, height, .. } = flow.size();
    (0..width * height).map(|index| flow.pixel(index % width, index / width)).collect()
}

#[test]
fn a_view_at_any_address_and_a_stream_agree() {
    for name in ["flow/formats/small.flo", "flow/frames/np1_p4/flow.oflow"] {
        let (bytes, field) =
            (file::read(data(name)).unwrap(), flow::read_flow(data(name)).unwrap());
        let shifted = [&[0], &bytes[..]].concat();
        let view = Flow::from_file(&shifted[1..]).unwrap();
        assert_eq!(pixels(&view), pixels(&field.view()));

        let (mut source, width) = (Trickle::new(&bytes), view.size().width);
        let (rows, mut buffer) = (FlowRows::open(&mut source).unwrap(), vec![0.0; 6 * width]);
        for first in [9, 0, view.size().height - 3] {
            let band = rows.read(&mut source, first, 3, &mut buffer).unwrap();
            assert_eq!(pixels(&band), pixels(&view.crop(0, first, width, 3).unwrap()));
        }
        assert!(rows.read(&mut source, view.size().height, 1, &mut buffer).is_err());
        assert!(rows.read(&mut source, 0, 4, &mut buffer).is_err());
    }
}

#[test]
fn every_format_keeps_validity_and_refuses_what_it_cannot_hold() {
    let folder = tempfile::tempdir().unwrap();
    let values = [9.0, 9.0, -512.0, 511.984_38, f32::NAN, 1.0, 0.0, INVALID, 600.0, 0.0, 2e9, 0.0];
    let whole = Flow::new(&values, Size::new(6, 1, 2), Layout::Interleaved).unwrap();
    let crop = whole.crop(1, 0, 3, 1).unwrap();
    for extension in ["oflow", "FLO", "png", "pfm", "npy", "npz"] {
        let path = folder.path().join("a").with_extension(extension);
        flow::write_flow(&path, &crop).unwrap();
        assert_eq!(pixels(&flow::read_flow(&path).unwrap().view()), pixels(&crop), "{extension}");
    }
    for (name, place) in [("b.png", "pixel (4, 0)"), ("b.flo", "pixel (5, 0)")] {
        let path = folder.path().join(name);
        assert!(flow::write_flow(&path, &whole).unwrap_err().to_string().contains(place));
        assert!(!path.exists());
    }
}

#[test]
fn a_pfm_header_may_have_crlf_line_ends() {
    let value = f32::from_le_bytes([b'\n', 0, 0, 64]);
    for header in ["Pf\n1 1\n-1\n", "Pf\r\n1  1\r\n-1.000\r\n", "Pf\r1 1\r-1\r"] {
        let field = FlowField::parse("pfm", [header.as_bytes(), &value.to_le_bytes()].concat());
        assert_eq!(field.unwrap().view().pixel(0, 0), Some([value]));
    }
}

#[test]
fn damaged_flow_files_never_panic() {
    for name in ["small.flo", "small.pfm", "small_chw.npy", "small_kitti.png"] {
        let bytes = file::read(data("flow/formats").join(name)).unwrap();
        damage(&bytes, |bytes| drop(FlowField::parse(&file::extension(name), bytes.to_vec())));
    }
}

#[test]
fn a_png_past_the_limit_is_refused_from_its_header() {
    let header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\x01\0\0\0\x01\0\0\x08\0\0\0\0\x49\xef\x6f\x3f";
    assert!(flow::parse_png(header).unwrap_err().to_string().contains("the limit is"));
}

#[test]
fn depth_and_masks_survive_their_formats() {
    let folder = tempfile::tempdir().unwrap();
    let depth = Array::from_slice(&[1, 3], &[0u16, 256, 65535]).unwrap();
    for name in ["a.png", "a.npy", "a.npz"] {
        let path = folder.path().join(name);
        flow::write_depth(&path, depth.view()).unwrap();
        assert_eq!(flow::read_depth(&path).unwrap(), depth);
        let mask = flow::read_mask(&path).unwrap();
        assert_eq!(mask.as_slice::<u8>().unwrap(), [0, 1, 1]);
        flow::write_mask(&path, mask.view()).unwrap();
        assert_eq!(flow::read_mask(&path).unwrap(), mask);
        assert!(flow::read_depth(&path).unwrap_err().to_string().contains("16-bit"));
    }
    let metres = Array::zeroed(graflow::core::memory::DType::Bf16, &[1, 1]).unwrap();
    let refused = flow::write_depth(folder.path().join("b.png"), metres.view()).unwrap_err();
    assert!(refused.to_string().contains("16-bit"));
    let rgba = Array::from_slice(&[1, 3, 4], &[0u8, 0, 0, 255, 0, 9, 0, 255, 9, 9, 9, 0]).unwrap();
    flow::write_png(folder.path().join("a.png"), rgba.view()).unwrap();
    assert_eq!(flow::read_mask(folder.path().join("a.png")).unwrap().view().bytes(), [0, 1, 0]);
}

#[test]
fn intrinsics_are_read_however_they_are_spaced_but_not_transposed() {
    let camera = flow::parse_intrinsics("# K\r\n5e2,\t0, 3.5\r\n\r\n0 6 4\r0 0 1").unwrap();
    assert_eq!(camera.to_array(), [500.0, 6.0, 3.5, 4.0]);
    for text in ["5 0 0\n0 6 0\n3 4 1", "5,5 0 3,5\n0 6 4\n0 0 1", "0 0 3\n0 6 4\n0 0 1", ""] {
        assert!(flow::parse_intrinsics(text).is_err(), "{text}");
    }
}
