model:
  _target_: sklearn.linear_model.LogisticRegression
  max_iter: 1000
encoding: standard
space:
  alpha: {low: 0.001, high: 10000.0, log: true}
  class_weight: [null, balanced]
