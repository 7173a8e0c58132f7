size: 30
encoding: [ordinal, standard, quantile]
steps:
  - make: sklearn.ensemble.ExtraTreesRegressor
    space:
      n_estimators: {low: 30, high: 200, log: true, integer: true}
      max_features: {low: 0.2, high: 1.0, log: true}
      min_samples_leaf: {low: 1, high: 10, log: true, integer: true}
anchors:
  - {encoding: standard, n_estimators: 80, max_features: 0.8, min_samples_leaf: 1}
