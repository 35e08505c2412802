//! The warp against scipy, the colour wheel against flow_vis and the metrics against numpy.

use crate::recorded::arrays;
use graflow::core::flow::{Border, Flow, Image, Layout, color_wheel, endpoint_error, warp};
use graflow::{Cpu, file};
use graflow_tests::{assert_close, floats};
use std::path::Path;

pub fn check(path: &Path) -> usize {
    if file::extension(path) != "npz" {
        return 0;
    }
    let arrays = arrays(path);
    let [flow, truth, predicted] = ["flow", "gt", "pred"]
        .map(|name| Flow::from_tensor(arrays[name].view(), Layout::Planar).unwrap());
    let image = Image::<f32>::from_tensor(arrays["image"].view(), Layout::Interleaved).unwrap();
    for cpu in Cpu::levels() {
        for (name, border) in [("warp_zeros", Border::Zeros), ("warp_border", Border::Nearest)] {
            let mut warped = vec![f32::NAN; arrays[name].view().len()];
            warp(cpu, &image, &flow, border, &mut warped).unwrap();
            // The peers round each position to f32, which costs more the larger the image is.
            let side = image.size().width.max(image.size().height) as f32;
            assert_close(&warped, &floats(&arrays[name]), 1e-5 + side * f32::EPSILON);
        }

        let expected = arrays["color"].as_slice::<u8>().unwrap();
        let mut rgb = vec![0; expected.len()];
        color_wheel(cpu, &flow, None, &mut rgb).unwrap();
        assert_eq!(rgb.iter().zip(expected).position(|(a, b)| a.abs_diff(*b) > 1), None);

        let score = endpoint_error(cpu, &predicted, &truth, 3.0).unwrap();
        let expected = ["valid", "epe", "acc_3px", "fl_all"].map(|name| floats(&arrays[name])[0]);
        assert_eq!(score.pixels as f32, expected[0]);
        let found = [score.mean(), score.accuracy(), score.fl()].map(|value| value as f32);
        assert_close(&found, &expected[1..], 1e-5);
    }
    1
}
