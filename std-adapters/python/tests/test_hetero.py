"""DGL and PyG."""

import dgl
import dgl.nn as dglnn
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from case import Case, Net
from torch import nn
from torch_geometric.data import Data


def pyg_frame(nodes):
    return torch.randn(nodes, 6), torch.randint(nodes, (2, 3 * nodes))


def dgl_frame(nodes):
    x, edges = pyg_frame(nodes)
    return dgl.graph(tuple(edges), num_nodes=nodes), x


def all_of(layers):
    return Net(lambda net, *x: [layer(*x) for layer in net.layers], layers=nn.ModuleList(layers))


class Gat(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = pyg.GATConv(6, 8, heads=4, dropout=0.6)
        self.conv2 = pyg.GATConv(32, 5, heads=2, concat=False, negative_slope=0.1)
        self.skip = nn.Linear(6, 32)

    def forward(self, x, edge_index):
        x = F.dropout(x, 0.6, self.training)
        x = F.elu(self.conv1(x, edge_index) + self.skip(x))
        return F.log_softmax(self.conv2(x, edge_index), dim=1)


class Rgcn(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = dglnn.RelGraphConv(6, 16, 4, "basis", 2, activation=F.relu, dropout=0.2)
        self.conv2 = dglnn.RelGraphConv(16, 4, 4, "bdd", 2, self_loop=False)

    def forward(self, g, feat, etype, norm):
        return self.conv2(g, self.conv1(g, feat, etype, norm), etype, norm)


class Pyg(Case):
    def test_gat(self):
        inputs = self.agrees(Gat(), pyg_frame, "pyg_gat")["inputs"]
        self.assertEqual([port["shape"] for port in inputs.values()], [["nodes", 6], [2, "edges"]])

    def test_settings(self):
        layers = [
            pyg.GCNConv(6, 4),
            pyg.GCNConv(6, 9, normalize=False, bias=False),
            pyg.SAGEConv(6, 4, normalize=True),
            pyg.SAGEConv(6, 4, "max", root_weight=False),
            pyg.SAGEConv(6, 4, "add"),
            pyg.GATConv(6, 4, 2, add_self_loops=False),
            pyg.GINConv(pyg.MLP([6, 8, 4]), train_eps=True),
            pyg.GraphConv(6, 4, "mean"),
            pyg.GCN(6, 8, 3, norm="batch_norm", jk="cat"),
            pyg.GraphSAGE(6, 8, 2, jk="max"),
        ]
        self.agrees(all_of(layers), pyg_frame)

    def test_a_cached_graph_is_neither_used_nor_lost(self):
        layer = pyg.GCNConv(6, 4, cached=True)
        layer(*pyg_frame(5))
        cached = layer._cached_edge_index
        self.agrees(layer, pyg_frame, plain=False)
        self.assertIs(layer._cached_edge_index, cached)

    def test_data_weights_and_pooling(self):
        def frame(nodes):
            x, edges = pyg_frame(nodes)
            batch, weights = torch.arange(nodes) % 3, torch.rand(3 * nodes)
            return Data(x, edges, batch=batch, edge_weight=weights, y=torch.zeros(1).double())

        def classify(net, data):
            assert isinstance(data, Data)
            src, dst = data.edge_index
            x = net.conv(data.x, data.edge_index, data.edge_weight)
            pooled = pyg.global_mean_pool(x, data.batch, 3), pyg.global_max_pool(x, None)
            return *pooled, (x[src] * x[dst]).sum(-1)

        self.agrees(Net(classify, conv=pyg.GraphConv(6, 4)), frame)

    def test_two_sets_of_nodes(self):
        net = Net(
            lambda net, x, y, edges: net.sage((x, y), edges) + net.gat((x, y), edges),
            sage=pyg.SAGEConv((6, 3), 4),
            gat=pyg.GATConv((6, 3), 4, add_self_loops=False),
        )
        self.agrees(net, lambda n: (pyg_frame(n)[0], torch.randn(n * 2, 3), pyg_frame(n)[1]))

    def test_refusals(self):
        hooked = pyg.GCNConv(6, 4)
        hooked.register_message_forward_hook(lambda layer, inputs, messages: -messages)
        for words, layer in [
            ("improved", pyg.GCNConv(6, 4, improved=True)),
            ("add_self_loops", pyg.GCNConv(6, 4, add_self_loops=False)),
            ("flow", pyg.GCNConv(6, 4, flow="target_to_source")),
            ("uninitialised", pyg.GCNConv(-1, 4)),
            ("aggr", pyg.SAGEConv(6, 4, "median")),
            ("edge_dim", pyg.GATConv(6, 4, edge_dim=2)),
            ("GATv2Conv", pyg.GATv2Conv(6, 4)),
            ("hook", hooked),
        ]:
            self.refused(words, layer, pyg_frame(9))
        pool = Net(lambda net, x, batch: pyg.global_add_pool(x, batch))
        self.refused("size=", pool, (torch.randn(3, 6), torch.arange(3)))


class Dgl(Case):
    def test_rgcn(self):
        def frame(nodes):
            g, x = dgl_frame(nodes)
            return g, x, torch.randint(4, (3 * nodes,)), dgl.norm_by_dst(g).unsqueeze(1)

        self.agrees(Rgcn(), frame, "dgl_rgcn")

    def test_settings(self):
        free = {"allow_zero_in_degree": True}
        layers = [dglnn.GraphConv(6, 4, n, **free) for n in ("both", "left", "right", "none")]
        layers += [dglnn.SAGEConv(6, 4, kind) for kind in ("mean", "gcn", "pool")]
        layers += [
            dglnn.SAGEConv(6, 4, "mean", activation=nn.PReLU(), norm=nn.BatchNorm1d(4)),
            dglnn.GATConv(6, 3, 2, residual=True, negative_slope=0.5, activation=F.elu, **free),
            dglnn.GATConv(6, 4, 2, residual=True, **free),
        ]
        self.agrees(all_of(layers), dgl_frame)

    def test_features_self_loops_and_readout(self):
        def frame(nodes):
            g = dgl.batch([dgl_frame(size)[0] for size in range(3, nodes // 3)])
            g.ndata["feat"], g.edata["w"] = torch.randn(g.num_nodes(), 6), torch.rand(g.num_edges())
            return g

        def classify(net, g):
            assert isinstance(g, dgl.DGLGraph)
            x = net.a(g, g.ndata["feat"], edge_weight=g.edata["w"])
            x = net.b(dgl.add_self_loop(g), x) + g.in_degrees().float()[:, None]
            with g.local_scope():
                g.ndata["h"] = x
                return dgl.mean_nodes(g, "h"), dglnn.SumPooling()(g, x)

        net = Net(classify, a=dglnn.SAGEConv(6, 4, "mean"), b=dglnn.GraphConv(4, 4))
        self.agrees(net, frame)

    def test_a_heterograph_runs_from_its_own_file(self):
        def frame(nodes):
            kinds = [("user", "follows", "user"), ("user", "plays", "game"), ("game", "by", "user")]
            edges = {kind: tuple(pyg_frame(nodes)[1]) for kind in kinds}
            g = dgl.heterograph(edges, {"user": nodes, "game": nodes + 3})
            g.ndata["x"] = {kind: torch.randn(g.num_nodes(kind), 6) for kind in g.ntypes}
            return g

        for how in ("sum", "mean", "max"):
            layers = {name: dglnn.GraphConv(6, 4) for name in ("follows", "plays")}
            conv = dglnn.HeteroGraphConv(layers | {"by": dglnn.SAGEConv(6, 4, "mean")}, how)
            self.agrees(Net(lambda net, g: net.conv(g, g.ndata["x"]), conv=conv), frame)
        dgl.save_graphs(str(self.folder / "graph.bin"), [frame(9)])
        ran = self.graflow("run", "net.json", "--input", "graph.bin", "-o", "out.npz")
        self.assertEqual(ran["outputs"], {"game": [12, 4], "user": [9, 4]})

    def test_refusals(self):
        g, x = dgl_frame(9)
        for words, layer in [
            ("lstm", dglnn.SAGEConv(6, 4, "lstm")),
            ("GINConv", dglnn.GINConv()),
            ("update_all", Net(lambda net, g, x: g.update_all())),
            ("example's inputs", Net(lambda net, _, x: net.a(g, x), a=dglnn.GraphConv(6, 4))),
        ]:
            self.refused(words, layer, (g, x))
        layer = dglnn.RelGraphConv(6, 4, 2, layer_norm=True)
        self.refused("layer_norm", layer, (g, x, torch.zeros(27).long()))
        self.refused("block", dglnn.GraphConv(6, 4), (dgl.to_block(g), x))
