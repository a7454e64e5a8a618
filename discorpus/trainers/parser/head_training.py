"""Teaching a finished parser its fine labels and connectives. The rest of the parser stays as it is."""

from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, nll_loss
from transformers import set_seed

from discorpus.annotators.parser.anchors import TREELESS_FACTS
from discorpus.annotators.parser.arguments import IMPOSSIBLE
from discorpus.annotators.parser.config import HEAD_FILES
from discorpus.annotators.parser.parser import Parser
from discorpus.trainers.harness.fitting import Optimisation, fit
from discorpus.trainers.harness.processes import is_main_process
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.parser.data.head_lessons import (
    Arrays,
    ConnectiveLesson,
    LabelLesson,
    connective_lesson,
    label_lesson,
    take_inventory,
)
from discorpus.trainers.parser.data.steps import IGNORED
from discorpus.trainers.parser.data.treebanks import Document
from discorpus.trainers.parser.export import onnx_graph, save_in_int8
from discorpus.trainers.parser.heads import TINY, AnchorHead, AnchorPanel, LabelHead, LinkHead, LinkPanel

EPOCHS = {"labels": 4, "connectives": 10}
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.05


class LabelObjective(nn.Module):
    def __init__(self, lessons: Sequence[LabelLesson]) -> None:
        super().__init__()
        self.labels = LabelHead(lessons[0].inputs["nodes"].shape[1])
        self.lessons = lessons
        self._usual_count = sum(len(each.labels) for each in lessons) / len(lessons)

    def forward(self, number: int) -> dict[str, Tensor]:
        lesson = self.lessons[number]
        targets = _tensors({"labels": lesson.labels, "rivals": lesson.rivals}, self)
        scores = self.labels(**_tensors(lesson.inputs, self)).masked_fill(~targets["rivals"], IMPOSSIBLE)
        return {"loss": cross_entropy(scores, targets["labels"], reduction="sum") / self._usual_count}

    def export(self, folder: Path) -> None:
        graph = onnx_graph(self.labels, _tensors(self.lessons[0].inputs, self), ["scores"], axis=0)
        save_in_int8(graph, folder / HEAD_FILES["labels"], ["MatMul"])


class ConnectiveObjective(nn.Module):
    """Each pair of an anchor head and a link head learns on its own."""

    def __init__(self, lessons: Sequence[ConnectiveLesson], sense_priors: Tensor) -> None:
        super().__init__()
        sizes = {name: rows.shape[-1] for name, rows in (lessons[0].inputs | lessons[0].windows).items()}
        self.anchors = AnchorPanel(
            AnchorHead(sizes, len(sense_priors), sees_tree) for sees_tree in (True, False)
        )
        self.links = LinkPanel(
            LinkHead(facts, sense_priors) for facts in (sizes["window_facts"], TREELESS_FACTS)
        )
        self.lessons = lessons
        self._usual_count = sum(len(each.chosen) for each in lessons) / len(lessons)

    def forward(self, number: int) -> dict[str, Tensor]:
        lesson = self.lessons[number]
        inputs = _tensors(lesson.inputs, self)
        has_relation, places, right_senses = _tensors(lesson.answers, self).values()
        losses = []
        for judge, link in zip(self.anchors, self.links, strict=True):
            with torch.autocast(places.device.type, enabled=False):
                edu_states, states, scores = judge(**inputs)
                pointers, senses = link(**self._link_inputs(lesson, edu_states, states))
            losses += [
                2 * binary_cross_entropy_with_logits(scores, has_relation.float(), reduction="sum"),
                nll_loss(pointers, places, ignore_index=IGNORED, reduction="sum") / 2,
                -((senses * right_senses).sum(dim=1) + TINY).log().sum(),
            ]
        return {"loss": torch.stack(losses).sum() / self._usual_count}

    def export(self, folder: Path) -> None:
        inputs = _tensors(self.lessons[0].inputs, self)
        graph = onnx_graph(self.anchors, inputs, ["edu_states", "anchor_states", "scores"], axis=0)
        save_in_int8(graph, folder / HEAD_FILES["anchors"], ["MatMul"])
        inputs = self._link_inputs(self.lessons[0], *self.anchors(*inputs.values())[:2])
        onnx.save(
            onnx_graph(self.links, inputs, ["pointers", "senses"], axis=0), folder / HEAD_FILES["links"]
        )

    def _link_inputs(self, lesson: ConnectiveLesson, edu_states: Tensor, states: Tensor) -> dict[str, Tensor]:
        rest = _tensors({"entries": lesson.inputs["entries"][lesson.chosen], **lesson.windows}, self)
        return {"edu_states": edu_states, "anchor_states": states[lesson.chosen], **rest}


def teaches_heads(document: Document) -> bool:
    return bool(document.relations) or any(node.label for node in document.discourse.tree)


def train_heads(parser: Parser, documents: Sequence[Document], run: Run, seed: int) -> None:
    """Write into the run's folder the heads that the documents can teach. A step is one document."""
    set_seed(seed)
    documents = list(filter(teaches_heads, documents))
    inventory, sense_priors = take_inventory(documents)
    labels, connectives = [], []
    for document in documents:
        (analysis,) = parser.analyse([document.discourse.text], lambda analysis: analysis, lambda _: None)
        if analysis and analysis.decisions:
            labels.append(label_lesson(analysis, document.discourse))
            if document.relations:
                connectives.append(connective_lesson(analysis, document.relations, inventory))
    objectives: dict[str, LabelObjective | ConnectiveObjective] = {}
    if labels := [each for each in labels if len(each.labels)]:
        objectives["labels"] = LabelObjective(labels)
    if connectives := [each for each in connectives if len(each.chosen)]:
        objectives["connectives"] = ConnectiveObjective(connectives, torch.as_tensor(sense_priors))
    for name, objective in objectives.items():
        count = len(objective.lessons)
        optimisation = Optimisation(
            LEARNING_RATE, EPOCHS[name] * count, warmup_steps=count // 2, weight_decay=WEIGHT_DECAY, seed=seed
        )
        fit(
            objective, Run(run.checkpoints / name), optimisation, range(count), _only_number, loader_workers=0
        )
        if is_main_process():
            objective.cpu().eval().export(run.folder)
    if connectives and is_main_process():
        inventory.write(run.folder)


def _only_number(numbers: list[int]) -> dict[str, int]:
    return {"number": numbers[0]}


def _tensors(arrays: Arrays, module: nn.Module) -> dict[str, Tensor]:
    device = next(module.parameters()).device
    return {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}
