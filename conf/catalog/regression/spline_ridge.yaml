size: 20
encoding: [standard, quantile]
steps:
  - make: sklearn.preprocessing.SplineTransformer
    fixed: {extrapolation: linear}
    space:
      n_knots: {low: 2, high: 12, log: true, integer: true}
      degree: [2, 3]
  - make: sklearn.linear_model.Ridge
    space:
      alpha: {low: 0.01, high: 30.0, log: true}
