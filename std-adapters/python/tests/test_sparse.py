"""MinkowskiEngine and spconv."""

import collections
import collections.abc

import spconv.pytorch as sp
import torch
from case import Case, Net
from torch import nn

# MinkowskiEngine 0.5.4 imports a name that Python 3.10 removed.
collections.Sequence = collections.abc.Sequence
import MinkowskiEngine as ME

SHAPE = [13, 12, 16]


def points(size):
    """Features and coordinates in two batches, with repeats."""
    columns = [torch.randint(length, (12 * size,)) for length in [2, *SHAPE]]
    return torch.randn(12 * size, 4), torch.stack(columns, 1).int()


def me_frame(size):
    features, coords = points(size)
    coords[:, 1:] -= 5
    return ME.SparseTensor(features, coords)


def sp_frame(size):
    features, coords = points(size)
    coords = coords.unique(dim=0)
    coords = coords[torch.randperm(len(coords))]
    return sp.SparseConvTensor(features[: len(coords)], coords, SHAPE, 2)


def me_unit(kind, inputs, outputs, size, stride=1):
    conv = kind(inputs, outputs, size, stride, dimension=3)
    return nn.Sequential(conv, ME.MinkowskiBatchNorm(outputs), ME.MinkowskiReLU(inplace=True))


class MinkUNet(nn.Module):
    """A stem, strided levels and the engine's own residual blocks, as in MinkUNet14."""

    def __init__(self, width=6, levels=4):
        super().__init__()
        from MinkowskiEngine.modules.resnet_block import BasicBlock

        def each(make):
            return nn.ModuleList(make() for _ in range(levels))

        def merge():
            narrow = me_unit(ME.MinkowskiConvolution, 2 * width, width, 1)[:2]
            return BasicBlock(2 * width, width, downsample=narrow, dimension=3)

        self.stem = me_unit(ME.MinkowskiConvolution, 4, width, 5)
        self.down = each(lambda: me_unit(ME.MinkowskiConvolution, width, width, 2, 2))
        self.encode = each(lambda: BasicBlock(width, width, dimension=3))
        self.up = each(lambda: me_unit(ME.MinkowskiConvolutionTranspose, width, width, 2, 2))
        self.decode = each(merge)
        self.final = ME.MinkowskiConvolution(width, 3, 1, bias=True, dimension=3)

    def forward(self, x):
        x, skips = self.stem(x), []
        for down, block in zip(self.down, self.encode, strict=True):
            skips.append(x)
            x = block(down(x))
        for up, block in zip(self.up, self.decode, strict=True):
            x = block(ME.cat(up(x), skips.pop()))
        return self.final(x)


def sp_unit(conv):
    return sp.SparseSequential(conv, nn.BatchNorm1d(conv.out_channels, eps=1e-2), nn.ReLU())


class SpconvUNet(nn.Module):
    def __init__(self, width=6):
        super().__init__()
        self.stem = sp_unit(sp.SubMConv3d(4, width, 3, bias=False, indice_key="fine"))
        self.down = sp_unit(sp.SparseConv3d(width, 8, 3, 2, 1, bias=False, indice_key="down"))
        self.middle = sp_unit(sp.SubMConv3d(8, 8, 3, bias=False, indice_key="coarse"))
        self.up = sp_unit(sp.SparseInverseConv3d(8, width, 3, "down", bias=False))
        self.merge = sp_unit(sp.SubMConv3d(2 * width, width, 3, bias=False, indice_key="fine"))
        self.head = sp.SubMConv3d(width, 3, 1)

    def forward(self, x):
        fine = self.stem(x)
        coarse = self.down(fine)
        coarse = coarse + self.middle(coarse)
        x = self.up(coarse)
        x = x.replace_feature(torch.cat([x.features, fine.features], dim=1))
        return self.head(self.merge(x)), coarse


class Minkowski(Case):
    def test_unet(self):
        self.agrees(MinkUNet(), me_frame, "minkunet")

    def test_layers(self):
        def compute(net, x):
            coarse, peak = net.pool(x), net.peak(x)
            return [
                *(layer(x) for layer in net.layers),
                net.onto(x, coarse),
                net.unpool(coarse),
                net.grow(coarse) - x,
                net.scale(x, peak),
                net.head(peak).F.softmax(1),
            ]

        layers = [
            ME.MinkowskiConvolution(4, 2, [3, 1, 2], [1, 3, 1], 2, bias=True, dimension=3),
            ME.MinkowskiChannelwiseConvolution(4, 3, bias=True, dimension=3),
            ME.MinkowskiAvgPooling(3, dimension=3),
            ME.MinkowskiInstanceNorm(4),
            ME.MinkowskiLeakyReLU(0.3),
        ]
        net = Net(
            compute,
            layers=nn.ModuleList(layers),
            pool=ME.MinkowskiMaxPooling(2, 2, dimension=3),
            onto=ME.MinkowskiConvolution(4, 2, 3, 2, dimension=3),
            unpool=ME.MinkowskiPoolingTranspose(2, 2, dimension=3),
            grow=ME.MinkowskiGenerativeConvolutionTranspose(4, 4, 2, 2, dimension=3),
            peak=ME.MinkowskiGlobalMaxPooling(),
            scale=ME.MinkowskiBroadcastMultiplication(),
            head=ME.MinkowskiLinear(4, 3),
        )
        # The engine's second union in one manager is wrong, so there is no plain run to compare.
        self.agrees(net, me_frame, plain=False)

    def test_from_points_and_back(self):
        def label(net, features, coords):
            mean = ME.SparseTensorQuantizationMode.UNWEIGHTED_AVERAGE
            x = ME.SparseTensor(features, coords, quantization_mode=mean)
            return net.conv(x).F[x.inverse_mapping] + features

        self.agrees(Net(label, conv=ME.MinkowskiConvolution(4, 4, 3, dimension=3)), points)

    def test_refusals(self):
        cross = ME.KernelGenerator(3, region_type=ME.RegionType.HYPER_CROSS, dimension=3)
        pool = ME.MinkowskiMaxPooling(2, 2, dimension=3)
        for words, layer in [
            ("HYPER_CROSS", ME.MinkowskiConvolution(4, 2, kernel_generator=cross, dimension=3)),
            ("by position", Net(lambda net, x: net.pool(x).F[0], pool=pool)),
            ("order of rows", Net(lambda net, x: net.pool(x).F.argmax(0), pool=pool)),
            ("TensorField", Net(lambda net, x: ME.TensorField(x.F, x.C))),
        ]:
            self.refused(words, layer, me_frame(9))


class Spconv(Case):
    def test_unet(self):
        self.agrees(SpconvUNet(), sp_frame, "spconv_unet")

    def test_layers(self):
        def compute(net, features, coords):
            x = sp.SparseConvTensor(features.relu(), coords, SHAPE, 2)
            return [layer(x).features for layer in net.layers]

        layers = [
            sp.SubMConv3d(4, 2, [3, 1, 5], dilation=2),
            sp.SparseConv3d(4, 2, 2, 2),
            sp.SparseConv3d(4, 2, 1),
            sp.SparseConvTranspose3d(4, 2, 3, 2, 1),
            sp.SparseMaxPool3d(3, 2, 1),
        ]

        def frame(size):
            x = sp_frame(size)
            return x.features, x.indices

        # The CPU build cannot add a bias in evaluation mode, so there is no plain run to compare.
        self.agrees(Net(compute, layers=nn.ModuleList(layers)), frame, plain=False)

    def test_refusals(self):
        for words, layer in [
            ("dense()", sp.ToDense()),
            ("SparseAvgPool3d", sp.SparseAvgPool3d(2)),
            (
                "different voxels",
                Net(
                    lambda net, x: net.a(x) + net.b(x),
                    a=sp.SparseMaxPool3d(2),
                    b=sp.SparseMaxPool3d(2),
                ),
            ),
        ]:
            self.refused(words, layer, sp_frame(9))
