#!/bin/sh
# What a tree adds: generators trained for the same steps on the same batches, scored on the same test plans.
#
#   benchmarks/control.sh DIR OUT [MODEL [STEPS [PLANS]]]
#
# "trees" is our default, "paper" is it without signposts, and "keyphrases" has no tree. Length forcing is off.
set -eu
corpus=$1 out=$2 model=${3:-distilbert/distilgpt2} steps=${4:-2000} plans=${5:-400}

train() {
    discorpus train generator "$corpus" --model "$model" --max-steps "$steps" \
        --batch-tokens "${BATCH_TOKENS:-8192}" --learning-rate 3e-4 --no-title "$@"
}
trees=$(train)
paper=$(train --no-signposts)
keyphrases=$(train --no-tree)

for candidates in 1 8; do
    discorpus evaluate generator "$trees" "$paper" "$keyphrases" --name trees --name paper --name keyphrases \
        --plans "$plans" --candidates "$candidates" --no-sweeps --skip grammar --out "$out/candidates-$candidates"
done
