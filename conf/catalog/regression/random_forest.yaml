size: 25
encoding: [ordinal, standard]
steps:
  - make: sklearn.ensemble.RandomForestRegressor
    space:
      n_estimators: {low: 30, high: 200, log: true, integer: true}
      max_features: {low: 0.1, high: 1.0, log: true}
      min_samples_leaf: {low: 1, high: 12, log: true, integer: true}
      max_samples: {low: 0.4, high: 1.0}
anchors:
  - {encoding: ordinal, n_estimators: 80, max_features: 0.4, min_samples_leaf: 2,
     max_samples: 0.9}
