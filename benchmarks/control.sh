#!/bin/sh
# What a tree adds: generators trained for the same steps on the same batches, scored on the same test plans.
#
#   benchmarks/control.sh DIR OUT [MODEL [STEPS [PLANS]]]
#
# The defaults are a budget for two CPU cores. Length forcing is off.
set -eu
corpus=$1 out=$2 model=${3:-distilbert/distilgpt2} steps=${4:-700} plans=${5:-200}

train() {
    discorpus train generator "$corpus" --model "$model" --max-steps "$steps" --batch-tokens 2048 \
        --learning-rate 2e-4 --new-learning-rate 3e-3 --validation-texts 200 --no-title "$@"
}
evaluate() {
    discorpus evaluate generator --plans "$plans" --no-sweeps --skip grammar "$@"
}
trees=$(train)
keyphrases=$(train --no-tree)

evaluate "$trees" "$keyphrases" --name trees --name keyphrases --out "$out/single"
evaluate "$trees" --name trees --candidates 8 --out "$out/candidates"
