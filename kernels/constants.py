"""Thresholds that the CPU and the CUDA form of an operation share."""

SHARP_EDGE = 28
"""8-bit levels between a pixel and its right-hand neighbour."""
CHANGED = 20
"""8-bit levels from what the detector last saw."""
STEADY = 10
"""8-bit levels from the frame before."""
INK_TOLERANCE = 0.14
"""How far, in 0..1, a codec may move a glyph's pixel."""
LUMA_RED = 0.2126
LUMA_BLUE = 0.0722
"""The shares of red and blue in luma, by BT.709."""
REACHED = 0.25
"""The chance that an overlay touches a pixel, from which the pixel is restored."""
HIDDEN = 0.03
"""The opacity from which a pixel no longer counts as background. A fainter shade errs less than a guess would."""
TINTED = 0.015
"""The opacity from which its colour no longer does, as codecs smear colour further than light."""
KNOWN_PRECISION = 0.5
"""Of a pixel that a frame shows: one over its variance in 8-bit levels, which is a codec's noise."""
FRAME_VARIANCE = 7.0
"""Of such a pixel beside the text, where it rings. What slides under the text has always just been there."""
SHOWN_PRECISION = 0.05
"""Of a restored frame, as a memory."""
STEADINESS = 0.7
"""The share that it has in the next one, where it fits perfectly."""
ENOUGH_KNOWN = 1 / 16
"""The share of a cell that gives the smooth guess its value there."""
RELAXATIONS = 3
"""Of that guess at each coarse level, towards a membrane over the hole: a plain blend takes colour from too far off."""
MOTION_LEVELS = 3
"""Of the pyramid, which starts at half size."""
SEARCH_ROWS = 2
SEARCH_COLUMNS = 3
"""How far motion is looked for at the coarsest level, in its pixels."""
EASED_LIMIT = 4.0
"""What the largest differences tend to in the restorer's planes."""
LARGEST_LOGIT = 12.0
