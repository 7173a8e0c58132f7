size: 30
encoding: [standard, quantile]
anneal_up_to: {n_estimators: 1000, num_leaves: 96}
steps:
  - make: lightgbm.LGBMRegressor
    fixed: {linear_tree: true, max_bin: 63, force_col_wise: true, n_jobs: 1, verbose: -1}
    space:
      n_estimators: {low: 20, high: 400, log: true, integer: true}
      learning_rate: {low: 0.04, high: 0.3, log: true}
      num_leaves: {low: 2, high: 16, log: true, integer: true}
      colsample_bytree: {low: 0.2, high: 1.0}
      linear_lambda: {low: 0.3, high: 100.0, log: true}
      extra_trees: [false, true]
