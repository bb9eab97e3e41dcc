"""Train the descriptor network: fine-tune large teachers on episodes, and distil them into a small student."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from models.training.signature import stock
from models.training.signature.convnext import ConvNext
from models.training.signature.dino import Dino
from models.training.signature.episodes import Episodes, loose_canvases
from models.training.signature.loose import loose_writing
from models.training.signature.network import DEVICE, Descriptors
from models.training.signature.optimise import is_finished
from models.training.signature.resnet import ResNet
from models.training.signature.student import lessons_on, teach
from models.training.signature.teachers import Faculty, fine_tune
from models.training.signature.writers import Corpora

TEACHERS: dict[str, Callable[[], Descriptors]] = {
    "dino-small": partial(Dino, "small", layers=8, rate=1e-4),
    "convnext": partial(ConvNext, zoom=1.5, rate=2e-4),
}
EPISODES = 42_000  # in the stock
TEACHER_STEPS = 1000
LESSONS = 150_000
LOOSE_SHARE = 0.25  # of the lessons
STUDENT_STEPS = 6000
EXAMPLES = 512  # canvases from which the teachers' principal directions are taken


def train(corpora: Corpora, effort: float, work: Path) -> Descriptors:
    """The student. `effort` scales all amounts, and a run resumes from the checkpoints in `work`."""

    def scaled(amount: float) -> int:
        return max(round(effort * amount), 1)

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    student = ResNet()
    checkpoint = work / "student.pt"
    if is_finished(checkpoint, scaled(STUDENT_STEPS)):
        student.load_state_dict(torch.load(checkpoint, DEVICE)["network"])
        return student.eval()

    episodes = stock.drawn(Episodes(corpora).seeded, scaled(EPISODES)).to(DEVICE)
    loose = stock.drawn(partial(loose_canvases, loose_writing()), scaled(LESSONS * LOOSE_SHARE)).to(DEVICE)
    teachers = []
    for name, build in TEACHERS.items():
        teachers.append(build())
        fine_tune(teachers[-1], episodes, scaled(TEACHER_STEPS), work / f"{name}.pt")

    faculty = Faculty(teachers, stock.varied(episodes[: scaled(EXAMPLES), :1]))
    canvases = episodes.flatten(0, 1)[:, None]
    chosen = torch.randperm(len(canvases))[: scaled(LESSONS * (1 - LOOSE_SHARE))]
    teach(student, lessons_on(torch.cat([canvases[chosen], loose]), faculty), scaled(STUDENT_STEPS), checkpoint)
    return student
