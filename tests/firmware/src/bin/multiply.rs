//! Counts the instructions that the multiply kernel takes for each multiply-add.
#![no_std]
#![no_main]

use graflow_core::error::ensure;
use graflow_core::kernels::elementwise::Activation;
use graflow_core::kernels::multiply::{Multiply, Values, Weights, pack};
use graflow_core::memory::{Arena, slot_bytes};
use graflow_core::{Cpu, Result};
use graflow_firmware::{instructions, ram, run};

/// The most values in any one array.
const MOST: usize = 64 * 1433;
const BYTES: usize = Arena::SLACK + 5 * slot_bytes::<f32>(&[MOST]);

#[cortex_m_rt::entry]
fn main() -> ! {
    run(|| {
        let memory = ram!(BYTES);
        // Rows, inputs and outputs; bytes or floats; the most instructions for a multiply-add.
        for (shape, bytes, limit) in [
            ([64, 64, 64], false, 2.5),
            ([50, 100, 47], false, 2.5),
            ([64, 1433, 16], false, 2.5),
            ([64, 1433, 16], true, 2.5),
            ([64, 32, 32], false, 2.5),
            // These spread the cost of a tile over fewer sums, or reuse what they load less often.
            ([64, 16, 16], false, 2.95),
            ([1, 64, 64], false, 2.65),
            ([64, 16, 7], false, 4.2),
            ([64, 64, 1], false, 4.6),
        ] {
            let each = measure(memory, shape, bytes)?;
            defmt::info!("{} of {=str}: {=f32}", shape, if bytes { "u8" } else { "f32" }, each);
            ensure(each <= limit, "a multiply-add takes too many instructions")?;
        }
        Ok(())
    })
}

/// Runs a layer with a bias and a ReLU, and checks it against plain loops.
fn measure(memory: &mut [u8], [rows, inputs, outputs]: [usize; 3], as_bytes: bool) -> Result<f32> {
    let mut arena = Arena::new(memory, BYTES)?;
    let (bytes, floats) = (arena.take(&[rows, inputs])?, arena.take(&[rows, inputs])?);
    let (plain, packed) = (arena.take(&[inputs, outputs])?, arena.take(&[inputs, outputs])?);
    let (bias, out) = (arena.take(&[outputs])?, arena.take::<f32>(&[rows, outputs])?);
    // Small whole numbers, whose sums are exact.
    for (index, (byte, float)) in bytes.iter_mut().zip(&mut *floats).enumerate() {
        *byte = (index % 11) as u8;
        *float = f32::from(*byte);
    }
    for (index, weight) in plain.iter_mut().chain(&mut *bias).enumerate() {
        *weight = (index % 13) as f32 - 6.0;
    }
    pack(plain, inputs, outputs, packed)?;

    let x = if as_bytes { Values::U8(bytes) } else { Values::F32(floats) };
    let product = Multiply::new(x, Weights::packed(packed, inputs, outputs)?, rows);
    let layer = Multiply { bias: Some(bias), activation: Activation::Relu, ..product };
    let (result, count) = instructions(|| layer.run(Cpu::detect(), out));
    result?;

    for (index, &found) in out.iter().enumerate() {
        let (row, column) = (index / outputs, index % outputs);
        let term = |input: usize| floats[row * inputs + input] * plain[input * outputs + column];
        let sum = bias[column] + (0..inputs).map(term).sum::<f32>();
        ensure(found == sum.max(0.0), "the product is wrong")?;
    }
    Ok(count as f32 / (rows * inputs * outputs) as f32)
}
