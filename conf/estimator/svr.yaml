# C and epsilon are in the units of the target, so the target is standardised.
model:
  _target_: sklearn.compose.TransformedTargetRegressor
  regressor:
    _target_: sklearn.svm.SVR
  transformer:
    _target_: sklearn.preprocessing.StandardScaler
encoding: standard
space:
  regressor__C: {low: 0.03, high: 100.0, log: true}
  regressor__gamma: {low: 0.0001, high: 1.0, log: true}
  regressor__epsilon: {low: 0.01, high: 1.0, log: true}
