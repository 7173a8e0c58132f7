defaults:
  - lightgbm
  - _self_

model:
  _target_: lightgbm.LGBMRegressor
