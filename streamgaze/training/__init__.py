"""Fitting and validating models. Nothing else imports scikit-learn.

For work of your own, the estimators follow scikit-learn's conventions, with a list of trials as `X`. Names count from
`streamgaze`.

- `analysis.collect.collect(paths, study).viewings` are the trials that count. Each has its fixations as `.looks`, and
  its key and variables in `.info`. The result's `.responses` are what `training.learners.LearnerProfiles` fits.
- `training.strategy.MarkovStrategies` and `training.strategy.known.KnownStrategies` leave a validated `model_`, for
  `models.file.save_model`.
- `formats.tables.read_labels` reads labels, and `training.expertise.labels.labelled` pairs them with trials.
- `training.expertise.methods.METHODS` has every expertise estimator, and `training.expertise.validation.train`
  validates and fits one. After `fit` alone, a model is not validated and gives no label. `training.skill` has the same.
- `training.expertise.classifiers` has classifiers for a feature matrix. Give `fit(X, y, groups)` each row's
  participant, or a person's quirks will pass for a signal.
- `training.comparison.GroupComparison` compares groups. For two trials, `features.scanpath.scanpath_distance` and
  `features.graphs.graph_distances` give the distances.
"""
