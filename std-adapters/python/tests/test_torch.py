"""Ordinary operations, refusals and files. These run under every version of torch."""

from unittest import mock

import torch
import torch.nn.functional as F
from case import Case, Net
from graflow import export
from torch import nn


def rows(count):
    return torch.randn(count, 6)


def in_place(net, x):
    y = net.fc(x)
    y += x
    y *= 2
    return F.relu(y, inplace=True).sub_(1)


def through_a_view(net, x):
    x[:, :2].mul_(2)
    return x


def caught(net, x):
    try:
        return x.cumsum(0)
    except Exception:  # noqa: BLE001
        return x


def assigned(net, x):
    x[0] = 1
    return x


def filled_natively(net, x):
    zeros = torch.zeros(6)
    zeros.numpy()[:] = 1
    return x + zeros


class Operations(Case):
    def test_layers(self):
        activations = [nn.ReLU(), nn.LeakyReLU(0.3), nn.ELU(0.5), nn.GELU(), nn.GELU("tanh")]
        activations += [nn.SiLU(), nn.Softplus(), nn.Hardswish(), nn.Hardsigmoid(), nn.ReLU6()]
        activations += [nn.Tanh(), nn.Sigmoid(), nn.Hardtanh(-0.2, 0.4), nn.PReLU(6), nn.Dropout()]
        activations += [nn.BatchNorm1d(6, eps=0.1), nn.LayerNorm(6, eps=0.1), nn.Identity()]
        activations += [nn.Softmax(1), nn.LogSoftmax(0), nn.Linear(6, 2, bias=False), nn.Flatten()]
        net = Net(lambda net, x: [part(x) for part in net.parts], parts=nn.ModuleList(activations))
        self.agrees(net, rows)

    def test_arithmetic(self):
        def compute(net, x):
            return [
                (1 - x) * 2 / (x.abs() + 1) ** 1.5 + 3 / x.exp() - 2**x,
                torch.add(x, net.w[0], alpha=3).clamp(min=0) + (-x).square().sqrt(),
                torch.max(x, x.mean(0))
                + x.amin(dim=(0, 1), keepdim=True)
                + x.sum(axis=1, keepdims=True),
                x @ net.w.t() + torch.ones(4) + (x @ net.w[1])[:, None],
                F.normalize(x) + F.normalize(x, p=1, dim=0),
                (x @ x.T).softmax(-1) @ x,
                x.argmax(1),
                *x.max(0),
                x.sum(),
                (x * 3).floor().int(),
            ]

        self.agrees(Net(compute, w=nn.Parameter(torch.randn(4, 6))), rows)

    def test_layouts(self):
        def move(net, x, ids):
            a, b = x.chunk(2, dim=1)
            return [
                x.view(x.size(0), 2, 3).permute(0, 2, 1).flatten(1),
                x.reshape(-1, 3, 2).transpose(1, 2)[..., -1],
                torch.cat([b, x[:, 1::2], a, x[:, [5, 0]]], dim=-1),
                torch.stack(x.unbind(1)[:2], 1) + x.split([2, 4], 1)[0],
                x[ids] + net.table(ids) + x[-1] + x[: x.shape[0]].contiguous(),
                x.unsqueeze(0).squeeze(0) * ids.float().view(-1, 1),
            ]

        net = Net(move, table=nn.Embedding(9, 6))
        self.agrees(net, lambda count: (rows(count), torch.randint(9, (count,))))

    def test_in_place_operations(self):
        self.agrees(Net(in_place, fc=nn.Linear(6, 6)), rows)

    def test_a_layer_used_twice_and_a_weight_used_apart_from_its_bias(self):
        class Odd(nn.Linear):
            def forward(self, x):
                return F.linear(x, self.weight) * self.bias

        net = Net(lambda net, x: net.fc(net.fc(net.odd(x))), fc=nn.Linear(6, 6), odd=Odd(6, 6))
        self.agrees(net, rows)

    def test_a_users_hook_is_part_of_the_model(self):
        layer = nn.Linear(6, 6)
        layer.register_forward_hook(lambda layer, inputs, y: y + inputs[0])
        self.agrees(layer, rows)

    def test_a_fixed_input_can_be_reshaped_freely(self):
        net = Net(lambda net, x: x.view(len(x) * 2, 3)[1:])
        described = self.agrees(net, lambda _: rows(4), fixed=["x0"])
        self.assertEqual(described["inputs"]["x0"]["shape"], [4, 6])


class Refusals(Case):
    def test_what_cannot_be_recorded_is_named(self):
        outside = torch.randn(6)
        for words, function in [
            ("cumsum", lambda net, x: x.cumsum(0)),
            ("cumsum", caught),
            ("test_torch.py", lambda net, x: x.sort()[0]),
            ("rounding_mode", lambda net, x: torch.div(x, 2, rounding_mode="floor")),
            ("not an input", lambda net, x: x + outside),
            ("not an input", lambda net, x: torch.from_numpy(outside.numpy())),
            ("depend on the data", lambda net, x: x if x.sum() else -x),
            ("depend on the data", lambda net, x: x * x.max().item()),
            ("depend on the data", lambda net, x: x / len(x)),
            ("number of rows", lambda net, x: x if x.size(0) > 3 else -x),
            ("number of rows", lambda net, x: x / x.shape[0]),
            ("number of rows", lambda net, x: x + torch.zeros(x.size(0), 6)),
            ("changes per frame", lambda net, x: x * (1.0 / x.size(0))),
            ("changes per frame", lambda net, x: sum(x for _ in range(x.size(0)))),
            ("changing length", lambda net, x: x.view(5, -1)),
            ("changing length", lambda net, x: x.view(-1, 3)),
            ("looping over", lambda net, x: sum(row for row in x)),
            ("every run", lambda net, x: x + torch.randn(6)),
            ("dropout", lambda net, x: F.dropout(x)),
            ("in place", through_a_view),
            ("in place", filled_natively),
            ("setitem", assigned),
            ("float64", lambda net, x: x.to(torch.float64)),
            ("floor", lambda net, x: x.long()),
        ]:
            self.refused(words, Net(function), rows(5))
        self.refused("mask", Net(lambda net, x, keep: x[keep]), (rows(2), torch.ones(2).bool()))
        self.refused("running statistics", nn.BatchNorm1d(6, track_running_stats=False), rows(5))
        self.refused('LSTM "0"', nn.Sequential(nn.LSTM(6, 6)), rows(5))

    def test_a_module_that_changes_its_buffer_is_refused_and_unchanged(self):
        net = Net(lambda net, x: net.total.add_(x.sum()))
        net.register_buffer("total", torch.zeros(()))
        self.refused('"total" in place', net, rows(5))
        net.function = lambda net, x: setattr(net, "total", net.total + x.sum()) or x
        self.refused('buffer "total"', net, rows(5))
        self.assertEqual(net.total, 0)

    def test_state_in_python_is_refused(self):
        net = Net(lambda net, x: x * next(net.steps), steps=iter(range(9)))
        self.refused("keeps state", net, rows(5))


class Effects(Case):
    def test_the_module_and_the_example_are_left_as_they_were(self):
        net, x = nn.Sequential(nn.ReLU(True), nn.BatchNorm1d(6), nn.Dropout().eval()), rows(5)

        def state():
            return [(m.training, set(vars(m))) for m in net.modules()], x.tolist()

        before = state()
        export(net, x, self.folder / "net.json")
        self.refused("float64", net, x.double())
        self.assertEqual((state(), net[1].num_batches_tracked), (before, 0))

    def test_a_failed_write_leaves_the_earlier_export(self):
        def files():
            return {file.name: file.read_bytes() for file in self.folder.iterdir()}

        export(nn.Linear(6, 2), rows(5), self.folder / "net.json")
        before = files()
        full = mock.patch("pathlib.Path.write_bytes", side_effect=[0, OSError("disk full")])
        with full, self.assertRaises(OSError):
            export(nn.Linear(6, 3), rows(5), self.folder / "net.json")
        self.assertEqual(files(), before)
