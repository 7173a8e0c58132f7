size: 50
encoding: [standard, quantile]
steps:
  - make: sklearn.linear_model.LogisticRegression
    fixed: {max_iter: 200, tol: 0.0003}
    space:
      C: {low: 0.002, high: 300.0, log: true}
      class_weight: [null, balanced]
anchors:
  - {encoding: standard, C: 0.5, class_weight: null}
