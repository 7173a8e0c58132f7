model:
  _target_: sklearn.linear_model.Ridge
encoding: standard
space:
  alpha: {low: 0.001, high: 10000.0, log: true}
