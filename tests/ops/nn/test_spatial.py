"""Convolution, pooling and resizing, against direct computations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal

import graphlab as mx


def array(values):
    return mx.nd.array(values, dtype="float64")


def run(net, head, **values):
    """The output and the gradients, from a bound graph."""
    args = {name: array(x) for name, x in values.items()}
    grads = {name: array(np.full(x.shape, np.nan)) for name, x in values.items()}
    executor = net.bind(mx.cpu(), args, grads)
    out = executor.forward(is_train=True)[0].asnumpy()
    executor.backward([array(np.broadcast_to(head, out.shape))])
    return out, {name: grad.asnumpy() for name, grad in grads.items()}


def correlated(x, w, stride, dilate, pad, num_group):
    x = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in pad)])
    reach = [(k - 1) * gap + 1 for k, gap in zip(w.shape[2:], dilate, strict=True)]
    wide = np.zeros((*w.shape[:2], *reach))
    wide[(..., *(slice(None, None, gap) for gap in dilate))] = w
    groups = np.split(x, num_group, axis=1)
    maps = [
        signal.correlate(groups[i * num_group // len(w)], f[None], "valid", "direct")
        for i, f in enumerate(wide)
    ]
    return np.concatenate(maps, axis=1)[(..., *(slice(None, None, step) for step in stride))]


@pytest.mark.parametrize(
    ("space", "kernel", "stride", "dilate", "pad", "groups"),
    [
        ((9,), (3,), (2,), (2,), (3,), 1),
        ((5, 4), (1, 1), (1, 1), (1, 1), (0, 0), 2),
        ((8, 7), (2, 3), (3, 2), (1, 1), (0, 0), 4),
        ((4, 5, 3), (2, 3, 2), (1, 2, 1), (2, 1, 1), (1, 0, 1), 2),
    ],
)
def test_convolution_and_its_adjoints(
    backend, rng, monkeypatch, space, kernel, stride, dilate, pad, groups
):
    steps = {"stride": stride, "dilate": dilate, "pad": pad, "num_group": groups}
    x, w = rng.normal(size=(5, 4, *space)), rng.normal(size=(8, 4 // groups, *kernel))
    expected = correlated(x, w, **steps)
    # The batch then passes in chunks of 2, 2 and 1.
    two_images = 2 * 4 * np.prod(kernel) * expected[0, 0].nbytes
    monkeypatch.setattr("graphlab.blas.Library.chunk_bytes", int(two_images))
    steps |= {"kernel": kernel, "no_bias": True}
    net = mx.sym.Convolution(mx.sym.var("x"), mx.sym.var("w"), num_filter=8, **steps)
    head = rng.normal(size=expected.shape)
    out, grads = run(net, head, x=x, w=w)
    assert_allclose(out, expected, atol=1e-12)
    del steps["kernel"], steps["no_bias"]
    dx, dw = rng.normal(size=x.shape), rng.normal(size=w.shape)
    assert_allclose(np.vdot(grads["x"], dx), np.vdot(head, correlated(dx, w, **steps)))
    assert_allclose(np.vdot(grads["w"], dw), np.vdot(head, correlated(x, dw, **steps)))
    adj = (
        np.add(space, np.multiply(2, pad)) - np.multiply(np.subtract(kernel, 1), dilate) - 1
    ) % stride
    back = mx.nd.Deconvolution(array(head), array(w), kernel=kernel, adj=adj, num_filter=4, **steps)
    assert_allclose(back.asnumpy(), grads["x"], atol=1e-12)


def test_sizes_are_formulas_and_weights_are_inferred():
    N, H = mx.Dim("N"), mx.Dim("H")
    net = mx.sym.Convolution(mx.sym.var("x"), kernel=(3, 3), stride=(2, 1), num_filter=6, name="c")
    net = mx.sym.Pooling(net, kernel=(2, 2), stride=(2, 2))
    arguments, (out,), _ = net.infer_shape(x=(N, 4, H, 10))
    assert arguments[1:] == [(6, 4, 3, 3), (6,)]
    assert out == (N, 6, (H - 1) // 4, 4)


def test_flops_count_each_product_of_a_group():
    net = mx.sym.Convolution(
        mx.sym.var("x"), kernel=(3, 3), num_filter=6, num_group=2, no_bias=True
    )
    assert net.cost(x=(5, 4, 8, 8)).flops == 2 * (5 * 6 * 6 * 6) * (2 * 3 * 3)


def test_channels_may_come_last(rng):
    x, w = rng.normal(size=(2, 3, 5, 4)), rng.normal(size=(2, 3, 2, 3))

    def layers(order, layout):
        operands = array(x.transpose(order)), array(w.transpose(order)), array([1, 2])
        y = mx.nd.Convolution(*operands, kernel=(2, 3), num_filter=2, layout=layout)
        return mx.nd.Pooling(y, kernel=(3, 1), layout=layout).asnumpy()

    last = (0, 2, 3, 1)
    assert_allclose(layers(last, "NHWC"), layers(range(4), "NCHW").transpose(last))


@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        ({"pool_type": "max", "pad": 1}, [-1, -2, -4]),
        ({"pool_type": "max", "pooling_convention": "same"}, [-1, -3, -5]),
        ({"pool_type": "sum", "pooling_convention": "full"}, [-6, -12, -11]),
        ({"pool_type": "avg", "pad": 1, "pooling_convention": "full"}, [-1, -3, -5, -3]),
        ({"pool_type": "avg", "pad": 1, "count_include_pad": False}, [-1.5, -3, -5]),
        ({"pool_type": "lp", "p_value": 2}, np.sqrt([14, 50])),
        ({"pool_type": "lp", "p_value": 3}, np.cbrt([-36, -216])),
        ({"pool_type": "avg", "global_pool": True}, [-3.5]),
    ],
)
def test_pooling_conventions(attrs, expected):
    x = array([[[-1, -2, -3, -4, -5, -6]]])
    assert_allclose(mx.nd.Pooling(x, kernel=3, stride=2, **attrs).asnumpy()[0, 0], expected)


def test_the_first_of_tied_maxima_gets_the_gradient(backend):
    net = mx.sym.Pooling(mx.sym.var("x"), kernel=(2, 2))
    _, grads = run(net, 1, x=np.array([[[[0, 1, 1], [1, 1, 1]]]]))
    assert_array_equal(grads["x"][0, 0], [[0, 2, 0], [0, 0, 0]])


def test_lp_pooling_of_zeros_has_the_gradient_zero():
    net = mx.sym.Pooling(mx.sym.var("x"), kernel=2, stride=2, pool_type="lp", p_value=2)
    out, grads = run(net, 1, x=np.array([[[0, 0, 3, 4]]]))
    assert_allclose(out, [[[0, 5]]])
    assert_allclose(grads["x"], [[[0, 0, 0.6, 0.8]]])


def test_local_response(rng):
    x = rng.normal(size=(2, 5, 2, 3))
    means = ndimage.uniform_filter1d(x * x, 3, axis=1, mode="constant")
    assert_allclose(mx.nd.LRN(array(x), nsize=3, alpha=2).asnumpy(), x / (2 + 2 * means) ** 0.75)


@pytest.mark.parametrize("align_corners", [True, False])
def test_bilinear_resize(rng, align_corners):
    x = rng.normal(size=(1, 2, 4, 10))
    attrs = {"scale_height": 2.5, "scale_width": 0.7, "align_corners": align_corners}
    expected = ndimage.zoom(
        x, (1, 1, 2.5, 0.7), order=1, mode="nearest", grid_mode=not align_corners
    )
    assert_allclose(mx.nd.contrib.BilinearResize2D(array(x), **attrs).asnumpy(), expected)


def test_adaptive_windows_overlap_and_keep_nan_to_themselves():
    x = array([[[[1, 2, 3, 4, np.nan]]]])
    out = mx.nd.contrib.AdaptiveAvgPooling2D(x, output_size=(1, 3))
    assert_allclose(out.asnumpy().ravel(), [1.5, 3, np.nan])


def test_bilinear_upsampling_makes_its_weight():
    net = mx.sym.UpSampling(
        mx.sym.var("x"), scale=3, sample_type="bilinear", num_filter=2, name="u"
    )
    assert net.infer_shape(x=(1, 2, 4, 5))[:2] == ([(1, 2, 4, 5), (2, 1, 5, 5)], [(1, 2, 12, 15)])
    assert net.attr_dict()["u_weight"]["__init__"] == '["bilinear", {}]'


def test_crop(rng):
    x = rng.normal(size=(1, 2, 6, 7))
    like = mx.nd.Crop(array(x), array(x[:, :1, :2, :3]), offset=(1, 4))
    assert_array_equal(like.asnumpy(), x[..., 1:3, 4:7])
    centered = mx.nd.Crop(array(x), h_w=(3, 3), center_crop=True)
    assert_array_equal(centered.asnumpy(), x[..., 1:4, 2:5])


@pytest.mark.parametrize(
    ("op", "attrs", "message"),
    [
        ("Convolution", {"kernel": (5, 1), "num_filter": 2}, "must not exceed the padded data"),
        ("Convolution", {"kernel": (2,), "num_filter": 2}, "rank"),
        ("Convolution", {"kernel": (1, 1), "num_filter": 2, "num_group": 2}, "channels of data"),
        ("Convolution", {"kernel": (1, 1), "num_filter": 2, "stride": (0, 1)}, "stride must"),
        ("Deconvolution", {"kernel": (1, 1), "num_filter": 2, "pad": (3, 3)}, "negative"),
        ("Pooling", {"kernel": (2, 2), "pad": (-1, 0)}, "pad must"),
        ("Pooling", {"kernel": (2, 2), "pool_type": "lp"}, "p_value"),
        ("Pooling", {}, "kernel must"),
        ("Pad", {"mode": "reflect", "pad_width": (0, 0, 0, 0, 4, 0, 0, 0)}, "axis 2"),
        ("Crop", {"h_w": (3, 3), "offset": (2, 0)}, "end of the crop"),
        ("LRN", {"nsize": 2}, "odd"),
    ],
)
def test_bad_parameters_are_named(op, attrs, message):
    with pytest.raises(mx.MXNetError, match=message):
        getattr(mx.sym, op)(mx.sym.var("x"), **attrs).infer_shape(x=(1, 3, 4, 4))
