"""What follows a release: training, evaluation, the tasks and the ablations."""
