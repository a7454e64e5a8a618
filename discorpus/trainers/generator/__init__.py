"""RSTGen (Adewoyin, Dutta and He 2022): a language model that follows an RST tree and keyphrases.

Read `settings`, `plans.plan`, `training` and `generator` first.
"""
