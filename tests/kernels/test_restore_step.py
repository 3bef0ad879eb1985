"""The restorer's step: what it does on every device, and that its CUDA form gives what its CPU form gives."""

import cv2
import numpy as np
import pytest

from unburn.kernels.constants import HIDDEN, KNOWN_PRECISION, SHOWN_PRECISION, TINTED
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.cuda import CudaKernels, open_gpu
from unburn.kernels.interface import BLOCK, Memory

SIZE = 96, 160
HOLE = np.s_[41:57, 33:125]
HALF_HOLE = np.s_[:, 20:29, 16:63]
MARGIN = 40
WINDOWS = pytest.mark.parametrize(
    ("size", "hole"),
    [((64, 160), np.s_[21:40, 13:126]), ((160, 32), np.s_[101:, :21]), ((32, 32), np.s_[:0]), ((32, 64), np.s_[:])],
    ids=["wide", "hole in a corner", "smallest", "all hole"],
)


@pytest.fixture(params=["cpu", "mock", "hardware"])
def kernels(request):
    if request.param == "cpu":
        return CpuKernels()
    request.getfixturevalue("machine" if request.param == "mock" else "real_gpu")
    return CudaKernels(open_gpu())


def noise(seed, shape):
    return np.random.default_rng(seed).random(shape, np.float32)


def ground(size=SIZE, across=0.0, down=0.0, seed=0):
    """Full-size Y, U and V of a texture in 8-bit levels, seen through a window that has moved by so many pixels."""
    rows, columns = size
    planes = []
    for values in noise(seed, (3, rows + 2 * MARGIN, columns + 2 * MARGIN)) - 0.5:
        texture = 128 + sum(cv2.GaussianBlur(values, (0, 0), sigma) * sigma * 140 for sigma in (1.5, 5))
        place = np.float32([[1, 0, MARGIN + across], [0, 1, MARGIN + down]])
        planes.append(cv2.warpAffine(texture, place, (columns, rows), flags=cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP))
    return np.stack(planes)


def packed(picture):
    phases = np.stack([picture[:, row::2, column::2] for row in range(2) for column in range(2)])
    return np.concatenate((phases[:, 0], phases[:, 1:].mean(0))) / np.float32(255)


def unpacked_luma(planes):
    _, rows, columns = planes.shape
    return planes[:4].reshape(2, 2, rows, columns).transpose(2, 0, 3, 1).reshape(2 * rows, 2 * columns) * 255


class Window:
    """A step, driven from the host."""

    def __init__(self, kernels, size=SIZE):
        self.kernels, self.size, self.step = kernels, size, kernels.restore_step(*size)
        self.guess = self.empty().travel

    def empty(self):
        return Memory.empty(self.kernels, *self.size)

    def fetch(self, *arrays):
        return [self.kernels.download(array).copy() for array in arrays]

    def show(self, picture, hole=np.s_[:0], ink=235.0):
        burned, matte = picture.copy(), 0.8 * TINTED * noise(1, (2, *self.size))
        for plane in burned:
            plane[hole] = np.broadcast_to(ink, self.size)[hole]
        for plane in matte:
            plane[hole] += 0.8
        self.kernels.upload(packed(burned), self.step.now)
        self.kernels.upload(matte, self.step.matte)
        self.step.observe()

    def remember(self, recalled=None):
        out = self.empty()
        self.step.remember(recalled or self.empty(), out)
        return out

    def recall(self, memory):
        out = self.empty()
        self.step.measure(memory, self.guess)
        self.step.move(memory, self.guess, out)
        return out

    def restore(self, recalled):
        """With a network that has no opinion, except that none of the burned picture comes through."""
        self.kernels.assign(-10, self.step.answer[0, 4:8])
        self.step.prepare([recalled, self.empty(), self.empty(), self.empty()])
        self.step.blend()
        return self.fetch(self.step.result)[0]

    def steady(self, result, before=None):
        """What is shown, as a memory."""
        out = self.empty()
        self.kernels.upload(packed(result), self.step.result)
        self.step.steady(self.recall(before) if before else self.empty(), out)
        return out

    def recall_of(self, before, now, hole=HOLE):
        self.show(before)
        memory = self.remember()
        self.show(now, hole)
        return self.recall(memory)

    def worn_memory(self, picture, seed):
        """Of uneven precision, with a part that holds nothing."""
        memory, precision = self.empty(), KNOWN_PRECISION * noise(seed, self.size) ** 2
        precision[:11, :15] = 0
        self.kernels.upload(np.stack((picture[0], precision)), memory.luma)
        self.kernels.upload(packed(picture)[4:] * 255, memory.chroma)
        self.kernels.upload(noise(seed, memory.travel.shape) * 8 - 4, memory.travel)
        return memory


@pytest.mark.parametrize(("across", "down"), [(0, 0), (3, -2), (-1.5, 0.75), (-19, 9)])
def test_a_shifted_texture_is_recalled_under_the_hole(kernels, across, down):
    window, truth = Window(kernels), ground(across=across, down=down)
    recalled = window.recall_of(ground(), truth)
    luma, chroma, travel, flow = window.fetch(*recalled, window.guess)
    assert np.abs(flow[:, 5:7, 4:16].T - (across, down)).max() < 0.25
    assert np.array_equal(travel, flow)
    assert np.abs(luma[0] - truth[0])[HOLE].mean() < 1
    assert np.abs(chroma - packed(truth)[4:] * 255)[HALF_HOLE].mean() < 3, "chroma is moved bilinearly"
    assert np.abs(unpacked_luma(window.restore(recalled)) - truth[0])[HOLE].mean() < 1


def test_a_faint_shade_hides_the_colour_but_not_the_light(kernels):
    window, truth = Window(kernels), ground()
    window.show(truth)
    memory, tinted = window.remember(), truth.copy()
    tinted[1:, 40:58, 32:126] = 128
    matte = np.zeros((2, *SIZE), np.float32)
    matte[:, 40:58, 32:126] = (TINTED + HIDDEN) / 2
    kernels.upload(packed(tinted), window.step.now)
    kernels.upload(matte, window.step.matte)
    window.step.observe()
    luma, chroma, _ = window.fetch(*window.remember(window.recall(memory)))
    assert np.abs(luma[0] - truth[0]).max() < 0.01
    assert np.abs(chroma - packed(truth)[4:] * 255)[HALF_HOLE].mean() < 2


def test_the_smooth_guess_takes_its_colour_from_nearby(kernels):
    window, truth = Window(kernels), np.full((3, *SIZE), 128, np.float32)
    truth[0, :, :64], truth[0, :, 64:] = 30, 220
    window.show(truth, np.s_[34:62, 10:150])
    error = np.abs(unpacked_luma(window.restore(window.empty())) - truth[0])
    assert error[34:62, 10:40].max() < 12


def test_a_guess_finds_motion_beyond_the_search(kernels):
    window, truth = Window(kernels), ground(across=38)
    kernels.assign(37, window.guess[0])
    (luma,) = window.fetch(window.recall_of(ground(), truth).luma)
    assert np.abs(luma[0] - truth[0])[HOLE][:, :78].mean() < 1


def test_what_comes_from_outside_the_window_is_not_known(kernels):
    window = Window(kernels)
    (precision,) = window.fetch(window.recall_of(ground(), ground(across=5, down=-4)).luma[1])
    assert not precision[:3].any()
    assert not precision[:, -4:].any()
    assert precision[5:, :-6].all()


def test_travel_adds_up(kernels):
    window = Window(kernels)
    memory = window.remember(window.recall_of(ground(), ground(across=2, down=1)))
    window.show(ground(across=5, down=-1), HOLE)
    (travel,) = window.fetch(window.recall(memory).travel)
    assert np.abs(travel[:, 3:9, 3:17].T - (5, -1)).max() < 0.3


def test_a_still_picture_does_not_wear(kernels):
    window, truth = Window(kernels), ground()
    memory = window.recall_of(truth, truth)
    for _ in range(5):
        memory = window.recall(window.remember(memory))
    luma, flow = window.fetch(memory.luma, window.guess)
    assert not flow[:, 5:8, 4:16].any()
    assert np.abs(luma[0] - truth[0])[HOLE].max() < 0.1


def test_a_change_of_light_is_followed(kernels):
    window, truth = Window(kernels), ground(across=2) + np.float32([6, -5, 4])[:, None, None]
    luma, chroma, _ = window.fetch(*window.recall_of(ground(), truth))
    assert np.abs(luma[0] - truth[0])[HOLE].mean() < 1.5
    assert np.abs(chroma - packed(truth)[4:] * 255)[HALF_HOLE].mean() < 1.5


def test_a_memory_of_another_picture_loses_its_precision(kernels):
    window = Window(kernels)
    same, other = window.fetch(*(window.recall_of(ground(seed=seed), ground()).luma[1] for seed in (0, 1)))
    assert other[HOLE].max() < 0.05 * KNOWN_PRECISION
    assert same[HOLE].min() > 0.8 * KNOWN_PRECISION


def test_no_hidden_pixel_reaches_a_memory(kernels):
    def memories(ink):
        window = Window(kernels)
        window.show(ground(), HOLE, ink)
        first = window.remember()
        window.show(ground(across=3, down=2), HOLE, ink)
        recalled = window.recall(first)
        return window.fetch(*first, *recalled, *window.remember(recalled), window.guess)

    for dark, speckled in zip(memories(0.0), memories(255 * noise(2, SIZE)), strict=True):
        np.testing.assert_array_equal(dark, speckled)


@pytest.mark.parametrize("remembered", [True, False])
def test_flat_ground_stays_flat(kernels, remembered):
    window, flat = Window(kernels), np.float32([60, 110, 150])[:, None, None] * np.ones(SIZE, np.float32)
    recalled = window.recall_of(flat, flat)
    result = window.restore(recalled if remembered else window.empty())
    assert np.abs(result - packed(flat)).max() < 0.05 / 255


def test_a_fill_is_steadied_by_the_one_before_unless_the_picture_is_another(kernels):
    def error(seed):
        window, pictures, shown = Window(kernels), (ground(seed=seed), ground(across=3)), None
        for picture, sign in zip(pictures, (-1, 1), strict=True):
            window.show(picture, HOLE)
            fill = picture.copy()
            fill[(..., *HOLE)] += 8 * sign
            shown = window.steady(fill, shown)
        result, luma = window.fetch(window.step.result, shown.luma)
        np.testing.assert_allclose(unpacked_luma(result), luma[0], atol=1e-3)
        errors = luma[0] - pictures[1][0]
        assert np.abs(errors[: HOLE[0].start]).max() < 1e-3, "what the frame shows is left alone"
        return errors[HOLE].mean()

    assert abs(error(seed=0)) < 4
    assert error(seed=1) == pytest.approx(8, abs=1.5)


def test_motion_inside_a_large_hole_is_measured_on_a_first_result(kernels):
    window, now, hole = Window(kernels), ground(), np.s_[16:80, 32:128]
    now[(..., *hole)] = ground(across=4)[(..., *hole)]
    window.show(ground())
    memory = window.remember()
    window.show(now, hole)
    window.step.measure(memory, window.guess)
    assert abs(window.fetch(window.guess)[0][0, 6, 10]) < 0.5
    window.step.measure_from(window.steady(now))
    window.step.measure(memory, window.guess)
    assert window.fetch(window.guess)[0][0, 6, 10] == pytest.approx(4, abs=0.5)


def test_a_cell_that_was_partly_hidden_lends_no_colour(kernels):
    window, grey = Window(kernels), np.full((3, *SIZE), 128, np.float32)
    window.show(grey, HOLE)
    memory, precision = window.empty(), np.zeros(SIZE, np.float32)
    precision[::2] = KNOWN_PRECISION
    kernels.upload(np.stack((grey[0], precision)), memory.luma)
    kernels.assign(200, memory.chroma)
    assert np.abs(window.restore(memory)[4:] * 255 - 128).max() < 0.05


@WINDOWS
def test_both_forms_steady_alike(agree, size, hole):
    def scene(kernels, _):
        window = Window(kernels, size)
        window.show(ground(size), hole)
        moved, out = window.worn_memory(ground(size, seed=1), 3), window.empty()
        kernels.upload(np.stack((ground(size, seed=1)[0], SHOWN_PRECISION * noise(3, size))), moved.luma)
        kernels.upload(packed(ground(size, seed=2)), window.step.result)
        window.step.steady(moved, out)
        return window.step.result, *out

    agree(scene, within=1e-4)


@WINDOWS
def test_both_forms_observe_and_remember_alike(agree, size, hole):
    def scene(kernels, _):
        window = Window(kernels, size)
        window.show(ground(size), hole)
        in_place = window.worn_memory(ground(size, seed=1), 3)
        window.step.remember(in_place, in_place)
        return *window.remember(), *window.remember(window.worn_memory(ground(size, seed=2), 4)), *in_place

    agree(scene, within=1e-5)


@WINDOWS
@pytest.mark.parametrize(("across", "down", "guess"), [(0, 0, 0), (3.3, -5.6, 0), (-10.2, -9.1, -9)])
def test_both_forms_recall_alike(agree, size, hole, across, down, guess):
    def scene(kernels, _):
        window = Window(kernels, size)
        kernels.assign(guess, window.guess)
        window.show(ground(size, across, down) + 3 * noise(2, size), hole)
        return *window.recall(window.worn_memory(ground(size), 3)), window.guess

    # The filter has 64 phases, and a square whose motion lies between two may take either.
    agree(scene, within=0.5, on_average=2e-3)


def test_both_forms_follow_a_thing_that_moves_over_still_ground(agree):
    def scene(kernels, _):
        window, now = Window(kernels), ground()
        now[:, :, :72] = ground(across=7.3, down=2.1)[:, :, :72]
        return window.guess, *window.recall_of(ground(), now)

    flow = agree(scene, within=0.5, on_average=2e-3)[0]
    assert np.abs(flow[0, 2:-2, : 40 // BLOCK] - 7.3).max() < 0.5
    assert np.abs(flow[0, :, 112 // BLOCK :]).max() < 0.5


@WINDOWS
def test_both_forms_prepare_and_blend_alike(agree, size, hole):
    def scene(kernels, _):
        window = Window(kernels, size)
        window.show(ground(size), hole)
        window.step.prepare([window.empty(), *(window.worn_memory(ground(size, seed), seed) for seed in (1, 2, 3))])
        answer = noise(5, window.step.answer.shape) * 2 - 1
        answer[0, :8] *= 8
        kernels.upload(answer, window.step.answer)
        window.step.blend()
        return window.step.planes, window.step.result

    agree(scene, within=2e-4)


def test_a_frame_is_one_graph_of_few_launches(machine, caplog):
    def results(replayed):
        window = Window(CudaKernels(open_gpu()))
        step, memory, recalled = window.step, window.worn_memory(ground(), 3), window.empty()

        def work():
            step.observe()
            step.measure(memory, window.guess)
            step.move(memory, window.guess, recalled)
            step.remember(recalled, memory)
            step.prepare([recalled] * 4)
            step.blend()

        run = window.kernels.replayable(work) if replayed else work
        for frame in range(3):
            window.show(ground(across=2 * frame), HOLE)
            window.kernels.flush()
            before = machine.counts.copy()
            run()
            window.kernels.flush()
            spent = machine.counts - before
            assert (spent["launches"] <= 29) if frame == 0 else (spent["launches"], spent["replays"]) == (0, 1)
            assert not spent["allocations"]
        return window.fetch(step.result, *memory)

    for plain, replayed in zip(results(False), results(True), strict=True):
        np.testing.assert_array_equal(plain, replayed)
    assert not caplog.records


def test_buffers_of_the_wrong_size_are_refused(cuda):
    with pytest.raises(ValueError, match="multiples of 32"):
        cuda.restore_step(48, 64)
    step, right, wrong = cuda.restore_step(32, 64), Memory.empty(cuda, 32, 64), Memory.empty(cuda, 32, 32)
    for call in (
        lambda: step.measure(right, wrong.travel),
        lambda: step.measure_from(wrong),
        lambda: step.move(right, wrong.travel, right),
        lambda: step.move(right, right.travel, wrong),
        lambda: step.steady(right, wrong),
        lambda: step.remember(wrong, right),
        lambda: step.prepare([right, right, right, wrong]),
        lambda: step.prepare([right] * 5),
    ):
        with pytest.raises(ValueError, match="Expected"):
            call()
