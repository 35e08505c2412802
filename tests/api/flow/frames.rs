//! Padded graphs and adjacency planes against a naive scatter, in memory and from streams.

use super::{Trickle, damage};
use graflow::core::flow::{
    Adjacency, AdjacencyRows, Frame, FrameCapacity, Intrinsics, fill_planes, write_graph,
};
use graflow::core::memory::{DType, Tensor};
use graflow::core::npy;
use graflow::{Array, ErrorKind};
use graflow_tests::seeded;
use proptest::{collection::vec, prelude::*, sample::select};

const ROOM: FrameCapacity =
    FrameCapacity { pixels: 2100, edges: 5, nodes: 4, anchors: 2, neighbours: 3 };

fn graph(edges: &[[u32; 2]], nodes: &[u32]) -> Vec<u8> {
    let mut file = Vec::new();
    write_graph(&mut file, edges, nodes, Intrinsics::from_array([1.0, 2.0, 3.0, 4.0])).unwrap();
    file
}

fn saved(tensor: Tensor<'_>) -> Vec<u8> {
    let mut file = Vec::new();
    npy::write(&mut file, tensor).unwrap();
    file
}

#[test]
fn a_small_graph_after_a_large_one_leaves_no_trace() {
    let mut memory = vec![0xFF; Frame::<i32>::bytes(ROOM)];
    assert_eq!(Frame::<i32>::new(&mut memory[1..], ROOM).unwrap_err().kind, ErrorKind::Memory);
    let mut loaded = Frame::<i32>::new(&mut memory, ROOM).unwrap().graph;
    loaded.load(&graph(&[[7, 7]; 5], &[9; 4])).unwrap();
    let small = graph(&[[1, 40_000]], &[8, 3]);
    loaded.read(&mut Trickle::new(&small)).unwrap();
    assert_eq!(loaded.edges, [1, 0, 0, 0, 0, 40_000, 0, 0, 0, 0]);
    assert_eq!((&*loaded.nodes, &*loaded.nodes_mask), (&[3, 8, 0, 0][..], &[1, 1, 0, 0][..]));
    assert_eq!((&*loaded.edges_mask, loaded.intrinsics.cy), (&[1, 0, 0, 0, 0][..], 4.0));
    assert_eq!(loaded.validate(9).unwrap_err().needed, 40_000);
    assert!(loaded.read(&mut Trickle::new(&[&small[..], &[0]].concat())).is_err());
    damage(&small, |bytes| {
        let mut memory = vec![0; Frame::<i16>::bytes(ROOM)];
        let mut loaded = Frame::<i16>::new(&mut memory, ROOM).unwrap().graph;
        assert_eq!(loaded.load(bytes).is_ok(), loaded.read(&mut Trickle::new(bytes)).is_ok());
    });
}

#[test]
fn ids_are_checked_only_inside_the_mask_and_may_be_minus_one() {
    let mut memory = vec![0; Frame::<i16>::bytes(ROOM)];
    let mut frame = Frame::<i16>::new(&mut memory, ROOM).unwrap();
    let mask = Tensor::from_slice(&[1, 2], &[0u16, 256]).unwrap();
    for (anchor, fault) in [(-1i8, None), (0, Some(0)), (-2, Some(-2))] {
        let ids = [0, -1, 0, -1, anchor, 99];
        let tables = Adjacency::from_stacked(Tensor::from_slice(&[2, 1, 3], &ids).unwrap());
        frame.load_planes(mask, tables.unwrap()).unwrap();
        assert_eq!(frame.validate_planes().err().map(|error| error.needed), fault);
    }
}

#[test]
fn an_id_that_does_not_fit_is_named_only_in_a_column_that_is_used() {
    for row in [0, 7, 16] {
        let (mut ids, mut planes) = ([i64::from(i16::MIN); 17 * 8], [0i16; 7 * 17]);
        ids[8 * row + 6] = 32768;
        let table = Tensor::from_slice(&[17, 8], &ids).unwrap();
        let error = fill_planes("id", &[1; 17], table, 7, &mut planes).unwrap_err();
        assert_eq!(error.to_string(), format!("row {row}: id: 32768 does not fit int16"));
        fill_planes("id", &[1; 17], table, 6, &mut planes[17..]).unwrap();
        assert_eq!(planes[17..], [i16::MIN; 6 * 17]);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn planes_match_a_naive_scatter(
        width in 0..700usize,
        noise in vec(any::<u8>(), 2100),
        density in select(vec![0, 20, 200, 255]),
        dtype in select(vec![DType::I32, DType::I64, DType::I16, DType::U64, DType::F32]),
        columns in select(vec![4, 8]),
    ) {
        let mask: Vec<u8> = noise[..3 * width].iter().map(|&n| if n < density { n | 1 } else { 0 }).collect();
        let masked: Vec<usize> = (0..mask.len()).filter(|&pixel| mask[pixel] != 0).collect();
        let ids: Vec<i32> = (1..=(2 * columns * masked.len()) as i32).collect();
        let naive = |table: usize, planes: usize| {
            let mut out = vec![0; planes * mask.len()];
            for (plane, (row, pixel)) in (0..planes).flat_map(|p| masked.iter().enumerate().map(move |m| (p, m))) {
                out[plane * mask.len() + pixel] = ids[(table * masked.len() + row) * columns + plane];
            }
            out
        };
        let both = Array::from_slice(&[2, masked.len(), columns], &ids).unwrap().convert(dtype).unwrap();
        let mask = Tensor::from_slice(&[3, width], &mask).unwrap();
        let mut memory = vec![0xFF; Frame::<i32>::bytes(ROOM)];
        let mut frame = Frame::<i32>::new(&mut memory, ROOM).unwrap();
        frame.load_planes(mask, Adjacency::from_stacked(both.view()).unwrap()).unwrap();
        prop_assert_eq!((frame.neighbours(), frame.anchors()), (&naive(0, 3)[..], &naive(1, 2)[..]));

        let files = [saved(mask), saved(both.view())];
        let [mask, tables] = &mut files.each_ref().map(|file| Trickle::new(file));
        let mut rows = AdjacencyRows::open(mask, tables, 2, 3).unwrap();
        let (mut flags, mut anchors, mut neighbours) = (vec![9; width], vec![9; 2 * width], vec![9; 3 * width]);
        for y in 0..3 {
            rows.read_next::<i32>(mask, tables, &mut flags, &mut anchors, &mut neighbours).unwrap();
            let row = |planes: &[i32]| planes.chunks(width.max(1)).skip(y).step_by(3).flatten().copied().collect::<Vec<_>>();
            prop_assert_eq!((&anchors, &neighbours), (&row(frame.anchors()), &row(frame.neighbours())));
            prop_assert_eq!(&flags, &frame.mask()[y * width..][..width]);
        }
        prop_assert!(rows.read_next(mask, tables, &mut flags, &mut anchors, &mut neighbours).is_err());
    }

    #[test]
    fn a_float_id_loads_exactly_when_it_is_an_integer_that_fits(whole in any::<i32>(), shift in -34..4, odd in any::<f64>()) {
        for id in [f64::from(whole) * 2f64.powi(shift), f64::from(whole >> -shift.clamp(-31, 0)), odd, f64::INFINITY] {
            let (wide, narrow, mut out) = ([id], [id as f32], [0i32]);
            for (id, table) in [(id, Tensor::from_slice(&[1, 1], &wide)), (narrow[0].into(), Tensor::from_slice(&[1, 1], &narrow))] {
                let loaded = fill_planes("id", &[1], table.unwrap(), 1, &mut out).ok().map(|()| out[0]);
                prop_assert_eq!(loaded, Some(id as i32).filter(|&exact| f64::from(exact) == id));
            }
        }
    }
}
