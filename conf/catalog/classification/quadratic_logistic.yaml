size: 50
encoding: [standard, quantile]
steps:
  - make: sklearn.feature_selection.SelectKBest
    space:
      k: {low: 5, high: 40, log: true, integer: true}
  - make: sklearn.preprocessing.PolynomialFeatures
    fixed: {include_bias: false}
  - make: sklearn.linear_model.LogisticRegression
    fixed: {max_iter: 200, tol: 0.0003}
    space:
      C: {low: 0.003, high: 30.0, log: true}
