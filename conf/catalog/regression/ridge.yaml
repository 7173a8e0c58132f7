size: 12
encoding: [standard, quantile]
steps:
  - make: sklearn.linear_model.Ridge
    space:
      alpha: {low: 0.01, high: 1000.0, log: true}
anchors:
  - {encoding: standard, alpha: 1.0}
