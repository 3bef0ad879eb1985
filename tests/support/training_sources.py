"""Tiny footage, fonts and word lists to build a data pack from."""

import json
from random import Random

import av
import cv2
import numpy as np
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import newTable
from fontTools.ttLib.tables import C_B_D_T_, E_B_L_C_, BitmapGlyphMetrics

from unburn.networks.models import Models
from unburn.training.data.pack import prepare_pack

LATIN = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,{}"
ADVANCE = 0.6
WORDS = {"en": ["the", "quick", "brown", "fox", "jumps", "over", "a", "lazy", "dog"], "ar": ["باب", "ابا"]}
ALEF, BEH = "\u0627", "\u0628"


def glyph(*rectangles):
    pen = TTGlyphPen(None)
    for left, bottom, right, top in rectangles:
        pen.moveTo((left, bottom))
        for corner in ((left, top), (right, top), (right, bottom)):
            pen.lineTo(corner)
        pen.closePath()
    return pen.glyph()


def font_builder(letters, ascent=800):
    """A capital is a stem 710 units high with two bars. Alef is only a stem, and beh's initial form hangs low."""
    names = {letter: f"u{ord(letter):04X}" for letter in letters}
    glyphs = {".notdef": glyph(), "space": glyph(), "beh.init": glyph((0, -600, 500, 200))}
    for letter, name in names.items():
        bars = [(100, y, 500, y + 90) for y in Random(letter).sample(range(0, 621, 155), 2)]
        bars = [bar for bar in bars if bar[3] < 600 or not letter.islower()]
        glyphs[name] = glyph((0, 0, 110, 600 if letter.islower() else 710), *(bars if letter != ALEF else ()))
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({32: "space"} | {ord(letter): name for letter, name in names.items()})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (round(ADVANCE * 1000), 0)))
    builder.setupHorizontalHeader(ascent=ascent, descent=-200)
    builder.setupNameTable({"familyName": "Bars", "styleName": "Regular"})
    builder.setupOS2(usWinAscent=ascent, usWinDescent=200)
    builder.setupPost()
    return builder


def write_fonts(folder):
    (folder / "common").mkdir(parents=True)
    font_builder(LATIN).save(folder / "common" / "latin.ttf")
    font_builder(LATIN, ascent=1700).save(folder / "roomy.ttf")
    arabic = font_builder(ALEF + BEH)
    arabic.addOpenTypeFeatures("languagesystem arab dflt; feature init { sub u0628 by beh.init; } init;")
    arabic.save(folder / "arabic.ttf")
    write_emoji_font(folder / "emoji.ttf")


def write_emoji_font(path):
    """One red disc, as a colour bitmap."""

    def record(kind, names, **values):
        made = kind()
        vars(made).update(dict.fromkeys(names.split(), 0), **values)
        return made

    font = font_builder("\U0001f534").font
    bitmap = C_B_D_T_.cbdt_bitmap_format_17(b"", font)
    del bitmap.data
    bitmap.metrics = record(BitmapGlyphMetrics.SmallGlyphMetrics, "height width BearingX BearingY Advance")
    disc = cv2.circle(np.zeros((32, 32, 4), np.uint8), (16, 16), 15, (0, 0, 255, 255), -1)
    bitmap.imageData = cv2.imencode(".png", disc)[1].tobytes()
    index = E_B_L_C_.eblc_index_sub_table_1(b"", font)
    del index.data
    index.indexFormat, index.imageFormat, index.names = 1, 17, ["u1F534"]
    line = record(
        E_B_L_C_.SbitLineMetrics,
        "ascender descender widthMax caretSlopeNumerator caretSlopeDenominator caretOffset "
        "minOriginSB minAdvanceSB maxBeforeBL minAfterBL pad1 pad2",
    )
    strike = E_B_L_C_.Strike()
    strike.indexSubTables = [index]
    strike.bitmapSizeTable = record(
        E_B_L_C_.BitmapSizeTable, "colorRef ppemX ppemY bitDepth flags", hori=line, vert=line
    )
    font["CBLC"], font["CBDT"] = newTable("CBLC"), newTable("CBDT")
    font["CBLC"].version = font["CBDT"].version = 3.0
    font["CBLC"].strikes, font["CBDT"].strikeData = [strike], [{"u1F534": bitmap}]
    font.save(path)


def texture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (9, 16, 3), np.uint8)
    return cv2.resize(coarse, (320, 180), interpolation=cv2.INTER_CUBIC)


def write_footage(folder):
    folder.mkdir(parents=True)
    for number in range(2):
        cv2.imwrite(str(folder / f"still{number}.png"), texture(number))
        with av.open(str(folder / f"clip{number}.mp4"), "w") as container:
            stream = container.add_stream("libx264", 25, width=320, height=180)
            for time in range(5):
                picture = np.roll(texture(10 + number), 2 * time, 1)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            container.mux(stream.encode())


def write_sources(folder):
    """Gives the arguments of `prepare_pack` that name the sources."""
    write_footage(folder / "footage")
    write_fonts(folder / "fonts")
    (folder / "words.json").write_text(json.dumps({"words": WORDS}))
    return {"footage": [folder / "footage"], "fonts": [folder / "fonts"], "words": folder / "words.json"}


def make_pack(folder):
    return prepare_pack(folder / "pack", **write_sources(folder), alphabet=Models.open().alphabet, report=print)
