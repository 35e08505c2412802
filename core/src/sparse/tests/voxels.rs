use super::*;
use crate::testing::{dirty, seeded};
use crate::{Cpu, Error, Result};

type Numbered = (Vec<i32>, Vec<u32>, Vec<u32>);

fn run<T: Real>(
    cpu: Cpu<'_>,
    points: Points<'_, T>,
    grid: &Grid,
    capacity: usize,
) -> Result<Numbered> {
    let (rows, width) = (points.values.len() / points.columns, grid.axes + 1);
    let (mut coords, mut first, mut inverse) =
        (vec![7; capacity * width], vec![7; capacity], vec![7; rows]);
    let out = Voxels { coords: &mut coords, unique_index: &mut first, inverse_map: &mut inverse };
    let count = voxelize(cpu, points, grid, &mut dirty(unique_bytes(rows)), out)?;
    Ok((coords[..count * width].to_vec(), first[..count].to_vec(), inverse))
}

fn naive(cells: impl Iterator<Item = Option<Vec<i32>>>) -> Numbered {
    let (mut voxels, mut first, mut inverse) = (Vec::<Vec<i32>>::new(), vec![], vec![]);
    for (row, cell) in (0..).zip(cells) {
        inverse.push(cell.map_or(NO_ROW, |cell| {
            voxels.iter().position(|voxel| *voxel == cell).unwrap_or_else(|| {
                voxels.push(cell);
                first.push(row);
                voxels.len() - 1
            }) as u32
        }));
    }
    (voxels.concat(), first, inverse)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn voxels_match_a_plain_floor(
        points in vec(vec(prop_oneof![300 => (-8..8).prop_map(|n| n as f32 * 0.05), 300 => -0.4f32..0.4, 1 => -1e7f32..1e7], 5), 0..200),
        (axes, columns) in prop_oneof![(1..=4usize, Just(5)), (Just(3), 3..5usize)], size in prop_oneof![Just(0.05), 0.05..0.5], [ranged, batched] in any::<[bool; 2]>(),
    ) {
        let (origin, extent) = if ranged { (-0.3, 4) } else { (0.0, 0) };
        let grid = Grid { axes, size: [size; 4], origin: [origin; 4], extent: [extent; 4], reversed: ranged };
        let batches: Vec<i32> = (0..points.len() as i32).map(|row| row % 2).filter(|_| batched).collect();
        let expected = naive(points.iter().enumerate().map(|(row, point)| {
            let mut cell: Vec<_> = point[..axes].iter().map(|p| ((p - origin as f32) / size as f32).floor() as i32).collect();
            let inside = !ranged || cell.iter().all(|value| (0..4).contains(value));
            if ranged {
                cell.reverse();
            }
            cell.insert(0, batches.get(row).copied().unwrap_or(0));
            inside.then_some(cell)
        }));
        let values: Vec<f32> = points.iter().flat_map(|point| &point[..columns]).copied().collect();
        let count = expected.1.len();
        let points = Points { values: &values, columns, batches: &batches };
        for cpu in Cpu::levels() {
            prop_assert_eq!(&run(cpu, points, &grid, count).unwrap(), &expected);
        }
        if count > 0 {
            let error = run(Cpu::detect(), points, &grid, count / 2).unwrap_err();
            prop_assert_eq!(error, Error::capacity("voxels", count, count / 2));
        }
    }

    #[test]
    fn a_union_numbers_rows_by_first_occurrence((rows, axes) in rows(), cut in 0..90usize) {
        let (a, b) = (rows[..cut.min(rows.len())].concat(), rows[rows.len() / 3..].concat());
        let expected = naive(a.chunks(axes + 1).chain(b.chunks(axes + 1)).map(|row| Some(row.to_vec())));
        let parts = [&a, &b].map(|values| Coords::new(values, axes).unwrap());
        let mut found = (vec![0; expected.0.len()], vec![0; expected.1.len()], vec![0; expected.2.len()]);
        let out = Voxels { coords: &mut found.0, unique_index: &mut found.1, inverse_map: &mut found.2 };
        let count = unique(Cpu::detect(), &parts, &mut dirty(unique_bytes(expected.2.len())), out);
        prop_assert_eq!((count, found), (Ok(expected.1.len()), expected));
    }
}

#[test]
fn a_bad_point_is_named_by_its_row() {
    let message = |value: f32| {
        let mut values = [0.0; 300];
        values[70 * 3 + 1] = value;
        let points = Points { values: &values, columns: 3, batches: &[] };
        run(Cpu::detect(), points, &Grid::cubes(0.5), 9).unwrap_err().to_string()
    };
    assert_eq!(message(f32::NAN), "row 70: a point is not finite");
    assert_eq!(message(f32::NEG_INFINITY), "row 70: a point is not finite");
    assert_eq!(message(2e9), "row 70: voxel coordinate: 4000000000 does not fit int32");
}

#[test]
fn double_precision_points_keep_their_precision() {
    let points = Points {
        values: &[5_400_000.01, 0.0, -0.01, 5_400_000.06, 0.0, 0.0],
        columns: 3,
        batches: &[],
    };
    let (coords, ..) = run(Cpu::detect(), points, &Grid::cubes(0.05), 2).unwrap();
    assert_eq!(coords, [0, 108_000_000, 0, -1, 0, 108_000_001, 0, 0]);
}
