model:
  _target_: sklearn.ensemble.RandomForestClassifier
  n_estimators: 100
encoding: ordinal
space:
  max_features: {low: 0.05, high: 1.0, log: true}
  min_samples_leaf: {low: 1, high: 30, log: true, integer: true}
  bootstrap: [true, false]
