size: 50
encoding: [standard, quantile]
steps:
  - make: sklearn.preprocessing.SplineTransformer
    space:
      n_knots: {low: 2, high: 8, log: true, integer: true}
      degree: [2, 3]
  - make: sklearn.linear_model.LogisticRegression
    fixed: {max_iter: 200, tol: 0.0003}
    space:
      C: {low: 0.03, high: 100.0, log: true}
anchors:
  - {encoding: quantile, n_knots: 4, degree: 2, C: 1.0}
