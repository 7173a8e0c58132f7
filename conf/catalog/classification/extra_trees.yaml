size: 70
encoding: [ordinal, standard, quantile]
steps:
  - make: sklearn.ensemble.ExtraTreesClassifier
    space:
      n_estimators: {low: 30, high: 200, log: true, integer: true}
      criterion: [gini, entropy]
      max_features: {low: 0.08, high: 1.0, log: true}
      min_samples_leaf: {low: 1, high: 10, log: true, integer: true}
anchors:
  - {encoding: standard, n_estimators: 80, criterion: entropy, max_features: 0.4, min_samples_leaf: 1}
