"""Random histories of a dataset, against a simple model of what must hold after every step.

DISCORPUS_HISTORIES=100 tries that many, where the suite tries four.
"""

import json
import os
import random
import re

import pytest

from discorpus.pipelines.forgetting import forget
from discorpus.pipelines.storage import grouping
from discorpus.pipelines.storage.upkeep import prune, roll_back
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.posts.made_up import comment, dropped, post, rows, text

STEPS = 18
ACTIONS = {"add": 3, "append": 3, "edit": 3, "delete": 2, "truncate": 1, "restore": 3}
ACTIONS |= {"forget": 1, "rollback": 1, "prune": 1}
ENDINGS = ["", " Indeed.", " Really."]
KEYWORDS, MATCH = ["old castle", "quiet r*", "warm b*"], re.compile(r"old castle|quiet r|warm b")
# The first post passes each of these.
CHOICES = [
    {},
    {"filters": {"keywords": KEYWORDS}, "sample": {"per_month": 8}, "parent_text": True},
    {"filters": {"keywords": KEYWORDS[:2], "keywords_in": "thread"}, "parent_text": True},
    {"filters": {"exclude_authors": ["[deleted]", "reader_3", "writer_4"]}, "sample": {"share": 0.7}},
]


def family(words):
    """Texts that differ only in their ending are near copies of each other."""
    return words.removesuffix(ENDINGS[1]).removesuffix(ENDINGS[2])


def full_name(record):
    return ("t1_" if "body" in record else "t3_") + record["id"]


class World:
    def __init__(self, seed, folder, build):
        self.draw, self.folder, self.build = random.Random(seed), folder, build
        self.workspace, self.settings = Workspace(folder / "out"), CHOICES[seed % len(CHOICES)]
        self.filters, self.roots, self.changed = self.settings.get("filters", {}), {"t3_p0": "t3_p0"}, set()
        self.files, self.cut, self.clock = {}, {}, 0
        self.texts = {}  # every text that each id has had
        self.deleted, self.known_deleted, self.forgotten, self.splits = set(), set(), set(), {}

    def new_record(self):
        self.clock += 1
        number, earlier = self.clock, [each for records in self.files.values() for each in records]
        said = text(number, 10)
        if self.texts and self.draw.random() < 0.35:
            said = family(self.draw.choice(self.draw.choice(list(self.texts.values()))))
            said += self.draw.choice(ENDINGS)
        record = post(number, selftext=said)
        if earlier and self.draw.random() < 0.5:
            parent = self.draw.choice(earlier)
            thread = parent.get("link_id") if "body" in parent else full_name(parent)
            link = self.draw.choice([thread, None])
            record = comment(number, 0, body=said, link_id=link, parent_id=full_name(parent))
        self.texts[full_name(record)] = [said]
        self.roots[full_name(record)] = self.roots.get(record.get("parent_id"), full_name(record))
        return record | {"retrieved_on": self.draw.choice([number, None])}

    def new_file(self, records):
        self.files[f"{self.draw.randrange(100):02d}-{self.clock}.jsonl"] = records

    def add(self):
        self.new_file([self.new_record() for _ in range(self.draw.randint(2, 6))])

    def append(self):
        self.draw.choice(list(self.files.values())).extend(self.new_record() for _ in range(2))

    def change(self, said):
        """In place, or in a newer dump. The first post is spared, so that a row is always left."""
        self.clock += 1
        records = self.draw.choice(list(self.files.values()))
        record = records[position := self.draw.randrange(len(records))]
        if full_name(record) in self.deleted or record["id"] == "p0":
            return None
        changed = record | {"body" if "body" in record else "selftext": said}
        changed["retrieved_on"] = self.draw.choice([self.clock, None])
        changed |= {"author": said} if said == "[deleted]" else {}
        self.changed.add(full_name(record))
        if self.draw.random() < 0.5:
            records[position] = changed
        else:
            self.new_file([changed])
        return full_name(record)

    def edit(self):
        said = text(f"edit {self.clock}", 10)
        if name := self.change(said):
            self.texts[name].append(said)

    def delete(self):
        self.deleted.add(self.change("[deleted]"))

    def truncate(self):
        self.cut[self.draw.choice(list(self.files))] = self.draw.choice([0, self.draw.random()])

    def restore(self):
        self.cut.clear()

    def forget(self):
        published = rows(self.workspace.latest())
        name = self.draw.choice(sorted(published))
        if name != "t3_p0":
            forget(self.folder / "out", ids=[name])
            self.forgotten.add((name, family(published[name]["text"])))

    def rollback(self):
        roll_back(self.workspace, self.draw.choice(self.workspace.names()))

    def prune(self):
        prune(self.workspace, keep=self.draw.randint(1, 2))

    def write(self):
        (self.folder / "dumps").mkdir(exist_ok=True)
        for name, records in self.files.items():
            whole = "".join(json.dumps(record) + "\n" for record in records)
            (self.folder / "dumps" / name).write_text(whole[: int(len(whole) * self.cut.get(name, 1))])

    def refresh(self):
        self.write()
        previous = self.workspace.latest()
        before = rows(previous) if previous else {}
        try:
            result = self.build(**self.settings)
        except DiscorpusError:
            if not self.cut:
                raise
            assert self.workspace.latest_name() == previous.name
            return
        after = rows(result.corpus)
        dropped(result.corpus)
        for name in before.keys() - after.keys():
            assert name in self.deleted or self.may_be_forgotten(name) or self.may_not_match(name)
        if not self.cut:  # Under a filter, only the deletions of what was chosen are remembered.
            self.known_deleted |= self.deleted & before.keys() if self.settings else self.deleted
        if result.is_new:
            gone = self.known_deleted if self.cut else self.deleted
            assert gone.isdisjoint(after)
            assert gone.isdisjoint(row["parent_id"] for row in after.values() if row["parent_text"])
        if "per_month" in self.settings.get("sample", {}):
            assert len(after) <= 8
            assert all(MATCH.search(row["text"]) for name, row in after.items() if name != "t3_p0")
        for row in after.values():
            assert self.splits.setdefault(family(row["text"]), row["split"]) == row["split"]
        assert len({family(row["text"]) for row in after.values()}) == len(after)

    def may_be_forgotten(self, name):
        """As a copy of any text that a forgotten post has had."""
        gone = {family(each) for owner, _ in self.forgotten for each in self.texts[owner]}
        return any(family(each) in gone for each in self.texts[name])

    def may_not_match(self, name):
        """Since it, or whatever else brought its thread in, has changed."""
        if "keywords_in" in self.filters:
            return any(self.roots[each] == self.roots[name] for each in self.changed)
        return "keywords" in self.filters and not all(map(MATCH.search, self.texts[name]))

    def check_forgotten(self):
        for release in map(self.workspace.release, self.workspace.names()):
            dropped(release)
            for row in rows(release).values():
                held = family(row["text"]), family(row["parent_text"] or "")
                assert all(row["id"] != name and said not in held for name, said in self.forgotten)


@pytest.mark.parametrize("seed", range(int(os.environ.get("DISCORPUS_HISTORIES", 4))))
def test_a_random_history(seed, tmp_path, quick_build, monkeypatch):
    monkeypatch.setattr(grouping, "GROUP_ROWS", 20 if seed % 3 == 2 else 500_000)
    world = World(seed, tmp_path, quick_build)
    world.new_file([post(0, title="The old castle")])
    world.add()
    world.refresh()
    for action in world.draw.choices(list(ACTIONS), list(ACTIONS.values()), k=STEPS):
        print(action)
        getattr(world, action)()
        world.refresh()
        world.check_forgotten()
