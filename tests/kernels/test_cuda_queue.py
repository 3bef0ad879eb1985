"""Device arrays, their memory, and the order of work across queues."""

import gc
import logging
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from unburn.kernels.cuda import CudaError, CudaKernels, device_view, open_gpu, program
from unburn.kernels.cuda import gpu as gpu_module


def random_index(random, shape):
    def part(size):
        if random.random() < 0.2:
            return int(random.integers(-size, size))
        start, stop = (None if random.random() < 0.3 else int(random.integers(-size - 2, size + 2)) for _ in range(2))
        return slice(start, stop, int(random.choice([1, 1, 2, -1, -3])))

    parts = [part(size) for size in shape]
    choice = random.integers(4)
    return (tuple(parts), (..., parts[-1]), (None, parts[0]), parts[0])[choice]


def test_views_index_as_numpy_does(cuda):
    values = np.arange(5 * 6 * 7, dtype=np.uint16).reshape(5, 6, 7)
    array, random = cuda.zeros(values.shape, values.dtype), np.random.default_rng(0)
    cuda.upload(values, array)
    for _ in range(200):
        index = random_index(random, values.shape[::-1])
        np.testing.assert_array_equal(cuda.download(array.T[index]), values.T[index], strict=True)
    with pytest.raises(IndexError):
        array[5]
    with pytest.raises(TypeError, match="download"):
        np.asarray(array)


def test_a_wrong_shape_is_refused_before_it_reaches_the_gpu(cuda):
    small, large = cuda.zeros((8, 8), np.uint8), cuda.zeros((16, 16), np.uint8)
    with pytest.raises(ValueError, match="shape"):
        cuda.copy(large, small)
    with pytest.raises(ValueError, match="shape"):
        cuda.novelty(large, small, large, cuda.zeros((2, 2), np.float32))


def test_a_mark_orders_two_queues(cuda):
    other, array = cuda.fork(), cuda.zeros((4, 4), np.float32)
    cuda.assign(3, array)
    other.wait(cuda.mark())
    assert (other.download(array) == 3).all()


def test_the_mock_shows_a_missing_wait(machine):
    first = CudaKernels(open_gpu())
    array = first.zeros((4, 4), np.float32)
    assert np.isnan(first.fork().download(array)).all()


def test_memory_is_not_reused_under_another_queues_work(cuda):
    reader, kept = cuda.fork(), cuda.zeros((64, 64), np.float32)
    patch = cuda.zeros((64, 64), np.float32)
    cuda.assign(7, patch)
    reader.wait(cuda.mark())
    reader.copy(patch, kept)
    address = patch.address
    del patch
    successor = cuda.zeros((64, 64), np.float32)
    assert successor.address == address
    assert not cuda.download(successor).any()
    assert (reader.download(kept) == 7).all()


def test_patches_of_ever_new_sizes_reuse_a_few_blocks(machine):
    cuda = CudaKernels(open_gpu())
    for columns in range(500, 1000):
        cuda.zeros((40, columns), np.uint8)
    assert machine.counts["allocations"] <= 6


def test_memory_dropped_in_a_reference_cycle_is_reused(cuda):
    cycle = [cuda.zeros((300, 300), np.uint8)]
    cycle.append(cycle)
    address = cycle[0].address
    del cycle
    gc.collect()
    successor = cuda.zeros((300, 300), np.uint8)
    assert successor.address == address
    assert not cuda.download(successor).any()


def test_spare_memory_is_given_back_before_running_out(machine):
    cuda, machine.memory_limit = CudaKernels(open_gpu()), 1 << 20
    cuda.zeros((700_000,), np.uint8)
    held = cuda.zeros((500_000,), np.uint8)
    with pytest.raises(CudaError, match="out of memory"):
        cuda.zeros((700_000,), np.uint8)
    assert not cuda.download(held).any()


def test_a_replay_repeats_its_work_on_fresh_values(cuda, caplog):
    source, total = cuda.zeros((3, 20), np.float32), cuda.zeros((3, 20), np.float32)

    def work():
        doubled = cuda.zeros(source.shape, np.float32)
        cuda.accumulate(source, doubled, 2, 0)
        cuda.accumulate(doubled, total, 1, 1)

    run, bystanders = cuda.replayable(work), []
    for value in (1, 2, 3, 4):
        cuda.assign(value, source)
        bystanders.append(cuda.zeros(source.shape, np.float32))
        run()
    assert (cuda.download(total) == 20).all()
    assert not any(cuda.download(array).any() for array in bystanders)
    assert not caplog.records


def test_work_that_comes_again_is_one_graph_whatever_its_addresses_and_values(machine):
    cuda = CudaKernels(open_gpu())
    frames, total = [cuda.zeros((20, 40), np.uint8) for _ in range(5)], cuda.zeros((20, 40), np.float32)
    mean, double = cuda.readout((1, 1)), cuda.replayable(lambda: cuda.accumulate(total, total, 1, 1))
    cuda.synchronize()
    expected = 0
    for value, frame in enumerate(frames):
        machine.counts.clear()
        cuda.assign(value, frame)
        cuda.accumulate(frame, total, 1, 1)
        double()
        cuda.resize(total, mean)
        expected = 2 * (expected + value)
        assert cuda.download(mean) == pytest.approx(expected)
        assert [machine.counts[what] for what in ("launches", "replays", "waits")] == (
            [0, 1, 1] if value else [4, 0, 1]
        )


def test_one_wait_serves_every_readout(machine):
    cuda = CudaKernels(open_gpu())
    first, second = cuda.readout((2, 3)), cuda.readout((4,))
    add = cuda.replayable(lambda: cuda.accumulate(first[0, :1], second, 1, 1))
    for value in (1, 2, 3):
        cuda.assign(value, first)
        add()
        assert (cuda.download(second) == value * (value + 1) / 2).all()
        cuda.assign(0, cuda.zeros((4, 4), np.uint8))
        assert (cuda.download(first) == value).all()
    add()
    assert (cuda.download(second) == 9).all()
    assert machine.counts["waits"] == 4


def test_any_run_of_operations_gives_what_the_cpu_gives(agree):
    """Few kinds in few sizes, so that most runs come again, each time on other arrays."""

    def scene(kernels, put):
        random, seen = np.random.default_rng(0), []
        arrays = [put(random.random((6, 9), np.float32)) for _ in range(4)] + [kernels.readout((6, 9))]
        replay = kernels.replayable(lambda: kernels.accumulate(arrays[0], arrays[-1], 0.5, 0.25))
        for _ in range(400):
            source, out = (arrays[index] for index in random.permutation(len(arrays))[:2])
            kind, value = random.integers(7), random.random()
            if kind == 0:
                kernels.copy(source, out)
            elif kind == 1:
                kernels.accumulate(source, out, value, 1 - value)
            elif kind == 2:
                kernels.assign(value, out[1:3])
            elif kind == 3:
                replay()
            elif kind == 4:
                arrays[1] = kernels.zeros((6, 9), np.float32)
            else:
                seen.append(kernels.download(source).copy())
        return [put(np.stack(seen))]

    agree(scene, within=1e-6)


def test_graphs_go_with_their_replay_and_are_bounded(machine):
    cuda = CudaKernels(open_gpu())
    run = cuda.replayable(cuda.restore_step(32, 64).observe)
    for _ in range(3):
        run()
        cuda.flush()
    assert (machine.counts["replays"], machine.counts["graphs"]) == (2, 1)
    run()
    del run
    cuda.flush()
    array = cuda.zeros((1, 2000), np.uint8)
    for width in 2 * [1] + sorted(2 * list(range(17, 2000, 16))):
        cuda.assign(1, array[:, :width]), cuda.assign(2, array[:, :1]), cuda.flush()
        assert width > 1 or machine.counts["graphs"] <= 1
    assert machine.counts["captures"] > 100 > machine.counts["graphs"]


def test_memory_is_reused_on_another_thread_during_a_capture(machine):
    gone, cuda, other = (CudaKernels(open_gpu()) for _ in range(3))
    gone.zeros((300, 300), np.uint8)
    del gone
    run = cuda.replayable(lambda: cuda.call(lambda _, is_captured: is_captured and other.empty((300, 300), np.uint8)))
    for _ in range(2):
        run(), cuda.flush()
    assert machine.counts["replays"] == 1


def test_work_that_cannot_be_captured_still_runs_and_says_so(machine, caplog):
    cuda = CudaKernels(open_gpu())
    one, total = cuda.zeros((1, 1), np.float32), cuda.zeros((1, 1), np.float32)
    cuda.assign(1, one)
    cuda.flush()

    def work():
        cuda.accumulate(one, total, 1, 1)
        cuda.call(lambda stream, is_captured: machine.stream(stream).synchronize())

    run = cuda.replayable(work)
    for count in (1, 2, 3):
        run()
        assert cuda.download(total) == count
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    assert "capturing" in machine.refusals.pop()
    with pytest.raises(RuntimeError, match="cannot wait"):
        cuda.replayable(cuda.synchronize)()


def test_a_queue_works_on_any_thread(cuda):
    results = []

    def work(queue, value):
        array = queue.zeros((9, 9), np.int32)
        queue.assign(value, array)
        results.append(int(queue.download(array).sum()))

    threads = [threading.Thread(target=work, args=(cuda.fork(), value)) for value in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(results) == [81, 162, 243]


def test_a_tensor_with_the_array_interface_is_viewed_after_its_stream(cuda):
    producer = cuda.fork()
    array = producer.zeros((6, 8), np.uint16)
    producer.assign(5, array[:, 2:])
    described = {**array[::2, 1:].__cuda_array_interface__, "stream": producer.handle}
    view = device_view(SimpleNamespace(__cuda_array_interface__=described), cuda)
    assert cuda.download(view).tolist() == [[0] + [5] * 6] * 3


def test_a_dlpack_tensor_is_viewed_without_a_copy(machine):
    cuda, asked = CudaKernels(open_gpu()), []
    values = machine.array(machine.allocate(96), (6, 8), np.uint16)
    values[...] = np.arange(48).reshape(6, 8)

    class Tensor:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, stream):
            asked.append(stream)
            return values[1::2, 3:].__dlpack__()

    view = device_view(Tensor(), cuda)
    np.testing.assert_array_equal(cuda.download(view), values[1::2, 3:], strict=True)
    cuda.assign(0, view)
    cuda.synchronize()
    assert asked == [cuda.handle]
    assert not values[1::2, 3:].any()
    with pytest.raises(TypeError, match="not in CUDA memory"):
        device_view(values)


def test_a_pytorch_tensor_is_viewed_on_hardware(real_gpu):
    torch = pytest.importorskip("torch")
    cuda, tensor = CudaKernels(real_gpu), torch.arange(48, device="cuda", dtype=torch.float32).reshape(6, 8).T
    np.testing.assert_array_equal(cuda.download(device_view(tensor, cuda)), tensor.cpu().numpy())


def test_kernels_are_compiled_once_and_again_when_the_cache_is_damaged(machine, monkeypatch, tmp_path):
    image, compiled = program.binary(89), []
    monkeypatch.setenv("UNBURN_CACHE", str(tmp_path))
    monkeypatch.setattr(program, "compile_for", lambda architecture: compiled.append(architecture) or image)
    for damage in (False, True, False):
        gpu_module._opened.clear()
        open_gpu()
        if damage:
            (entry,) = tmp_path.iterdir()
            entry.write_bytes(entry.read_bytes()[:-100])
    assert compiled == [89, 89]
