"""What each network learns from, its loss, and how it is judged."""

from unburn.networks.interface import NetworkName

from .detector import DetectorTask
from .matte import MatteTask
from .reader import ReaderTask
from .restorer import RestorerTask
from .spotter import SpotterTask
from .task import Task

TASKS: dict[NetworkName, type[Task]] = {
    "detector": DetectorTask,
    "reader": ReaderTask,
    "matte": MatteTask,
    "restorer": RestorerTask,
    "spotter": SpotterTask,
}
