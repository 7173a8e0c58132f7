model:
  _target_: lightgbm.LGBMClassifier
  subsample_freq: 1
  n_jobs: 1
  verbose: -1
encoding: ordinal
space:
  n_estimators: {low: 40, high: 800, log: true, integer: true}
  learning_rate: {low: 0.01, high: 0.3, log: true}
  num_leaves: {low: 3, high: 128, log: true, integer: true}
  min_child_samples: {low: 2, high: 60, log: true, integer: true}
  colsample_bytree: {low: 0.2, high: 1.0}
  subsample: {low: 0.5, high: 1.0}
  reg_lambda: {low: 0.01, high: 30.0, log: true}
