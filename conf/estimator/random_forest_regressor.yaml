defaults:
  - random_forest
  - _self_

model:
  _target_: sklearn.ensemble.RandomForestRegressor
