//! graflow's side of `bench/hetero.py`: `hetero FOLDER WIDTH..` for a graph, or `hetero FOLDER MODEL..`.

use graflow::core::hetero::{Derived, Direction, Fanout, Nodes, Size, Workspace, dgl::File};
use graflow::core::{index::Groups, kernels::segment::Reduction, model::Model};
use graflow::hetero::{HeteroGraph, Subgraph, read_graph};
use graflow::model::{Runner, Source, arrange_inputs};
use graflow::{Array, Buffer, Cpu, Result, numpy};
use graflow_bench::{folder, time};

fn main() -> Result {
    if folder().join("graph.bin").exists() {
        return structure();
    }
    std::env::args().skip(2).try_for_each(|name| model(&name))
}

fn save(name: &str, ids: &[u32]) -> Result {
    numpy::write_npy(
        folder().join(name).with_extension("npy"),
        Array::from_slice(&[ids.len()], ids)?.view(),
    )
}

fn structure() -> Result {
    let (path, cpu) = (folder().join("graph.bin"), Cpu::detect());
    let (graph, typed) = (read_graph(&path, None)?, read_graph(folder().join("typed.bin"), None)?);
    let ids = |name: &str| {
        Ok::<_, graflow::Error>([numpy::read_npy(folder().join(name))?.as_slice()?.to_vec()])
    };
    let (nodes, edges) = (ids("nodes.npy")?, ids("edges.npy")?);
    let (seed, seeds) = ([nodes[0][..1].to_vec()], [nodes[0].iter().copied().take(1024).collect()]);
    time("load", || read_graph(&path, None).unwrap());
    let bytes = graflow::file::read(&path)?;
    let mut memory = Buffer::zeroed(File::new(&bytes)?.graph(0)?.load_bytes())?;
    time("open", || {
        File::new(&bytes).and_then(|file| file.graph(0)?.load(&mut memory).map(drop)).unwrap()
    });
    let (plain, mut memory) =
        (graph.view(), Buffer::zeroed(graph.view().index_bytes(Direction::Out))?);
    time("csr", || plain.indexed(cpu, Direction::Out, &mut memory).map(drop).unwrap());
    save("csr", graph.indexed(cpu, Direction::Out)?.adjacency(0, Direction::Out)?.neighbours)?;

    let cut = |name: &str, graph: &HeteroGraph, work: &dyn Fn(&HeteroGraph) -> Result<Subgraph>| {
        let result = work(graph)?;
        time(name, || work(graph).unwrap());
        save(name, &[result.graph.view().columns().src, result.graph.view().columns().dst].concat())
    };
    cut("node_subgraph", &graph, &|graph| graph.node_subgraph(cpu, &nodes, Nodes::Relabel))?;
    cut("edge_subgraph", &graph, &|graph| graph.edge_subgraph(cpu, &edges, Nodes::Relabel))?;
    cut("flatten", &typed, &HeteroGraph::to_homogeneous)?;
    cut("khop", &graph, &|graph| graph.khop_in_subgraph(cpu, &seed, 2))?;
    cut("sample", &graph, &|graph| graph.sample_neighbours(cpu, &seeds, Fanout::Distinct(10), 0))?;

    let (view, room) =
        (graph.view(), Size { nodes: graph.view().size().nodes + 1, ..typed.view().size() });
    let mut memory = Buffer::zeroed(Workspace::bytes(room))?;
    let mut given =
        |name: &str, work: &dyn Fn(Workspace<'_>) -> graflow::core::Result<Derived<'_>>| {
            time(&format!("{name} given"), || {
                Workspace::new(&mut memory, room).and_then(work).map(drop).unwrap()
            });
        };
    let (starts, items) = (&[0, nodes[0].len() as u32], &nodes[0][..]);
    given("node_subgraph", &|space| {
        view.node_subgraph(cpu, Groups { starts, items }, Nodes::Relabel, space)
    });
    given("flatten", &|space| typed.view().to_homogeneous(space));
    given("khop", &|space| {
        view.khop_in_subgraph(cpu, Groups { starts: &[0, 1], items: &items[..1] }, 2, space)
    });

    let incoming = graph.indexed(cpu, Direction::In)?.adjacency(0, Direction::In)?;
    for width in std::env::args().skip(2).map(|width| width.parse().expect("a width")) {
        let x = numpy::read_npy(folder().join(format!("x{width}.npy")))?;
        let (mut y, x) = (x.clone(), x.as_slice()?);
        let out = y.as_mut_slice()?;
        time(&format!("spmm{width}"), || {
            incoming.aggregate(cpu, Reduction::Sum, x, width, None, out).unwrap()
        });
        numpy::write_npy(folder().join(format!("spmm{width}.npy")), y.view())?;
    }
    Ok(())
}

fn model(name: &str) -> Result {
    let path = folder().join(name);
    let image = Source::open(path.with_extension("json"))?.compile()?;
    let model = Model::new(&image)?;
    let inputs = arrange_inputs(&model, numpy::read_npz(folder().join("inputs.npz"))?)?;
    let (inputs, mut runner): (Vec<_>, _) =
        (inputs.iter().map(Array::view).collect(), Runner::new(model, 1)?);
    let (mut session, cpu) = (runner.session(), Cpu::detect());
    time(name, || session.run(cpu, &inputs).unwrap());
    numpy::write_npy(path.with_extension("npy"), session.output(0)?)
}
