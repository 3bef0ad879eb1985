"""`python -m unburn.training paper`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer


class PaperNetworkChoice(str, Enum):
    ctpn = "ctpn"
    crnn = "crnn"
    edgeconnect = "edgeconnect"


def paper(
    network: PaperNetworkChoice,
    pack: Annotated[Path, typer.Argument(metavar="PACK", help="The data pack's folder.")],
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="Gets NAME.onnx; a run stopped there goes on.")],
    steps: Annotated[int, typer.Option(min=1, help="Length of the run.")],
    vgg: Annotated[
        Path | None, typer.Option(help="VGG-16 as safetensors, for CTPN and EdgeConnect. Default: download timm's.")
    ] = None,
    width: Annotated[int, typer.Option(min=2, help="Of the first layer of CRNN and EdgeConnect.")] = 64,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    device: Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")] = "cpu",
    workers: Annotated[int, typer.Option(min=0, help="Processes that draw samples; with 0, the trainer does.")] = 0,
    batch: Annotated[int, typer.Option(min=1, help="Samples per step.")] = 8,
    validate_every: Annotated[int, typer.Option(min=1, help="Steps between validations and checkpoints.")] = 1000,
    validation_rounds: Annotated[int | None, typer.Option(min=1, help="Rounds of held-out samples.")] = None,
) -> None:
    """Train one of the paper's networks, with its own losses and optimiser."""
    import torch

    from unburn.networks.models import Models

    from ..data.pack import Pack
    from .crnn import CrnnLearner
    from .ctpn import CtpnLearner
    from .edgeconnect import EdgeConnectLearner
    from .learner import imagenet_vgg
    from .loop import PaperOptions, train

    data, widths = Pack(pack), [width << level for level in range(4)]
    torch.manual_seed(seed)
    learner = {
        PaperNetworkChoice.ctpn: lambda: CtpnLearner(imagenet_vgg(vgg)),
        PaperNetworkChoice.crnn: lambda: CrnnLearner(Models.open().alphabet, widths),
        PaperNetworkChoice.edgeconnect: lambda: EdgeConnectLearner(imagenet_vgg(vgg), widths[:3]),
    }[network]()
    options = PaperOptions(steps, seed, device, workers, batch, validate_every, validation_rounds)
    typer.echo(f"Written to {train(learner, data, folder, options, typer.echo)}. Use it with: --models {folder}")
