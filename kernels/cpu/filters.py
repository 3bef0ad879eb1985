"""Small filters on stacks of float32 planes, (planes, rows, columns)."""

from __future__ import annotations

import cv2
import numpy as np


def halve(stack: np.ndarray, times: int = 1) -> np.ndarray:
    """Means of 2x2 cells. The planes pass as one tall image: no cell straddles two of them."""
    tall = stack.reshape(-1, stack.shape[2])
    for _ in range(times):
        tall = cv2.resize(tall, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return tall.reshape(len(stack), -1, tall.shape[1])


def enlarge(stack: np.ndarray, factor: int = 2) -> np.ndarray:
    out = np.empty((len(stack), stack.shape[1] * factor, stack.shape[2] * factor), np.float32)
    for plane, larger in zip(stack, out, strict=True):
        cv2.resize(plane, larger.shape[::-1], larger, interpolation=cv2.INTER_LINEAR)
    return out


def box_mean(stack: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Zeros lie beyond the edge."""
    out = np.empty(stack.shape, np.float32)
    for plane, blurred in zip(stack, out, strict=True):
        cv2.blur(plane, (columns, rows), blurred, borderType=cv2.BORDER_CONSTANT)
    return out


def push_pull(stack: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Fill the pixels where `known` is 0 with a smooth blend of what surrounds them."""
    finest = np.empty((len(stack) + 1, *known.shape), np.float32)
    np.multiply(stack, known, finest[:-1])
    finest[-1] = known
    pyramid = [finest]
    for _ in range(4):
        pyramid.append(halve(pyramid[-1]))
    # Start from nearby colour: the mean of the whole window would tint thick holes with what lies far away.
    start = box_mean(pyramid[-1], 3, 3) + 1e-3 * pyramid[-1].mean((1, 2), keepdims=True)
    out = start[:-1] / (start[-1] + 1e-9)
    for level in reversed(pyramid):
        if level is not pyramid[-1]:
            out = enlarge(out)
        trust = np.minimum(level[-1] * 2, 1)
        out *= 1 - trust
        out += level[:-1] * (trust / (level[-1] + 1e-6))
    return out
