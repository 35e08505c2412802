//! For any coordinates and kernel, deriving voxels and searching between them give the same pairs.
#![no_main]

use graflow_core::Cpu;
use graflow_core::sparse::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&[axes, size, stride, dilation, flags, shift], rest)) = data.split_first_chunk()
    else {
        return;
    };
    let (cpu, axes, transposed) = (Cpu::detect(), 1 + usize::from(axes % 4), flags & 1 == 1);
    let each = |byte: u8| [0, 2, 4, 6].map(|bit| 1 + u32::from(byte >> bit & 3));
    let kernel = Kernel {
        size: each(size),
        stride: each(stride),
        dilation: each(dilation),
        padding: each(flags),
    };
    let spread = match flags & 2 {
        0 => Spread::new(
            Window::minkowski(&kernel, &[1; 4][..axes]).unwrap(),
            transposed,
            &kernel.stride,
        ),
        _ => Spread::dense(&kernel, &[100; 4][..axes], transposed),
    };
    let spread = spread.unwrap();
    let value = |&byte: &u8| {
        i32::from(byte as i8).wrapping_shl(if byte & 1 == 1 { shift.into() } else { 0 })
    };
    let values: Vec<i32> =
        rest.iter().take(rest.len().min(120) / (axes + 1) * (axes + 1)).map(value).collect();
    let inputs = Coords::new(&values, axes).unwrap();

    let (volume, most) = (spread.window().volume(), inputs.len() * spread.fanout());
    let rooms = [(); 2].map(|()| [volume + 1, most, most].map(|len| vec![0; len]));
    let [mut first, mut second] = rooms;
    let [first, second] = [&mut first, &mut second].map(|[starts, inputs, outputs]| Pairs {
        starts,
        inputs,
        outputs,
    });
    let (mut scratch, mut coords) =
        (vec![0; derive_bytes(inputs.len(), spread.fanout())], vec![0; 5 * most]);
    let Ok((outputs, derived)) =
        derive(cpu, inputs, &spread, &mut scratch, &mut coords, Some(first))
    else {
        return;
    };
    scratch.resize(kernel_map_bytes(inputs.len(), outputs.len()), 0);
    match kernel_map(cpu, inputs, outputs, spread.window(), transposed, &mut scratch, second) {
        Ok(found) => assert_eq!(Some(found), derived),
        Err(error) => assert_eq!(error.what, "a voxel appears twice"),
    }
});
