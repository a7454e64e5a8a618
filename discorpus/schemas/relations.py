"""The labels of the English RST treebanks, mapped to the 18 classes of Carlson and Marcu.

GUM's labels follow Liu and Zeldes (2023), and the Potsdam labels follow UMUC (Zaczynska and Stede 2024),
except that `interpretation` is Evaluation, as in RST-DT.
"""

import re
from functools import cache

from discorpus.schemas.errors import DiscorpusError

# Each class also matches its own name. First line: GUM. Then RST-DT, older GUM, Potsdam and classic RST.
LABELS = {
    "Attribution": """attribution-positive attribution-negative""",
    "Background": """context-background context-circumstance
        circumstance""",
    "Cause": """causal-cause causal-result
        cause-result result consequence
        volitional-cause volitional-result nonvolitional-cause nonvolitional-result""",
    "Comparison": """
        preference analogy proportion""",
    "Condition": """contingency-condition
        hypothetical contingency otherwise unless unconditional""",
    "Contrast": """adversative-antithesis adversative-concession adversative-contrast
        antithesis concession""",
    "Elaboration": """elaboration-additional elaboration-attribute purpose-attribute
        elaboration-general-specific elaboration-part-whole elaboration-process-step
        elaboration-object-attribute elaboration-set-member example definition e-elaboration""",
    "Enablement": """purpose-goal
        purpose""",
    "Evaluation": """evaluation-comment
        interpretation conclusion comment""",
    "Explanation": """explanation-evidence explanation-justify explanation-motivation
        evidence explanation-argumentative reason justify motivation""",
    "Joint": """joint-list joint-disjunction
        list disjunction conjunction unstated-relation""",
    "Manner-Means": """mode-manner mode-means
        manner means""",
    "Topic-Comment": """organization-phatic topic-question topic-solutionhood
        problem-solution question-answer statement-response comment-topic rhetorical-question
        question solutionhood""",
    "Summary": """restatement-partial restatement-repetition
        restatement restatement-mn""",
    "Temporal": """joint-sequence
        temporal-before temporal-after temporal-same-time sequence inverted-sequence""",
    "Topic-Change": """joint-other
        topic-shift topic-drift""",
    "Same-Unit": "",
    "Textual-Organization": """organization-heading organization-preparation
        preparation""",
}
FINE_LABELS = {
    label: relation for relation, labels in LABELS.items() for label in labels.partition("\n")[0].split()
} | {"same-unit": "Same-Unit"}
"""GUM's 32 labels, each with its class."""
MULTINUCLEAR_LABELS = frozenset(
    {"adversative-contrast", "restatement-repetition", "same-unit"}
    | {label for label in FINE_LABELS if label.startswith("joint-")}
)
"""These are always NN, and the other fine labels never are."""

# RST-DT and Potsdam mark which side is the nucleus (-n, -s) and embedding (-e) at the end of a label.
MARKS = re.compile(r"(-[ns])?(-e)?$")


def spelling(label: str) -> str:
    """Treebanks disagree on case and hyphens: `Same-Unit`, `sameunit`, `non-volitional cause`."""
    return re.sub(r"[-_ ]", "", MARKS.sub("", label.strip().lower()))


CLASSES = {spelling(label): name for name, labels in LABELS.items() for label in (name, *labels.split())}


def agrees(label: str, relation: str, nuclearity: str) -> bool:
    """Whether `label` is a fine label that a node of this class and nuclearity can have."""
    return FINE_LABELS.get(label) == relation and (label in MULTINUCLEAR_LABELS) == (nuclearity == "NN")


@cache
def relation_class(label: str) -> str:
    """The one of `RELATIONS` to which a treebank's label belongs."""
    if name := CLASSES.get(spelling(label)):
        return name
    raise DiscorpusError(
        f"Unknown relation {label!r}. Rename it to a label of GUM, RST-DT, Potsdam or classic RST, "
        f"or to one of the 18 classes: {', '.join(LABELS)}."
    )
