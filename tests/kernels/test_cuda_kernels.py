"""The CUDA form of each pixel operation gives what the CPU form gives."""

import numpy as np
import pytest

from unburn.kernels.cuda import CudaKernels, open_gpu, program
from unburn.kernels.interface import CELL, MATCH_SUMS, MESH_STEP, Kernels
from unburn.kernels.picture import Box, Picture

FORMATS = ["yuv420", "nv12", "p010", "yuv422p10", "yuv444"]


def noise(seed, shape, dtype=np.uint8, peak=255):
    values = np.random.default_rng(seed).random(shape)
    return (values if dtype == np.float32 else values * (peak + 1)).astype(dtype)


def mask(seed, shape, share=0.5):
    return (noise(seed, shape, np.float32) < share).astype(np.uint8)


def picture_in(put, name, rows=37, columns=51, turns=0):
    bits, shift = (10, 6 * (name == "p010")) if "10" in name else (8, 0)
    dtype = np.uint8 if bits == 8 else np.uint16
    chroma = {"yuv444": (rows, columns), "yuv422p10": (rows, -(-columns // 2))}.get(
        name, (-(-rows // 2), -(-columns // 2))
    )
    y, uv = (noise(1, shape, dtype, (1 << bits) - 1) << shift for shape in ((rows, columns + 5), (*chroma, 2)))
    if name in ("nv12", "p010"):
        shared = put(uv)
        u, v = shared[..., 0], shared[..., 1]
    else:
        u, v = put(uv[..., 0]), put(uv[..., 1])
    return Picture(put(y)[:, :columns], u, v, bits, shift).turned(turns)


def test_every_operation_has_a_cuda_form():
    operations = {name for name in vars(Kernels) if not name.startswith("_")}
    assert operations <= set(dir(CudaKernels))


@pytest.mark.parametrize("architecture", [75, 87, 90, 999])
def test_the_kernels_compile(architecture):
    pytest.importorskip("cuda.bindings.nvrtc")
    image = program.compile_for(architecture)
    assert image.startswith(b"\x7fELF") == (architecture != 999), "a GPU newer than NVRTC gets PTX"
    assert all(name.encode() in image for name in program.signatures())


def test_copy_and_assign_take_any_view(agree):
    def scene(kernels, put):
        source, out = put(noise(0, (2, 3, 19, 23), np.float32)), put(noise(1, (2, 3, 23, 19), np.float32))
        kernels.copy(put(noise(4, source.shape, np.float32))[:, ::-1, :, ::-1], source)
        kernels.copy(source[1, 2].T[::-1], out[0, 1])
        kernels.assign(0.25, out[:, 0, 3:20:2, -4:])
        kernels.copy(put(noise(2, (19,))), out[1, 1])
        kernels.copy(out[1, 2, :-3], out[1, 2, 3:])
        whole = put(np.arange(2**30, 2**30 + 12, dtype=np.int32).reshape(3, 4))
        kernels.copy(whole[::-1], whole)
        kernels.upload(noise(3, (5, 7), np.float32)[::-1], out[0, 2, 1:6, 2:16:2])
        return source, out, whole, out[0].T[::-2]

    agree(scene)


@pytest.mark.parametrize(("start", "count"), [(0, 1), (0, 4096), (16, 9000), (3, 4097)])
def test_contiguous_copies_within_a_graph(agree, start, count):
    def scene(kernels, put):
        source, out = put(noise(0, (9100,))), put(noise(1, (9100,)))
        kernels.assign(7, source[:2])
        kernels.copy(source[:count], out[start : start + count])
        return [out]

    agree(scene)


def test_undefined_behaviour_fails_a_launch(machine, sanitised_kernels):
    machine.kernels, cuda = sanitised_kernels, CudaKernels(open_gpu())
    cuda.assign(1e30, cuda.zeros((1,), np.int32))
    with pytest.raises(cuda.gpu.driver.Error):
        cuda.synchronize()
    assert machine.refusals.pop() == "assign: undefined behaviour"


@pytest.mark.parametrize("size", [(37, 51), (18, 25), (74, 102), (9, 13), (12, 51), (50, 11), (1, 1), (3, 2), (33, 17)])
@pytest.mark.parametrize(("name", "turns"), [("nv12", 0), ("p010", 1)])
def test_resize(agree, size, name, turns):
    def scene(dtype, scale):
        def run(kernels, put):
            picture = picture_in(put, name, turns=turns)
            outs = kernels.zeros((2, size[0], size[1] + 3), dtype)
            kernels.resize(picture.y, outs[0, :, 1:-2], scale * picture.gain)
            kernels.resize(picture.v, outs[1, :, 1:-2], scale * picture.gain)
            return [outs]

        return run

    agree(scene(np.float32, 1), within=1e-4)
    agree(scene(np.uint8, 255), within=1)


@pytest.mark.parametrize(("form", "peak", "step"), [("nv12", 255, 1), ("p010", 1023 << 6, 64), ("yuv422p10", 1023, 1)])
def test_overlay(agree, form, peak, step):
    def scene(kernels, put):
        plane = picture_in(put, form, turns=1).u
        clearness = noise(0, plane.shape, plane.dtype, np.iinfo(plane.dtype).max)
        kernels.overlay(plane, put(clearness), put(noise(1, plane.shape, plane.dtype, peak // 2)), peak, step)
        return [plane]

    (mixed,) = agree(scene, within=step, on_average=0.01 * step)
    assert mixed.max() == peak
    assert not (mixed % step).any()


@pytest.mark.parametrize(("name", "feather", "turns"), [("yuv420", 0, 0), ("nv12", 4, 1), ("p010", 2, 0)])
def test_warp(agree, name, feather, turns):
    def scene(kernels, put):
        source, out = picture_in(put, name, turns=turns), picture_in(put, name, turns=turns)
        for plane, target in ((source.y, out.y[3:, :-2]), (source.u, out.v)):
            nodes = (np.indices([-(-side // MESH_STEP) + 2 for side in target.shape])[::-1] - 0.5) * MESH_STEP
            mesh = put((1.125 * nodes - 3.25 + nodes[::-1] / 16).astype(np.float32))
            kernels.warp(plane, mesh, target, feather, source.peak, 1 << source.shift)
        return out.planes

    # OpenCV 4 rounds a position to a 32nd of a pixel.
    step = 256 if name == "p010" else 1
    agree(scene, within=8 * step, on_average=step)


def test_accumulate_threshold_and_unshade(agree):
    def scene(kernels, put):
        total, marked = put(noise(0, (21, 35), np.float32)), put(mask(1, (21, 35), 0.1))
        kernels.accumulate(put(noise(2, (35, 21))).T, total, 1 / 512, 0.75)
        kernels.threshold(total[:, 2:], 0.6, marked[:, :-2])
        shallow, deep = picture_in(put, "nv12"), picture_in(put, "p010")
        kernels.unshade(shallow.u[2:, 3:], 1.75, -60.125, 255, 1)
        kernels.unshade(deep.y[1:-1], 2.5, -9001.0, 1023 << 6, 64)
        return total, marked, *shallow.planes, deep.y

    agree(scene)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("box", "turns"), [(Box(4, 6, 36, 22), 0), (Box(0, 0, 64, 64), 0), (Box(20, 10, 52, 58), 3)])
def test_pack_and_composite(agree, name, box, turns):
    cells = box.height // 2, box.width // 2

    def packing(kernels, put):
        out = kernels.zeros((7, *cells), np.float32)
        kernels.pack(picture_in(put, name, turns=turns), box, out[:6])
        return [out]

    def compositing(kernels, put):
        picture = picture_in(put, name, turns=turns)
        kernels.composite(put(noise(4, (7, *cells), np.float32) * 1.2 - 0.1), put(mask(5, cells)), picture, box)
        return picture.planes

    agree(packing, within=1e-6)
    agree(compositing)


@pytest.mark.parametrize("order", [1, -1], ids=["RGB", "BGR"])
def test_colour_conversion(agree, order):
    def scene(kernels, put):
        rgb, picture = put(noise(0, (19, 37, 3)))[..., ::order], Picture(*kernels.zeros((3, 19, 37), np.uint8))
        kernels.from_rgb(rgb, picture)
        after = picture.copied(kernels)
        for seed, plane in enumerate(after.planes):
            kernels.upload(noise(seed, (5, 9)), plane[3:8, 20:29])
        kernels.to_rgb(after, picture, rgb)
        return rgb, *picture.planes

    agree(scene, within=1, on_average=0.15)  # OpenCV rounds its coefficients.


def test_novelty_and_difference(agree):
    rows, columns = 3 * CELL, 5 * CELL

    def scene(kernels, put):
        now = noise(0, (rows, columns), peak=200)
        outs = kernels.zeros((2, 3, 5), np.float32)
        kernels.novelty(put(now), put(now + noise(1, now.shape, peak=20)), put(noise(2, now.shape)), outs[0])
        first, second = (put(noise(seed, (6, rows, columns), np.float32)) for seed in (3, 4))
        kernels.difference(first, second, put(mask(5, now.shape)), outs[1])
        return [outs]

    assert agree(scene)[0].all()


@pytest.mark.parametrize("radius", [0, 1, 2, 5])
@pytest.mark.parametrize("shape", [(37, 51), (34, 40)])
def test_widen(agree, radius, shape):
    def scene(kernels, put):
        out = put(mask(0, (21, 28), 0.05))
        kernels.widen(put(mask(1, shape, 0.01)), radius, out[1 : 1 + -(-shape[0] // 2), 1 : 1 + -(-shape[1] // 2)])
        return [out]

    agree(scene)


@pytest.mark.parametrize("name", FORMATS)
def test_match(agree, name):
    def scene(kernels, put):
        picture, strokes = picture_in(put, name), put(mask(0, (37, 51), 0.8))
        sums = put(noise(2, (5, MATCH_SUMS), np.float32))
        kernels.match(picture.y, picture.y[::-1], strokes, picture.gain, (0.31, 0.83), 12, sums)
        return [sums]

    assert agree(scene, within=1e-4)[0].all()
