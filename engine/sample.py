"""The bundled sample clip: where it is and what it says. The benchmarks draw their clips to the same script."""

from pathlib import Path

SAMPLE_CLIP = Path(__file__).with_name("sample.mp4")
FPS = 30
SENTENCES = (
    "The road climbs for another ten miles.",
    "We should reach the lake before dark.",
    "Did anyone remember to bring the map?",
    "No, but I know the way by heart.",
)
"""Shown in turn, without gaps. The clip is long enough for the first two."""
CUE_SECONDS = 2
