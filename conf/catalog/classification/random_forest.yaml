size: 70
encoding: [ordinal, standard]
steps:
  - make: sklearn.ensemble.RandomForestClassifier
    space:
      n_estimators: {low: 30, high: 200, log: true, integer: true}
      criterion: [gini, entropy]
      max_features: {low: 0.04, high: 0.7, log: true}
      min_samples_leaf: {low: 1, high: 12, log: true, integer: true}
      max_samples: {low: 0.4, high: 1.0}
anchors:
  - {encoding: ordinal, n_estimators: 80, criterion: entropy, max_features: 0.2, min_samples_leaf: 2,
     max_samples: 0.9}
