"""Calibrate focus: the word mover's distance that 19 in 20 adjacent sentences written by people stay under.

python benchmarks/focus_threshold.py REDDIT_FILE [TEXTS]
"""

import sys

import numpy as np
from bench_texts import cleaned_texts

from discorpus.trainers.evaluation.metrics.focus import CLOSE, Focus
from discorpus.trainers.evaluation.outputs import Reader, judged_sentences

texts = cleaned_texts(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1000)
posts = [judged_sentences(each) for each in Reader().sentences(texts)]
focus = Focus("en_core_web_md")
adjacent = np.array([distance for post in posts for distance in focus.distances(post)])
unrelated = np.array(focus.distances([post[len(post) // 2] for post in posts if post]))
threshold = np.quantile(adjacent, 0.95)
print(f"{len(texts):,} texts, {len(adjacent):,} adjacent pairs: the threshold is {threshold:.2f}")
for name, distances in ("adjacent", adjacent), ("from different posts", unrelated):
    print(
        f"{name}: median {np.median(distances):.2f}; "
        f"penalised {np.mean(distances > threshold):.1%} as distant, "
        f"{np.mean(distances < CLOSE):.1%} as published"
    )
