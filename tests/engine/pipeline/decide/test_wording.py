"""What a line's words tell the selector."""

import pytest

from unburn.pipeline.decide.wording import Wording


@pytest.mark.parametrize("text", ["Producers", "EXECUTIVE PRODUCER", "Written and directed by", "总导演：王明", "監督"])
def test_roles(text):
    assert Wording.of(text).role


@pytest.mark.parametrize("text", ["Call the director", "It was written by hand.", "我是导演", "导演 你好", ""])
def test_speech_about_roles(text):
    assert not Wording.of(text).role


@pytest.mark.parametrize(("text", "expected"), [("Helen Marsh", True), ("Hello there", False), ("GO AWAY", False)])
def test_names(text, expected):
    assert Wording.of(text).name is expected


def test_japanese_is_one_script_and_not_chinese():
    assert Wording.of("水素が圧倒的に多い").script == Wording.of("それでも").script != Wording.of("我们明天见").script
