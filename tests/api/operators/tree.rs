use super::{Case, Suite};
use crate::tree::{image, random_tree};
use graflow::tree::{OwnedTree, Search};
use graflow::{Array, Result};
use graflow_core::memory::DType;
use graflow_core::ops::tree::{TreeBeamSearch, TreeTraceBack};
use graflow_core::program::Value;

const WIDTH: usize = 11;

fn constant(case: &mut Case, tree: &OwnedTree) -> Result<Value> {
    let image = image(&tree.view());
    Ok(case.program.constant(Array::from_slice(&[image.len()], &image)?.view())?)
}

#[test]
fn operators() {
    let mut suite = Suite::new("tree");
    suite.case("tree_trace_back", |case| {
        let owned = random_tree(1, 40, 0);
        let (count, known) = (case.dim("count", 30)?, owned.view().ids().to_vec());
        let ids = case.input(DType::U64, &[count], move |frame| {
            frame.fill(|random| known.get(random.below(45) as usize).copied().unwrap_or(3))
        })?;
        let tree = constant(case, &owned)?;
        case.add(&TreeTraceBack, &[ids, tree], &[])?;
        case.expect(move |inputs, outputs| {
            let tree = owned.view();
            let padded = |&id: &u64| {
                let path = tree.trace_back(id).into_iter().flatten();
                path.chain(std::iter::repeat((0, 0))).take(tree.layers())
            };
            let (ids, levels): (Vec<_>, Vec<_>) =
                inputs[0].as_slice().unwrap().iter().flat_map(padded).unzip();
            assert_eq!(outputs[0].as_slice::<u64>().unwrap(), ids);
            assert_eq!(outputs[1].as_slice::<u32>().unwrap(), levels);
        });
        Ok(())
    });
    suite.case("tree_beam_search", |case| {
        const TOP: usize = 9;
        let (owned, count) = (random_tree(2, 120, WIDTH), case.dim("count", 9)?);
        let (queries, tree) = (case.floats(&[count, WIDTH.into()])?, constant(case, &owned)?);
        let attributes = [("widths", [3, 2][..].into()), ("top", (TOP as i32).into())];
        case.add(&TreeBeamSearch, &[queries, tree], &attributes)?;
        case.expect(move |inputs, outputs| {
            let mut search = Search::new(&owned.view(), &[3, 2], TOP).unwrap();
            for (at, query) in inputs[0].as_slice().unwrap().chunks(WIDTH).enumerate() {
                let hits = search.by_dot_product(query).unwrap();
                assert_eq!(outputs[2].as_slice::<u32>().unwrap()[at] as usize, hits.len());
                for place in 0..TOP {
                    let expected =
                        hits.get(place).map_or((0, f32::NEG_INFINITY), |h| (h.id, h.score));
                    let id = outputs[0].as_slice::<u64>().unwrap()[at * TOP + place];
                    assert_eq!((id, outputs[1].as_slice().unwrap()[at * TOP + place]), expected);
                }
            }
        });
        Ok(())
    });
    suite.finish();
}
