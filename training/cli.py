"""The commands of `python -m unburn.training`."""

import logging
import sys
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from unburn.errors import UnburnError, UsageError
from unburn.networks.models import Models

from .paper.cli import paper

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
_report = partial(print, flush=True)


class NetworkChoice(str, Enum):
    detector = "detector"
    reader = "reader"
    matte = "matte"
    restorer = "restorer"
    spotter = "spotter"


PackFolder = Annotated[Path, typer.Argument(metavar="PACK", help="The data pack's folder.")]
CorpusFolder = Annotated[Path, typer.Argument(metavar="CORPUS", help="The corpus's folder.")]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")]
Rounds = Annotated[int | None, typer.Option(min=1, help="Rounds of held-out samples to validate on.")]


@app.command()
def prepare(
    pack: PackFolder,
    footage: Annotated[list[Path], typer.Option(help="A folder of clips and stills without subtitles. Repeatable.")],
    fonts: Annotated[list[Path], typer.Option(help="A folder of fonts. Repeatable.")],
    words: Annotated[Path, typer.Option(help="A JSON file of word lists by language, commonest first.")],
    sentences: Annotated[Path | None, typer.Option(help="A folder with en.txt and so on, a sentence a line.")] = None,
    letters: Annotated[str, typer.Option(help="Characters for the reader to learn, besides those it knows.")] = "",
) -> None:
    """Turn footage, fonts and word lists into a data pack."""
    from .data.pack import prepare_pack

    logging.getLogger("fontTools").setLevel(logging.ERROR)
    prepare_pack(pack, footage, fonts, words, Models.open().alphabet + letters, _report, sentences)


@app.command()
def train(
    network: NetworkChoice,
    pack: PackFolder,
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="Gets NAME.onnx; a run stopped there goes on.")],
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Length of the run by the clock.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Length of the run in steps.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    start: Annotated[Path | None, typer.Option(help="Start from these models instead of the shipped ones.")] = None,
    device: Device = "cpu",
    workers: Annotated[int, typer.Option(min=0, help="Processes that draw samples; with 0, the trainer does.")] = 0,
    batch: Annotated[int | None, typer.Option(min=1, help="Samples per step.")] = None,
    reuse: Annotated[float | None, typer.Option(min=1, help="How often each sample is trained on.")] = None,
    rate: Annotated[float | None, typer.Option(min=1e-6, help="Peak step size, relative to the weights.")] = None,
    bfloat16: Annotated[bool, typer.Option(help="Turn it off on a processor without bfloat16.")] = True,
    validations: Annotated[int, typer.Option(min=1, help="How often to validate after the start.")] = 3,
    validation_rounds: Rounds = None,
    from_detector: Annotated[bool, typer.Option(help="Start a spotter afresh, from the detector's weights.")] = False,
    from_scratch: Annotated[bool, typer.Option(help="Start from random weights.")] = False,
) -> None:
    """Train one network further, and keep the weights that do best on held-out footage."""
    from . import loop
    from .data.pack import Pack

    options = loop.TrainingOptions(
        steps,
        minutes,
        seed,
        start,
        device,
        workers,
        batch,
        reuse,
        rate,
        bfloat16,
        validations,
        validation_rounds,
        from_detector,
        from_scratch,
    )
    loop.train(network.value, Pack(pack), folder, options, _report)


@app.command()
def validate(
    network: NetworkChoice,
    pack: PackFolder,
    models: Annotated[Path | None, typer.Option(help="Judge these models instead of the shipped ones.")] = None,
    device: Device = "cpu",
    validation_rounds: Rounds = None,
) -> None:
    """Print one network's figures on held-out footage."""
    from unburn.export.weights import load_network

    from .data.pack import Pack
    from .loop import describe, open_device
    from .tasks import TASKS

    weights = load_network(network.value, models)
    task = TASKS[network.value](Pack(pack), weights, validation_rounds)
    _report(describe(task.validate(weights.to(open_device(device)))))


@app.command()
def corpus(
    pack: PackFolder,
    folder: CorpusFolder,
    videos: Annotated[int, typer.Option(min=4, help="To fit to; a quarter as many are held out.")] = 1200,
) -> None:
    """Generate videos in which every piece of text is labelled by its kind. A stopped run goes on."""
    from .corpus.videos import FIT, HELD_OUT, write_corpus
    from .data.pack import Pack

    write_corpus(Pack(pack), folder / FIT, videos, False, _report)
    write_corpus(Pack(pack), folder / HELD_OUT, videos // 4, True, _report)


@app.command()
def selector(
    corpus: CorpusFolder,
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="Gets selector.npz.")],
    steps: Annotated[int, typer.Option(min=1, help="For each of its two rounds.")] = 5000,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    models: Annotated[Path | None, typer.Option(help="Analyse with these models instead of the shipped ones.")] = None,
) -> None:
    """Fit the function that tells speech from other text, to what the analyser finds in a corpus."""
    from unburn.networks import open_backend
    from unburn.pipeline.decide.selector import FILE_NAME

    from .corpus.videos import FIT, labelled_videos
    from .selector.examples import analysed
    from .selector.fitting import fit

    videos, backend = labelled_videos(corpus / FIT), open_backend("cpu", models=models)
    folder.mkdir(parents=True, exist_ok=True)
    fit([analysed(video, backend) for video in videos], steps, seed, _report).save(folder / FILE_NAME)


@app.command()
def languages(
    sentences: Annotated[Path, typer.Argument(metavar="SENTENCES", help="Has en.txt and so on, a sentence a line.")],
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="Gets languages.npz.")],
) -> None:
    """Count the character models that tell languages apart and settle unsure letters."""
    from unburn.cues.characters import FILE_NAME, save_models
    from unburn.cues.languages import SCRIPTS

    from .data.pack import read_sentences
    from .languages import count_model

    texts = read_sentences(sentences)
    if missing := [f"{code}.txt" for code in SCRIPTS if code not in texts]:
        raise UsageError(f"{sentences}: lacks {', '.join(missing)}; every language needs its sentences")
    folder.mkdir(parents=True, exist_ok=True)
    save_models(folder / FILE_NAME, {code: count_model(texts[code]) for code in SCRIPTS})


app.command()(paper)


def main() -> None:
    try:
        app(prog_name="python -m unburn.training")
    except ModuleNotFoundError as error:
        print(f"Training needs {error.name}: in unburn's folder, pip install '.[train]'", file=sys.stderr)
        sys.exit(2)
    except (UnburnError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
