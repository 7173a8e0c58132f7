size: 40
encoding: [ordinal, standard]
steps:
  - make: sklearn.ensemble.HistGradientBoostingClassifier
    fixed: {max_bins: 63, early_stopping: false}
    space:
      max_iter: {low: 25, high: 250, log: true, integer: true}
      learning_rate: {low: 0.03, high: 0.3, log: true}
      max_leaf_nodes: {low: 3, high: 48, log: true, integer: true}
      min_samples_leaf: {low: 3, high: 50, log: true, integer: true}
      l2_regularization: {low: 0.01, high: 30.0, log: true}
      max_features: {low: 0.15, high: 1.0}
