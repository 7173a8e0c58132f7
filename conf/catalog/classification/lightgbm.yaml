size: 100
encoding: [ordinal]
anneal_up_to: {n_estimators: 2500, num_leaves: 256}
grows: n_estimators
steps:
  - make: lightgbm.LGBMClassifier
    fixed: {subsample_freq: 1, max_bin: 127, force_col_wise: true, n_jobs: 1, verbose: -1}
    space:
      n_estimators: {low: 40, high: 600, log: true, integer: true}
      learning_rate: {low: 0.015, high: 0.25, log: true}
      num_leaves: {low: 3, high: 96, log: true, integer: true}
      min_child_samples: {low: 2, high: 50, log: true, integer: true}
      colsample_bytree: {low: 0.15, high: 1.0}
      subsample: {low: 0.5, high: 1.0}
      reg_lambda: {low: 0.01, high: 30.0, log: true}
      extra_trees: [false, true]
anchors:
  - {encoding: ordinal, n_estimators: 150, learning_rate: 0.06, num_leaves: 16, min_child_samples: 10,
     colsample_bytree: 0.5, subsample: 0.8, reg_lambda: 1.0, extra_trees: false}
  - {encoding: ordinal, n_estimators: 200, learning_rate: 0.08, num_leaves: 24, min_child_samples: 4,
     colsample_bytree: 0.6, subsample: 0.9, reg_lambda: 1.0, extra_trees: true}
