mod compiling;
mod elementwise;
mod products;
mod reductions;
mod shapes;

use super::{Case, Suite};
use graflow::Array;
use graflow_tests::{assert_close, floats};

#[test]
fn operators() {
    let mut suite = Suite::new("dense");
    elementwise::cases(&mut suite);
    products::cases(&mut suite);
    reductions::cases(&mut suite);
    shapes::cases(&mut suite);
    suite.finish();
}

/// A tensor that is read by coordinates, which broadcast.
struct Grid {
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl Grid {
    fn new(array: &Array) -> Self {
        Self { shape: array.shape().to_vec(), values: floats(array) }
    }

    fn at(&self, coordinates: &[usize]) -> f32 {
        let own = &coordinates[coordinates.len() - self.shape.len()..];
        let place = |index, (&len, &at): (&usize, _)| index * len + if len == 1 { 0 } else { at };
        self.values[self.shape.iter().zip(own).fold(0, place)]
    }
}

/// Expects each element of the first output to be `value(inputs, its coordinates)`.
fn expect_each(case: &mut Case<'_, '_>, value: impl Fn(&[Grid], &[usize]) -> f32 + 'static) {
    case.expect(move |inputs, outputs| {
        let (inputs, out): (Vec<_>, _) =
            (inputs.iter().map(Grid::new).collect(), Grid::new(&outputs[0]));
        let expected = (0..out.values.len()).map(|mut index| {
            let mut at = out.shape.clone();
            at.iter_mut().rev().for_each(|len| (*len, index) = (index % *len, index / *len));
            value(&inputs, &at)
        });
        assert_close(&out.values, &expected.collect::<Vec<_>>(), 5e-6);
    });
}

/// Expects the first output to have the shape that follows from that of the first input.
fn expect_shape(case: &mut Case<'_, '_>, shape: impl Fn(&[usize]) -> Vec<usize> + 'static) {
    case.expect(move |inputs, outputs| assert_eq!(**outputs[0].shape(), shape(inputs[0].shape())));
}
