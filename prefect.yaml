# Deploys one recipe. `discorpus serve RECIPE` uses this file too; see docs/scheduling.md.
#
#   prefect worker start --type process --pool cpu &
#   prefect worker start --type process --pool gpu --limit 1 &
#   DISCORPUS_RECIPE=recipe.toml prefect --no-prompt deploy --all
name: discorpus

build:
  - discorpus.pipelines.scheduling.settings.read_recipe:
      id: recipe
      path: "{{ $DISCORPUS_RECIPE }}"

# Workers have discorpus installed, and see the recipe, its sources and its out at the same paths.
pull: []

definitions:
  cpu: &cpu
    name: cpu
    job_variables: &no_analytics
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"
  gpu: &gpu
    name: gpu
    job_variables: *no_analytics
  trigger: &for_this_dataset
    type: event
    enabled: "{{ recipe.trains }}"
    match: { prefect.resource.id: "{{ recipe.dataset }}" }
    parameters: { release: "{{ event.payload.path }}" }

deployments:
  - name: "{{ recipe.name }}"
    entrypoint: discorpus.pipelines.scheduling.flows.refresh
    work_pool: *cpu
    parameters: { recipe: "{{ recipe.path }}" }
    schedules:
      - { cron: "{{ recipe.cron }}", timezone: "{{ recipe.timezone }}", slug: recipe }
    concurrency_limit: { limit: 1, collision_strategy: CANCEL_NEW }

  - name: "{{ recipe.name }}"
    entrypoint: discorpus.pipelines.scheduling.flows.rebuild
    work_pool: *cpu
    parameters: { recipe: "{{ recipe.path }}" }

  # It builds another dataset, so each run names its own recipe.
  - name: "{{ recipe.name }}"
    entrypoint: discorpus.pipelines.scheduling.flows.connectives
    work_pool: *cpu

  # File locks keep these two from doing anything twice. A concurrency limit would need a lease from the
  # server, and end days of training if that were away for some minutes.
  - name: "{{ recipe.name }}"
    entrypoint: discorpus.pipelines.scheduling.flows.train
    work_pool: *gpu
    parameters: { recipe: "{{ recipe.path }}" }
    triggers:
      - <<: *for_this_dataset
        name: "Train on a release of {{ recipe.name }}"
        expect: [discorpus.release.published]

  - name: "{{ recipe.name }}"
    entrypoint: discorpus.pipelines.scheduling.flows.evaluate
    work_pool: *gpu
    parameters: { recipe: "{{ recipe.path }}" }
    triggers:
      - <<: *for_this_dataset
        name: "Evaluate a model of {{ recipe.name }}"
        expect: [discorpus.release.trained]
